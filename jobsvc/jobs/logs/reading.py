"""Serving a container's log."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

from jobsvc.cluster.logs import open_log
from jobsvc.jobs.models import Job
from jobsvc.jobs.queries import find_attempt, shown_pods
from jobsvc.specs.target import POD
from jobsvc.tenants.errors import NotFoundError


@dataclass(frozen=True)
class LogQuery:
    """What is left out means the latest attempt and run, of the lead pod's main container."""

    pod: str = ""
    container: str = ""
    attempt: int | None = None
    run: int | None = None
    tail: int | None = None
    follow: bool = False
    timestamps: bool = False
    # Only lines later than this time, as `timestamps` shows it.
    after: str = ""


def read_log(
    job: Job, query: LogQuery, is_abandoned: Callable[[], bool] = lambda: False
) -> Generator[bytes, None, None]:
    """Refusals are raised here, before the first byte. Close the result if you stop early."""
    attempt = find_attempt(job, query.attempt)
    pods = [pod for pod in (shown_pods(attempt) if attempt else []) if query.pod in ("", pod.name)]
    if query.pod and not pods:
        raise NotFoundError("pod_not_found", f"The job has no pod {query.pod!r}.")
    lines: list[bytes] = []
    if pods and pods[0].started:
        pod, client, namespace = pods[0], job.tenant.cluster.connect(), job.tenant.namespace
        main = next(role.main_container for role in job.spec.plan().roles if role.name == pod.role)
        if not pod.gone_at:
            with open_log(client, POD, namespace, pod.name, query.container or main) as chunks:
                found = client.find(POD, namespace, pod.name)
                if found and found["metadata"]["uid"] == pod.uid:
                    lines = b"".join(chunks).splitlines(keepends=True)
    if query.tail is not None:
        lines = lines[max(len(lines) - query.tail, 0) :]
    return (line if query.timestamps else line.partition(b" ")[2] or line for line in lines)
