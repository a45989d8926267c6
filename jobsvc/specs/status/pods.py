"""The little of a pod that status, explanations and usage depend on."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from jobsvc.specs.accelerators import count_gpus
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import ROLE_LABEL
from jobsvc.specs.resources import claimed_gpus, pod_requests
from jobsvc.specs.stored import from_stored

# We stop a pod by giving it this `activeDeadlineSeconds`, which unlike deletion keeps its log.
HALT_DEADLINE = 1
# `status.reason` of a pod that its node gave up on or turned away, besides those starting with "OutOf".
NODE_FAULTS = frozenset(
    {"Evicted", "NodeLost", "NodeShutdown", "Shutdown", "Terminated", "NodeAffinity", "Preempting"}
    | {"UnexpectedAdmissionError", "TopologyAffinityError"}
)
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
    # The node controller has taken back its readiness, as its node no longer reports.
    node_silent: bool = False
    halted: bool = False
    containers: tuple[Container, ...] = ()
    # When we found it to be gone. The other fields are then the last that we saw of it.
    gone_at: datetime | None = None

    @property
    def ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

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
        return self.disrupted or self.deleting or (bool(self.gone_at) and not self.ended)

    @property
    def interrupted(self) -> bool:
        """We saw it taken away while it was at work. One that merely vanished may have finished first."""
        ended_first = self.ended and self.finished_at < self.deleted_at
        return self.lost and (self.disrupted or (bool(self.deleted_at) and not ended_first))

    @property
    def lost_at(self) -> str:
        return self.disrupted_at or self.deleted_at or self.finished_at or self.created_at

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
    return Pod(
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
        node_silent=only_containers_ready and not spec.get("readinessGates"),
        halted=spec.get("activeDeadlineSeconds") == HALT_DEADLINE,
        containers=(
            *_read_containers(spec.get("initContainers", []), status.get("initContainerStatuses", []), True),
            *_read_containers(spec["containers"], status.get("containerStatuses", []), False),
        ),
    )


def _deletion_asked_at(metadata: Json) -> str:
    if "deletionTimestamp" not in metadata:
        return ""
    grace = timedelta(seconds=metadata.get("deletionGracePeriodSeconds", 0))
    return f"{datetime.fromisoformat(metadata['deletionTimestamp']) - grace:%Y-%m-%dT%H:%M:%SZ}"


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
