"""Where a path that a user names is, and which container can reach it."""

import posixpath
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from jobsvc.cluster.errors import ClusterError
from jobsvc.cluster.streams import Container
from jobsvc.jobs.inside.entering import enter, find_pod, require_entry, require_owner
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import HOLDING_QUOTA, LIVE
from jobsvc.specs.findings import Json
from jobsvc.tenants.access import Access
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import ConflictError, InvalidError
from jobsvc.tenants.models import Role
from jobsvc.volumes import helper
from jobsvc.volumes.managing import find_volume
from jobsvc.volumes.models import AccessMode, Volume
from jobsvc.volumes.syncing import make_claim


@dataclass(frozen=True)
class Place:
    access: Access
    # As its user wrote it, and as the container sees it.
    shown: str
    path: str
    # No link is followed out of this folder. It is blank in a job's own container.
    root: str
    subject: Volume | Job
    # May take a while, as it may have to start a pod.
    container: Callable[[], Container]
    # Refuses a caller who may not be here.
    require: Callable[[Access], None]

    def audit(self, action: str, **detail: object) -> None:
        kind = "job" if isinstance(self.subject, Job) else "volume"
        detail |= {"id": str(self.subject.pk)} if kind == "job" else {}
        caller, tenant = self.access.caller, self.access.tenant
        audit(caller, tenant, f"{kind}.{action}", self.subject.name, path=self.shown, **detail)


@dataclass(frozen=True)
class Mount:
    at: PurePosixPath
    # Blank for anything but a claim.
    claim: str
    sub_path: str = ""


def on_volume(access: Access, name: str, path: str, cluster: str = "") -> Place:
    """Whoever may submit a job could mount the volume, and so may reach its files."""
    _require_submitter(access)
    if ".." in path.split("/"):
        raise InvalidError.at("path", "invalid", "Give a path within the volume, without `..`.")
    return _through_helper(access, find_volume(access, name, cluster, fresh=False), path, path or "/")


def in_job(access: Access, job: Job, path: str, pod: str = "", container: str = "") -> Place:
    """What is on a volume is reached without the job's pods, whose image may have no shell."""
    _require_submitter(access)
    if job.state in HOLDING_QUOTA:
        require_owner(access, job)
    mounted: dict[str, None] = {}
    for folder, mounts in _mounts_by_role(job, pod, container):
        whole = PurePosixPath(posixpath.normpath(posixpath.join(folder, path)))
        holding = (each for each in mounts if whole.is_relative_to(each.at))
        mount = max(holding, key=lambda each: len(each.at.parts), default=None)
        if mount and mount.claim:
            volume = find_volume(access, mount.claim, job.place.cluster.name, fresh=False)
            if job.state in LIVE and AccessMode.ONE_POD in volume.access_modes:
                break
            return _through_helper(access, volume, f"{mount.sub_path}/{whole.relative_to(mount.at)}", path)
        mounted |= {str(each.at): None for each in mounts if each.claim}
    if job.state not in LIVE:
        others = f"its volumes are at {', '.join(mounted)}" if mounted else "it mounts none"
        message = f"The job is {job.state}, so only what is on a volume can be reached; {others}."
        raise ConflictError("not_on_a_volume", message)
    entered = enter(access, job, pod, container)
    # A relative path must not be taken for an option.
    inside = posixpath.join(".", path)
    return Place(access, path, inside, "", job, lambda: entered, lambda now: require_entry(now, job))


def _require_submitter(access: Access) -> None:
    access.require(Role.SUBMITTER)


def _through_helper(access: Access, volume: Volume, path: str, shown: str) -> Place:
    def container() -> Container:
        _await_claim(volume)
        helper.start_helper(volume)
        client, namespace = volume.placement.cluster.connect(), volume.placement.namespace
        return Container(client, namespace, helper.helper_name(volume), helper.CONTAINER)

    inside = posixpath.normpath(f"{helper.MOUNT}/{path}")
    return Place(access, shown, inside, helper.MOUNT, volume, container, _require_submitter)


def _await_claim(volume: Volume) -> None:
    """A new tenant's first volume waits a moment for its namespace."""
    if volume.status == "deleting":
        raise ConflictError("volume_not_ready", f"{volume} is being deleted.")
    deadline = time.monotonic() + helper.START_SECONDS
    while not volume.uid:
        try:
            make_claim(volume)
        except ClusterError as error:
            raise ConflictError("volume_not_ready", f"{volume} has not been created yet: {error}") from None
        if time.monotonic() > deadline:
            raise ConflictError("volume_not_ready", f"{volume} is still being created; try again shortly.")
        time.sleep(helper.PAUSE_SECONDS)


def _mounts_by_role(job: Job, pod: str, container: str) -> Iterator[tuple[str, list[Mount]]]:
    """With the container's working directory. The lead's come first."""
    wanted = find_pod(job, pod).role if pod else ""
    # A Volcano Job may mount claims in all its pods.
    shared = [
        Mount(PurePosixPath(each["mountPath"]), each.get("volumeClaimName", ""))
        for each in job.spec.manifest["spec"].get("volumes", ())
    ]
    for role in job.spec.plan().roles:
        spec = role.template["spec"]
        for each in spec["containers"] if wanted in ("", role.name) else ():
            if each["name"] == (container or role.main_container):
                yield each.get("workingDir", ""), [*_mounts_of(each, spec), *shared]


def _mounts_of(container: Json, pod: Json) -> Iterator[Mount]:
    claims = {
        each["name"]: each.get("persistentVolumeClaim", {}).get("claimName", "")
        for each in pod.get("volumes", ())
    }
    for mount in container.get("volumeMounts", ()):
        claim = "" if "subPathExpr" in mount else claims.get(mount["name"], "")
        yield Mount(PurePosixPath(mount["mountPath"]), claim, mount.get("subPath", ""))
