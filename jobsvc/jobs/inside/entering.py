"""Who may reach into a running job, and which container a request means."""

from jobsvc.cluster.streams import Container
from jobsvc.database import release_connection
from jobsvc.jobs.logs.choosing import RANDOM_SUFFIX, it_has, main_container
from jobsvc.jobs.models import Job
from jobsvc.jobs.queries import find_attempt, shown_pods
from jobsvc.jobs.states import LIVE
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.target import POD
from jobsvc.tenants.access import Access, access_to
from jobsvc.tenants.errors import ConflictError, ForbiddenError, NotFoundError
from jobsvc.tenants.models import Role


def require_owner(access: Access, job: Job) -> None:
    """A job's pods hold its owner's personal secrets."""
    access.require(Role.SUBMITTER)
    if job.owner != access.caller.name and not access.has(Role.ADMIN):
        raise ForbiddenError("not_owner", f"Only {job.owner} or a tenant admin can reach into this job.")


def require_entry(access: Access, job: Job) -> None:
    require_owner(access, job)
    if not access.tenant.allow_exec:
        message = f"The policy of {access.tenant} lets nobody into running jobs; ask a platform admin."
        raise ForbiddenError("exec_not_allowed", message)


def as_it_is_now(access: Access) -> Access:
    """For a request that goes on. It refuses once the caller's token or membership has ended."""
    return access_to(access.caller.confirmed(), access.tenant.name)


def find_pod(job: Job, name: str) -> Pod:
    """By its whole name, or by what follows the job's: `worker-0`. With no name, the first that runs."""
    pods = shown_pods(find_attempt(job, None))
    wanted = (name, f"{job.name}-{name}")
    named = [
        pod for pod in pods if not name or pod.name in wanted or RANDOM_SUFFIX.sub("", pod.name) in wanted
    ]
    if name and not named:
        raise NotFoundError(
            "pod_not_found", f"The job has no pod {name!r}; {it_has([pod.name for pod in pods])}."
        )
    if not named:
        raise ConflictError("not_running", f"The job has no pod yet: {job.message}")
    return next((pod for pod in named if pod.active and pod.phase == "Running"), named[0])


def enter(access: Access, job: Job, pod_name: str = "", container: str = "") -> Container:
    require_entry(access, job)
    attempt = find_attempt(job, None)
    if job.state not in LIVE or attempt is None:
        raise ConflictError("not_running", f"The job is {job.state}, so no pod of it runs.")
    pod = find_pod(job, pod_name)
    names = [each.name for each in pod.containers]
    if container and container not in names:
        raise NotFoundError(
            "container_not_found", f"Pod {pod.name} has no container {container!r}; {it_has(names)}."
        )
    container = container or main_container(attempt.plan, pod)
    client, namespace = attempt.cluster.connect(), attempt.namespace
    release_connection()
    # Commands go by name, which by now may be that of someone else's pod.
    found = client.find(POD, namespace, pod.name)
    status = found["status"] if found and found["metadata"]["uid"] == pod.uid else {}
    states = [*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ())]
    if not any(each["name"] == container and "running" in each["state"] for each in states):
        raise ConflictError("not_running", f"Container {container} of pod {pod.name} is not running.")
    return Container(client, namespace, pod.name, container)
