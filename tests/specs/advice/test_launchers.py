import pytest

from tests.specs import builders
from tests.specs.advice.jobs import (
    COMMAND,
    ENV,
    PAIR,
    assert_warns,
    batch,
    env,
    launcher,
    mounted,
    pytorch,
    runs,
    script,
    warnings_of,
    with_files,
)
from tests.specs.mpi import builders as mpi

RANKS, LAUNCH = f"{builders.MAIN}.command", f"{mpi.MPIRUN}.command"
MEETS = "--master_addr=j-0.j"
ACCELERATE = "accelerate launch --num_machines 3 --machine_rank $RANK"
INDEX = {"name": "RANK", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['a']"}}}
HOSTS = "--hostfile /etc/mpi/hostfile"

MISORDERED = [
    "python a.py -m torch.distributed.run",
    "python torchrun a.py",
    "python torch.distributed.run a.py",
    "python python a.py",
    "python run.sh",
    "python -m a.py",
    "python --lr 1 a.py",
    "bash a.py",
    "torchrun python a.py",
    "torchrun run.sh",
    "torchrun a.py --nproc_per_node=2",
    "torchrun --epochs 2 a.py",
    "torchrun --nproc_per_nodes=2 a.py",
    "accelerate a.py",
    "accelerate --num_processes 2 launch a.py",
    "accelerate launch a.py --num_processes 2",
    "deepspeed a.py --num_gpus 2",
    "mpirun python a.py -np 2",
    "horovodrun python a.py -np 2",
]
IN_ORDER = [
    "python -u -m torch.distributed.run --nproc-per-node 2 --standalone a.py --lr 1",
    "python a.py --launcher torchrun --strategy deepspeed",
    "torchrun --no-python python a.py",
    "torchrun --nproc 2 -m package.train",
    "torchrun --nnodes 1 a.py --nnodes 1",
    "accelerate launch --multi_gpu --mixed_precision bf16 a.py",
    "accelerate launch --config_file a.yaml a.py --num_processes 8",
    "deepspeed --num_gpus 2 a.py --deepspeed a.json",
    "mpirun -n 2 python a.py -np 7",
]

WARNED = {
    **{line: (runs(line), COMMAND, "argument_order") for line in MISORDERED},
    "processes-as-nodes": (
        pytorch("torchrun --nnodes=$WORLD_SIZE a.py", {"spec.nprocPerNode": "2"}),
        RANKS,
        "node_count",
    ),
    "pods-as-processes": (pytorch("torchrun --nproc_per_node=${WORLD_SIZE} a.py"), RANKS, "process_count"),
    "nodes-in-a-variable": (
        script(f"torchrun --nnodes=$N {MEETS} a.py", PAIR, env(N="4")),
        COMMAND,
        "node_count",
    ),
    "no-node-rank": (script(f"torchrun --nnodes=2 {MEETS} a.py", PAIR), COMMAND, "node_rank"),
    "one-node-rank": (
        script(f"torchrun --nnodes=2 --node_rank=$R {MEETS} a.py", PAIR, env(R="0")),
        COMMAND,
        "node_rank",
    ),
    "in-a-file": (
        with_files(runs("sh /code/run.sh", PAIR, mounted()), run_sh="torchrun --nnodes=4 a.py"),
        COMMAND,
        "node_count",
    ),
    "accelerate-per-pod": (pytorch(f"{ACCELERATE} --num_processes 2 a.py"), RANKS, "process_count"),
    "accelerate-no-rank": (
        pytorch("accelerate launch --num_machines 3 --num_processes 6 a.py"),
        RANKS,
        "node_rank",
    ),
    "accelerate-settings": (
        with_files(
            runs("accelerate launch --config_file /code/a.yaml a.py", PAIR, mounted()),
            a_yaml="machine_rank: 0\nnum_machines: 2\n",
        ),
        COMMAND,
        "node_rank",
    ),
    "deepspeed-on-each-pod": (pytorch("deepspeed a.py"), RANKS, "no_rendezvous"),
    "deepspeed-without-hosts": (launcher("deepspeed a.py"), LAUNCH, "workers_unused"),
    "deepspeed-nodes": (launcher(f"deepspeed {HOSTS} --num_nodes 3 a.py"), LAUNCH, "node_count"),
    "deepspeed-gpus": (launcher(f"deepspeed {HOSTS} --num_gpus 4 a.py"), LAUNCH, "process_count"),
    "hydras-hostfile": (
        launcher(f"deepspeed {HOSTS} a.py", {"spec.mpiImplementation": "Intel"}),
        LAUNCH,
        "wrong_hostfile",
    ),
    "hostfile-misspelt": (launcher("mpirun --hostfile /etc/mpi/hosts ./a"), LAUNCH, "missing_file"),
    "other-kinds-hostfile": (
        launcher("horovodrun -np 4 --hostfile /etc/volcano/w.host ./a"),
        LAUNCH,
        "wrong_hostfile",
    ),
    "hostfile-not-mounted": (launcher("mpirun --hostfile /job/hostfile ./a"), LAUNCH, "missing_file"),
    "listed-slots": (launcher("horovodrun -np 4 -H a:1,b:1 ./a"), LAUNCH, "too_many_ranks"),
    "one-rank": (batch(PAIR, env(RANK="0", WORLD_SIZE="2")), f"{ENV}[0]", "node_rank"),
    "world-size": (batch(PAIR, env(WORLD_SIZE="4") | {f"{ENV}[1]": INDEX}), f"{ENV}[0]", "node_count"),
}

GOOD = {
    **{line: runs(line) for line in IN_ORDER},
    "one-process-each": pytorch("torchrun --nnodes=$WORLD_SIZE --nproc_per_node=2 --node_rank=$RANK a.py"),
    "operators-counts": pytorch(
        "torchrun --nnodes=$PET_NNODES --nproc_per_node=$PET_NPROC_PER_NODE a.py", {"spec.nprocPerNode": "2"}
    ),
    "worked-out": pytorch("WORLD_SIZE=3; torchrun --nnodes=$WORLD_SIZE a.py", {"spec.nprocPerNode": "2"}),
    "c10d": script("torchrun --nnodes=2 --rdzv_backend=c10d --rdzv_endpoint=j-0.j:1 a.py", PAIR),
    "accelerate": pytorch(f"{ACCELERATE} --num_processes 6 a.py"),
    "deepspeed": launcher(f"deepspeed {HOSTS} --num_nodes 2 --num_gpus 2 a.py"),
    "deepspeed-without-ssh": pytorch("deepspeed --no_ssh --num_nodes 3 --node_rank $RANK a.py"),
    "plain-ranks": batch(PAIR, env(WORLD_SIZE="2") | {f"{ENV}[1]": INDEX}),
}


@pytest.mark.parametrize(("job", "field", "code"), WARNED.values(), ids=WARNED)
def test_one_mistake_draws_one_warning(job, field, code):
    assert_warns(job, field, code)


@pytest.mark.parametrize("job", GOOD.values(), ids=GOOD)
def test_no_false_alarm(job):
    assert warnings_of(job) == []
