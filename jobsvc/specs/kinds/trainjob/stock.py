"""Our equivalents of Kubeflow Trainer's stock runtimes, for a cluster that does not have them.

Each is a function of the TrainJob's image, if it names one, and gives a runtime's `spec`.
"""

from collections.abc import Callable
from functools import partial

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds.jobset.jobs import STEP_LABEL

_KUBEFLOW = "ghcr.io/kubeflow/trainer"
_SSH_PORT = 2222
_MPI_USER, _MPI_KEYS = 1000, "/home/mpiuser/.ssh"


def _job(name: str, container: Json, step: str | None = "trainer", **pod: Json) -> Json:
    # A container's own /dev/shm has 64 MiB, which is too little for data loaders and NCCL.
    container = {
        "name": "node",
        **container,
        "volumeMounts": [{"name": "stock-shm", "mountPath": "/dev/shm"}],
    }
    spec = {
        "containers": [container],
        "volumes": [{"name": "stock-shm", "emptyDir": {"medium": "Memory"}}],
        **pod,
    }
    metadata = {"labels": {STEP_LABEL: step}} if step else {}
    return {"name": name, "template": {"metadata": metadata, "spec": {"template": {"spec": spec}}}}


def _plain(framework: str, stock_image: str, image: str | None) -> Json:
    jobs = [_job("node", {"image": image or stock_image})]
    return {"mlPolicy": {framework: {}}, "template": {"spec": {"replicatedJobs": jobs}}}


def _mpi(stock_image: str, image: str | None) -> Json:
    """Its ssh needs no settings in the image, only OpenSSH and a user 1000 whose home is /home/mpiuser."""

    def job(name: str, step: str | None, **fields: object) -> Json:
        container = {"image": image or stock_image, "securityContext": {"runAsUser": _MPI_USER}, **fields}
        return _job(name, container, step, securityContext={"fsGroup": _MPI_USER})

    sshd = ["/usr/sbin/sshd", "-De", "-f", "/dev/null", "-p", str(_SSH_PORT), "-h", f"{_MPI_KEYS}/id_rsa"]
    sshd += ["-o", "StrictModes=no", "-o", "PidFile=none", "-o", "PasswordAuthentication=no"]
    ssh = (
        f"-p {_SSH_PORT} -o ConnectionAttempts=10 -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
    )
    node = job(
        "node", None, command=sshd, readinessProbe={"tcpSocket": {"port": _SSH_PORT}, "periodSeconds": 2}
    )
    launcher = job("launcher", "trainer", env=[{"name": "OMPI_MCA_plm_rsh_args", "value": ssh}])
    spec = {
        "replicatedJobs": [node, launcher | {"dependsOn": [{"name": "node", "status": "Ready"}]}],
        "successPolicy": {"operator": "All", "targetReplicatedJobs": ["launcher"]},
    }
    return {
        "mlPolicy": {"mpi": {"sshAuthMountPath": _MPI_KEYS, "runLauncherAsNode": True}},
        "template": {"spec": spec},
    }


STOCK: dict[str, Callable[[str | None], Json]] = {
    "torch-distributed": partial(_plain, "torch", "pytorch/pytorch:2.13.0-cuda13.0-cudnn9-runtime"),
    "jax-distributed": partial(_plain, "jax", "nvcr.io/nvidia/jax:25.10-py3"),
    "xgboost-distributed": partial(_plain, "xgboost", f"{_KUBEFLOW}/xgboost-runtime:v2.3.0"),
    "deepspeed-distributed": partial(_mpi, f"{_KUBEFLOW}/deepspeed-runtime:v2.3.0"),
    "mlx-distributed": partial(_mpi, f"{_KUBEFLOW}/mlx-runtime:v2.3.0"),
}
