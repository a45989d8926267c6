"""Small jobs for tests."""

BUSYBOX = "sandbox.local/busybox:1"
# A plain `sleep` ignores SIGTERM as a container's first process, and so uses up the grace period.
UNTIL_STOPPED = "trap exit TERM; sleep 600 & wait"


def template(script="true", *, name="pytorch", image=BUSYBOX, resources=None, **spec):
    container = {"name": name, "image": image, "command": ["sh", "-c", script]}
    if resources:
        container["resources"] = {"limits": dict(resources)}
    return {"spec": {"terminationGracePeriodSeconds": 1, "containers": [container], **spec}}


def pytorch_job(
    name="train",
    script="true",
    *,
    workers=0,
    worker_script=None,
    restart="Never",
    run_policy=None,
    annotations=None,
    labels=None,
    **pod,
):
    """A Master and `workers` Workers. Other keywords go to `template`."""
    roles = {"Master": {"replicas": 1, "restartPolicy": restart, "template": template(script, **pod)}}
    if workers:
        body = template(worker_script or script, **pod)
        roles["Worker"] = {"replicas": workers, "restartPolicy": restart, "template": body}
    metadata = {"name": name, "annotations": annotations or {}, "labels": labels or {}}
    spec = {"pytorchReplicaSpecs": roles, "runPolicy": run_policy or {}}
    return {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": metadata, "spec": spec}


def elastic_job(name="elastic", script="true", *, workers=2, least=1, **options):
    job = pytorch_job(name, script, workers=workers, **options)
    del job["spec"]["pytorchReplicaSpecs"]["Master"]
    job["spec"]["elasticPolicy"] = {"minReplicas": least, "maxReplicas": workers}
    return job


def gpu_job(name, gpus, **options):
    return pytorch_job(name, resources={"nvidia.com/gpu": gpus}, **options)


def batch_job(name="batch", script="true", *, pod=None, **spec):
    """`pod` goes to `template`, and other keywords into the Job's spec."""
    body = template(script, name="main", **{"restartPolicy": "Never"} | (pod or {}))
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name},
        "spec": {"template": body, **spec},
    }
