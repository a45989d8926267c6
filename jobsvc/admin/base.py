"""Makes Django's admin call the service functions, where it would otherwise save rows itself."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django import forms
from django.contrib import admin, messages
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import conditional_escape
from unfold.admin import ModelAdmin
from unfold.forms import ActionForm, PaginationInlineFormSet

from jobsvc.tenants.errors import ServiceError

Row = TypeVar("Row", bound=Model)


class ServiceForm(forms.ModelForm[Any]):
    # What a service function answered to this same input: see `ServiceAdmin.changeform_view`.
    refusal: ServiceError | None = None
    # Where the service's name for a field is not the form's.
    field_names: dict[str, str] = {}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.help_text = conditional_escape(field.help_text)
            # So that saving a page which has stood open does not undo what others have changed since.
            field.show_hidden_initial = not isinstance(field.widget, forms.PasswordInput)

    def changes(self, among: Iterable[str]) -> dict[str, Any]:
        return {
            name: self.cleaned_data[name]
            for name in among
            if name in self.changed_data and name in self.cleaned_data
        }

    def clean(self) -> None:
        super().clean()
        if self.refusal and not self.refusal.errors:
            self.add_error(None, self.refusal.message)
        for error in self.refusal.errors if self.refusal else ():
            name = self.field_names.get(str(error.path), str(error.path))
            self.add_error(
                *(name, error.message) if name in self.fields else (None, f"{name}: {error.message}")
            )


class RowsFormSet(PaginationInlineFormSet):  # type: ignore[misc]
    def get_queryset(self) -> Any:
        # The rows that were sent may be of any page.
        return self.queryset if self.is_bound else super().get_queryset()

    def is_stale(self) -> bool:
        # Django's own error is on the hidden id, where nobody sees it.
        return any("id" in form.errors for form in self.forms)

    def clean(self) -> None:
        if self.is_stale():
            raise forms.ValidationError(
                "Someone has changed this list since you opened the page; open it again."
            )
        super().clean()


class WholeListFormSet(RowsFormSet):
    """For rows that are saved together, so that one which the page lacks would be lost."""

    def is_stale(self) -> bool:
        return super().is_stale() or (self.has_changed() and self.initial_form_count() != len(self.queryset))


class TickedRowsForm(ActionForm):  # type: ignore[misc]
    def clean_select_across(self) -> bool:
        return False


class ServiceAdmin(ModelAdmin):  # type: ignore[misc]
    """A subclass that can change rows replaces `save_model` with calls of service functions."""

    form = ServiceForm
    action_form = TickedRowsForm
    list_disable_select_all = True
    show_facets = admin.ShowFacets.NEVER

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except ServiceError as refusal:
            # Django has rolled everything back. This time the form fails, with the input and the reason.
            request.META["jobsvc.refusal"] = refusal
            return super().changeform_view(request, *args, **kwargs)

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, *args, **kwargs)
        form.refusal = request.META.get("jobsvc.refusal")  # The class was made for this request.
        return form

    def response_action(self, request: HttpRequest, queryset: QuerySet[Any]) -> Any:
        # A ticked row may have left the filtered list since, and would be skipped without a word.
        return super().response_action(request, self.get_queryset(request))

    def act_on_each(
        self, request: HttpRequest, rows: Iterable[Row], act: Callable[[Row], object], done: str
    ) -> None:
        count = 0
        for row in rows:
            try:
                act(row)
                count += 1
            except ServiceError as refusal:
                messages.error(request, f"{row}: {refusal.message}")
        if count:
            messages.success(request, f"{done} {count} {self.opts.verbose_name}{'s' if count > 1 else ''}.")

    def confirm(
        self, request: HttpRequest, rows: Iterable[Row], action: str, *, warning: str = "", form: Any = None
    ) -> HttpResponse:
        """Asks before an action, with the count and the names. Its button sends the action again."""
        context = {
            "title": f"{action.capitalize()} {self.opts.verbose_name_plural}",
            "opts": self.opts,
            "action": action,
            "warning": warning,
            "rows": [(row, self.describe(row)) for row in rows],
            "form": form,
        }
        context = self.admin_site.each_context(request) | context
        return TemplateResponse(request, "jobsvc_admin/confirm.html", context)

    def describe(self, row: Any) -> dict[str, object]:
        """What `confirm` shows beside a row's name, by heading."""
        return {}

    def back_to_row(self, request: HttpRequest, rows: Iterable[Model]) -> HttpResponse | None:
        """After an action that began on a row's own page. With None, Django returns to the list."""
        page = f"admin:{self.opts.app_label}_{self.opts.model_name}_change"
        return next((redirect(page, row.pk) for row in rows if "from_row" in request.POST), None)

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        if (row := self.get_object(request, object_id)) is None:
            raise Http404
        return redirect(reverse("admin:tenants_auditentry_changelist", query=self.audit_query(row)))

    def audit_query(self, row: Any) -> dict[str, Any]:
        return {"q": str(row)}

    def _log_nothing(self, *args: Any, **kwargs: Any) -> None:
        """The audit record takes the place of Django's own history."""

    construct_change_message = log_addition = log_change = log_deletions = _log_nothing


class ReadOnlyAdmin(ServiceAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False
