"""KAI: a PodGroup, which pods join by an annotation. Left alone, it would group them by their owner."""

import re
from decimal import Decimal

from jobsvc.specs.accelerators import count_gpus
from jobsvc.specs.findings import SPEC, Json
from jobsvc.specs.gang import keys
from jobsvc.specs.gang.request import Request
from jobsvc.specs.gang.scheduler import Draft, Scheduler, object_name_rule
from jobsvc.specs.identity import CLAIMED_GPUS_ANNOTATION
from jobsvc.specs.plan import Role
from jobsvc.specs.report import Report, show
from jobsvc.specs.resources import GPU, Amounts, claimed_gpus, pod_requests
from jobsvc.specs.target import Resource
from jobsvc.specs.trees import section

POD_GROUP = Resource("scheduling.run.ai/v2alpha2", "PodGroup", "podgroups")
UNNAMED_QUEUE = "default-queue"
_COUNT = "[1-9][0-9]{0,8}"
_SHARES = {
    keys.GPU_FRACTION: (r"0?\.[0-9]*[1-9][0-9]*", 'a number between 0 and 1, such as "0.5"'),
    keys.GPU_MEMORY: (_COUNT, 'a whole number of MiB, such as "2000"'),
    keys.GPU_DEVICES: (_COUNT, "a whole number from 1"),
}


class Kai(Scheduler):
    title = "KAI"
    queue_rule = object_name_rule(63)
    group_resources = (POD_GROUP,)

    def check(self, request: Request, report: Report) -> None:
        for role in request.plan.roles:
            _check_shares(role, report)
        for statement in request.intent.statements:
            if statement.key in _SHARES and statement.role is None:
                message = "is read by KAI only among the annotations of a pod template; move it there"
                report.error(statement.path, "misplaced", message)
            elif statement.key.startswith(keys.KAI) and statement.meaning is keys.Meaning.OPTION:
                message = "may have no effect: the service makes the job's PodGroup, and does not read this"
                report.warn(statement.path, "not_honoured", message)
        if request.plan.gang.in_waves and request.plan.gang.requested and request.min_members > 1:
            message = (
                "has more completions than parallelism, and KAI would hold back the last pods for ever if "
                "they were fewer than the gang, so the job runs without one; make the two equal"
            )
            report.warn(SPEC, "no_gang", message)

    def surplus(self, request: Request) -> Amounts:
        """No request shows a share of a GPU. Each counts as a whole one, as any other share does."""
        shared = sum(_shared_gpus(role) * role.most_replicas for role in request.plan.roles)
        return {GPU: Decimal(shared)} if shared else {}

    def places_replacements(self, request: Request, live: int, replacements: int) -> bool:
        """KAI does not count the pods that have ended."""
        return live + replacements >= request.min_members

    def write(self, request: Request, draft: Draft) -> None:
        queue, plan = request.queue or UNNAMED_QUEUE, request.plan
        spec: Json = {"queue": queue}
        if request.priority_classes:
            spec["priorityClassName"] = request.priority_classes[0].value
        sizes = {draft.group: max(request.min_members, 1)}
        for index, role in enumerate(plan.roles):
            # In the first group, whose pods may have ended by then, it could wait for ever.
            group = f"{draft.group}-{index}" if role.starts_after and role.replicas else draft.group
            sizes.setdefault(group, role.replicas)
            draft.labels(role.name)[keys.KAI_QUEUE] = queue
            draft.annotations(role.name).update({keys.KAI_GROUP: group, keys.KAI_SKIP_GROUPER: "true"})
            if shared := _shared_gpus(role):
                total = shared + claimed_gpus(draft.templates[role.name])
                draft.annotations(role.name)[CLAIMED_GPUS_ANNOTATION] = str(total)
        section(draft.owner, "metadata", "labels")[keys.KAI_QUEUE] = queue
        section(draft.owner, "metadata", "annotations")[keys.KAI_SKIP_GROUPER] = "true"
        for group, size in sizes.items():
            members = 1 if plan.gang.in_waves else size
            draft.companions.append(POD_GROUP.new({"name": group}, spec | {"minMember": members}))


def _annotations(role: Role) -> Json:
    return dict(role.template.get("metadata", {}).get("annotations", {}))


def _shared_gpus(role: Role) -> int:
    annotations = _annotations(role)
    if not annotations.keys() & {keys.GPU_FRACTION, keys.GPU_MEMORY}:
        return 0
    devices = annotations.get(keys.GPU_DEVICES, "")
    return int(devices) if re.fullmatch(_COUNT, devices) else 1


def _check_shares(role: Role, report: Report) -> None:
    annotations, path = _annotations(role), role.path / "metadata" / "annotations"
    for key, (pattern, rule) in _SHARES.items():
        if key in annotations and (len(annotations[key]) > 20 or not re.fullmatch(pattern, annotations[key])):
            report.error(path / key, "invalid_value", f"must be {rule}, not {show(annotations[key])}")
    asked = [key for key in (keys.GPU_FRACTION, keys.GPU_MEMORY) if key in annotations]
    if len(asked) > 1:
        report.error(path / asked[1], "conflict", f"cannot be given together with {asked[0]}; keep one")
    elif asked and count_gpus(pod_requests(role.template["spec"])):
        report.error(
            path / asked[0], "conflict", "cannot be given together with whole GPUs in resources; keep one"
        )
