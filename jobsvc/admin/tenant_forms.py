"""A tenant's quota, policy and approval rules as form fields."""

import re
from typing import Any

from django import forms
from unfold import widgets

from jobsvc.admin.base import ServiceForm
from jobsvc.specs.kinds import kind_names
from jobsvc.tenants.errors import InvalidError
from jobsvc.tenants.models import Cluster
from jobsvc.tenants.models.placements import NAMESPACE_PREFIX
from jobsvc.tenants.quota import JOBS, clean_quota

# Form fields, and the entries of the quota that they stand for. The rest share `quota_other`.
LIMITS = {"quota_gpus": "nvidia.com/gpu", "quota_cpu": "cpu", "quota_memory": "memory", "quota_jobs": JOBS}
QUOTA_FIELDS = [*LIMITS, "quota_other"]


class NamesField(forms.Field):
    """For an ArrayField, which checks each name. Takes commas, spaces or line breaks between them."""

    def __init__(self, base_field: forms.Field, max_length: int | None, **options: Any) -> None:
        super().__init__(**options)

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        return re.findall(r"[^\s,]+", value or "")


class AmountsField(forms.Field):
    """Resources with their amounts, as `name=amount` with commas between. The service judges them."""

    widget = widgets.UnfoldAdminTextInputWidget

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)

    def prepare_value(self, value: Any) -> Any:
        return (
            ", ".join(f"{name}={amount}" for name, amount in value.items())
            if isinstance(value, dict)
            else value
        )

    def to_python(self, value: Any) -> dict[str, str]:
        words = re.findall(r"[^\s,]+", re.sub(r"\s*=\s*", "=", self.prepare_value(value) or ""))
        for word in words:
            if "=" not in word:
                raise forms.ValidationError(f"Write {word!r} as name=amount, such as nvidia.com/gpu=8.")
        return dict(word.split("=", 1) for word in words)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (self.prepare_value(initial) or "") != (data or "")


def limit_field(label: str, example: str) -> forms.CharField:
    widget = widgets.UnfoldAdminTextInputWidget({"placeholder": "No limit"})
    return forms.CharField(label=label, required=False, widget=widget, help_text=example)


class TenantForm(ServiceForm):
    """Its cluster, namespace and quota are those of its first placement."""

    quota_gpus = limit_field("GPUs", "Of nvidia.com/gpu.")
    quota_cpu = limit_field("CPU", "Such as 64 or 500m.")
    quota_memory = limit_field("Memory", "Such as 512Gi.")
    quota_jobs = limit_field("Active jobs", "Those that are starting, running or stopping.")
    quota_other = forms.CharField(
        label="Other resources",
        required=False,
        widget=widgets.UnfoldAdminTextareaWidget({"rows": 2}),
        help_text="One on each line, such as amd.com/gpu=8.",
    )
    borrow_up_to = AmountsField(
        help_text="The total with what its preemptible jobs borrow: nvidia.com/gpu=16."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        quota = self._stored_quota()
        self.initial["borrow_up_to"] = self.instance.placement.borrow_up_to if self.instance.pk else {}
        self.initial.update({field: str(quota.pop(name, "")) for field, name in LIMITS.items()})
        self.initial["quota_other"] = "\n".join(f"{name}={limit}" for name, limit in quota.items())

    def clean_quota_other(self) -> dict[str, str]:
        limits: dict[str, str] = {}
        for line in filter(str.strip, self.cleaned_data["quota_other"].splitlines()):
            name, has_limit, limit = map(str.strip, line.partition("="))
            if not has_limit:
                raise forms.ValidationError(f"Write {line!r} as name=amount, such as amd.com/gpu=8.")
            if name in limits or name in LIMITS.values():
                raise forms.ValidationError(f"{name} has its own field, or another line; give it once.")
            limits[name] = limit
        return limits

    def clean(self) -> None:
        super().clean()
        try:
            clean_quota(self.quota())
        except InvalidError as invalid:
            fields = {name: field for field, name in LIMITS.items()}
            for error in invalid.errors:
                name = str(error.path.parts[-1])
                self.add_error(fields.get(name, "quota_other"), f"{name}: {error.message}")

    def quota(self) -> dict[str, object]:
        """The stored one, with the limits that were changed on the page."""
        quota, changed = self._stored_quota(), self.changes(QUOTA_FIELDS)
        if "quota_other" in changed:
            quota = {name: quota[name] for name in LIMITS.values() if name in quota} | changed.pop(
                "quota_other"
            )
        quota |= {LIMITS[field]: limit for field, limit in changed.items()}
        return {name: limit for name, limit in quota.items() if limit != "" or name not in LIMITS.values()}

    def _stored_quota(self) -> dict[str, object]:
        return dict(self.instance.placement.quota) if self.instance.pk else {}


class NamespaceForm(TenantForm):
    """For a tenant whose namespace has never been ready."""

    namespace = forms.CharField(
        required=False,
        widget=widgets.UnfoldAdminTextInputWidget,
        help_text=f"An existing namespace. Blank: the service creates {NAMESPACE_PREFIX}<name>.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["namespace"] = self.instance.placement.namespace


class NewTenantForm(NamespaceForm):
    cluster = forms.ModelChoiceField(Cluster.objects.all(), widget=widgets.UnfoldAdminSelectWidget)


class ApprovalRuleForm(forms.ModelForm[Any]):
    kinds = forms.MultipleChoiceField(
        choices=[(kind, kind) for kind in kind_names()],
        required=False,
        widget=widgets.UnfoldAdminCheckboxSelectMultipleWidget,
        help_text="With none ticked, any kind.",
    )

    class Meta:
        help_texts = {"name": "It holds a job that meets all the conditions set below. With none, every job."}
