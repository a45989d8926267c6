"""A good Volcano Job, and the pieces that tests change it with."""

from dataclasses import replace

from tests.specs import builders

OPERATOR = replace(builders.OPERATOR, gang_scheduler="volcano")
PODS = replace(builders.PODS, gang_scheduler="volcano")

MASTER, WORKER = "spec.tasks[0]", "spec.tasks[1]"
MASTER_POD, POD = f"{MASTER}.template.spec", f"{WORKER}.template.spec"
MASTER_MAIN, MAIN = f"{MASTER_POD}.containers[0]", f"{POD}.containers[0]"


def policy(event, action, **more):
    return {"event": event, "action": action, **more}


def shell(script):
    return ["sh", "-c", script]


def task(
    name, replicas=1, script="python train.py", restart="Never", image="sandbox.local/busybox:1", **fields
):
    container = {"name": "main", "image": image, "command": shell(script)}
    pod = {"restartPolicy": restart, "terminationGracePeriodSeconds": 1, "containers": [container]}
    return {"name": name, "replicas": replicas, "template": {"spec": pod}, **fields}


def volcano_job(name, *tasks, **spec):
    return {
        "apiVersion": "batch.volcano.sh/v1alpha1",
        "kind": "Job",
        "metadata": {"name": name},
        "spec": {"tasks": list(tasks), **spec},
    }


def job(edits=None):
    """A master and two workers."""
    return builders.edited(edits or {}, volcano_job("train", task("master"), task("worker", 2)))


COMPLETE = policy("TaskCompleted", "CompleteJob")
PYTORCH = {"spec.plugins.pytorch": []}
MPI = {
    "spec.plugins.mpi": [],
    f"{MASTER}.policies": [COMPLETE, policy("PodFailed", "TerminateJob")],
    f"{MASTER_MAIN}.command": shell("mpiexec --allow-run-as-root --host ${MPI_HOST} -np 2 hello"),
    f"{MAIN}.command": shell("mkdir -p /run/sshd; /usr/sbin/sshd -D;\n"),
}
MASTER_LAST = {f"{MASTER}.dependsOn.name": ["worker"], "spec.minAvailable": 2}
