from sandbox import images
from sandbox.waiting import wait_for

PODS = "/api/v1/namespaces/default/pods"


def pod(name, script="true", *, image=images.BUSYBOX, annotations=None, limits=None, **spec):
    container = {"name": "main", "image": image, "command": ["sh", "-c", script]}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {"app": name}, "annotations": annotations or {}},
        "spec": {
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "containers": [container | {"resources": {"limits": limits or {}}}],
            **spec,
        },
    }


def status_in_phase(kube, name, *phases):
    def reached():
        status = kube.get(f"{PODS}/{name}")["status"]
        return status if status["phase"] in phases else None

    return wait_for(reached, 180, f"{name} to be {' or '.join(phases)}")


def final_status(kube, name):
    return status_in_phase(kube, name, "Succeeded", "Failed")
