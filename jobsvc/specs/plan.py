"""A job in terms that know no kinds. Quota, policy, gangs, rendering and the workers read only this."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.supplies import Supplies
from jobsvc.specs.target import Backend, GangScheduler, Resource, Target


class Trigger(StrEnum):
    POD_FAILED = "pod_failed"  # By its own doing.
    POD_LOST = "pod_lost"  # Evicted, preempted, deleted or vanished.
    ROLE_SUCCEEDED = "role_succeeded"
    ROLE_CRASHING = "role_crashing"  # Its containers' restarts add up to `Role.restart_limit`.
    ROLE_OUT_OF_RETRIES = "role_out_of_retries"  # A replica has crashed more often than `Role.backoff_limit`.


class Action(StrEnum):
    IGNORE = "ignore"
    REPLACE_POD = "replace_pod"  # After POD_FAILED, this counts towards the backoff limit.
    RESTART_JOB = "restart_job"  # A new attempt, which counts towards `RunPolicy.max_runs`.
    RETRY_JOB = "retry_job"  # A new attempt, however many there have been.
    SUCCEED = "succeed"
    FAIL = "fail"
    SUSPEND = "suspend"


@dataclass(frozen=True)
class Reaction:
    trigger: Trigger
    action: Action
    # For POD_FAILED: only these exit codes of the role's main container. None matches any failure.
    exit_codes: Container[int] | None = None


@dataclass(frozen=True)
class Quorum:
    """At least this many pods of the role; with no role, of the whole job."""

    pods: int
    role: str | None = None
    # Narrows it to the pod of this name, or to those of these roles.
    pod: str | None = None
    roles: tuple[str, ...] = ()
    # In a prerequisite: being ready is not enough.
    must_succeed: bool = False

    def counts(self, role: str, pod: str) -> bool:
        return self.role in (None, role) and self.pod in (None, pod) and role in (self.roles or (role,))


@dataclass(frozen=True)
class Prerequisite:
    """Holds back a role's pods until each quorum (or any one) is ready or has succeeded."""

    quorums: tuple[Quorum, ...]
    any_one: bool = False


@dataclass(frozen=True)
class Role:
    name: str  # A DNS label. On `pods`, replica `i` is the pod `<job>-<name>-<i>` unless `pod_name` is set.
    path: FieldPath  # Of `template` in the manifest.
    template: Json  # As in the defaulted manifest. Never modified.
    replicas: int  # Pods that run at the same time.
    main_container: str
    # Its name as a heading, where a capital letter is not enough.
    title: str = ""
    # For an elastic role that may grow; quota counts this.
    max_replicas: int | None = None
    # Where pods come in waves: how many run in all. Those that have ended stay, with their volumes.
    completions: int = 0
    # Its pods wait for others (sshd) and never end by themselves, so they get no grace when the job ends.
    serves_others: bool = False
    starts_after: Prerequisite | None = None

    # The rest concerns the `pods` backend alone.
    pod_name: Callable[[int], str] | None = None
    # Adds the kind's labels, environment, volumes and restart policy to a copy of the template for a replica.
    complete_pod: Callable[[Json, int], None] = lambda template, index: None
    # The first match wins. With none, a failed pod fails the job and a lost one starts a new attempt.
    reactions: tuple[Reaction, ...] = ()
    restart_limit: int | None = None
    backoff_limit: int | None = None
    # For ROLE_SUCCEEDED, any one group is enough: this many pods whose names differ only in their last part.
    group_size: int | None = None

    @property
    def most_replicas(self) -> int:
        return max(self.replicas, self.max_replicas or 0)

    @property
    def most_pods(self) -> int:
        return max(self.most_replicas, self.completions)


class CleanPods(StrEnum):
    NONE = "None"
    RUNNING = "Running"
    ALL = "All"


@dataclass(frozen=True)
class RunPolicy:
    """What the service applies itself, on both backends."""

    clean_pods: CleanPods = CleanPods.NONE
    deadline_seconds: int | None = None
    ttl_seconds: int | None = None
    suspend: bool = False
    # How many crashes are answered with a retry. None leaves the counting to the controller.
    backoff_limit: int | None = None
    # A retry is a new attempt, instead of a restart of the pods that failed.
    restart_all: bool = False
    # How many times in all a job may run when RESTART_JOB is what ends a run.
    max_runs: int = 1
    # The limit that the controller counts against, where it does the counting.
    controller_limit: int = 0

    @property
    def retries(self) -> int:
        return self.controller_limit if self.backoff_limit is None else self.backoff_limit


@dataclass(frozen=True)
class GangFields:
    """Where a kind keeps what concerns the gang. None where it has no such field."""

    min_members: FieldPath | None = None
    queue: FieldPath | None = None
    priority_class: FieldPath | None = None
    timeout_seconds: FieldPath | None = None
    scheduler_name: FieldPath | None = None
    suspend: FieldPath | None = None


@dataclass(frozen=True)
class Gang:
    """Which pods must be placed together. A kind fills in what its own fields say; `gang` reads the rest."""

    min_members: int
    # The job asked for a gang in so many words, as opposed to merely having several pods.
    requested: bool = False
    role_minimums: Mapping[str, int] = field(default_factory=dict)
    min_resources: Mapping[str, str] = field(default_factory=dict)
    queue: str | None = None
    priority_class: str | None = None
    timeout_seconds: int | None = None
    scheduler_name: str | None = None
    # As pods complete, new ones follow, and the last of them may be fewer than the gang.
    in_waves: bool = False
    # Where the values above stand in the manifest, for messages and for tenant policy.
    fields: GangFields = GangFields()
    # The same in the `operator` backend's object. With `suspend`, Kueue can manage it.
    owner_fields: GangFields = GangFields()
    # The schedulers whose PodGroup that object's controller makes itself, and one that is installed with it.
    controller_groups: tuple[GangScheduler, ...] = ()
    comes_with: GangScheduler | None = None
    # What the scheduler holds for the job beyond the pods' own requests.
    extra_requests: Mapping[str, Decimal] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    name: str
    metadata: Json  # The manifest's own labels and annotations.
    target: Target
    backend: Backend
    # What owns everything else: the kind's resource on `operator`, the Service on `pods`.
    owner: Resource
    # The first role's first pod is the lead: its log is the job's log.
    roles: tuple[Role, ...]
    run: RunPolicy
    gang: Gang
    # Its pods are the ranks of one program, so the others die or hang when one is lost.
    pods_work_together: bool = False
    # The job succeeds as soon as this many pods have.
    succeeds_when: Quorum | None = None
    # On `pods`: once every pod has ended without a verdict, all of these must have succeeded.
    required_successes: tuple[Quorum, ...] = ()
    # Secrets, ConfigMaps and the like. A function, as keys are generated anew for each attempt.
    companions: Callable[[], list[Json]] = list
    # Images that the controller adds to the pods at the job's request, by the field that asks for each.
    added_images: Mapping[FieldPath, str] = field(default_factory=dict)
    # On `pods`: the Service under which the pods have their names, if that is not the job's own.
    subdomain: str | None = None
    # The ConfigMaps that came in the job's file, as submitted.
    config_maps: tuple[Json, ...] = ()
    supplies: Supplies = field(default_factory=Supplies)

    @property
    def replicas(self) -> int:
        """Of all the roles together."""
        return sum(role.replicas for role in self.roles)
