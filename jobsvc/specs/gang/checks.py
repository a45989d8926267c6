"""Gangs that can never form, and what a job asks for that the cluster's scheduler cannot give."""

import re

from jobsvc.specs.findings import SPEC
from jobsvc.specs.gang.keys import ASKS_FOR_GANG, Meaning
from jobsvc.specs.gang.request import DEFAULT_SCHEDULER, SCHEDULER_NAMES, Request, is_own_group
from jobsvc.specs.gang.scheduler import Scheduler
from jobsvc.specs.gang.yunikorn import members
from jobsvc.specs.report import Report, closest, show
from jobsvc.specs.resources import format_resources, parse_amounts, pod_requests
from jobsvc.specs.target import GangScheduler


def check_members(request: Request, report: Report) -> None:
    """These hold under every scheduler, so that a job means the same on every cluster."""
    for statement, count in request.intent.min_members:
        if count > request.pods_at_once:
            message = (
                f"must be at most the {request.pods_at_once} pods created at once, or the gang never forms"
            )
            report.error(statement.path, "too_large", message)
    for group in request.intent.task_groups:
        roles = members(group, request)
        pods = sum(role.replicas for role in roles)
        if roles and group.body["minMember"] > pods:
            message = f"must be at most the {pods} pods that run in this group at once, or it never fills"
            report.error(group.path / "minMember", "too_large", message)
    for role in request.plan.roles:
        if "schedulingGroup" in role.template["spec"]:
            message = "is not supported: the service forms the gang, and no job can join another's; remove it"
            report.error(role.path / "spec" / "schedulingGroup", "unsupported", message)


def check_group_sizes(request: Request, report: Report) -> None:
    for group in request.intent.task_groups:
        reserved = parse_amounts(group.body["minResource"])
        for role in members(group, request):
            needed = pod_requests(role.template["spec"])
            for name in (name for name in sorted(needed) if needed[name] > reserved.get(name, 0)):
                message = (
                    f"must be at least the {format_resources(needed)[name]} that each {role.name} pod "
                    "requests, or YuniKorn gives up the gang and places the pods one by one"
                )
                report.error(group.path / "minResource" / name, "too_small", message)


def check_queue(request: Request, scheduler: Scheduler, report: Report) -> None:
    if not request.queues or not scheduler.queue_rule:
        return
    (queue, *others), (pattern, rule) = request.queues, scheduler.queue_rule
    if not re.fullmatch(pattern, queue.value):
        message = f"names a queue of {scheduler.title}, so it must be {rule}, not {show(queue.value)}"
        report.error(queue.path, "invalid_value", message)
    for other in others:
        # As written, a job may well wait in a queue of Kueue's and then in one of Volcano's.
        if other.value != queue.value and (other.scheduler is queue.scheduler or not request.as_written):
            message = f"has no effect: the whole job waits in one queue, {show(queue.value)}"
            report.warn(other.path, "overridden", message)


def advise_as_written(request: Request, report: Report) -> None:
    """With no cluster at hand, a job is taken to have the scheduler that it names."""
    usual = [DEFAULT_SCHEDULER, *SCHEDULER_NAMES.values()]
    for name in request.scheduler_names:
        first = request.scheduler_names[0].value
        if name.value not in usual and (meant := closest(name.value, SCHEDULER_NAMES.values())):
            # Many unrelated names share this ending.
            stems = [each.removesuffix("-scheduler") for each in (name.value, meant)]
            if meant not in name.value and (stems[0] == name.value or closest(stems[0], stems[1:])):
                message = f"names no well-known scheduler; did you mean {meant}?"
                report.warn(name.path, "unknown_scheduler", message)
        elif name.value != first and {name.value, first} & set(SCHEDULER_NAMES.values()):
            message = f"differs from the job's other pods, and a gang has one scheduler; use {first}"
            report.warn(name.path, "mixed_schedulers", message)
        elif (
            request.intent.task_groups
            and name.value in usual
            and request.scheduler is not GangScheduler.YUNIKORN
        ):
            report.warn(name.path, "mixed_schedulers", "must be yunikorn for the task groups to be read")
    gang = request.plan.gang
    if gang.scheduler_name == DEFAULT_SCHEDULER and gang.requested and gang.fields.scheduler_name:
        message = f"{DEFAULT_SCHEDULER} places pods one by one, so there is no gang; remove it"
        report.warn(gang.fields.scheduler_name, "no_gang", message)
    named = {role.template["spec"].get("schedulerName") for role in request.plan.roles}
    for role in request.plan.roles if not gang.scheduler_name else ():
        if "schedulerName" not in role.template["spec"] and (theirs := named & set(SCHEDULER_NAMES.values())):
            message = f"is not set, unlike in the job's other pods, and a gang has one; use {min(theirs)}"
            report.warn(role.path / "spec" / "schedulerName", "mixed_schedulers", message)


def advise_on_translation(request: Request, scheduler: Scheduler, report: Report) -> None:
    for name in request.scheduler_names:
        if name.value not in (request.scheduler_name, DEFAULT_SCHEDULER):
            message = f"{show(name.value)} is replaced by {request.scheduler_name}, which this cluster uses"
            report.warn(name.path, "scheduler_replaced", message)
    for statement in request.intent.of(Meaning.GROUP):
        if not is_own_group(statement.value, request.plan):
            message = "is left out: a job's gang is its own pods, under a name that the service chooses"
            report.warn(statement.path, "group_replaced", message)
    for statement in request.intent.of(Meaning.OPTION, Meaning.PRIORITY_CLASS):
        if statement.scheduler is not request.scheduler:
            message = f"has no effect, as this cluster does not use {statement.scheduler}"
            report.warn(statement.path, "no_effect", message)
    _advise_on_queue(request, scheduler, report)
    if request.scheduler is GangScheduler.NONE:
        _advise_without_gangs(request, report)
    else:
        _advise_on_waiting(request, scheduler, report)


def _advise_on_queue(request: Request, scheduler: Scheduler, report: Report) -> None:
    for queue in request.queues:
        if not scheduler.queue_rule:
            message = f"has no effect: this cluster uses {scheduler.title}, which has no queues"
            report.warn(queue.path, "no_effect", message)
        elif queue.value == request.queue and queue.scheduler not in (None, request.scheduler):
            message = f"is passed on to {scheduler.title}, which must have a queue named {show(queue.value)}"
            report.warn(queue.path, "queue_translated", message)


def _advise_without_gangs(request: Request, report: Report) -> None:
    gang = request.plan.gang
    if gang.requested and request.min_members > 1:
        paths = [statement.path for statement in request.intent.of(*ASKS_FOR_GANG)]
        message = (
            f"asks that {request.min_members} pods start together, but this cluster has no gang scheduler: "
            "they are placed one by one, and some may hold resources while the others wait"
        )
        report.warn(next(filter(None, (*paths, gang.fields.min_members)), SPEC), "no_gang", message)


def _advise_on_waiting(request: Request, scheduler: Scheduler, report: Report) -> None:
    gang, parameters = request.plan.gang, request.intent.parameters
    never = f"under {scheduler.title} a gang waits until it fits; to limit that, set activeDeadlineSeconds"
    if gang.timeout_seconds and gang.fields.timeout_seconds and not scheduler.has_timeout:
        report.warn(gang.fields.timeout_seconds, "no_effect", f"has no effect: {never}")
    lost = parameters.style or (parameters.timeout_seconds and not scheduler.has_timeout)
    if lost and request.scheduler is not GangScheduler.YUNIKORN:
        report.warn(
            request.intent.on_pods(Meaning.PARAMETERS)[0].path, "no_effect", f"has no effect: {never}"
        )
