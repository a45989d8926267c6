"""What every page shares: login, the tenant, refusals and paging."""

from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit
from uuid import uuid4

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.views import View
from django_htmx.http import HttpResponseClientRefresh
from rest_framework.request import Request

from jobsvc.jobs.models import Job
from jobsvc.jobs.queries import find_job, visible_jobs
from jobsvc.jobs.states import State
from jobsvc.pages.carrying import carry, take_carried
from jobsvc.pages.expired_login import referring_page
from jobsvc.paging import BadCursorError, nearest_page
from jobsvc.specs.findings import ROOT, Finding
from jobsvc.sweeps.queries import held_sweeps
from jobsvc.tenants.access import Access, Caller, access_to, visible_tenants
from jobsvc.tenants.errors import ForbiddenError, InvalidError, LimitError, NotFoundError, ServiceError
from jobsvc.tenants.models import Role

PAGE_SIZE = 50
TENANTS_IN_MENU = 12
LAST_TENANT = "tenant"

AnyForm = TypeVar("AnyForm", bound=forms.Form)


@dataclass(frozen=True)
class Rows:
    """One page of a list, with the query strings of its neighbours."""

    rows: list[Any]
    previous: str
    next: str


class Page(View):
    """Closed by default: whoever is not logged in is sent to do so before any handler runs."""

    template: str
    # The part of the page that htmx asks for, to keep it up to date.
    fragment = ""
    # The entry of the navigation that it belongs to.
    section = ""

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            # A script must not follow a redirect to the login page and show that in place of its answer.
            return HttpResponse(status=401) if self.is_htmx else redirect_to_login(request.get_full_path())
        try:
            self.enter()
            response = HttpResponseClientRefresh() if self.is_outdated() else super().dispatch(request)
        except ServiceError as refusal:
            response = self.refuse(refusal)
        add_never_cache_headers(response)
        return response

    def enter(self) -> None:
        """Raises a refusal unless the user may be here."""

    def is_outdated(self) -> bool:
        """Whether the page that asks for an update offers more or less than its user may now do."""
        return False

    @property
    def role_shown(self) -> str:
        """The role that an open page was made for, when it asks for an update."""
        return self.request.headers.get("Role-Shown", "") if self.request.method == "GET" else ""

    @property
    def is_htmx(self) -> bool:
        return "HX-Request" in self.request.headers

    @cached_property
    def caller(self) -> Caller:
        return Caller(cast(User, self.request.user), "portal")

    @cached_property
    def home(self) -> Access | None:
        """The tenant that the navigation is for: the one last visited, or else the first."""
        names = visible_tenants(self.caller).values_list("name", flat=True)
        name = names.filter(name=self.request.session.get(LAST_TENANT)).first() or names.first()
        return access_to(self.caller, name) if name else None

    def show(self, status: int = 200, **context: object) -> HttpResponse:
        if access := self.home:
            context |= {"tenant": access.tenant, "role": access.role}
            context["is"] = {role.value: access.has(role) for role in Role}
        if self.is_htmx and self.fragment:
            return render(self.request, self.fragment, context, status=status)
        return render(self.request, self.template, self._navigation() | context, status=status)

    def refuse(self, refusal: ServiceError) -> HttpResponse:
        if self.role_shown and isinstance(refusal, ForbiddenError | NotFoundError):
            return HttpResponseClientRefresh()
        if self.is_htmx:
            return as_text(refusal)
        if self.request.method == "POST" and not isinstance(refusal, ForbiddenError | NotFoundError):
            messages.error(self.request, refusal.message)
            return self.go_back()
        context = {"status": HTTPStatus(refusal.status), "message": refusal.message}
        return render(self.request, "portal/error.html", context, status=refusal.status)

    def go_back(self) -> HttpResponse:
        """To the page that the button was on, with its filters."""
        return redirect(referring_page(self.request) or self.usual_origin())

    def usual_origin(self) -> str:
        """Where `go_back` leads if the browser does not say where it came from."""
        return reverse("portal:front")

    @cached_property
    def carried(self) -> dict[str, Any]:
        return take_carried(self.request)

    def come_again(self, **values: object) -> HttpResponse:
        """Ends a POST with a GET of the same page, which finds the values in `carried`."""
        return carry(self.request, redirect(self.request.path), **values)

    def send_back(self, **refusals: str) -> HttpResponse:
        """Has `form_to_show` give the form as it was typed, with its own errors and these, by field."""
        return self.come_again(typed=self.request.POST.urlencode(), refusals=refusals)

    def form_to_show(self, form_class: type[AnyForm]) -> AnyForm:
        if "typed" not in self.carried:
            return form_class()
        form = form_class(QueryDict(self.carried["typed"]))
        for field, message in self.carried["refusals"].items():
            form.add_error(field, message)
        return form

    def page_of(self, rows: QuerySet[Any], *ordering: str) -> Rows:
        try:
            found, *links = nearest_page(Request(self.request), rows, ordering, PAGE_SIZE)
        except BadCursorError:
            raise NotFoundError("page_not_found", "This link to a page of the list is broken.") from None
        return Rows(found, *(f"?{urlsplit(link).query}" if link else "" for link in links))

    def held_count(self) -> int:
        if not (self.home and self.home.has(Role.APPROVER)):
            return 0
        jobs = visible_jobs(self.home).filter(state=State.AWAITING_APPROVAL)
        return jobs.values("id").union(held_sweeps(self.home).values("id"), all=True).count()

    def _navigation(self) -> dict[str, object]:
        names = list(visible_tenants(self.caller).values_list("name", flat=True)[: TENANTS_IN_MENU + 1])
        return {
            "section": self.section,
            "tenant_names": names[:TENANTS_IN_MENU],
            "has_more_tenants": len(names) > TENANTS_IN_MENU,
            "held_count": self.held_count(),
            # Sent with what is submitted from this page, so that a double click makes one job.
            "page_key": uuid4().hex,
        }


class TenantPage(Page):
    access: Access

    def enter(self) -> None:
        self.access = self.home = access_to(self.caller, self.kwargs["tenant"])
        if not self.is_htmx and self.request.session.get(LAST_TENANT) != self.access.tenant.name:
            self.request.session[LAST_TENANT] = self.access.tenant.name

    def is_outdated(self) -> bool:
        return self.role_shown not in ("", self.access.role)

    def go(self, route: str, *arguments: object, saying: str = "") -> HttpResponse:
        if saying:
            messages.success(self.request, saying)
        return redirect(f"portal:{route}", self.access.tenant.name, *arguments)


class JobPage(TenantPage):
    section = "jobs"

    def usual_origin(self) -> str:
        return reverse("portal:job", args=[self.access.tenant.name, self.job.id])

    @cached_property
    def job(self) -> Job:
        return find_job(visible_jobs(self.access), self.kwargs["id"])


def as_text(refusal: ServiceError) -> HttpResponse:
    """For a script to show."""
    headers = {"Retry-After": refusal.retry_after} if isinstance(refusal, LimitError) else {}
    return HttpResponse(refusal.message, "text/plain; charset=utf-8", status=refusal.status, headers=headers)


def cleaned(form: forms.Form) -> dict[str, Any]:
    """For input that has no field on the page to show an error at."""
    if not form.is_valid():
        raise InvalidError(
            Finding(ROOT / name, "invalid", str(errors[0])) for name, errors in form.errors.items()
        )
    return form.cleaned_data
