import pytest

from sandbox.control_plane import ControlPlane
from sandbox.nodes import GPU
from sandbox.nodes.simulated import SimulatedNodes
from sandbox.nodes.simulated_pods import EXIT_CODE, RUN_SECONDS
from sandbox.state import scratch_folder
from sandbox.waiting import wait_for
from tests.sandbox.pods import PODS, final_status, pod, status_in_phase

pytestmark = pytest.mark.stack

FOR_EVER = {RUN_SECONDS: "inf"}


@pytest.fixture(scope="module")
def cluster():
    with scratch_folder() as folder:
        control_plane = ControlPlane(folder)
        nodes = SimulatedNodes(control_plane, count=2)
        try:
            control_plane.start()
            nodes.start()
            yield control_plane
        finally:
            nodes.stop()
            control_plane.stop()


@pytest.mark.parametrize(("code", "phase"), [(0, "Succeeded"), (3, "Failed")])
def test_a_pod_ends_as_its_annotations_say(cluster, code, phase):
    name = f"exit-{code}"
    cluster.kube.apply(pod(name, annotations={RUN_SECONDS: "1", EXIT_CODE: str(code)}))
    status = final_status(cluster.kube, name)
    ended = status["containerStatuses"][0]["state"]["terminated"]
    assert (status["phase"], ended["exitCode"]) == (phase, code)
    assert ended["startedAt"] < ended["finishedAt"]
    assert "nothing was executed" in cluster.kube.logs("default", name)


def test_a_failing_container_restarts_when_its_policy_says_so(cluster):
    annotations = {RUN_SECONDS: "1", EXIT_CODE: "1"}
    cluster.kube.apply(pod("restarts", annotations=annotations, restartPolicy="OnFailure"))

    def container():
        return status_in_phase(cluster.kube, "restarts", "Running")["containerStatuses"][0]

    wait_for(lambda: container()["restartCount"] >= 2)
    assert container()["lastState"]["terminated"]["exitCode"] == 1


def test_a_deadline_set_later_ends_a_running_pod(cluster):
    cluster.kube.apply(pod("late", annotations=FOR_EVER))
    status_in_phase(cluster.kube, "late", "Running")
    cluster.kube.patch(f"{PODS}/late", {"spec": {"activeDeadlineSeconds": 1}})
    status = final_status(cluster.kube, "late")
    assert (status["phase"], status["reason"]) == ("Failed", "DeadlineExceeded")


def test_deleting_a_pod_frees_its_gpus_for_one_that_waits(cluster):
    kube = cluster.kube
    for name in ("first", "second"):
        kube.apply(pod(name, annotations=FOR_EVER, limits={GPU: 8}))
        status_in_phase(kube, name, "Running")
    kube.apply(pod("third", limits={GPU: 8}))
    conditions = wait_for(lambda: kube.get(f"{PODS}/third")["status"].get("conditions"))
    assert f"Insufficient {GPU}" in conditions[0]["message"]
    kube.delete(f"{PODS}/first")
    assert final_status(kube, "third")["phase"] == "Succeeded"
    wait_for(lambda: kube.find(f"{PODS}/first") is None)


def test_pods_go_on_after_an_outage_of_the_api_server(cluster):
    cluster.kube.apply(pod("survivor"))
    cluster.api_server.stop()
    cluster.api_server.start()
    assert final_status(cluster.kube, "survivor")["phase"] == "Succeeded"
