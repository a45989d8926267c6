"""Gang scheduling. A job states its intent in any scheduler's dialect, and we write the cluster's."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from jobsvc.specs.findings import Json
from jobsvc.specs.gang import checks
from jobsvc.specs.gang.claims import Claim, scheduling_claims
from jobsvc.specs.gang.coscheduling import Coscheduling
from jobsvc.specs.gang.intent import read_intent
from jobsvc.specs.gang.kai import Kai
from jobsvc.specs.gang.keys import ASKS_FOR_GANG, Meaning
from jobsvc.specs.gang.kueue import Kueue
from jobsvc.specs.gang.request import DEFAULT_SCHEDULER, Request, group_name
from jobsvc.specs.gang.scheduler import Draft, Scheduler
from jobsvc.specs.gang.volcano import Volcano
from jobsvc.specs.gang.yunikorn import YuniKorn
from jobsvc.specs.identity import Identity
from jobsvc.specs.plan import Plan
from jobsvc.specs.report import Report
from jobsvc.specs.target import GangScheduler, Resource

__all__ = [
    "Claim",
    "check_gang",
    "check_group_sizes",
    "group_resources",
    "plan_gang",
    "read_intent",
    "scheduling_claims",
    "write_gang",
]

SCHEDULERS: dict[GangScheduler, Scheduler] = {
    GangScheduler.NONE: Scheduler(),
    GangScheduler.VOLCANO: Volcano(),
    GangScheduler.YUNIKORN: YuniKorn(),
    GangScheduler.COSCHEDULING: Coscheduling(),
    GangScheduler.KUEUE: Kueue(),
    GangScheduler.KAI: Kai(),
}


def plan_gang(plan: Plan) -> Plan:
    """Adds what the labels and annotations say to what the kind read from its own fields."""
    request = Request(plan)
    gang = replace(
        plan.gang,
        min_members=request.min_members,
        requested=plan.gang.requested or bool(request.intent.of(*ASKS_FOR_GANG)),
        extra_requests=SCHEDULERS[request.scheduler].surplus(request),
    )
    return replace(plan, gang=gang)


def check_gang(plan: Plan, report: Report) -> None:
    request = Request(plan)
    scheduler = SCHEDULERS[request.scheduler]
    checks.check_members(request, report)
    checks.check_queue(request, scheduler, report)
    scheduler.check(request, report)
    if request.as_written:
        checks.advise_as_written(request, report)
    else:
        checks.advise_on_translation(request, scheduler, report)


def check_group_sizes(plan: Plan, report: Report) -> None:
    """For the pods as the user wrote them. Where a tenant's defaults make them larger, the groups grow."""
    checks.check_group_sizes(Request(plan), report)


def write_gang(
    plan: Plan, identity: Identity, owner: Json, templates: dict[str, Json], companions: list[Json]
) -> None:
    """Replaces whatever the objects say to any scheduler, in place."""
    request, draft = Request(plan), Draft(group_name(plan, identity), owner, templates, companions)
    for statement in request.intent.statements:
        if statement.meaning is not Meaning.OPTION or statement.scheduler is not request.scheduler:
            for obj in (owner, *templates.values()):
                obj.get("metadata", {}).get(statement.section, {}).pop(statement.key, None)
    for template in templates.values():
        template["spec"].pop("schedulerName", None)
        if request.scheduler_name != DEFAULT_SCHEDULER:
            template["spec"]["schedulerName"] = request.scheduler_name
        if plan.gang.priority_class:
            template["spec"].setdefault("priorityClassName", plan.gang.priority_class)
    if request.on_operator:
        draft.set_in_owner(plan.gang.owner_fields.scheduler_name, request.scheduler_name)
    SCHEDULERS[request.scheduler].write(request, draft)


def group_resources(gang_scheduler: str, served: Collection[str]) -> list[Sequence[Resource]]:
    """For each scheduler whose PodGroups or Workloads such a cluster may hold, the resources to try in order.

    `served` is as in `Target`. YuniKorn has no such object: it reports through events on the pods.
    """
    return [
        scheduler.group_resources
        for name, scheduler in SCHEDULERS.items()
        if scheduler.group_resources and (name == gang_scheduler or scheduler.own_job_key in served)
    ]


def places_replacements(plan: Plan, live: int, replacements: int) -> bool:
    request = Request(plan)
    return SCHEDULERS[request.scheduler].places_replacements(request, live, replacements)
