import pytest

from jobsvc.specs.kinds.mpi.dialects import SSH_ANNOTATION
from tests.specs import builders
from tests.specs.advice.jobs import (
    COMMAND,
    ENV,
    MAIN,
    PAIR,
    POD,
    assert_warns,
    batch,
    env,
    launcher,
    pytorch,
    runs,
    warnings_of,
)
from tests.specs.builders import GONE, edited
from tests.specs.kinds.builders import jobset, replicated
from tests.specs.mpi import builders as mpi

KUEUE, NOTES = "kueue.x-k8s.io/", "spec.template.metadata.annotations"
PORTS = {f"{MAIN}.ports": [{"containerPort": 6006, "name": "board"}]}
SIDE = {"name": "side", "image": "a:1", "ports": [{"containerPort": 6006}]}
ON_NODE = {f"{mpi.WORKER}.template.spec.hostNetwork": True}
ZONE = "topology.kubernetes.io/zone"


def meets(address, *edits):
    return batch(PAIR, env(MASTER_ADDR=address, WORLD_SIZE="2"), *edits)


def in_a_set(address):
    return jobset(replicated("w", f"python a.py --master_addr={address}", pods=2))


def sshd(line):
    return {f"{mpi.SSHD}.command": line.split()}


def noted(**annotations):
    return batch({NOTES: {KUEUE + key.replace("_", "-"): value for key, value in annotations.items()}})


WARNED = {
    "no-subdomain": (edited({f"{POD}.subdomain": GONE}, meets("j-0")), f"{POD}.subdomain", "no_service"),
    **{
        address: (meets(address), f"{ENV}[0]", "no_rendezvous")
        for address in ("j-0", "j-0.other", "old-0.j", "j-2.j", "j-0.j.old.svc", "j-0.j:29500", "localhost")
    },
    "not-indexed": (meets("j-0.j", {"spec.completionMode": "NonIndexed"}), "spec.completionMode", "no_index"),
    "nodes-dns": (meets("j-0.j", {f"{POD}.hostNetwork": True}), f"{POD}.dnsPolicy", "no_cluster_dns"),
    **{
        address: (
            in_a_set(address),
            "spec.replicatedJobs[0].template.spec.template.spec.containers[0].command",
            "no_rendezvous",
        )
        for address in ("train-w-0-0", "train-w-0.train", "train-w-0-2.train", "train-w-0-0.other")
    },
    "no-such-worker": (
        launcher("mpirun -H train-worker-1,train-worker-2 ./a"),
        f"{mpi.MPIRUN}.command",
        "no_rendezvous",
    ),
    "bare-role": (
        pytorch("python a.py --dist-url tcp://master-0:1"),
        f"{builders.MAIN}.command",
        "no_rendezvous",
    ),
    "no-port": (runs("torchrun --master_port=295000 a.py"), COMMAND, "wrong_port"),
    "two-listeners": (
        batch(PORTS, {f"{POD}.containers[1]": SIDE}),
        f"{POD}.containers[1].ports[0].containerPort",
        "port_clash",
    ),
    "kubelets-port": (
        batch({f"{POD}.hostNetwork": True, f"{MAIN}.ports": [{"containerPort": 10250}]}),
        f"{MAIN}.ports[0]",
        "port_clash",
    ),
    "probes-port": (
        batch(PORTS, {f"{MAIN}.livenessProbe.tcpSocket.port": "http"}),
        f"{MAIN}.livenessProbe.tcpSocket.port",
        "wrong_port",
    ),
    "nodes-sshd": (mpi.mpi_job(ON_NODE | sshd("sshd -De -p 22")), f"{mpi.SSHD}.command", "port_clash"),
    "nodes-sshd-by-default": (mpi.mpi_job(ON_NODE), f"{mpi.WORKER}.template.spec.hostNetwork", "port_clash"),
    "other-ssh-port": (
        launcher("horovodrun -p 12345 --hostfile /etc/mpi/hostfile ./a", sshd("sshd -De -p 2222")),
        f"{mpi.MPIRUN}.command",
        "wrong_port",
    ),
    "two-topologies": (
        noted(podset_required_topology=ZONE, podset_preferred_topology=ZONE),
        f"{NOTES}.{KUEUE}podset-preferred-topology",
        "admission",
    ),
    "slice-alone": (
        noted(podset_slice_required_topology=ZONE),
        f"{NOTES}.{KUEUE}podset-slice-required-topology",
        "admission",
    ),
    "time-limit": (
        batch({"metadata.labels": {f"{KUEUE}max-exec-time-seconds": "1h"}}),
        f"metadata.labels.{KUEUE}max-exec-time-seconds",
        "admission",
    ),
    "label-as-annotation": (noted(priority_class="high"), f"{NOTES}.{KUEUE}priority-class", "no_effect"),
    "root-queue": (
        pytorch("torchrun a.py", {"spec.runPolicy.schedulingPolicy.queue": "root"}),
        "spec.runPolicy.schedulingPolicy.queue",
        "admission",
    ),
    "priority": (batch({f"{POD}.priority": 100}), f"{POD}.priority", "admission"),
    "overhead": (batch({f"{POD}.overhead.cpu": 1}), f"{POD}.overhead", "admission"),
}

GOOD = {
    **{address: meets(address) for address in ("j-0.j", "j-1.j.team.svc.cluster.local", "etcd-0.etcd")},
    "in-a-set": in_a_set("train-w-0-1.train"),
    "searched": meets("j-0", {f"{POD}.dnsConfig.searches": ["j.team.svc.cluster.local"]}),
    "listed-workers": launcher("mpirun -np 4 -H train-worker-0.train:2,train-worker-1.train:2 ./a"),
    "named-probe": batch(PORTS, {f"{MAIN}.livenessProbe.tcpSocket.port": "board"}),
    "moved-sshd": mpi.mpi_job(ON_NODE | sshd("sshd -De -p 2222")),
    "own-network": mpi.mpi_job(sshd("sshd -De -p 22")),
    "our-sshd": mpi.mpi_job(ON_NODE | {"metadata.annotations": {SSH_ANNOTATION: "true"}}),
    "one-topology": noted(podset_required_topology=ZONE),
    "exported-priority": batch({f"{POD}.priority": 0, f"{POD}.preemptionPolicy": "PreemptLowerPriority"}),
}


@pytest.mark.parametrize(("job", "field", "code"), WARNED.values(), ids=WARNED)
def test_one_mistake_draws_one_warning(job, field, code):
    assert_warns(job, field, code)


@pytest.mark.parametrize("job", GOOD.values(), ids=GOOD)
def test_no_false_alarm(job):
    assert warnings_of(job) == []
