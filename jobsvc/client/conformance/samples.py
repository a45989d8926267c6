"""The jobs of a run, made from each kind's short form or its sample."""

from dataclasses import dataclass

from jobsvc.specs.findings import Json
from jobsvc.specs.forms import Form
from jobsvc.specs.gang.keys import YUNIKORN_QUEUE
from jobsvc.specs.kinds import Kind
from jobsvc.specs.report import Report

RUN_LABEL = "conformance-run"
EXIT_CODE = 7
# More than any node or queue has, so that no autoscaler adds a node and nothing is preempted for it.
TOO_MANY_CPUS = "100000"
GRACE_SECONDS = 5

# A pod's rank is 0 unless its environment or the end of its name says otherwise.
_GREET = """\
trap 'exit 143' TERM
rank=${RANK:-${JOB_COMPLETION_INDEX:-${HOSTNAME##*-}}}
[ "$rank" = 1 ] || rank=0
echo "rank $rank is up"
"""
# It ends by itself in case the run is killed.
_IDLE = "sleep 3600 & wait"
GREETING, LAST_WORDS = "rank 0 is up", "this rank fails on purpose"
SUCCEED, WAIT = _GREET + "sleep 2", _GREET + _IDLE


@dataclass(frozen=True)
class Traits:
    """How a kind differs from one whose two pods both run the command, and fail together."""

    failing_rank: int = 1
    # The job has no result until all its pods have ended.
    waits_for_all: bool = False
    untested: str = ""


TRAITS = {
    "MPIJob": Traits(failing_rank=0, untested="ssh and mpirun: the image need not have them"),
    "TrainJob": Traits(untested="the cluster's runtimes: the job brings its own"),
    "VolcanoJob": Traits(waits_for_all=True),
}


@dataclass(frozen=True)
class Samples:
    kind: Kind
    run: str
    image: str
    queue: str = ""

    @property
    def traits(self) -> Traits:
        return TRAITS.get(self.kind.name, Traits())

    @property
    def form(self) -> Form | None:
        return next((form for form in self.kind.forms if "command" in _field_names(form)), None)

    @property
    def failing_script(self) -> str:
        fail = f'sleep 2; echo "{LAST_WORDS}"; exit {EXIT_CODE}'
        others = "true" if self.traits.waits_for_all else _IDLE
        return f'{_GREET}if [ "$rank" = {self.traits.failing_rank} ]; then {fail}; fi\n{others}'

    def manifest(self, case: str, script: str, *, too_large: bool = False) -> list[Json]:
        """A file's documents. With `too_large`, some or all of the job's pods fit nowhere."""
        if self.form:
            return [self._from_form(self.form, case, script, too_large)]
        labels = {RUN_LABEL: self.run}
        metadata: Json = {"name": f"test-{self.run}-{self.kind.name.lower()}-{case}", "labels": labels}
        if self.queue:
            # Any scheduler's spelling will do, as the service writes the cluster's.
            metadata["annotations"] = {YUNIKORN_QUEUE: self.queue}
        resources = _resources(TOO_MANY_CPUS, TOO_MANY_CPUS) if too_large else _resources("10m", "500m")
        container = {"image": self.image, "command": ["sh", "-c", script], "resources": resources}
        return self.kind.sample(
            metadata, {"containers": [container], "terminationGracePeriodSeconds": GRACE_SECONDS}
        )

    def _from_form(self, form: Form, case: str, script: str, too_large: bool) -> Json:
        """With `too_large`, the last role's pods fit nowhere, and the other roles' pods do."""
        name = f"test-{self.run}-{form.name}-{case}"
        values: Json = {"name": name, "labels": {RUN_LABEL: self.run}, "command": script, "queue": self.queue}
        # Each form takes those of these spellings that it has.
        values |= {"image": self.image, "task_images": [self.image], "retry": 0, "shared_memory": 0}
        values |= dict.fromkeys(("workers", "parallelism", "task_replicas", "min_available"), 2)
        known = {field: value for field, value in values.items() if field in _field_names(form)}
        manifest = form.expand(known, Report())
        for template in self.kind.templates(manifest):
            template.body["spec"]["terminationGracePeriodSeconds"] = GRACE_SECONDS
            container = template.body["spec"]["containers"][0]
            # Such as an MPI worker, which would otherwise start an sshd.
            container.setdefault("command", ["sh", "-c", WAIT])
            container["resources"] = _resources("10m", "500m")
        if too_large:
            container["resources"] = _resources(TOO_MANY_CPUS, TOO_MANY_CPUS)
        return manifest


def _field_names(form: Form) -> set[str]:
    return {field.name for field in form.fields}


def _resources(cpu: str, cpu_limit: str) -> Json:
    return {"requests": {"cpu": cpu, "memory": "16Mi"}, "limits": {"cpu": cpu_limit, "memory": "64Mi"}}
