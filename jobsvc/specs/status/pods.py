"""The little of a pod that status, explanations and usage depend on."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from jobsvc.specs.accelerators import count_gpus, main_accelerator
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import FINALIZER, ROLE_LABEL
from jobsvc.specs.resources import claimed_gpus, pod_requests
from jobsvc.specs.stored import from_stored

# We stop a pod by giving it this `activeDeadlineSeconds`, which unlike deletion keeps its log.
HALT_DEADLINE = 1
# `status.reason` of a pod that its node gave up on or turned away, besides those starting with "OutOf".
NODE_FAULTS = frozenset(
    {"Evicted", "NodeLost", "NodeShutdown", "Shutdown", "Terminated", "NodeAffinity", "Preempting"}
    | {"UnexpectedAdmissionError", "TopologyAffinityError"}
)
FINAL_PHASES = ("Succeeded", "Failed")
# How far a node's clock may be behind the control plane's.
CLOCK_SLACK_SECONDS = 5
MESSAGE_LIMIT = 2000
RUN_FIELDS = ("run", "previous_run")


@dataclass(frozen=True)
class Run:
    """One run of a container. Times here and in `Pod` are RFC 3339 in whole seconds, so they sort as text."""

    container_id: str = ""
    started_at: str = ""
    finished_at: str = ""
    exit_code: int | None = None
    reason: str = ""
    message: str = ""

    @property
    def failed(self) -> bool:
        return bool(self.exit_code)


@dataclass(frozen=True)
class Container:
    name: str
    init: bool = False
    restarts: int = 0
    waiting_reason: str = ""
    waiting_message: str = ""
    run: Run | None = None
    previous_run: Run | None = None
    image: str = ""
    # Its own `restartPolicy` or rules may have it started again in a pod that says `Never`.
    own_restart_policy: bool = False

    @property
    def runs(self) -> list[Run]:
        """The runs still known, the latest last."""
        return [run for run in (self.previous_run, self.run) if run]


@dataclass(frozen=True)
class Pod:
    """Stored as JSON, so a new field needs a default."""

    name: str
    uid: str
    role: str
    phase: str = "Pending"
    reason: str = ""
    message: str = ""
    node: str = ""
    ready: bool = False
    created_at: str = ""
    # When its node took it, which is before any image is pulled.
    accepted_at: str = ""
    # Its requests, with whatever the cluster added to them.
    gpus: int = 0
    accelerator: str = ""
    cpus: float = 0
    memory_bytes: int = 0
    restart_policy: str = "Never"
    grace_seconds: int = 30
    scheduler: str = ""
    gates: tuple[str, ...] = ()
    # From a false `PodScheduled` condition.
    unscheduled_reason: str = ""
    unscheduled_message: str = ""
    # From a true `DisruptionTarget` condition, or Kueue's `TerminationTarget`.
    disruption: str = ""
    disrupted_at: str = ""
    deleting: bool = False
    # When its deletion was asked for. The store keeps the first that it sees, as the kubelet moves it on.
    deleted_at: str = ""
    # It had come to its own end before it was deleted, so that the deletion says nothing.
    ended_first: bool = False
    # Our finalizer is on it.
    held: bool = False
    # The node controller has taken back its readiness, as its node no longer reports.
    node_silent: bool = False
    halted: bool = False
    containers: tuple[Container, ...] = ()
    # When we found it to be gone. The other fields are then the last that we saw of it.
    gone_at: datetime | None = None

    @property
    def ended(self) -> bool:
        return self.phase in FINAL_PHASES

    @property
    def active(self) -> bool:
        """It runs, or may yet."""
        return not self.ended and not self.gone_at

    @property
    def is_rejected(self) -> bool:
        """A scheduler has found no node for it. A gate's mark stays for a moment after the gate."""
        return self.unscheduled_reason not in ("", "SchedulingGated")

    @property
    def started(self) -> bool:
        """Some container has run, so there may be a log."""
        return any(container.runs for container in self.containers)

    @property
    def disrupted(self) -> bool:
        """The cluster took it away: eviction, preemption or a fault of its node."""
        over_its_own_limit = self.reason == "Evicted" and "exceed" in self.message
        node_fault = self.reason in NODE_FAULTS or self.reason.startswith("OutOf")
        return bool(self.disruption) or (node_fault and not over_its_own_limit)

    @property
    def lost(self) -> bool:
        """Its phase says nothing about the job: a pod that exits 0 on SIGTERM is `Succeeded` too."""
        is_taken = self.deleting and not self.ended_first
        return self.disrupted or is_taken or (bool(self.gone_at) and not self.ended)

    @property
    def interrupted(self) -> bool:
        """We saw it taken away while it was at work. One that merely vanished may have finished first."""
        ended_first = self.ended and self.finished_at < self.deleted_at
        return self.lost and (self.disrupted or (bool(self.deleted_at) and not ended_first))

    @property
    def lost_at(self) -> str:
        return self.disrupted_at or self.deleted_at or self.finished_at or self.created_at

    @property
    def undisturbed_until(self) -> str:
        """For a lost pod, a time before which its peers cannot have died of the loss, or ""."""
        if not self.deleted_at or self.node_silent or self.reason in NODE_FAULTS:
            return ""
        if self.disrupted:
            is_drained = self.disruption == "EvictionByEvictionAPI" and self.disrupted_at
            return _earlier(self.disrupted_at, CLOCK_SLACK_SECONDS) if is_drained else ""
        # A time of deletion that the kubelet has moved shows only that the grace period had begun.
        if self.ended and "" < self.finished_at <= self.deleted_at:
            return _earlier(self.finished_at, self.grace_seconds + CLOCK_SLACK_SECONDS)
        return _earlier(self.deleted_at, CLOCK_SLACK_SECONDS)

    @property
    def settled(self) -> bool:
        """It came to an end of its own, which nothing that happens to it later changes."""
        return self.ended and not self.lost

    @property
    def succeeded(self) -> bool:
        return self.settled and self.phase == "Succeeded"

    @property
    def stopped(self) -> bool:
        """We ended it with its job, so its phase and its exit code are not its own doing."""
        return self.halted and not self.succeeded

    @property
    def runs(self) -> list[Run]:
        return [run for container in self.containers for run in container.runs]

    @property
    def restarts(self) -> int:
        return sum(container.restarts for container in self.containers)

    @property
    def started_at(self) -> str:
        """When its first container, init containers aside, is known to have begun, or ""."""
        runs = (run for container in self.containers if not container.init for run in container.runs)
        return min((run.started_at for run in runs if run.started_at), default="")

    @property
    def finished_at(self) -> str:
        """When its latest container run ended, or "" if none has."""
        return max((run.finished_at for container in self.containers for run in container.runs), default="")

    def container(self, name: str) -> Container | None:
        return next((container for container in self.containers if container.name == name), None)

    def as_json(self) -> Json:
        containers = [
            vars(each) | {key: run and vars(run) for key in RUN_FIELDS for run in [getattr(each, key)]}
            for each in self.containers
        ]
        return {key: value for key, value in vars(self).items() if key != "gone_at"} | {
            "containers": containers
        }

    @classmethod
    def from_json(cls, stored: Json, gone_at: datetime | None = None) -> "Pod":
        containers = tuple(
            from_stored(
                Container, entry | {key: entry[key] and from_stored(Run, entry[key]) for key in RUN_FIELDS}
            )
            for entry in stored["containers"]
        )
        fields: Json = stored | {
            "containers": containers,
            "gates": tuple(stored.get("gates", ())),
            "gone_at": gone_at,
        }
        return from_stored(cls, fields)


def read_pod(pod: Json) -> Pod:
    metadata, spec, status = pod["metadata"], pod["spec"], pod.get("status", {})
    conditions = {(entry["type"], entry["status"]): entry for entry in status.get("conditions", ())}
    unscheduled = conditions.get(("PodScheduled", "False"), {})
    disruption = conditions.get(("DisruptionTarget", "True")) or conditions.get(
        ("TerminationTarget", "True"), {}
    )
    only_containers_ready = ("Ready", "False") in conditions and ("ContainersReady", "True") in conditions
    requests = pod_requests(spec)
    seen = Pod(
        name=metadata["name"],
        uid=metadata["uid"],
        role=metadata.get("labels", {}).get(ROLE_LABEL, ""),
        phase=status.get("phase", "Pending"),
        reason=status.get("reason", ""),
        message=storable(status.get("message")),
        node=spec.get("nodeName", ""),
        ready=("Ready", "True") in conditions,
        created_at=metadata["creationTimestamp"],
        accepted_at=status.get("startTime") or "",
        gpus=count_gpus(requests) + claimed_gpus(pod),
        accelerator=main_accelerator(requests),
        cpus=float(requests.get("cpu", 0)),
        memory_bytes=int(requests.get("memory", 0)),
        restart_policy=spec["restartPolicy"],
        grace_seconds=spec["terminationGracePeriodSeconds"],
        scheduler=spec.get("schedulerName", ""),
        gates=tuple(gate["name"] for gate in spec.get("schedulingGates", ())),
        unscheduled_reason=unscheduled.get("reason", ""),
        unscheduled_message=storable(unscheduled.get("message")),
        disruption=disruption.get("reason", ""),
        disrupted_at=disruption.get("lastTransitionTime") or "",
        deleting="deletionTimestamp" in metadata,
        deleted_at=_deletion_asked_at(metadata),
        held=FINALIZER in metadata.get("finalizers", ()),
        node_silent=only_containers_ready and not spec.get("readinessGates"),
        halted=spec.get("activeDeadlineSeconds") == HALT_DEADLINE,
        containers=(
            *_read_containers(spec.get("initContainers", []), status.get("initContainerStatuses", []), True),
            *_read_containers(spec["containers"], status.get("containerStatuses", []), False),
        ),
    )
    return _with_order_of_events(seen, pod) if seen.ended and seen.lost else seen


def _with_order_of_events(seen: Pod, pod: Json) -> Pod:
    """Tells a pod that ended and was then taken away from one that ended because it was.

    Their times look alike, as the kubelet moves `deletionTimestamp` past the end of a pod that it stopped.
    """
    by_node = seen.disruption == "TerminationByKubelet" or replace(seen, disruption="").disrupted
    if by_node or not seen.finished_at or any(not run.finished_at for run in seen.runs):
        return seen
    metadata, observed = pod["metadata"], _generation_at_end(pod["status"])
    if seen.deleting and observed and "generation" in metadata:
        # A deletion raises the generation, and the kubelet reports no more on a pod that has ended.
        ended_first = observed < metadata["generation"]
        if not ended_first and seen.phase == "Succeeded":
            return replace(seen, deleted_at=min(seen.deleted_at, seen.finished_at))
    else:
        # Kubernetes began to move the time in 1.33, which is also when pods got a generation.
        is_unmoved = "generation" not in metadata and "observedGeneration" not in pod["status"]
        asked_at = seen.disrupted_at or (seen.deleted_at if is_unmoved else "")
        # A container that waits to be restarted has an end too.
        is_final = seen.phase == "Succeeded" or seen.restart_policy == "Never"
        ended_first = (
            is_final and bool(asked_at) and seen.finished_at < _earlier(asked_at, CLOCK_SLACK_SECONDS)
        )
    return replace(seen, ended_first=True, disruption="", disrupted_at="") if ended_first else seen


def _generation_at_end(status: Json) -> int:
    """0 from a kubelet before 1.34. The status's own field may then still have been set by the scheduler."""
    own = (each for each in status.get("conditions", ()) if each["type"] == "ContainersReady")
    observed: int = max((each.get("observedGeneration", 0) for each in own), default=0)
    return observed and max(observed, status.get("observedGeneration", 0))


def _deletion_asked_at(metadata: Json) -> str:
    if "deletionTimestamp" not in metadata:
        return ""
    return _earlier(metadata["deletionTimestamp"], metadata.get("deletionGracePeriodSeconds", 0))


def _earlier(time: str, seconds: int) -> str:
    at = datetime.fromisoformat(time)
    return f"{at - timedelta(seconds=min(seconds, at.timestamp())):%Y-%m-%dT%H:%M:%SZ}"


def storable(text: str | None) -> str:
    """A message from the cluster, cut short and without the NUL that PostgreSQL refuses."""
    return (text or "")[-MESSAGE_LIMIT:].replace("\0", "")


def _read_containers(specs: list[Json], statuses: list[Json], init: bool) -> list[Container]:
    by_name = {status["name"]: status for status in statuses}
    containers = []
    for spec in specs:
        status = by_name.get(spec["name"], {})
        waiting = status.get("state", {}).get("waiting", {})
        containers.append(
            Container(
                name=spec["name"],
                image=spec.get("image", ""),
                init=init,
                own_restart_policy=spec.get("restartPolicy", "Never") != "Never"
                or "restartPolicyRules" in spec,
                restarts=status.get("restartCount", 0),
                waiting_reason=waiting.get("reason", ""),
                waiting_message=storable(waiting.get("message")),
                run=_read_run(status.get("state", {}), status.get("containerID", "")),
                previous_run=_read_run(status.get("lastState", {}), ""),
            )
        )
    return containers


def _read_run(state: Json, container_id: str) -> Run | None:
    run = state.get("running") or state.get("terminated")
    if not run:
        return None
    started_at = run.get("startedAt") or ""
    return Run(
        container_id=run.get("containerID", container_id),
        # A container that could not be started is reported as having started in 1970.
        started_at="" if started_at.startswith("1970") else started_at,
        finished_at=run.get("finishedAt") or "",
        exit_code=run.get("exitCode"),
        reason=run.get("reason", ""),
        message=storable(run.get("message")),
    )
