"""Kueue grants quota to a whole job and leaves placing its pods to the default scheduler."""

from jobsvc.specs.accelerators import count_gpus
from jobsvc.specs.findings import ROOT, SPEC
from jobsvc.specs.gang import keys
from jobsvc.specs.gang.keys import Meaning
from jobsvc.specs.gang.request import UNNAMED_QUEUE, Request
from jobsvc.specs.gang.scheduler import Draft, Scheduler, object_name_rule
from jobsvc.specs.metadata import KUEUE_QUEUE_LABEL
from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.report import Report
from jobsvc.specs.resources import pod_requests
from jobsvc.specs.target import Resource
from jobsvc.specs.trees import section

WORKLOADS = tuple(
    Resource(f"kueue.x-k8s.io/{version}", "Workload", "workloads") for version in ("v1beta2", "v1beta1")
)
# Kueue keeps a deleted pod of a group until its replacement exists, which needs the same name.
FINALIZER = keys.KUEUE + "managed"
# On the Workload of a controller's object: that object's UID.
OWNER_LABEL = keys.KUEUE + "job-uid"
MAX_POD_SETS = 18
_JOB_LABELS = (keys.KUEUE + "priority-class", keys.KUEUE + "max-exec-time-seconds")


class Kueue(Scheduler):
    title = "Kueue"
    queue_rule = object_name_rule(63)
    group_resources = WORKLOADS

    def check(self, request: Request, report: Report) -> None:
        plan = request.plan
        if request.on_operator and not plan.gang.owner_fields.suspend:
            message = (
                f"Kueue cannot queue a {plan.owner.api_version} {plan.owner.kind} that its own operator "
                "runs; ask a platform admin to set this cluster's backend to pods"
            )
            report.error(ROOT / "kind", "unsupported_gang", message)
        elif len(request.first_roles) > MAX_POD_SETS and not queued_singly(request):
            message = f"must have at most {MAX_POD_SETS} roles that start together, which is Kueue's limit"
            report.error(SPEC, "unsupported_gang", message)
        elif plan.gang.requested and request.min_members < request.pods_at_once and not _partial(request):
            stated = [statement.path for statement, _ in request.intent.min_members]
            groups = [group.path / "minMember" for group in request.intent.task_groups]
            path = next(filter(None, (*stated, *groups, plan.gang.fields.min_members)), SPEC)
            message = f"has no effect under Kueue, which admits all {request.pods_at_once} pods or none"
            report.warn(path, "no_effect", message)
        has_independent_roles = len(request.first_roles) > 1 and not plan.pods_work_together
        if has_independent_roles and not request.on_operator and not queued_singly(request):
            message = (
                "makes one group for Kueue, which by default evicts a group 30 minutes after its first pod "
                "has finished; if the tasks end further apart, set it to 1"
            )
            report.warn(plan.gang.fields.min_members or SPEC, "uneven_gang", message)

    def places_replacements(self, request: Request, live: int, replacements: int) -> bool:
        """A group whose pods have all ended is finished, and Kueue never lets another pod in."""
        return live > 0

    def write(self, request: Request, draft: Draft) -> None:
        queueing = {KUEUE_QUEUE_LABEL: request.queue or UNNAMED_QUEUE}
        for statement in reversed(request.intent.of(Meaning.PRIORITY_CLASS, Meaning.OPTION)):
            if statement.key in _JOB_LABELS and statement.section == "labels":
                queueing[statement.key] = statement.value
        if not request.on_operator:
            self._group_pods(request, draft, queueing)
            return
        section(draft.owner, "metadata", "labels").update(queueing)
        draft.set_in_owner(request.plan.gang.owner_fields.suspend, True)
        if _partial(request):
            annotations = section(draft.owner, "metadata", "annotations")
            annotations[keys.KUEUE_MIN_PARALLELISM] = str(request.min_members)

    def _group_pods(self, request: Request, draft: Draft, queueing: dict[str, str]) -> None:
        for role in request.first_roles:
            draft.labels(role.name).update(queueing)
            if queued_singly(request):
                continue
            draft.labels(role.name)[keys.KUEUE_GROUP] = draft.group
            # Without the second, a group whose pods have all ended keeps its quota.
            draft.annotations(role.name).update(
                {keys.KUEUE_GROUP_SIZE: str(request.pods_at_once), keys.KUEUE_RETRIABLE: "false"}
            )
        for role in request.plan.roles:
            if role.starts_after and not _drives_servers(role, request.plan):
                draft.labels(role.name).update(queueing)


def queued_singly(request: Request) -> bool:
    """Kueue takes a group with a finished pod for one that is not ready, and in time evicts the rest."""
    plan = request.plan
    needs_group = plan.gang.requested or plan.pods_work_together or request.min_members > 1
    return not request.on_operator and not needs_group


def _partial(request: Request) -> bool:
    """Whether the job asked for Kueue's partial admission, which needs a minimum below its size."""
    asked = any(statement.key == keys.KUEUE_MIN_PARALLELISM for statement, _ in request.intent.min_members)
    return asked and request.on_operator and request.min_members < request.pods_at_once


def _drives_servers(role: Role, plan: Plan) -> bool:
    """A launcher. In the queue it could wait for ever for quota that its own idle workers hold."""
    has_servers = any(other.serves_others for other in plan.roles if other is not role)
    return has_servers and role.replicas == 1 and not count_gpus(pod_requests(role.template["spec"]))
