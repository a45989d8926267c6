"""What a job's labels and annotations ask of a scheduler, and whether they are well formed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.gang import keys
from jobsvc.specs.gang.keys import Meaning, Statement
from jobsvc.specs.gang.task_groups import Parameters, read_parameters, read_task_groups
from jobsvc.specs.pods import Template
from jobsvc.specs.report import Report, closest, did_you_mean, show
from jobsvc.specs.schemas import LABEL_PATTERN
from jobsvc.specs.target import GangScheduler

_ON_PODS = (Meaning.TASK_GROUPS, Meaning.TASK_GROUP_NAME, Meaning.PARAMETERS)
# Other keys under these prefixes are the schedulers' many options.
_EASY_TO_MISS = [key for key, (_, meaning) in keys.KNOWN.items() if meaning in (*_ON_PODS, Meaning.QUEUE)]


@dataclass(frozen=True)
class TaskGroup:
    body: Json
    path: FieldPath
    roles: tuple[str, ...]  # Those whose pods name it.


@dataclass
class Intent:
    statements: list[Statement]
    min_members: list[tuple[Statement, int]] = field(default_factory=list)
    task_groups: list[TaskGroup] = field(default_factory=list)
    # By role. Without task groups, these name the ones that we derive.
    group_names: dict[str, str] = field(default_factory=dict)
    parameters: Parameters = field(default_factory=Parameters)

    def of(self, *meanings: Meaning) -> list[Statement]:
        return [statement for statement in self.statements if statement.meaning in meanings]

    def on_pods(self, meaning: Meaning) -> list[Statement]:
        return [each for each in self.of(meaning) if each.role is not None and each.section == "annotations"]


def read_intent(own: Json, templates: Sequence[Template], setting: str, report: Report) -> Intent:
    """`own` is the job's metadata, and `setting` the cluster's gang scheduler."""
    statements = keys.read_statements(own, templates)
    if not _concerns_yunikorn(statements, templates, setting):
        statements = [statement for statement in statements if statement.key not in keys.PLAIN_LABELS]
    intent = Intent(statements)
    if not statements:
        return intent
    _check_keys(intent, report)
    for statement in intent.of(Meaning.MIN_MEMBERS):
        if re.fullmatch("[1-9][0-9]{0,8}", statement.value):
            intent.min_members.append((statement, int(statement.value)))
        else:
            message = f"must be a whole number from 1, not {show(statement.value)}"
            report.error(statement.path, "invalid_value", message)
    _read_parameters(intent, report)
    _read_task_groups(intent, report)
    return intent


def _concerns_yunikorn(statements: list[Statement], templates: Sequence[Template], setting: str) -> bool:
    names = {setting, *(template.body["spec"].get("schedulerName") for template in templates)}
    return GangScheduler.YUNIKORN in names or any(each.key.startswith(keys.YUNIKORN) for each in statements)


def _check_keys(intent: Intent, report: Report) -> None:
    for statement in intent.of(Meaning.FORBIDDEN):
        message = "cannot be set by a job, as it changes whose pods the scheduler takes these for; remove it"
        report.error(statement.path, "forbidden", message)
    for statement in intent.of(*_ON_PODS):
        if statement.section == "labels" or not intent.on_pods(statement.meaning):
            message = "is read by YuniKorn only among the annotations of a pod template; move it there"
            report.error(statement.path, "misplaced", message)
    for statement in intent.of(Meaning.OPTION):
        prefix, _, name = statement.key.partition("/")
        names = [key.partition("/")[2] for key in _EASY_TO_MISS if key.startswith(f"{prefix}/")]
        if meant := closest(name, names):
            report.error(
                statement.path, "unknown_field", f"is not read by the scheduler; did you mean {meant}?"
            )


def _read_parameters(intent: Intent, report: Report) -> None:
    for index, statement in enumerate(intent.on_pods(Meaning.PARAMETERS)):
        parameters = read_parameters(statement.value, statement.path, report)
        if index == 0:
            intent.parameters = parameters
        elif parameters != intent.parameters:
            _refuse_difference(statement, report)


def _read_task_groups(intent: Intent, report: Report) -> None:
    members = intent.on_pods(Meaning.TASK_GROUP_NAME)
    intent.group_names = {str(statement.role): statement.value for statement in members}
    lists = intent.on_pods(Meaning.TASK_GROUPS)
    if not lists:
        for statement in members:
            if len(statement.value) > 63 or not re.fullmatch(LABEL_PATTERN, statement.value):
                message = (
                    "becomes part of pod names, so it must be up to 63 lower-case letters, digits and '-'"
                )
                report.error(statement.path, "invalid_value", message)
        return
    first = lists[0]
    groups = read_task_groups(first.value, first.path, report)
    for other in lists[1:]:
        if other.value != first.value and read_task_groups(other.value, other.path, report) != groups:
            _refuse_difference(other, report)
    for index, group in enumerate(groups):
        roles = tuple(role for role, name in intent.group_names.items() if name == group["name"])
        intent.task_groups.append(TaskGroup(group, first.path / index, roles))
    if report.intact(first.path):
        _check_members(members, [group["name"] for group in groups], first, report)


def _check_members(members: list[Statement], names: list[str], groups: Statement, report: Report) -> None:
    if not members:
        message = f"is required, or no pod takes a placeholder's place: one of {', '.join(names)}"
        report.error(FieldPath(groups.path.parts[:-1]) / keys.TASK_GROUP_NAME, "required", message)
    for member in members:
        if member.value not in names:
            hint = did_you_mean(member.value, names) or f"; the groups are {', '.join(names)}"
            message = (
                f"no task group is named {show(member.value)}, so these pods would be outside the gang{hint}"
            )
            report.error(member.path, "unknown_reference", message)


def _refuse_difference(statement: Statement, report: Report) -> None:
    message = "must be the same for every role: YuniKorn reads it from whichever pod it sees first"
    report.error(statement.path, "conflict", message)
