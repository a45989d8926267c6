"""The labels and annotations through which a job speaks to a scheduler, in every spelling."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.metadata import KUEUE_QUEUE_LABEL, METADATA
from jobsvc.specs.pods import Template
from jobsvc.specs.target import GangScheduler

VOLCANO_GROUP = "scheduling.k8s.io/group-name"
VOLCANO_MIN_MEMBERS = "scheduling.volcano.sh/group-min-member"
VOLCANO_QUEUE = "scheduling.volcano.sh/queue-name"
VOLCANO_TASK = "volcano.sh/task-spec"
COSCHEDULING_GROUP = "scheduling.x-k8s.io/pod-group"
COSCHEDULING_MIN_MEMBERS = "pod-group.scheduling.sigs.k8s.io/min-available"
YUNIKORN = "yunikorn.apache.org/"
YUNIKORN_APPLICATION = YUNIKORN + "app-id"
YUNIKORN_QUEUE = YUNIKORN + "queue"
TASK_GROUPS = YUNIKORN + "task-groups"
TASK_GROUP_NAME = YUNIKORN + "task-group-name"
PARAMETERS = YUNIKORN + "schedulingPolicyParameters"
KUEUE = "kueue.x-k8s.io/"
KUEUE_GROUP = KUEUE + "pod-group-name"
KUEUE_GROUP_SIZE = KUEUE + "pod-group-total-count"
KUEUE_RETRIABLE = KUEUE + "retriable-in-group"
KUEUE_MIN_PARALLELISM = KUEUE + "job-min-parallelism"
KAI = "kai.scheduler/"
KAI_QUEUE = KAI + "queue"
KAI_GROUP = "pod-group-name"
KAI_SKIP_GROUPER = KAI + "skip-podgrouper"
GPU_FRACTION, GPU_MEMORY, GPU_DEVICES = "gpu-fraction", "gpu-memory", "gpu-fraction-num-devices"


class Meaning(Enum):
    QUEUE = auto()
    GROUP = auto()  # Names a group object, which may be another job's.
    MIN_MEMBERS = auto()
    TASK_GROUPS = auto()
    TASK_GROUP_NAME = auto()
    PARAMETERS = auto()
    PRIORITY_CLASS = auto()  # Of the scheduler's own kind, not a pod's PriorityClass.
    OPTION = auto()  # Anything else that only its own scheduler understands.
    GENERATED = auto()  # The service or the scheduler sets it.
    FORBIDDEN = auto()


ASKS_FOR_GANG = (
    Meaning.MIN_MEMBERS,
    Meaning.TASK_GROUPS,
    Meaning.TASK_GROUP_NAME,
    Meaning.GROUP,
    Meaning.PARAMETERS,
)

_KEYS: dict[GangScheduler, dict[str, Meaning]] = {
    GangScheduler.VOLCANO: {
        VOLCANO_GROUP: Meaning.GROUP,
        "scheduling.volcano.sh/group-name": Meaning.GROUP,
        VOLCANO_MIN_MEMBERS: Meaning.MIN_MEMBERS,
        VOLCANO_QUEUE: Meaning.QUEUE,
        "volcano.sh/queue-name": Meaning.QUEUE,
        VOLCANO_TASK: Meaning.GENERATED,
    },
    GangScheduler.COSCHEDULING: {
        COSCHEDULING_GROUP: Meaning.GROUP,
        "pod-group.scheduling.sigs.k8s.io": Meaning.GROUP,
        # Arena's --gang writes these two. The name is derived from the job's, and no object stands behind it.
        "pod-group.scheduling.sigs.k8s.io/name": Meaning.GENERATED,
        COSCHEDULING_MIN_MEMBERS: Meaning.MIN_MEMBERS,
    },
    GangScheduler.YUNIKORN: {
        YUNIKORN_QUEUE: Meaning.QUEUE,
        YUNIKORN_APPLICATION: Meaning.GENERATED,
        TASK_GROUPS: Meaning.TASK_GROUPS,
        TASK_GROUP_NAME: Meaning.TASK_GROUP_NAME,
        PARAMETERS: Meaning.PARAMETERS,
        YUNIKORN + "allow-preemption": Meaning.OPTION,
        YUNIKORN + "user.info": Meaning.FORBIDDEN,
        YUNIKORN + "username": Meaning.FORBIDDEN,
        YUNIKORN + "ignore-application": Meaning.FORBIDDEN,
        YUNIKORN + "placeholder": Meaning.FORBIDDEN,
        f"internal.{YUNIKORN}placeholder": Meaning.FORBIDDEN,
    },
    GangScheduler.KUEUE: {
        KUEUE_QUEUE_LABEL: Meaning.QUEUE,
        KUEUE + "priority-class": Meaning.PRIORITY_CLASS,
        KUEUE_GROUP: Meaning.GROUP,
        KUEUE_GROUP_SIZE: Meaning.MIN_MEMBERS,
        KUEUE_MIN_PARALLELISM: Meaning.MIN_MEMBERS,
        KUEUE + "prebuilt-workload-name": Meaning.FORBIDDEN,
        **dict.fromkeys(
            (
                KUEUE_RETRIABLE,
                KUEUE + "managed",
                KUEUE + "podset",
                KUEUE + "role-hash",
                KUEUE + "workload",
                KUEUE + "workload-slice-name",
                KUEUE + "pod-suspending-parent",
                KUEUE + "local-queue-name",
                KUEUE + "cluster-queue-name",
            ),
            Meaning.GENERATED,
        ),
    },
    GangScheduler.KAI: {
        KAI_QUEUE: Meaning.QUEUE,
        KAI_GROUP: Meaning.GROUP,
        KAI + "batch-min-member": Meaning.MIN_MEMBERS,
        KAI_SKIP_GROUPER: Meaning.GENERATED,
        KAI + "subgroup-name": Meaning.GENERATED,
        **dict.fromkeys((GPU_FRACTION, GPU_MEMORY, GPU_DEVICES), Meaning.OPTION),
    },
}
KNOWN = {key: (scheduler, meaning) for scheduler, keys in _KEYS.items() for key, meaning in keys.items()}
# Ordinary labels, except to YuniKorn.
PLAIN_LABELS = {
    "queue": (GangScheduler.YUNIKORN, Meaning.QUEUE),
    "applicationId": (GangScheduler.YUNIKORN, Meaning.GENERATED),
    "spark-app-selector": (GangScheduler.YUNIKORN, Meaning.GENERATED),
}
_PREFIXES = {YUNIKORN: GangScheduler.YUNIKORN, KUEUE: GangScheduler.KUEUE, KAI: GangScheduler.KAI}


class Statement(NamedTuple):
    """One label or annotation that a scheduler reads."""

    scheduler: GangScheduler
    meaning: Meaning
    section: str  # "labels" or "annotations".
    key: str
    value: str
    path: FieldPath
    role: str | None  # None in the job's own metadata.


def read_statements(own: Json, templates: Sequence[Template]) -> list[Statement]:
    """The job's own come first, and YuniKorn's older spellings last, as they yield to its newer ones."""
    statements = list(statements_in(own, METADATA))
    for template in templates:
        statements += statements_in(
            template.body.get("metadata", {}), template.path / "metadata", template.role
        )
    return sorted(statements, key=lambda statement: statement.key in PLAIN_LABELS)


def statements_in(metadata: Json, path: FieldPath, role: str | None = None) -> Iterator[Statement]:
    for section in ("labels", "annotations"):
        if not metadata.get(section):
            continue
        # Sorted, as a stored manifest loses the order of its keys.
        for key, value in sorted(metadata[section].items()):
            if found := _look_up(section, key):
                yield Statement(*found, section, key, value, path / section / key, role)


def _look_up(section: str, key: str) -> tuple[GangScheduler, Meaning] | None:
    # As labels, these are ordinary words.
    if section == "labels" and key in (KAI_GROUP, GPU_FRACTION, GPU_MEMORY, GPU_DEVICES):
        return None
    if key in KNOWN:
        return KNOWN[key]
    if scheduler := _PREFIXES.get(key.partition("/")[0] + "/"):
        return scheduler, Meaning.OPTION
    return PLAIN_LABELS.get(key) if section == "labels" else None
