"""The coscheduling plugin of scheduler-plugins: a PodGroup, which pods join by a label."""

from jobsvc.specs.findings import SPEC
from jobsvc.specs.gang import keys
from jobsvc.specs.gang.request import Request
from jobsvc.specs.gang.scheduler import Draft, Scheduler
from jobsvc.specs.report import Report
from jobsvc.specs.target import Resource

POD_GROUP = Resource("scheduling.x-k8s.io/v1alpha1", "PodGroup", "podgroups")


class Coscheduling(Scheduler):
    title = "coscheduling"
    has_timeout = True
    group_resources = (POD_GROUP,)

    def check(self, request: Request, report: Report) -> None:
        if request.plan.gang.in_waves and request.plan.gang.requested and request.min_members > 1:
            message = (
                "is above parallelism, and coscheduling would hold back the last pods for ever if they were "
                "fewer than the gang, so the job runs without one; make the two equal"
            )
            report.warn(SPEC / "completions", "no_gang", message)

    def places_replacements(self, request: Request, live: int, replacements: int) -> bool:
        """The plugin does not count the pods that have ended."""
        return live + replacements >= request.min_members

    def write(self, request: Request, draft: Draft) -> None:
        gang = request.plan.gang
        if request.controller_makes_group:
            draft.set_in_owner(gang.owner_fields.min_members, request.min_members)
            draft.set_in_owner(gang.owner_fields.timeout_seconds, request.timeout_seconds)
            return
        # The plugin counts only live pods, each time that it places one.
        spec = {
            "minMember": 1 if gang.in_waves else max(request.min_members, 1),
            "scheduleTimeoutSeconds": request.timeout_seconds,
        }
        draft.add_pod_group(POD_GROUP, spec, {} if gang.in_waves else request.min_resources)
        for role in request.first_roles:
            draft.labels(role.name)[keys.COSCHEDULING_GROUP] = draft.group
