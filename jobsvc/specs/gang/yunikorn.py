"""YuniKorn: no objects, only task groups on every pod, from which it makes placeholder pods."""

import json
import re

from jobsvc.specs.accelerators import is_gpu
from jobsvc.specs.findings import Json
from jobsvc.specs.gang import keys
from jobsvc.specs.gang.intent import TaskGroup
from jobsvc.specs.gang.request import Request, excess, times
from jobsvc.specs.gang.scheduler import Draft, Scheduler
from jobsvc.specs.gang.task_groups import PLACEMENT, Parameters
from jobsvc.specs.plan import Role
from jobsvc.specs.report import Report
from jobsvc.specs.resources import Amounts, add_up, format_resources, parse_amounts, pod_requests
from jobsvc.specs.schemas import WORD_PATTERN

_QUEUE_PART = "[-a-zA-Z0-9_:#/@]{1,64}"


class YuniKorn(Scheduler):
    title = "YuniKorn"
    queue_rule = (
        rf"{_QUEUE_PART}(\.{_QUEUE_PART})*",
        "a path such as root.team.a, each part up to 64 letters, digits and '-_:#/@'",
    )
    has_timeout = True

    def check(self, request: Request, report: Report) -> None:
        for group in request.intent.task_groups:
            roles = members(group, request)
            if not roles:
                message = (
                    f"no pod of this job names {group.body['name']}, and other jobs cannot join, so its "
                    "placeholders only hold resources until the timeout; remove it"
                )
                report.warn(group.path, "unused_task_group", message)
            for role in roles:
                _check_placeholder(group, role, report)

    def surplus(self, request: Request) -> Amounts:
        """Of the placeholders of the user's own groups, over the pods that replace them."""
        return add_up(
            *(
                excess(
                    times(group.body["minMember"], parse_amounts(_size(group, request))),
                    members(group, request),
                )
                for group in request.intent.task_groups
            )
        )

    def places_replacements(self, request: Request, live: int, replacements: int) -> bool:
        """An application whose pods have all ended may be kept as failed, and never scheduled again."""
        return live > 0

    def write(self, request: Request, draft: Draft) -> None:
        groups, names = _completed(request) if request.intent.task_groups else _derived(request)
        labels = {keys.YUNIKORN_APPLICATION: draft.group}
        annotations: dict[str, str] = {}
        if queue := request.queue:
            fits_label = len(queue) <= 63 and re.fullmatch(WORD_PATTERN, queue)
            (labels if fits_label else annotations)[keys.YUNIKORN_QUEUE] = queue
        if groups:
            annotations[keys.TASK_GROUPS] = json.dumps(groups, sort_keys=True)
        if parameters := str(Parameters(request.timeout_seconds, request.intent.parameters.style)):
            annotations[keys.PARAMETERS] = parameters
        # The first pod that YuniKorn sees defines the application, so every pod carries all of it.
        for role in draft.templates:
            draft.labels(role).update(labels)
            draft.annotations(role).update(annotations)
            if role in names:
                draft.annotations(role)[keys.TASK_GROUP_NAME] = names[role]


def members(group: TaskGroup, request: Request) -> list[Role]:
    return [role for role in request.plan.roles if role.name in group.roles]


def _check_placeholder(group: TaskGroup, role: Role, report: Report) -> None:
    spec = role.template["spec"]
    needed = pod_requests(spec)
    for name, amount in parse_amounts(group.body["minResource"]).items():
        if is_gpu(name) and amount > needed.get(name, 0) and len(group.roles) == 1:
            message = (
                f"is for one pod, and each {role.name} pod needs only {needed.get(name, 0)}, so the gang "
                "waits for GPUs that it will not use; lower it"
            )
            report.warn(group.path / "minResource" / name, "idle_gpus", message)
    for key in PLACEMENT:
        if spec.get(key) and key not in group.body:
            message = (
                f"is missing, though the pods have it, and placeholders inherit nothing; the pods' {key} is "
                "copied into the group"
            )
            report.warn(group.path / key, "placeholder_placement", message)
    selector = group.body.get("nodeSelector", {})
    if selector and not spec.get("nodeSelector", {}).items() <= selector.items():
        message = (
            "lets placeholders reserve nodes that the pods' own nodeSelector rules out; make them the same"
        )
        report.warn(group.path / "nodeSelector", "placeholder_placement", message)


def _placement(role: Role) -> Json:
    return {key: role.template["spec"][key] for key in PLACEMENT if role.template["spec"].get(key)}


def _size(group: TaskGroup, request: Request) -> dict[str, str]:
    """As written, and grown where a tenant's default requests have since made the pods larger."""
    size = {name: str(amount) for name, amount in group.body["minResource"].items()}
    for role in members(group, request):
        held, needed = parse_amounts(size), pod_requests(role.template["spec"])
        size |= format_resources({name: need for name, need in needed.items() if need > held.get(name, 0)})
    return size


def _completed(request: Request) -> tuple[list[Json], dict[str, str]]:
    groups = []
    for group in request.intent.task_groups:
        body = group.body | {"minResource": _size(group, request)}
        for role in members(group, request):
            body = _placement(role) | body
        groups.append(body)
    return groups, request.intent.group_names


def _derived(request: Request) -> tuple[list[Json], dict[str, str]]:
    """One group for each role, since all placeholders of a group have one size."""
    roles = [role.name for role, _ in request.shares]
    names = {role: request.intent.group_names.get(role, role) for role in roles}
    if len(set(names.values())) < len(names):
        names = {role: role for role in roles}
    groups = [
        {
            "name": names[role.name],
            "minMember": count,
            "minResource": format_resources(pod_requests(role.template["spec"])),
            **_placement(role),
        }
        for role, count in request.shares
    ]
    return groups, names
