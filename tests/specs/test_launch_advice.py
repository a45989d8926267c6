"""Mistakes in how training is started, in each kind of job, beside the good jobs that resemble them."""

import pytest

from jobsvc.specs.target import AS_WRITTEN
from tests.manifests import batch_job
from tests.specs.builders import GONE, MAIN, MASTER, OPERATOR, POD, WORKER, check, edited, found
from tests.specs.gang_builders import under
from tests.specs.mpi import builders as mpi
from tests.specs.volcano import jobs as volcano

COMMAND, SCRIPT, LEAD = f"{MAIN}.command", f"{MAIN}.command[2]", MAIN.replace(WORKER, MASTER)
LIMITS = f"{MAIN}.resources.limits"
SIZED = edited({})["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"]
ALONE = {MASTER: GONE, f"{WORKER}.replicas": 1, "spec.nprocPerNode": "1"}
CLAIM = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
MEETS = "--node_rank=$JOB_COMPLETION_INDEX --master_addr=batch-0.batch"
BATCH_SCRIPT, TASK = "spec.template.spec.containers[0].command", "spec.tasks[0].template.spec.containers[0]"


def pytorch(script, at=MAIN):
    return edited({f"{at}.command": ["bash", "-c", script]})


def sized(script):
    return SIZED | {
        "restartPolicy": "Never",
        "containers": [SIZED["containers"][0] | {"command": volcano.shell(script)}],
    }


def indexed(flags, **pod):
    job = batch_job(completionMode="Indexed", completions=2, parallelism=2)
    return edited({"spec.template.spec": sized(f"torchrun {flags} a.py") | pod}, job)


def tasks(script, **spec):
    return volcano.volcano_job("j", {"name": "w", "replicas": 2, "template": {"spec": sized(script)}}, **spec)


def users(launcher, worker):
    ids = {mpi.MPIRUN: launcher, mpi.SSHD: worker}
    edits = {f"{container}.securityContext.runAsUser": user for container, user in ids.items()}
    return mpi.mpi_job(edits | {"spec.sshAuthMountPath": "/home/me/.ssh"})


WARNED = {
    "lost-backslash": (pytorch("torchrun a.py\n  --epochs 3\n"), SCRIPT, "broken_line"),
    "space-after-backslash": (pytorch("torchrun a.py \\ \n  --epochs 3"), SCRIPT, "broken_line"),
    "folded-backslash": (pytorch("torchrun a.py \\ --epochs 3"), SCRIPT, "broken_line"),
    "comment-among-flags": (pytorch("torchrun a.py \\\n  # --lr 1 \\\n  --epochs 3"), SCRIPT, "broken_line"),
    "background": (pytorch("nohup torchrun a.py > log 2>&1 &\n"), SCRIPT, "exits_at_once"),
    "or-true": (pytorch("torchrun a.py || true"), SCRIPT, "hides_failure"),
    "tee": (pytorch("cd /a && torchrun a.py 2>&1 | tee log"), SCRIPT, "hides_failure"),
    "sleeps-afterwards": (
        edited({"spec.runPolicy.activeDeadlineSeconds": 60}, pytorch("torchrun a.py; sleep infinity", LEAD)),
        f"{LEAD}.command[2]",
        "never_ends",
    ),
    "lead-only-sleeps": (pytorch("sleep infinity", LEAD), f"{LEAD}.command", "idle_gpus"),
    "no-script": (edited({COMMAND: ["bash", "-c"]}), f"{COMMAND}[1]", "no_script"),
    "no-dash-c": (edited({COMMAND: ["bash", "torchrun a.py"]}), f"{COMMAND}[1]", "command_not_split"),
    "script-and-flags": (
        edited({COMMAND: ["torchrun", "a.py --lr 1"]}),
        f"{COMMAND}[1]",
        "command_not_split",
    ),
    "long-dash": (edited({COMMAND: ["torchrun", "a.py", "\u2014lr"]}), f"{COMMAND}[2]", "typeset_dash"),
    "another-jobs-master": (pytorch("torchrun --master_addr=old-master-0 a.py"), COMMAND, "no_rendezvous"),
    "fixed-address": (pytorch("torchrun --master_addr 10.0.0.7 a.py"), COMMAND, "no_rendezvous"),
    "exported-address": (pytorch("export MASTER_ADDR=localhost; python a.py"), COMMAND, "no_rendezvous"),
    "one-roles-port": (pytorch("torchrun --master_port=29500 a.py"), COMMAND, "no_rendezvous"),
    "accelerate": (pytorch("accelerate launch --num_machines 2 a.py"), COMMAND, "node_count"),
    "fixed-size-of-elastic": (
        edited({MASTER: GONE, "spec.elasticPolicy.maxReplicas": 2}, pytorch("torchrun --nnodes=1:8 a.py")),
        COMMAND,
        "node_count",
    ),
    "loopback": (
        edited({f"{MAIN}.env": [{"name": "NCCL_SOCKET_IFNAME", "value": "lo"}]}),
        f"{MAIN}.env[0]",
        "no_rendezvous",
    ),
    **{
        name: (
            edited(ALONE | {LIMITS: {"cpu": 1, "memory": "1Gi", name: 1}}),
            f"{LIMITS}.{name}",
            "unknown_device",
        )
        for name in ("nvidia.com/gpus", "nvidia.com/GPU", "nvidia/gpu", "nvida.com/gpu")
    },
    "the-whole-jobs-gpus": (
        edited({MASTER: GONE, f"{WORKER}.replicas": 1, LIMITS: {"cpu": 1, "memory": "1Gi", mpi.GPU: 64}}),
        f"{LIMITS}.{mpi.GPU}",
        "suspicious_amount",
    ),
    "cpus-for-millis": (edited({f"{LIMITS}.cpu": 500}), f"{LIMITS}.cpu", "suspicious_amount"),
    "mi-for-gi": (edited({f"{LIMITS}.memory": "16Mi"}), f"{LIMITS}.memory", "suspicious_amount"),
    "no-resources": (
        edited(ALONE | {f"{MAIN}.resources": GONE}),
        f"{MAIN}.resources.requests.cpu",
        "no_requests",
    ),
    "read-only-shm": (
        edited({f"{MAIN}.volumeMounts[0].readOnly": True}),
        f"{MAIN}.volumeMounts[0].readOnly",
        "shared_memory",
    ),
    "unmounted-claim": (edited({f"{POD}.volumes[1]": CLAIM}), f"{POD}.volumes[1]", "unused_volume"),
    "endless-init": (
        edited({f"{POD}.initContainers": [{"name": "a", "image": "a:1", "command": ["sleep", "inf"]}]}),
        f"{POD}.initContainers[0]",
        "never_starts",
    ),
    "root-and-not": (
        edited({f"{POD}.securityContext.runAsNonRoot": True, f"{MAIN}.securityContext.runAsUser": 0}),
        f"{MAIN}.securityContext.runAsUser",
        "never_starts",
    ),
    "gate": (
        edited({f"{POD}.schedulingGates": [{"name": "a"}]}),
        f"{POD}.schedulingGates[0]",
        "never_starts",
    ),
    "one-roles-scheduler": (
        edited({f"{POD}.schedulerName": "volcano"}),
        f"{MASTER}.template.spec.schedulerName",
        "mixed_schedulers",
    ),
    "batch-nodes": (indexed(f"--nnodes=4 {MEETS}", subdomain="batch"), BATCH_SCRIPT, "node_count"),
    "batch-processes": (indexed("--standalone --nproc_per_node=8"), BATCH_SCRIPT, "process_count"),
    "batch-one-rank": (indexed("--nnodes=2 --node_rank=0"), BATCH_SCRIPT, "node_rank"),
    "batch-no-names": (indexed(f"--nnodes=2 {MEETS}"), "spec.template.spec.subdomain", "no_service"),
    "volcano-nodes": (tasks("torchrun --nnodes=4 a.py"), f"{TASK}.command", "node_count"),
    "volcano-each-alone": (tasks("torchrun a.py"), f"{TASK}.command", "no_rendezvous"),
    "volcano-no-names": (tasks("torchrun --rdzv_endpoint=j-w-0.j:1 a.py"), "spec.plugins", "missing_plugin"),
    "volcano-no-address": (tasks("python a.py --host $MASTER_ADDR"), "spec.plugins", "missing_plugin"),
    "volcano-some-gpus": (tasks("python a.py", minAvailable=1), "spec.minAvailable", "partial_gang"),
    "volcano-no-gang": (
        tasks("python a.py", schedulerName="default-scheduler"),
        "spec.schedulerName",
        "no_gang",
    ),
    "volcano-no-sshd": (
        volcano.job(volcano.MPI | {f"{volcano.MAIN}.command": ["python", "a.py"]}),
        f"{volcano.MAIN}.command",
        "no_sshd",
    ),
    "volcano-no-keys": (
        volcano.job(
            volcano.MPI | {"spec.plugins": {"svc": []}, f"{volcano.MASTER_MAIN}.command": ["mpirun", "a"]}
        ),
        "spec.plugins",
        "missing_plugin",
    ),
    "mpi-keeps-workers": (
        mpi.mpi_job({"spec.runPolicy.cleanPodPolicy": "None"}),
        "spec.runPolicy.cleanPodPolicy",
        "overridden",
    ),
    "mpi-on-localhost": (
        mpi.mpi_job({f"{mpi.MPIRUN}.command": ["mpirun", "-H", "localhost:4", "a"]}),
        f"{mpi.MPIRUN}.command",
        "workers_unused",
    ),
    "mpi-two-users": (users(1000, 1001), f"{mpi.SSHD}.securityContext.runAsUser", "different_users"),
    "mpi-no-units": (mpi.legacy_job(processingUnits=0), "spec.processingUnits", "no_units"),
}

GOOD = {
    "continued": pytorch("torchrun a.py \\\n  --epochs 3 \\\n  --lr 1\n"),
    "flags-in-a-string": pytorch('ARGS="\n  --epochs 3\n"\ntorchrun a.py $ARGS'),
    "flags-in-an-array": pytorch('ARGS=(\n  --out $(pwd)\n  --lr 1\n)\ntorchrun a.py "${ARGS[@]}"'),
    "flags-in-a-case": pytorch("case $A in\n  --fast) B=1;;\nesac\ntorchrun a.py"),
    "here-document": pytorch("cat > flags <<EOF\n--lr 1\nEOF\ntorchrun a.py"),
    "apostrophe-in-a-comment": pytorch("# Don't wait.\ntorchrun a.py \\\n  --name 'a\n--b'"),
    "waits": pytorch("torchrun a.py &\nwait $!"),
    "pipefail": pytorch("set -o pipefail; torchrun a.py | tee log"),
    "pipefail-as-an-option": edited({COMMAND: ["bash", "-eo", "pipefail", "-c", "torchrun a.py | tee log"]}),
    "optional-step": pytorch("python warm.py || true\ntorchrun a.py"),
    "a-scripts-own-dash-c": edited({COMMAND: ["bash", "run.sh", "-c", "config.yaml", "fast"]}),
    "own-master": pytorch("torchrun --master_addr=train-master-0 --master_port=23456 a.py"),
    "outside-etcd": pytorch("torchrun --rdzv_backend=etcd --rdzv_endpoint=10.0.0.7:2379 a.py"),
    "accelerate": pytorch("accelerate launch --num_machines 3 --machine_rank $RANK a.py"),
    "other-devices": edited(
        {LIMITS: SIZED["containers"][0]["resources"]["limits"] | {"nvidia.com/gpumem": 3000}}
    ),
    "mounted-claim": edited(
        {f"{POD}.volumes[1]": CLAIM, f"{MAIN}.volumeMounts[1]": {"name": "data", "mountPath": "/d"}}
    ),
    "batch": indexed(f"--nnodes=2 --nproc_per_node=2 {MEETS}", subdomain="batch"),
    "batch-of-single-nodes": indexed("--nnodes=1 --node_rank=0 --master_addr=localhost --nproc_per_node=2"),
    "volcano": tasks(
        "torchrun --nnodes=2 --rdzv_backend=c10d --rdzv_endpoint=j-w-0.j:1 a.py", plugins={"svc": []}
    ),
    "volcano-sweep": tasks("torchrun a.py --seed $VC_TASK_INDEX", plugins={"env": []}),
    "volcano-first-to-finish": tasks("python a.py", minAvailable=1, minSuccess=1),
    "volcano-launcher-names-torch": volcano.job(
        volcano.MPI | {f"{volcano.MASTER_MAIN}.command": ["mpirun", "python", "pytorch_mnist.py"]}
    ),
    "mpi-launcher-names-torch": mpi.mpi_job(
        {f"{mpi.MPIRUN}.command": ["mpirun", "python", "pytorch_mnist.py"]}
    ),
    "mpi-one-user": users(1000, 1000),
}
OFFLINE = under(AS_WRITTEN, OPERATOR)


@pytest.mark.parametrize(("job", "field", "code"), WARNED.values(), ids=WARNED)
def test_one_mistake_draws_one_warning(job, field, code):
    checked = check(job, OFFLINE)
    assert (checked.errors, found(checked.warnings)) == ([], [(field, code)])


@pytest.mark.parametrize("job", GOOD.values(), ids=GOOD)
def test_no_false_alarm(job):
    checked = check(job, OFFLINE)
    assert checked.errors + checked.warnings == []
