"""Small good jobs, and the test that each table of mistakes is put to."""

from jobsvc.specs.target import AS_WRITTEN, Target
from tests.specs.builders import MAIN as WORKER_MAIN
from tests.specs.builders import MASTER, WORKER, check, config_map, edited, found
from tests.specs.mpi import builders as mpi

OFFLINE = Target(namespace="team", gang_scheduler=AS_WRITTEN)
POD = "spec.template.spec"
MAIN = f"{POD}.containers[0]"
COMMAND, SCRIPT, ENV, VALUE = f"{MAIN}.command", f"{MAIN}.command[2]", f"{MAIN}.env", f"{MAIN}.env[0].value"
PAIR = {
    "spec.completionMode": "Indexed",
    "spec.completions": 2,
    "spec.parallelism": 2,
    f"{POD}.subdomain": "j",
}
LEAD = WORKER_MAIN.replace(WORKER, MASTER)


def batch(*edits, command=("python", "a.py")):
    resources = {"limits": {"cpu": 1, "memory": "1Gi"}}
    container = {"name": "main", "image": "train:1", "command": list(command), "resources": resources}
    pod = {"restartPolicy": "Never", "containers": [container]}
    job = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "j"},
        "spec": {"template": {"spec": pod}},
    }
    return edited({path: value for each in edits for path, value in each.items()}, job)


def runs(line, *edits):
    return batch(*edits, command=line.split())


def script(text, *edits, shell="bash"):
    return batch(*edits, command=[shell, "-c", text])


def env(**variables):
    return {ENV: [{"name": name, "value": value} for name, value in variables.items()]}


def mounted(at="/code", source=None, **mount):
    return {
        f"{POD}.volumes": [{"name": "v", **(source or {"configMap": {"name": "code"}})}],
        f"{MAIN}.volumeMounts": [{"name": "v", "mountPath": at, **mount}],
    }


def with_files(job, **files):
    """`run_sh` stands for `run.sh`."""
    return [job, config_map(data={name.replace("_", "."): text for name, text in files.items()})]


def pytorch(text, edits=None):
    """Three pods of two GPUs each."""
    return edited({f"{each}.command": ["bash", "-c", text] for each in (LEAD, WORKER_MAIN)} | (edits or {}))


def launcher(line, edits=None):
    """Two workers of two GPUs each."""
    return mpi.mpi_job({f"{mpi.MPIRUN}.command": line.split()} | (edits or {}))


def warnings_of(job):
    checked = check(job, OFFLINE)
    assert checked.errors == []
    return found(checked.warnings)


def assert_warns(job, field, code):
    """Of that alone. A PyTorchJob's mistake is made in both its roles."""
    assert {(path.replace(MASTER, WORKER), code) for path, code in warnings_of(job)} == {(field, code)}
