"""The small pod through which a volume's files are reached. It ends by itself soon after its last use."""

import hashlib
import time
from contextlib import suppress
from datetime import datetime, timedelta

from django.utils import timezone

from jobsvc.cluster import errors
from jobsvc.database import release_connection
from jobsvc.jobs.models import Job
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import PREFIX
from jobsvc.specs.policy.references import find_fields
from jobsvc.specs.status.pods import FINAL_PHASES
from jobsvc.specs.target import POD
from jobsvc.specs.volume_claims import claims_in
from jobsvc.tenants.errors import ConflictError, UnavailableError
from jobsvc.volumes.models import Volume
from jobsvc.volumes.users import with_claims

# It has none of a job's labels, so the poll never sees it.
HELPER_LABEL = PREFIX + "files-of"
CONTAINER, MOUNT = "files", "/volume"
# Each command leaves a file here, named after its process.
ACTIVITY = "/jobsvc-activity"
# Short, as a volume that only one node can mount is not free for a job on another until then.
IDLE_SECONDS = 30
LONGEST_SECONDS = 24 * 3600
START_SECONDS, PAUSE_SECONDS = 20, 0.2
GIVE_UP_AFTER = timedelta(minutes=5)
RECENT_JOBS = 500
NOBODY = 65534
WAIT_WHILE_USED = f"""
trap exit TERM
idle=0
while [ $((idle += 1)) -le {IDLE_SECONDS} ]; do
  sleep 1 & wait
  for mark in {ACTIVITY}/[0-9]*; do
    [ -e "$mark" ] || continue
    idle=0
    [ -d "/proc/${{mark##*/}}" ] || rm -f "$mark"
  done
done
"""


def helper_name(volume: Volume) -> str:
    return f"jobsvc-files-{hashlib.sha256(volume.uid.encode()).hexdigest()[:16]}"


def find_helper(volume: Volume) -> Json | None:
    return volume.placement.cluster.connect().find(POD, volume.placement.namespace, helper_name(volume))


def start_helper(volume: Volume) -> None:
    """Returns once it runs. After a refusal for lack of time, it goes on starting."""
    deadline = time.monotonic() + START_SECONDS
    while True:
        release_connection()
        pod = find_helper(volume)
        if pod is None:
            _create(volume)
        elif is_spent(pod):
            remove_helper(volume, pod)
        elif pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]:
            return
        if time.monotonic() > deadline:
            message = f"The pod that reaches the files of {volume} has not started yet: {_obstacle(pod)}"
            raise UnavailableError("volume_not_ready", message)
        time.sleep(PAUSE_SECONDS)


def is_spent(pod: Json) -> bool:
    phase, age = (
        pod["status"]["phase"],
        timezone.now() - datetime.fromisoformat(pod["metadata"]["creationTimestamp"]),
    )
    return phase in FINAL_PHASES or (phase == "Pending" and age > GIVE_UP_AFTER)


def remove_helper(volume: Volume, pod: Json | None = None) -> None:
    if pod := pod or find_helper(volume):
        metadata = pod["metadata"]
        volume.placement.cluster.connect().delete(
            POD, metadata["namespace"], metadata["name"], metadata["uid"]
        )


def helper_pod(volume: Volume, image: str, identity: Json | None, node: str = "") -> Json:
    """With an `identity` it meets the restricted level. Without, it is root, like most jobs."""
    security: Json = {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True}
    security["capabilities"] = {"drop": ["ALL"]} | ({} if identity else {"add": ["DAC_OVERRIDE", "FOWNER"]})
    user = identity | {"runAsNonRoot": True} if identity else {"runAsUser": 0}
    container = {
        "name": CONTAINER,
        "image": image,
        "command": ["sh", "-c", WAIT_WHILE_USED],
        "securityContext": security,
        "resources": {
            "requests": {"cpu": "10m", "memory": "32Mi"},
            "limits": {"cpu": "2", "memory": "256Mi"},
        },
        "volumeMounts": [{"name": "volume", "mountPath": MOUNT}, {"name": "activity", "mountPath": ACTIVITY}],
    }
    spec: Json = {
        "restartPolicy": "Never",
        "activeDeadlineSeconds": LONGEST_SECONDS,
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": user | {"seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "tolerations": [{"key": key, "operator": "Exists"} for key in volume.placement.cluster.open_taints],
        "volumes": [
            {"name": "volume", "persistentVolumeClaim": {"claimName": volume.name}},
            {"name": "activity", "emptyDir": {}},
        ],
    }
    if node:
        spec["nodeName"] = node
    metadata = {"name": helper_name(volume), "namespace": volume.placement.namespace}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"labels": {HELPER_LABEL: volume.uid}},
        "spec": spec,
    }


def _create(volume: Volume) -> None:
    placement = volume.placement
    identity = _identity_of_last_user(volume) if placement.policy.is_restricted else None
    Volume.objects.filter(pk=volume.pk).update(helper_since=timezone.now())
    pod = helper_pod(volume, placement.cluster.busybox, identity, _node_holding(volume))
    try:
        with suppress(errors.ConflictError):
            placement.cluster.connect().create(POD, pod)
    except errors.RefusedError as error:
        message = f"The cluster refused the pod that reaches the files of {volume}: {error}"
        raise ConflictError("refused_by_cluster", message) from None


def _identity_of_last_user(volume: Volume) -> Json:
    """Without root, only the user that wrote a file is sure to be able to read it."""
    recent = Job.objects.filter(tenant=volume.placement.tenant_id).order_by("-created_at")[:RECENT_JOBS]
    job = next((job for job, names in with_claims(recent) if volume.name in names), None)
    if job is None:
        return {"runAsUser": NOBODY, "fsGroup": NOBODY, "fsGroupChangePolicy": "OnRootMismatch"}
    role = job.spec.plan().roles[0]
    keys = ("runAsUser", "runAsGroup", "fsGroup", "fsGroupChangePolicy", "supplementalGroups")
    pod = role.template["spec"]
    stated = find_fields([pod.get("securityContext", {}), pod["containers"][0]], keys, role.path)
    return {"runAsUser": NOBODY} | {str(at.parts[-1]): value for at, value in stated}


def _node_holding(volume: Volume) -> str:
    """Where the helper must run if the volume can be on only one node, and a pod has it there now."""
    if any(mode.endswith("Many") for mode in volume.access_modes):
        return ""
    client, namespace = volume.placement.cluster.connect(), volume.placement.namespace
    for page in client.pages(POD, namespace, fields="status.phase=Running"):
        for pod in page:
            if volume.name in (name for _, name in claims_in(pod)):
                return str(pod["spec"]["nodeName"])
    return ""


def _obstacle(pod: Json | None) -> str:
    status = pod["status"] if pod else {}
    waits = [each["state"].get("waiting", {}) for each in status.get("containerStatuses", ())]
    unscheduled = [each for each in status.get("conditions", ()) if each["type"] == "PodScheduled"]
    said = [each.get("message") or each.get("reason") for each in (*waits, *unscheduled)]
    return str(next(filter(None, said), "it is being created")).rstrip(".") + "."
