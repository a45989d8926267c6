from collections.abc import Callable
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.text import Truncator
from unfold.widgets import UnfoldAdminTextareaWidget

from jobsvc.admin.long_lists import LongListAdmin
from jobsvc.admin.showing import ago, badge, caller_of, utc, whys_of
from jobsvc.jobs import actions
from jobsvc.jobs.admission.position import explain_jobs
from jobsvc.jobs.logs.writing import last_writes
from jobsvc.jobs.models import Job
from jobsvc.jobs.queries import all_jobs, find_attempt, find_failure, search_for, shown_pods
from jobsvc.jobs.timeline import timeline
from jobsvc.specs.accelerators import count_gpus
from jobsvc.specs.kinds import kind_names
from jobsvc.specs.resources import parse_amounts
from jobsvc.specs.yaml_text import dump_yaml
from jobsvc.tenants.access import Access, access_to

WARNINGS = {
    "cancel": "A cancelled job stops for good. Its logs are kept.",
    "abandon": "An abandoned job ends now. Its pods may run on until its cluster answers again.",
}


class KindFilter(admin.SimpleListFilter):
    """Django's own filter would read every job to learn the kinds."""

    title = parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(kind, kind) for kind in kind_names()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Job]) -> QuerySet[Job]:
        return queryset.filter(kind=self.value()) if self.value() else queryset


class ReasonForm(forms.Form):
    reason = forms.CharField(
        required=False,
        max_length=actions.MAX_COMMENT_LENGTH,
        widget=UnfoldAdminTextareaWidget({"rows": 3}),
        help_text="The job's owner sees it.",
    )


@admin.register(Job)
class JobAdmin(LongListAdmin):
    ordering = ["-created_at", "-id"]
    list_display = ["name", "status", "tenant", "owner", "kind", "gpus", "submitted", "why"]
    list_filter = ["state", KindFilter, "created_at", "tenant"]
    list_select_related = ()
    search_fields = ["name"]
    search_help_text = "Part of a name, owner, id or label=value"
    actions = ["approve", "reject", "cancel", "abandon"]
    fields = readonly_fields = [
        *("id", "tenant", "owner", "kind", "backend", "requests", "priority", "label_list"),
        *("attempt", "times"),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        # Not a join, which would tempt the planner away from the indexes that give the order.
        return all_jobs(caller_of(request)).prefetch_related("tenant")

    def matches(self, rows: QuerySet[Job], term: str) -> list[QuerySet[Job]]:
        return [rows.filter(search_for(term)), rows.filter(owner=term)]

    def view_on_site(self, job: Job) -> str:
        return reverse("portal:job", args=[job.tenant.name, job.id])

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **kwargs: Any) -> Any:
        job: Job = kwargs["obj"]
        attempt = find_attempt(job, None)
        wrote = last_writes(attempt)
        allowed = actions.allowed_actions(access_to(caller_of(request), job.tenant.name), job)
        context |= {
            "title": job.name,
            "state": badge(job.state),
            "why": explain_jobs(job.tenant, [job])[job.id],
            "failure": find_failure(job),
            "buttons": [action for action in self.actions if action in allowed],
            "pods": [(pod, ago(wrote.get(pod.uid))) for pod in shown_pods(attempt)],
            "timeline": timeline(job),
            "manifest": dump_yaml([dict(sorted(job.spec.manifest.items()))]),
        }
        return super().render_change_form(request, context, **kwargs)

    @admin.action(description="Approve")
    def approve(self, request: HttpRequest, jobs: QuerySet[Job]) -> HttpResponse | None:
        return self._confirm(request, jobs, "approve", "Approved", actions.approve_job)

    @admin.action(description="Reject")
    def reject(self, request: HttpRequest, jobs: QuerySet[Job]) -> HttpResponse | None:
        return self._confirm(request, jobs, "reject", "Rejected", actions.reject_job)

    @admin.action(description="Cancel")
    def cancel(self, request: HttpRequest, jobs: QuerySet[Job]) -> HttpResponse | None:
        return self._confirm(
            request, jobs, "cancel", "Cancelled", lambda access, id, _: actions.cancel_job(access, id)
        )

    @admin.action(description="Abandon on a cluster that is down")
    def abandon(self, request: HttpRequest, jobs: QuerySet[Job]) -> HttpResponse | None:
        return self._confirm(
            request, jobs, "abandon", "Abandoned", lambda access, id, _: actions.abandon_job(access, id)
        )

    def _confirm(
        self,
        request: HttpRequest,
        jobs: QuerySet[Job],
        action: str,
        done: str,
        act: Callable[[Access, UUID, str], Job],
    ) -> HttpResponse | None:
        form = ReasonForm(request.POST if "confirmed" in request.POST else None)
        if form.is_valid():
            caller, reason = caller_of(request), form.cleaned_data["reason"]
            self.act_on_each(
                request, jobs, lambda job: act(access_to(caller, job.tenant.name), job.id, reason), done
            )
            return self.back_to_row(request, jobs)
        is_decision = action in ("approve", "reject")
        return self.confirm(
            request, jobs, action, warning=WARNINGS.get(action, ""), form=form if is_decision else None
        )

    def describe(self, row: Job) -> dict[str, object]:
        return {
            "State": badge(row.state),
            "Tenant": row.tenant,
            "Owner": row.owner,
            "Requests": self.requests(row),
        }

    def audit_query(self, row: Job) -> dict[str, Any]:
        return {"subject": row.name, "detail__id": row.id}

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        page = super().get_changelist_instance(request)
        for job, why in whys_of(page.result_list).items():
            job.message = why.message
        return page

    @admin.display(description="state")
    def status(self, job: Job) -> str:
        return badge(job.state)

    @admin.display(description="GPUs")
    def gpus(self, job: Job) -> int:
        return count_gpus(parse_amounts(job.resources))

    def submitted(self, job: Job) -> str:
        return ago(job.created_at)

    def why(self, job: Job) -> str:
        return Truncator(job.message).chars(70)

    def requests(self, job: Job) -> str:
        return ", ".join(f"{amount} {name}" for name, amount in job.resources.items())

    @admin.display(description="labels")
    def label_list(self, job: Job) -> str:
        return "\n".join(f"{key}={value}" for key, value in job.labels.items())

    def times(self, job: Job) -> str:
        moments = {"Submitted": job.created_at, "Started": job.started_at, "Finished": job.finished_at}
        return "\n".join(f"{what} {utc(moment)}" for what, moment in moments.items() if moment)
