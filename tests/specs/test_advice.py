import pytest

from tests.specs.builders import (
    GONE,
    MAIN,
    MASTER,
    OPERATOR,
    POD,
    PODS,
    WORKER,
    check,
    edited,
    found,
    good_job,
)

ELASTIC, NPROC = "spec.elasticPolicy", "spec.nprocPerNode"
COMMAND, ENV, LIMITS = f"{MAIN}.command", f"{MAIN}.env", f"{MAIN}.resources.limits"
SHM, META = f"{POD}.volumes[0].emptyDir", f"{WORKER}.template.metadata"
ALONE = {MASTER: GONE, f"{WORKER}.replicas": 1}
NO_GPU = ALONE | {LIMITS: {"cpu": 1}}
BOARD = {"name": "board", "image": "tf:2", "command": ["tensorboard"]}
SCALED = {MASTER: GONE, ELASTIC: {"metrics": [{"type": "Resource"}]}}


def env(**variables):
    return {ENV: [{"name": name, "value": value} for name, value in variables.items()]}


def elastic(**policy):
    return {MASTER: GONE, ELASTIC: policy}


def torchrun(*flags):
    return {COMMAND: ["torchrun", *flags, "train.py"]}


WARNED = {
    "no-shm": ({f"{MAIN}.volumeMounts": GONE}, f"{MAIN}.volumeMounts", "shared_memory"),
    "shm-on-disk": ({SHM: {}}, f"{SHM}.medium", "shared_memory"),
    "small-shm": ({f"{SHM}.sizeLimit": "64Mi"}, f"{SHM}.sizeLimit", "shared_memory"),
    "shm-above-limit": ({f"{SHM}.sizeLimit": "9Gi"}, f"{SHM}.sizeLimit", "shared_memory"),
    "istio": (
        {f"{META}.labels": {"sidecar.istio.io/inject": "true"}},
        f"{META}.labels.sidecar.istio.io/inject",
        "injected_sidecar",
    ),
    "linkerd": (
        {f"{META}.annotations": {"linkerd.io/inject": "enabled"}},
        f"{META}.annotations.linkerd.io/inject",
        "injected_sidecar",
    ),
    "endless": ({f"{POD}.containers[1]": BOARD}, f"{POD}.containers[1]", "endless_sidecar"),
    "bytes": (
        {f"{MAIN}.resources.requests.memory": 8},
        f"{MAIN}.resources.requests.memory",
        "suspicious_amount",
    ),
    "mega-cpus": ({f"{LIMITS}.cpu": "500M"}, f"{LIMITS}.cpu", "suspicious_amount"),
    "milli-cpus": ({f"{LIMITS}.cpu": "4m"}, f"{LIMITS}.cpu", "suspicious_amount"),
    "only-gpus": ({f"{LIMITS}.memory": GONE}, f"{MAIN}.resources.requests.memory", "no_requests"),
    "idle": (ALONE | {COMMAND: ["sleep", "infinity"]}, COMMAND, "idle_gpus"),
    "latest": (
        {MASTER: GONE, ELASTIC: {}, f"{MAIN}.image": "localhost:5000/a"},
        f"{MAIN}.image",
        "moving_tag",
    ),
    "nccl": (NO_GPU | {COMMAND: ["python", "a.py", "--backend=nccl"]}, LIMITS, "no_gpu"),
    "one-word": ({COMMAND: ["torchrun train.py"]}, f"{COMMAND}[0]", "command_not_split"),
    "flag-and-value": (torchrun("--lr 0.1"), f"{COMMAND}[1]", "command_not_split"),
    "many-words": ({COMMAND: ["sh", "-c", "torchrun", "a.py"]}, f"{COMMAND}[3]", "ignored_arguments"),
    "operator": (torchrun("a.py", "&&"), f"{COMMAND}[2]", "needs_shell"),
    "dollar": (torchrun("--node_rank=$RANK"), f"{COMMAND}[1]", "needs_shell"),
    "env-twice": ({ENV: [{"name": "A"}] * 2}, f"{ENV}[1]", "duplicate_env"),
    "credential": (env(HF_TOKEN="not-a-real-one"), f"{ENV}[0]", "plain_secret"),
    "hidden-gpu": (env(CUDA_VISIBLE_DEVICES="0"), f"{ENV}[0]", "visible_devices"),
    "all-gpus": (env(NVIDIA_VISIBLE_DEVICES="all"), f"{ENV}[0]", "visible_devices"),
    "node": ({f"{POD}.nodeName": "a"}, f"{POD}.nodeName", "pinned_node"),
    "node-dns": ({f"{POD}.dnsPolicy": "Default"}, f"{POD}.dnsPolicy", "no_cluster_dns"),
    "host-port": (
        {f"{MAIN}.ports": [{"containerPort": 1, "hostPort": 1}]},
        f"{MAIN}.ports[0].hostPort",
        "host_port",
    ),
    "always": ({f"{WORKER}.restartPolicy": "Always"}, f"{WORKER}.restartPolicy", "never_ends"),
    "pod-policy": ({f"{POD}.restartPolicy": "Never"}, f"{POD}.restartPolicy", "overridden"),
    "own-address": (env(MASTER_ADDR="localhost"), f"{ENV}[0]", "overridden"),
    "own-rank": (env(RANK="2"), f"{ENV}[0]", "overridden"),
    "too-early": (env(ME="$(RANK)"), f"{ENV}[0].value", "not_expanded"),
    "more-processes": ({NPROC: "4"}, NPROC, "process_count"),
    "fewer-processes": ({NPROC: "1"}, NPROC, "process_count"),
    "flag-processes": (torchrun("--nproc-per-node", "8"), COMMAND, "process_count"),
    "no-gpu-to-count": (NO_GPU | {NPROC: "gpu"}, NPROC, "process_count"),
    "auto-on-cpus": (NO_GPU, NPROC, "process_count"),
    "no-torchrun": ({NPROC: "2", COMMAND: ["python", "a.py"]}, NPROC, "no_launcher"),
    "nodes": (torchrun("--nnodes=2"), COMMAND, "node_count"),
    "rank": (torchrun("--node_rank=1"), COMMAND, "node_rank"),
    "standalone": (torchrun("--standalone"), COMMAND, "no_rendezvous"),
    "localhost": (torchrun("--rdzv-endpoint=localhost:1"), COMMAND, "no_rendezvous"),
    "no-master": ({MASTER: GONE}, MASTER, "no_rendezvous"),
    "uneven-gpus": ({LIMITS: {"cpu": 1, "memory": "1Gi", "nvidia.com/gpu": 1}}, LIMITS, "uneven_roles"),
    "uneven-images": ({f"{MAIN}.image": "other:1"}, f"{MAIN}.image", "uneven_roles"),
    "elastic-master": ({ELASTIC: {}}, MASTER, "elastic_master"),
    "elastic-python": (elastic() | {COMMAND: ["python", "a.py"]}, COMMAND, "no_launcher"),
    "too-few": (elastic(minReplicas=3), f"{ELASTIC}.minReplicas", "elastic_bounds"),
    "too-many": (elastic(maxReplicas=1), f"{ELASTIC}.maxReplicas", "elastic_bounds"),
    "deprecated": (elastic(nProcPerNode=2), f"{ELASTIC}.nProcPerNode", "deprecated"),
    "no-etcd": (elastic(rdzvBackend="etcd"), f"{ELASTIC}.rdzvHost", "no_rendezvous"),
}

GOOD = {
    "as-it-is": {},
    "matching-count": {NPROC: "2"} | torchrun("--nnodes=3", "--nproc_per_node=2", "--node_rank=$(RANK)"),
    "elastic": elastic(minReplicas=1, maxReplicas=4),
    "one-worker": ALONE | torchrun("--standalone"),
    "own-rendezvous": {MASTER: GONE} | torchrun("--rdzv_endpoint=train-worker-0:29400"),
    "script": {
        NPROC: "2",
        COMMAND: ["bash", "-ec", 'torchrun --nnodes $PET_NNODES "$@" && ls', "--", "a.py"],
    },
    "inline-python": {COMMAND: ["python", "-c", "print('$HOME')"]},
    "plain-cpu-job": NO_GPU | {COMMAND: ["python", "a.py"], f"{MAIN}.volumeMounts": GONE},
    "small-shm-without-training": NO_GPU | {COMMAND: ["ls"], f"{SHM}.sizeLimit": "64Mi"},
    "host-ipc": {f"{POD}.hostIPC": True, f"{MAIN}.volumeMounts": GONE},
    "mesh-off": {f"{META}.annotations": {"sidecar.istio.io/inject": "false"}},
    "native-sidecar": {f"{POD}.initContainers": [BOARD | {"restartPolicy": "Always"}]},
    "variables": env(
        PYTHONUNBUFFERED="1", MASTER_PORT="23456", EOS_TOKEN="<|endoftext|>", CUDA_VISIBLE_DEVICES="1,0"
    ),
    "other-accelerator": ALONE | {LIMITS: {"google.com/tpu": 4}},
    "bounded-session": ALONE | {COMMAND: ["sleep", "infinity"], "spec.runPolicy.activeDeadlineSeconds": 60},
}


@pytest.mark.parametrize("target", [OPERATOR, PODS], ids=["operator", "pods"])
@pytest.mark.parametrize(("edits", "field", "code"), WARNED.values(), ids=WARNED)
def test_one_mistake_draws_one_warning(edits, field, code, target):
    checked = check(edited(edits), target)
    assert (checked.errors, found(checked.warnings)) == ([], [(field, code)])


@pytest.mark.parametrize("target", [OPERATOR, PODS], ids=["operator", "pods"])
@pytest.mark.parametrize("edits", GOOD.values(), ids=GOOD)
def test_no_false_alarm(edits, target):
    checked = check(edited(edits), target)
    assert checked.errors + checked.warnings == []


@pytest.mark.parametrize(
    ("edits", "target", "field"),
    [
        (SCALED, PODS, f"{ELASTIC}.metrics"),
        ({f"{POD}.hostname": "a"}, PODS, f"{POD}.hostname"),
        ({f"{POD}.hostNetwork": True}, OPERATOR, f"{POD}.dnsPolicy"),
        (ALONE | elastic(standalone=True), OPERATOR, f"{ELASTIC}.standalone"),
    ],
    ids=["metrics", "hostname", "host-network", "standalone"],
)
def test_what_only_one_backend_cannot_honour(edits, target, field):
    other = PODS if target is OPERATOR else OPERATOR
    assert [str(warning.path) for warning in check(edited(edits), target).warnings] == [field]
    assert check(edited(edits, good_job()), other).warnings == []
