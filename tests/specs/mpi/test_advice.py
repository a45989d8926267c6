import pytest

from tests.specs.builders import GONE, PODS, check, found
from tests.specs.mpi.builders import (
    GPU,
    KUBEDL,
    LAUNCHER,
    MPIRUN,
    SLOTS,
    SSHD,
    V1,
    V2BETA1,
    WORKER,
    mpi_job,
    serving,
)

MIN_AVAILABLE = "spec.runPolicy.schedulingPolicy.minAvailable"
NCCL_DEBUG = [{"name": "NCCL_DEBUG", "value": "INFO"}]


def runs(script, **spec):
    return {f"{MPIRUN}.command": ["bash", "-lc", script]} | {f"spec.{key}": spec[key] for key in spec}


# The job has 2 workers, each with 2 slots and 2 GPUs.
TOO_MANY = [
    "mpirun -np 5 ./a",
    "mpirun --np=5 ./a",
    "/opt/ompi/bin/mpiexec -n 5 ./a",
    "mpirun.openmpi -c 5 ./a",
    "orterun --n 5 ./a",
    "mpirun --mca btl ^openib -x A=1 --bind-to none -np 5 ./a",
    "mpirun --hostfile /etc/mpi/hostfile -np 5 ./a",
    "mpirun --map-by slot:NOOVERSUBSCRIBE -np 5 ./a",
    "mpirun -np 1 ./a : -np 4 ./b",
    "mpirun -npernode 3 ./a",
    "mpirun --map-by ppr:3:node ./a",
    "mpirun -N 1 -np 4 ./a",
    "cd /code&&exec mpirun \\\n  -np 5 \\\n  ./a 2>&1 | tee log",
    "# Don't ask.\nsource env.sh\ntime mpirun -np 5 ./a",
    "sh -c 'mpirun -np 5 ./a'",
    "mpirun -np 5 sh -c './a -n 1'",
    "horovodrun -np 5 --hostfile /etc/mpi/hostfile python train.py",
    "horovodrun --num-proc 5 --hostfile /etc/mpi/hostfile python train.py",
]
FITTING = [
    "mpirun ./a",
    "mpirun -np 4 ./a -n 100",
    "mpirun -np 4 python -c 'print(8)'",
    "mpirun -npernode 2 ./a",
    "mpirun --oversubscribe -np 8 ./a",
    "mpirun -np 8 --map-by :OVERSUBSCRIBE ./a",
    "mpirun -np 8 -H a:4,b:4 ./a",
    "mpirun -np 8 --hostfile /tmp/hosts ./a",
    "mpirun -np 8 $OPTIONS ./a",
    "mpirun -np $(wc -l < /etc/mpi/hostfile) ./a",
    "mpirun -np $RANKS ./a",
    "mpirun -np 2 hostname; mpirun -np 4 ./a",
    "# mpirun -np 8 ./a\nmpirun -np 4 ./a",
    "echo mpirun -np 8 ./a; ./launch.sh",
    "mpirun -npernode 1 torchrun --nproc-per-node 2 train.py",
    "mpirun -N 1 all_reduce_perf -b 8 -g 2",
    "deepspeed --hostfile /etc/mpi/hostfile train.py",
]
WARNED = {
    "ranks in args": (
        {f"{MPIRUN}.command": ["mpirun"], f"{MPIRUN}.args": ["-n", "8", "./a"]},
        SLOTS,
        "too_many_ranks",
    ),
    "ranks in a variable": (
        runs("mpirun -np ${N} ./a") | {f"{MPIRUN}.env": [{"name": "N", "value": "8"}]},
        SLOTS,
        "too_many_ranks",
    ),
    "ranks under Hydra": (
        runs("mpiexec -genv A 1 -n 8 ./a", mpiImplementation="MPICH"),
        SLOTS,
        "too_many_ranks",
    ),
    "too few ranks": (runs("mpirun -np 2 ./a"), SLOTS, "idle_gpus"),
    "fewer slots than GPUs": ({SLOTS: GONE}, SLOTS, "idle_gpus"),
    "more slots than GPUs": ({SLOTS: 4}, SLOTS, "shared_gpus"),
    "no slots": ({SLOTS: 0}, SLOTS, "no_slots"),
    "no workers": ({WORKER: GONE}, f"{WORKER}.replicas", "no_workers"),
    "launcher with GPUs": (
        {
            MPIRUN: mpi_job()["spec"]["mpiReplicaSpecs"]["Worker"]["template"]["spec"]["containers"][0],
            f"{LAUNCHER}.template.spec.volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}],
        },
        f"{MPIRUN}.resources.limits",
        "idle_gpus",
    ),
    "working launcher without GPUs": (
        {"spec.runLauncherAsWorker": True},
        f"{MPIRUN}.resources.limits",
        "uneven_gpus",
    ),
    "no mpirun": ({f"{MPIRUN}.command": ["python", "train.py"]}, f"{MPIRUN}.command", "workers_unused"),
    "horovodrun without hosts": (
        runs("horovodrun -np 4 python train.py"),
        f"{MPIRUN}.command",
        "workers_unused",
    ),
    "Hydra's flags": (runs("mpirun -ppn 2 ./a"), "spec.mpiImplementation", "wrong_mpi"),
    "Open MPI's flags": (
        runs("mpirun -x PATH ./a", mpiImplementation="Intel"),
        "spec.mpiImplementation",
        "wrong_mpi",
    ),
    "root": ({f"{MPIRUN}.securityContext.runAsUser": 0}, f"{MPIRUN}.command", "runs_as_root"),
    "sleeping worker": ({f"{SSHD}.command": ["sleep", "infinity"]}, f"{SSHD}.command", "no_sshd"),
    "sshd as a daemon": ({f"{SSHD}.command": ["/usr/sbin/sshd", "-e"]}, f"{SSHD}.command", "sshd_exits"),
    "mpirun on workers": ({f"{SSHD}.command": ["mpirun", "./a"]}, f"{SSHD}.command", "worker_launches"),
    "keys in root's home": (
        {f"{WORKER}.template.spec.securityContext.runAsUser": 1000},
        "spec.sshAuthMountPath",
        "unusable_keys",
    ),
    "keys shared with a group": (
        {f"{LAUNCHER}.template.spec.securityContext.fsGroup": 1},
        f"{LAUNCHER}.template.spec.securityContext.fsGroup",
        "unusable_keys",
    ),
    "worker's variable": ({f"{SSHD}.env": NCCL_DEBUG}, f"{SSHD}.env[0]", "env_not_passed"),
    "launcher's variable": ({f"{MPIRUN}.env": NCCL_DEBUG}, f"{MPIRUN}.env[0]", "env_not_passed"),
    "operator's variable": (
        {f"{MPIRUN}.env": [{"name": "OMPI_MCA_plm_rsh_args", "value": "-p 1"}]},
        f"{MPIRUN}.env[0]",
        "overridden",
    ),
    "partial gang": ({MIN_AVAILABLE: 1}, MIN_AVAILABLE, "partial_gang"),
    "gang with a late launcher": (
        {MIN_AVAILABLE: 3, "spec.launcherCreationPolicy": "WaitForWorkersReady"},
        MIN_AVAILABLE,
        "overridden",
    ),
}
GOOD = {
    "variable passed on": runs("mpirun -x NCCL_DEBUG ./a") | {f"{MPIRUN}.env": NCCL_DEBUG},
    "Hydra passes on all": {f"{MPIRUN}.env": NCCL_DEBUG, "spec.mpiImplementation": "Intel"},
    "own sshd": {f"{SSHD}.command": ["sh", "-c", "pip install a && /usr/sbin/sshd -De"]},
    "sshd beside sleep": {f"{SSHD}.command": ["sh", "-c", "/usr/sbin/sshd; sleep infinity"]},
    "own script": {f"{SSHD}.command": ["/start.sh"]},
    "another user": {f"{MPIRUN}.securityContext.runAsUser": 1000, "spec.sshAuthMountPath": "/home/a/.ssh"},
    "CPUs only": {f"{SSHD}.resources.limits": {"cpu": 4}, SLOTS: 4},
    "spare slots": runs("mpirun -np 4 -N 2 ./a", slotsPerWorker=8),
}


def warnings(edits, version=V2BETA1, target=None):
    checked = check(mpi_job(edits, version), target or serving(version, gang_scheduler="volcano"))
    assert checked.errors == []
    return found(checked.warnings)


@pytest.mark.parametrize("script", TOO_MANY)
def test_more_ranks_than_slots(script):
    assert (SLOTS, "too_many_ranks") in warnings(runs(script))


@pytest.mark.parametrize("edits", [*map(runs, FITTING), *GOOD.values()], ids=[*FITTING, *GOOD])
def test_no_false_alarm(edits):
    assert warnings(edits) == []


@pytest.mark.parametrize(("edits", "field", "code"), WARNED.values(), ids=WARNED)
def test_warned(edits, field, code):
    assert warnings(edits) == [(field, code)]


@pytest.mark.parametrize("name", ["keys in root's home", "keys shared with a group", "worker's variable"])
def test_what_plain_pods_put_right_needs_no_warning(name):
    assert warnings(WARNED[name][0], target=PODS) == []


def test_plain_pods_name_what_they_cannot_honour():
    at_startup = {"spec.launcherCreationPolicy": "AtStartup"}
    elastic = runs("horovodrun -np 2 --host-discovery-script /etc/mpi/discover_hosts.sh python a.py")
    assert warnings(at_startup, target=PODS) == [("spec.launcherCreationPolicy", "overridden")]
    assert warnings(elastic, target=PODS) == [(f"{MPIRUN}.command", "not_elastic")]


@pytest.mark.parametrize(("served", "warned"), [((), True), ((V2BETA1,), True), ((V1,), False)])
def test_an_old_dialect_needs_sshd_unless_its_own_operator_runs_it(served, warned):
    assert warnings({}, V1, serving(*served)) == [("apiVersion", "needs_sshd")] * warned


@pytest.mark.parametrize("version", [V1, KUBEDL])
def test_an_old_launcher_with_gpus_adds_its_slots(version):
    worker = mpi_job()["spec"]["mpiReplicaSpecs"]["Worker"]["template"]
    assert worker["spec"]["containers"][0]["resources"]["limits"][GPU] == 2
    assert warnings({f"{LAUNCHER}.template": worker} | runs("mpirun -np 6 ./a"), version) == []
