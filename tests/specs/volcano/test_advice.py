import pytest

from tests.specs.builders import GONE, check, found
from tests.specs.volcano.jobs import (
    COMPLETE,
    MAIN,
    MASTER,
    MASTER_LAST,
    MASTER_MAIN,
    MASTER_POD,
    MPI,
    OPERATOR,
    POD,
    PODS,
    PYTORCH,
    WORKER,
    job,
    policy,
    shell,
)

POLICY, RESTARTS = f"{WORKER}.policies[0]", f"{POD}.restartPolicy"
SVC = {"spec.plugins.svc": []}
SHARED_MEMORY = {
    f"{POD}.volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}],
    f"{MAIN}.volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
}


def runs(script):
    return SHARED_MEMORY | {f"{MAIN}.command": shell(script), f"{MAIN}.resources.requests.cpu": 1}


def on(event, action):
    return {f"{WORKER}.policies": [policy(event, action)]}


GOOD = {
    "plain": {},
    "pytorch": PYTORCH | {"spec.policies": [policy("PodEvicted", "RestartJob")], RESTARTS: "OnFailure"},
    "one node": PYTORCH | {f"{WORKER}.replicas": 0},
    "renamed tasks": {"spec.plugins.pytorch": ["-master", "boss", "--port=1"], f"{MASTER}.name": "boss"},
    "torchrun": PYTORCH | runs("torchrun --nnodes=$WORLD_SIZE --node_rank=$RANK train.py"),
    "elastic": PYTORCH | runs("torchrun --nnodes=1:3 train.py") | {"spec.minAvailable": 1},
    "independent pods": {"spec.minAvailable": 1},
    "mpi": MPI,
    "mpi in order": MPI | MASTER_LAST,
    "sshd that always restarts": MPI | {RESTARTS: GONE},
    "minSuccess ends it": {RESTARTS: "Always", "spec.minSuccess": 1},
    "sshd in the background": runs("/usr/sbin/sshd -D &\npython train.py"),
    "host lists": SVC | runs("cat /etc/volcano/master.host; echo $VC_WORKER_NUM"),
    "own MPI_HOST": SVC | runs("MPI_HOST=a; echo $MPI_HOST ${VC_TASK_INDEX:-0}"),
    "* behind CompleteJob": {f"{MASTER}.policies": [COMPLETE], "spec.policies": [policy("*", "RestartJob")]},
    "crashes restart the job": on("TaskFailed", "RestartJob") | {RESTARTS: "OnFailure"},
}
WARNED = {
    "restartPolicy unset": ({RESTARTS: GONE}, RESTARTS, "never_ends"),
    "the lead always restarts": (
        MPI | {f"{MASTER_POD}.restartPolicy": "Always", f"{MASTER}.policies": [COMPLETE]},
        f"{MASTER_POD}.restartPolicy",
        "never_ends",
    ),
    "mpi without CompleteJob": (MPI | {f"{MASTER}.policies": []}, f"{MASTER}.policies", "never_ends"),
    "sshd": (runs("/usr/sbin/sshd -De"), f"{MASTER}.policies", "never_ends"),
    "sleeper": (runs("service ssh start && sleep infinity"), f"{MASTER}.policies", "never_ends"),
    "parameter server": ({f"{MASTER}.name": "ps"}, f"{WORKER}.policies", "never_ends"),
    "failure hangs": (MPI | {f"{MASTER}.policies": [COMPLETE]}, f"{MASTER}.policies", "hangs_on_failure"),
    "replicas unset": ({f"{WORKER}.replicas": GONE}, f"{WORKER}.replicas", "no_pods"),
    "maxRetry 0": ({"spec.maxRetry": 0}, "spec.maxRetry", "overridden"),
    "minAvailable 0": ({"spec.minAvailable": 0}, "spec.minAvailable", "overridden"),
    "maxRetry 1": (on("PodFailed", "RestartJob") | {"spec.maxRetry": 1}, "spec.maxRetry", "never_restarts"),
    "nothing must succeed": (
        {f"{MASTER}.minAvailable": 0, f"{WORKER}.minAvailable": 0},
        "spec.minAvailable",
        "always_succeeds",
    ),
    "pod never fails": (
        on("PodFailed", "RestartJob") | {RESTARTS: "OnFailure"},
        f"{POLICY}.event",
        "never_fires",
    ),
    "never restarts": (on("TaskFailed", "RestartJob"), f"{POLICY}.event", "never_fires"),
    "no timeout": (on("PodPending", "AbortJob"), f"{POLICY}.timeout", "never_fires"),
    "exit code": (
        {f"{WORKER}.policies": [{"exitCode": -1, "action": "AbortJob"}]},
        f"{POLICY}.exitCode",
        "never_fires",
    ),
    "* restarts a success": (on("*", "RestartJob"), f"{POLICY}.event", "undoes_success"),
    "failure completes": (on("PodFailed", "CompleteJob"), f"{POLICY}.action", "hides_failure"),
    "partial gang": (PYTORCH | {"spec.minAvailable": 2}, "spec.minAvailable", "partial_gang"),
    "partial mpi gang": (MPI | MASTER_LAST | {"spec.minAvailable": 1}, "spec.minAvailable", "partial_gang"),
    "two masters": (PYTORCH | {f"{MASTER}.replicas": 2}, f"{MASTER}.replicas", "several_masters"),
    "two launchers": (MPI | {f"{MASTER}.replicas": 2}, f"{MASTER}.replicas", "several_masters"),
    "no pytorch worker": (PYTORCH | {f"{WORKER}.name": "workers"}, "spec.plugins.pytorch", "no_workers"),
    "no mpi worker": (
        MPI | {f"{WORKER}.name": "node", f"{MASTER_MAIN}.command": ["mpirun", "a"]},
        "spec.plugins.mpi",
        "no_workers",
    ),
    "no master, own meeting": (
        PYTORCH | {f"{MASTER}.name": "boss"} | runs("torchrun --rdzv-endpoint=etcd train.py"),
        "spec.plugins.pytorch",
        "no_master",
    ),
    "torchrun alone": (PYTORCH | runs("torchrun train.py"), f"{MAIN}.command", "no_rendezvous"),
    "own RANK": (PYTORCH | {f"{MAIN}.env": [{"name": "RANK", "value": "0"}]}, f"{MAIN}.env[0]", "overridden"),
    "ranks above slots": (MPI | {f"{WORKER}.replicas": 1}, f"{MASTER_MAIN}.command", "too_many_ranks"),
    "no env plugin": (runs("work --shard ${VC_TASK_INDEX}"), "spec.plugins", "missing_plugin"),
    "no svc plugin": (runs("cat /etc/volcano/worker.host"), "spec.plugins", "missing_plugin"),
    "ssh without svc": ({"spec.plugins.ssh": []}, "spec.plugins", "missing_plugin"),
    "no such host file": (
        SVC | runs("cat /etc/volcano/workers.host"),
        f"{MAIN}.command",
        "unknown_reference",
    ),
    "one host name": (SVC | {f"{POD}.hostname": "node"}, f"{POD}.hostname", "shared_host_name"),
    "flag and value in one": (
        {"spec.plugins.pytorch": ["--port 1234"]},
        "spec.plugins.pytorch[0]",
        "ignored",
    ),
    "half a key pair": (SVC | {"spec.plugins.ssh": ["--ssh-public-key=a"]}, "spec.plugins.ssh[0]", "ignored"),
    "private key": (
        SVC | {"spec.plugins.ssh": ["--ssh-public-key=a", "--ssh-private-key=b"]},
        "spec.plugins.ssh[1]",
        "plain_secret",
    ),
}


@pytest.mark.parametrize("target", [OPERATOR, PODS], ids=["operator", "pods"])
@pytest.mark.parametrize("name", GOOD)
def test_a_good_job_gets_no_warning(name, target):
    checked = check(job(GOOD[name]), target)
    assert found(checked.errors + checked.warnings) == []


@pytest.mark.parametrize("name", WARNED)
def test_one_mistake_gets_one_warning(name):
    edits, field, code = WARNED[name]
    checked = check(job(edits), OPERATOR)
    assert (found(checked.errors), found(checked.warnings)) == ([], [(field, code)])
