"""The job that every benchmark sends, and how a baseline creates its objects without the service."""

import json
from collections.abc import Sequence

from jobsvc.specs.identity import INSTALLATION_LABEL
from jobsvc.specs.render import owned_by
from jobsvc.specs.resources import GPU
from sandbox.bench.load import encoded
from sandbox.bench.site import Site, Team
from sandbox.kube import Object


def pytorch_job(name: str, pods: int = 4, annotations: dict[str, str] | None = None, gpus: int = 0) -> Object:
    limits: Object = {"limits": {GPU: gpus}} if gpus else {}
    container = {
        "name": "pytorch",
        "image": "sandbox.local/busybox:1",
        "command": ["sh", "-c", 'echo "rank $RANK of $WORLD_SIZE"'],
        "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}} | limits,
    }
    template = {"metadata": {"annotations": annotations or {}}, "spec": {"containers": [container]}}
    roles = {
        role: {"replicas": replicas, "restartPolicy": "Never", "template": template}
        for role, replicas in {"Master": 1, "Worker": pods - 1}.items()
        if replicas
    }
    return {
        "apiVersion": "kubeflow.org/v1",
        "kind": "PyTorchJob",
        "metadata": {"name": name},
        "spec": {"pytorchReplicaSpecs": roles},
    }


def pytorch_jobs(prefix: str, count: int, gpus: int = 0) -> list[Object]:
    return [pytorch_job(f"{prefix}-{number}", gpus=gpus) for number in range(count)]


def objects_of(team: Team, jobs: Sequence[Object]) -> list[list[Object]]:
    """What the service would create for each job, labelled so that its watcher takes no notice."""
    answer = team.api.send("POST", f"{team.jobs}/bulk?dry_run=true", encoded(jobs))
    unseen = answer.replace(INSTALLATION_LABEL.encode(), b"sandbox.local/installation")
    return [job["objects"] for job in json.loads(unseen)["results"]]


def create_directly(site: Site, team: Team, objects: Sequence[Object]) -> None:
    service, *pods = objects
    base = f"/api/v1/namespaces/{team.namespace}"
    owner = site.cluster.post(f"{base}/services", service)
    for pod in pods:
        site.cluster.send("POST", f"{base}/pods", encoded(owned_by(pod, owner)))
