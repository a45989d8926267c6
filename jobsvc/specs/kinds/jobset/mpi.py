"""The ssh keys and the hostfile of a JobSet that runs MPI, as a TrainJob's may."""

import re
from base64 import b64encode

from jobsvc.specs.findings import Json
from jobsvc.specs.identity import PREFIX
from jobsvc.specs.kinds.jobset.jobs import replicated_jobs, subdomain
from jobsvc.specs.metadata import ANNOTATIONS
from jobsvc.specs.report import Report
from jobsvc.specs.ssh import new_key_pair

# The replicated jobs whose pods are hosts, each with a pod's slots: node=8,launcher=8.
HOSTS_ANNOTATION = PREFIX + "mpi-hosts"
_ENTRY = re.compile("([-a-z0-9]+)=([1-9][0-9]{0,9})")


def secret_name(job_name: str) -> str:
    """Tenant policy keeps other jobs away from a Secret with such a name."""
    return f"{job_name}-ssh"


def hostfile_name(job_name: str) -> str:
    return f"{job_name}-mpi-hostfile"


def host_slots(manifest: Json) -> dict[str, str]:
    return dict(_ENTRY.findall(manifest["metadata"].get("annotations", {}).get(HOSTS_ANNOTATION, "")))


def check_hosts(manifest: Json, report: Report) -> None:
    text = manifest["metadata"].get("annotations", {}).get(HOSTS_ANNOTATION)
    names = {job.name for job in replicated_jobs(manifest)}
    if text is not None and not (
        all(map(_ENTRY.fullmatch, text.split(","))) and host_slots(manifest).keys() <= names
    ):
        message = "must list replicated jobs with the slots of each pod, such as node=8,launcher=8"
        report.error(ANNOTATIONS / HOSTS_ANNOTATION, "invalid_value", message)


def companions(manifest: Json) -> list[Json]:
    if not (slots := host_slots(manifest)):
        return []
    name, keys = manifest["metadata"]["name"], new_key_pair()
    secrets = {"ssh-privatekey": keys.private, "ssh-publickey": keys.public}
    lines = [
        f"{job.pod_name(name, index)}.{subdomain(manifest)} slots={slots[job.name]}\n"
        for job in replicated_jobs(manifest)
        if job.name in slots
        for index in range(job.pods)
    ]
    return [
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": secret_name(name)},
            "type": "kubernetes.io/ssh-auth",
            "data": {key: b64encode(text.encode()).decode() for key, text in secrets.items()},
        },
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": hostfile_name(name)},
            "data": {"hostfile": "".join(lines)},
        },
    ]
