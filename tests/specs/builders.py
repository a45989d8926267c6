"""A good PyTorchJob, ways to spoil it, and the pipeline as one call."""

import copy
import json

from jobsvc.specs.identity import Identity
from jobsvc.specs.pipeline import check_job
from jobsvc.specs.render import render_job
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.target import Target

OPERATOR = Target(namespace="team")
PODS = Target(namespace="team", served=[])
IDENTITY = Identity("11111111-1111-1111-1111-111111111111", "22222222-2222-2222-2222-222222222222", 3)

SPECS = "spec.pytorchReplicaSpecs"
MASTER, WORKER = f"{SPECS}.Master", f"{SPECS}.Worker"
POD = f"{WORKER}.template.spec"
MAIN = f"{POD}.containers[0]"
GONE = object()


def good_job():
    container = {
        "name": "pytorch",
        "image": "registry.example.com/train:1",
        "command": ["torchrun", "train.py"],
        "resources": {"limits": {"cpu": 4, "memory": "8Gi", "nvidia.com/gpu": 2}},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }
    spec = {"containers": [container], "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}]}
    roles = {
        role: {"replicas": replicas, "template": {"spec": copy.deepcopy(spec)}}
        for role, replicas in (("Master", 1), ("Worker", 2))
    }
    return {
        "apiVersion": "kubeflow.org/v1",
        "kind": "PyTorchJob",
        "metadata": {"name": "train"},
        "spec": {"pytorchReplicaSpecs": roles},
    }


def edited(edits, job=None):
    """Sets each dotted path. An index one past the end appends, and GONE removes."""
    job = job or good_job()
    for path, value in edits.items():
        *steps, last = (
            int(s) if s.isdigit() else s for s in path.replace("[", ".").replace("]", "").split(".")
        )
        parent = job
        for step in steps:
            parent = parent[step] if isinstance(parent, list) else parent.setdefault(step, {})
        if value is GONE:
            del parent[last]
        elif last == len(parent):
            parent.append(copy.deepcopy(value))
        else:
            parent[last] = copy.deepcopy(value)
    return job


def check(job, target=OPERATOR, **options):
    """`job` is text, a document or a list of documents."""
    (submission,) = read_submissions(job if isinstance(job, str) else json.dumps(job))
    return check_job(submission, target, **options)


def found(findings):
    return [(str(finding.path), finding.code) for finding in findings]


def render(job, target):
    checked = check(job, target)
    assert checked.errors == []
    return render_job(checked.manifest, checked.plan, IDENTITY)


def pods_of(job, target=PODS):
    return {obj["metadata"]["name"]: obj for obj in render(job, target).objects() if obj["kind"] == "Pod"}


def env_of(pod):
    return {variable["name"]: variable["value"] for variable in pod["spec"]["containers"][0]["env"]}


def config_map(name="code", **fields):
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name},
        "data": {"a.py": "1"},
    } | fields
