"""The logs of a fault run: what each pod wrote, what the service has of it, and what must be true of that."""

import gzip
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import httpx

from sandbox.chaos.rig import FaultyStack
from sandbox.chaos.users import Api
from sandbox.chaos.witnesses import PodRun, Sightings
from sandbox.chaos.workload import KINDS
from sandbox.kube import Object
from sandbox.nodes.simulated_pods import LOG, last_line

WARNING = "[jobsvc] This log may be incomplete"
# Files are read much faster than the route, which is asked for this many logs and for each that is not whole.
SERVED_SAMPLE = 100


@dataclass(frozen=True)
class LogCopy:
    pod: PodRun
    # None if the service knows of no such pod.
    text: str | None


def read_logs(stack: FaultyStack, api: Api, jobs: dict[str, Object], seen: Sightings) -> list[LogCopy]:
    """Call it once the pods are gone, so that the route has only the stored copies to serve."""
    # A pod's main container is named after its job's kind.
    parts = dict(stack.sql("SELECT pod_id, parts FROM jobs_log WHERE container = ANY(%s)", list(KINDS)))
    folder = Path(stack.env["JOBSVC_LOG_DIR"])
    pods, copies = [pod for pod in list(seen.runs.values()) if pod.job_id in jobs], []
    for number, pod in enumerate(pods):
        text: str | None = "".join(_text_in(folder / part["name"]) for part in parts.get(pod.uid, ()))
        if text != written_by(pod) or number % (1 + len(pods) // SERVED_SAMPLE) == 0:
            path = f"{jobs[pod.job_id]['tenant']}/jobs/{pod.job_id}/logs"
            response, _ = api.send("GET", path, params={"pod": pod.name, "attempt": pod.attempt})
            text = None if response.status_code == httpx.codes.NOT_FOUND else response.text
        copies.append(LogCopy(pod, text))
    return copies


def _text_in(file: Path) -> str:
    try:
        lines = gzip.decompress(file.read_bytes()).decode().splitlines(keepends=True)
    except (OSError, EOFError):
        return ""
    return "".join(line.partition(" ")[2] for line in lines)


def written_by(pod: PodRun) -> str:
    return LOG + last_line(pod.uid)


def faults_of_log(copy: LogCopy, job: Object, seen: Sightings) -> Iterator[str]:
    pod, written = copy.pod, written_by(copy.pod)
    if copy.text == written:
        return
    name = f"The log of {pod.name} in attempt {pod.attempt}"
    if not _may_be_lost(pod, job, seen):
        yield f"{name} is not whole: {copy.text!r}"
    elif copy.text is not None:
        kept, warning, _ = copy.text.partition(WARNING)
        if not warning or not written.startswith(kept):
            yield f"{name} is not whole, and does not say so: {copy.text!r}"


def _may_be_lost(pod: PodRun, job: Object, seen: Sightings) -> bool:
    """Only if the pod could not stay until its log was stored, as docs/logs.md has it."""
    is_stopped_by_deletion = pod.deleted_while_running or (pod.has_controller and job["state"] == "cancelled")
    return pod.uid in seen.taken or pod.attempt < job["attempt"] or is_stopped_by_deletion
