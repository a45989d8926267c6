"""What a job asks of the cluster's scheduler, with the dialects that it used merged into one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from jobsvc.specs.findings import SPEC, FieldPath
from jobsvc.specs.gang.intent import Intent, read_intent
from jobsvc.specs.gang.keys import Meaning
from jobsvc.specs.identity import Identity
from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.pods import Template
from jobsvc.specs.report import Report
from jobsvc.specs.resources import Amounts, add_up, parse_amounts, pod_requests
from jobsvc.specs.target import AS_WRITTEN, Backend, GangScheduler

DEFAULT_SCHEDULER = "default-scheduler"
SCHEDULER_NAMES = {
    GangScheduler.VOLCANO: "volcano",
    GangScheduler.YUNIKORN: "yunikorn",
    GangScheduler.COSCHEDULING: "scheduler-plugins-scheduler",
    GangScheduler.KAI: "kai-scheduler",
}
_SCHEDULERS_BY_NAME = {name: scheduler for scheduler, name in SCHEDULER_NAMES.items()}
# What Volcano and Kubeflow fill in for a job that names no queue.
UNNAMED_QUEUE = "default"
# With a job's id and an attempt, a group's name then fits in a label's value.
_NAME_IN_GROUP = 20


class Stated(NamedTuple):
    value: str
    path: FieldPath
    scheduler: GangScheduler | None = None  # Whose label or annotation it is.


@dataclass
class Request:
    plan: Plan

    @cached_property
    def intent(self) -> Intent:
        templates = [Template(role.name, role.path, role.template) for role in self.plan.roles]
        # The pipeline has reported on these already.
        return read_intent(self.plan.metadata, templates, self.plan.target.gang_scheduler, Report())

    @property
    def as_written(self) -> bool:
        return self.plan.target.gang_scheduler == AS_WRITTEN

    @cached_property
    def scheduler(self) -> GangScheduler:
        if self.as_written:
            named = (_SCHEDULERS_BY_NAME.get(name.value) for name in self.scheduler_names)
            spoken = (statement.scheduler for statement in self.intent.statements)
            return next(filter(None, (*named, *spoken)), GangScheduler.NONE)
        setting, brought = GangScheduler(self.plan.target.gang_scheduler), self.plan.gang.comes_with
        return brought if brought and self.on_operator and setting is GangScheduler.NONE else setting

    @property
    def on_operator(self) -> bool:
        return self.plan.backend is Backend.OPERATOR

    @property
    def controller_makes_group(self) -> bool:
        return self.on_operator and self.scheduler in self.plan.gang.controller_groups

    @property
    def scheduler_name(self) -> str:
        target = self.plan.target
        own = target.scheduler_name if target.gang_scheduler == self.scheduler else ""
        return own or SCHEDULER_NAMES.get(self.scheduler, DEFAULT_SCHEDULER)

    @cached_property
    def scheduler_names(self) -> list[Stated]:
        gang = self.plan.gang
        return [*_own_field(gang.scheduler_name, gang.fields.scheduler_name), *self._of_pods("schedulerName")]

    @cached_property
    def queues(self) -> list[Stated]:
        """The one that counts comes first: the scheduler's own spelling goes before the others."""
        gang = self.plan.gang
        own = _own_field(gang.queue if gang.queue != UNNAMED_QUEUE else None, gang.fields.queue)
        spelt = [Stated(each.value, each.path, each.scheduler) for each in self.intent.of(Meaning.QUEUE)]
        stated = [queue for queue in (*own, *spelt) if queue.value]
        if own and self.scheduler is GangScheduler.VOLCANO:
            return stated
        return sorted(stated, key=lambda queue: queue.scheduler is not self.scheduler)

    @property
    def queue(self) -> str | None:
        return self.queues[0].value if self.queues else self.plan.target.default_queue or None

    @cached_property
    def priority_classes(self) -> list[Stated]:
        gang = self.plan.gang
        return [
            *_own_field(gang.priority_class, gang.fields.priority_class),
            *self._of_pods("priorityClassName"),
        ]

    @property
    def timeout_seconds(self) -> int | None:
        return self.intent.parameters.timeout_seconds or self.plan.gang.timeout_seconds or None

    @cached_property
    def first_roles(self) -> list[Role]:
        """Those whose pods are created at once. A gang that counted any other would wait for ever."""
        return [role for role in self.plan.roles if role.replicas and not role.starts_after]

    @property
    def pods_at_once(self) -> int:
        return sum(role.replicas for role in self.first_roles)

    @cached_property
    def min_members(self) -> int:
        counts = [
            self.plan.gang.min_members,
            self.pods_at_once,
            *(count for _, count in self.intent.min_members),
        ]
        first = {role.name for role in self.first_roles}
        if grouped := [group for group in self.intent.task_groups if first.intersection(group.roles)]:
            counts.append(sum(group.body["minMember"] for group in grouped))
        return min(counts)

    @cached_property
    def role_minimums(self) -> dict[str, int]:
        """Empty if they add up to more than the gang, which is when Volcano ignores them too."""
        stated = dict(self.plan.gang.role_minimums) | {
            group.roles[0]: group.body["minMember"]
            for group in self.intent.task_groups
            if len(group.roles) == 1
        }
        minimums = {role.name: min(stated.get(role.name, 0), role.replicas) for role in self.first_roles}
        fits = sum(minimums.values()) <= self.min_members
        return {name: count for name, count in minimums.items() if count and fits}

    @cached_property
    def shares(self) -> list[tuple[Role, int]]:
        """How many of the gang each role provides: its own minimum, and then in the order of the roles."""
        spare, shares = self.min_members - sum(self.role_minimums.values()), []
        for role in self.first_roles:
            least = self.role_minimums.get(role.name, 0)
            extra = min(spare, role.replicas - least)
            spare -= extra
            if least + extra:
                shares.append((role, least + extra))
        return shares

    @property
    def min_resources(self) -> Amounts:
        """Of the whole gang."""
        if self.plan.gang.min_resources:
            return parse_amounts(dict(self.plan.gang.min_resources))
        return add_up(*(times(count, pod_requests(role.template["spec"])) for role, count in self.shares))

    def _of_pods(self, key: str) -> list[Stated]:
        specs = [(role.template["spec"], role.path / "spec" / key) for role in self.plan.roles]
        return [Stated(spec[key], path) for spec, path in specs if key in spec]


def times(count: int, amounts: Amounts) -> Amounts:
    return {name: amount * count for name, amount in amounts.items()}


def excess(held: Amounts, roles: Iterable[Role]) -> Amounts:
    """By how much `held` exceeds what the roles' pods request."""
    used = add_up(*(times(role.replicas, pod_requests(role.template["spec"])) for role in roles))
    return {name: held[name] - used.get(name, 0) for name in held if held[name] > used.get(name, 0)}


def group_name(plan: Plan, identity: Identity) -> str:
    """Unique in the cluster, as YuniKorn's application ids must be."""
    return f"{_group_prefix(plan)}-{identity.job.replace('-', '')}-{identity.attempt}"


def is_own_group(name: str, plan: Plan) -> bool:
    """Named after the job, by its user or by an earlier run."""
    return name == plan.name or bool(re.fullmatch(f"{_group_prefix(plan)}-[0-9a-f]{{32}}-[0-9]+", name))


def _group_prefix(plan: Plan) -> str:
    return plan.name[:_NAME_IN_GROUP].replace(".", "-")


def _own_field(value: str | None, path: FieldPath | None) -> list[Stated]:
    return [Stated(value, path or SPEC)] if value else []
