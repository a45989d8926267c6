from pathlib import Path

import pytest

from sandbox import cgroups, images
from sandbox.control_plane import ControlPlane
from sandbox.nodes import GPU
from sandbox.nodes.real import RealNode
from sandbox.state import scratch_folder
from tests.sandbox.pods import final_status, pod, status_in_phase
from tests.stack_fixtures import skip_without_real_node

pytestmark = pytest.mark.stack


@pytest.fixture(scope="module")
def node():
    skip_without_real_node()
    with scratch_folder() as folder:
        control_plane = ControlPlane(folder)
        node = RealNode(control_plane)
        try:
            control_plane.start()
            node.start()
            yield node
        finally:
            node.stop()
            control_plane.stop()


@pytest.fixture
def kube(node):
    return node.control_plane.kube


def test_a_pod_with_gpus_reaches_another_by_name(kube):
    service = {"clusterIP": "None", "selector": {"app": "server"}}
    kube.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "peers"}, "spec": service})
    serve = "echo hello > /tmp/index.html; httpd -f -h /tmp"
    kube.apply(pod("server", serve, hostname="server", subdomain="peers"))
    fetch = "until wget -qO- http://server.peers 2>/dev/null; do sleep 1; done"
    kube.apply(pod("client", fetch, limits={GPU: 8}))
    assert final_status(kube, "client")["phase"] == "Succeeded"
    assert kube.logs("default", "client") == "hello\n"


def test_a_memory_limit_is_enforced(kube):
    kube.apply(pod("greedy", "sleep 1; exec dd if=/dev/zero of=/dev/null bs=200M", limits={"memory": "32Mi"}))
    assert (
        final_status(kube, "greedy")["containerStatuses"][0]["state"]["terminated"]["reason"] == "OOMKilled"
    )


def test_writing_in_a_container_leaves_the_cached_image_alone(kube):
    kube.apply(pod("writer", "touch /new && rm /bin/ls"))
    assert final_status(kube, "writer")["phase"] == "Succeeded"
    assert not (images.busybox().files / "new").exists()
    assert (images.busybox().files / "bin/ls").exists()


def test_stopping_ends_the_pods_and_the_node_starts_again(node, kube):
    kube.apply(pod("sleeper", "sleep 1000"))
    status_in_phase(kube, "sleeper", "Running")
    groups = (node.folder / cgroups.RECORD).read_text().splitlines()
    node.stop()
    assert groups
    assert not any(Path(group).exists() for group in groups)
    node.start()
    kube.apply(pod("after"))
    assert final_status(kube, "after")["phase"] == "Succeeded"


def test_the_large_image_runs_torch_and_mpi_as_a_plain_user(node, kube):
    node.add_image(images.ml())
    script = """set -e
        id -un
        torchrun --no-python --nproc-per-node=1 python3 -c 'import numpy; print("torchrun")' 2>/dev/null
        mpirun -n 1 python3 -c 'from mpi4py import MPI; print("ranks", MPI.COMM_WORLD.size)'
        which ssh sshd
    """
    kube.apply(pod("ml", script, image=images.ML, securityContext={"runAsUser": 1000}))
    final_status(kube, "ml")
    expected = ["mpiuser", "torchrun", "ranks 1", "/usr/bin/ssh", "/usr/sbin/sshd"]
    assert kube.logs("default", "ml").splitlines() == expected
