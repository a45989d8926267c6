"""On a real node: a worker that starts before its master exists."""

import pytest

from jobsvc.specs.render import owned_by
from jobsvc.specs.target import Target
from sandbox import images
from sandbox.waiting import wait_for
from tests.sandbox.pods import PODS, final_status
from tests.specs.builders import render

TARGET = Target(prefer_pods=True)
# Fails at once unless the name already resolves.
REACH_MASTER = 'ping -c 1 "$MASTER_ADDR" 2>&1 | grep "^PING" || getent hosts "$MASTER_ADDR"'


def start_worker_first(kube, name, image):
    command = f'if [ "$RANK" = 0 ]; then exec sleep 600; fi; {REACH_MASTER}'
    form = {"form": "pytorch", "name": name, "image": image, "command": command, "workers": 2}
    service, master, worker = render(form, TARGET).objects()
    owner = kube.apply(service)
    try:
        kube.create(PODS, owned_by(worker, owner))
        path, pod = kube.path(worker), worker["metadata"]["name"]

        def waiting():
            return any(
                "running" in each["state"]
                for each in kube.get(path)["status"].get("initContainerStatuses", ())
            )

        wait_for(waiting, 180, "the worker to wait")
        kube.create(PODS, owned_by(master, owner))
        return final_status(kube, pod)["phase"], kube.logs("default", pod, container="wait-for-master")
    finally:
        kube.delete(kube.path(service))


@pytest.fixture
def kube(stack):
    return stack.kube


def test_with_busybox(kube):
    log = "Waiting for small-master-0.small.default.svc.cluster.local.\n"
    assert start_worker_first(kube, "small", images.BUSYBOX) == ("Succeeded", log)


def test_with_debian(kube, ml_image):
    log = "Waiting for large-master-0.large.default.svc.cluster.local.\n"
    assert start_worker_first(kube, "large", ml_image) == ("Succeeded", log)
