"""Small jobs of the training operator's other kinds, JobSets and TrainJobs."""

from jobsvc.specs.kinds import all_kinds
from jobsvc.specs.kinds.jobset.jobs import STEP_LABEL
from sandbox.images import BUSYBOX

KINDS = {kind.name: kind for kind in all_kinds()}
TRAINER_API = "trainer.kubeflow.org/v1alpha1"
REQUESTS = {"requests": {"cpu": "10m", "memory": "16Mi"}}


def template(container, script="true", **pod):
    main = {"name": container, "image": BUSYBOX, "command": ["sh", "-c", script], "resources": REQUESTS}
    return {"spec": {"containers": [main], "terminationGracePeriodSeconds": 1, **pod}}


def training_job(kind_name, roles, name="train", scripts=None, restart=None, **spec):
    """`roles` gives each role's replicas."""
    kind = KINDS[kind_name]
    specs = {
        role: {"replicas": count, "template": template(kind.container, (scripts or {}).get(role, "true"))}
        | ({"restartPolicy": restart} if restart else {})
        for role, count in roles.items()
    }
    return kind.resources[0].new({"name": name}, {kind.specs_key: specs, **spec})


def replicated(name, script="true", *, pods=1, replicas=1, after=None, restart="Never", step=None, **job):
    """`after` gives the status that it waits for in each other job."""
    spec = {"parallelism": pods, "completions": pods, "backoffLimit": 0} | job
    body = {"spec": spec | {"template": template("node", script, restartPolicy=restart)}}
    if step:
        body["metadata"] = {"labels": {STEP_LABEL: step}}
    waits = [{"name": other, "status": status} for other, status in (after or {}).items()]
    return {"name": name, "replicas": replicas, "template": body} | ({"dependsOn": waits} if waits else {})


def jobset(*jobs, name="train", **spec):
    return KINDS["JobSet"].resources[0].new({"name": name}, {"replicatedJobs": list(jobs), **spec})


def train_job(runtime="torch-distributed", name="train", *, kind=None, spec=None, **trainer):
    reference = {"name": runtime} | ({"kind": kind} if kind else {})
    trainer = {"numNodes": 2, "command": ["torchrun", "train.py"], "resourcesPerNode": REQUESTS} | trainer
    return (
        KINDS["TrainJob"]
        .resources[0]
        .new({"name": name}, {"runtimeRef": reference, "trainer": trainer, **(spec or {})})
    )


def runtime(*jobs, name="torch-distributed", kind="ClusterTrainingRuntime", **spec):
    jobs = list(jobs) or [replicated("node", step="trainer")]
    spec = {"mlPolicy": {"torch": {}}, "template": {"spec": {"replicatedJobs": jobs}}} | spec
    return {"apiVersion": TRAINER_API, "kind": kind, "metadata": {"name": name}, "spec": spec}


def patch(job="node", **pod):
    jobs = [{"name": job, "template": {"spec": {"template": {"spec": pod}}}}]
    change = {
        "manager": "example.com/test",
        "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": jobs}}},
    }
    return {"runtimePatches": [change]}


def variables(pod):
    """A field reference stands as its path."""
    return {
        each["name"]: each["value"] if "value" in each else each["valueFrom"]["fieldRef"]["fieldPath"]
        for each in pod["spec"]["containers"][0].get("env", ())
    }
