"""Which logs a job has, and which of them a request means."""

import re
from collections import Counter
from dataclasses import dataclass

from django.db.models import QuerySet

from jobsvc.jobs.logs.live import RELATED
from jobsvc.jobs.logs.store import parts_of
from jobsvc.jobs.models import Attempt, Job, Log
from jobsvc.jobs.queries import find_attempt, shown_pods
from jobsvc.specs.plan import Plan
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.target import POD
from jobsvc.tenants.errors import NotFoundError

# What Kubernetes adds to a generated name, as for the pods of a batch Job.
RANDOM_SUFFIX = re.compile(r"-[bcdfghjklmnpqrstvwxz2456789]{5}$")
NAMES_SHOWN = 10


@dataclass(frozen=True)
class LogQuery:
    """What is left out means the latest attempt and run, of the lead pod's main container."""

    pod: str = ""
    container: str = ""
    attempt: int | None = None
    # From 1, through the container's restarts and the pod's replacements within the attempt.
    run: int | None = None
    previous: bool = False
    tail: int | None = None
    follow: bool = False
    timestamps: bool = False
    # Only lines later than this time, as `timestamps` shows it, from whichever run or attempt.
    after: str = ""
    # While following, an empty line now and then, for proxies that close a silent connection.
    heartbeat: bool = False


@dataclass(frozen=True)
class LogEntry:
    attempt: int
    pod: str
    container: str
    run: int
    exit_code: int | None
    stored_bytes: int
    complete: bool


def list_logs(job: Job, attempt: int | None = None) -> list[LogEntry]:
    """Every run of every container that has started; of all attempts, unless one is named."""
    logs = logs_in_order().filter(pod__attempt__job=job).select_related("pod__attempt")
    if attempt is not None:
        logs = logs.filter(pod__attempt=find_attempt(job, attempt))
    runs: Counter[tuple[int, str, str]] = Counter()
    entries = []
    for log in logs:
        key = (log.pod.attempt.number, log.pod.name, log.container)
        runs[key] += 1
        size = sum(part.size for part in parts_of(log))
        entries.append(LogEntry(*key, runs[key], log.exit_code, size, log.complete))
    return entries


def logs_in_order() -> QuerySet[Log]:
    return Log.objects.order_by("pod__attempt__number", "pod__id", "restart", "id")


class Choice:
    """The pod and container of a request. Ask again for its logs as the job goes on."""

    def __init__(self, job: Job, query: LogQuery) -> None:
        self.job, self.query, self.plan = job, query, job.spec.plan()

    def first_logs(self) -> list[Log]:
        """The logs to begin with: one, none if it has not started, or with `after` any number."""
        job, query = self.job, self.query
        is_next = query.follow and not job.is_finished and query.attempt == job.attempt + 1
        attempt = None if is_next else find_attempt(job, query.attempt)
        self._check_names(attempt)
        if query.after and not self.is_one_run:
            return self.logs_from(1)
        logs = self._logs_in(attempt) if attempt else []
        if not self.is_one_run:
            return logs[-1:]
        run = query.run or len(logs) - 1
        if not 1 <= run <= len(logs):
            wanted = f"run {query.run}" if query.run else "run before its latest"
            raise NotFoundError("run_not_found", f"The container has no {wanted}; it has had {len(logs)}.")
        return [logs[run - 1]]

    def logs_from(self, first_attempt: int) -> list[Log]:
        attempts = self.job.attempts.filter(number__gte=first_attempt)
        if self.query.attempt:
            attempts = attempts.filter(number=self.query.attempt)
        return [log for attempt in attempts for log in self._logs_in(attempt)]

    @property
    def is_one_run(self) -> bool:
        return bool(self.query.run or self.query.previous)

    def _logs_in(self, attempt: Attempt) -> list[Log]:
        pods = self._pods_in(attempt)
        if not pods:
            return []
        container = self.query.container or main_container(self.plan, pods[-1])
        logs = logs_in_order().filter(pod__in=[pod.uid for pod in pods], container=container)
        return list(logs.select_related(*RELATED))

    def _pods_in(self, attempt: Attempt) -> list[Pod]:
        """The pod, after those that it replaced."""
        if self.query.pod:
            named = attempt.cluster_objects.filter(resource=POD.key, name=self.query.pod)
            return [seen.pod for seen in named]
        attempt.job = self.job
        lead = next((pod for pod in shown_pods(attempt) if pod.role == self.plan.roles[0].name), None)
        if lead is None:
            return []
        stem = RANDOM_SUFFIX.sub("", lead.name)
        pods = [pod for pod in attempt.pods() if RANDOM_SUFFIX.sub("", pod.name) == stem]
        if all(pod.name == lead.name for pod in pods):
            return pods
        # Pods with generated names may be peers as well as replacements: the first that has not failed leads.
        sound = (index for index, pod in enumerate(pods) if pod.succeeded or not (pod.ended or pod.lost))
        return pods[: next(sound, len(pods)) + 1]

    def _check_names(self, attempt: Attempt | None) -> None:
        query, pods = self.query, self._pods_in(attempt) if attempt else []
        may_come = query.follow and not self.job.is_finished and query.pod.startswith(self.job.name[:40])
        if query.pod and not pods and not may_come:
            names = [pod.name for pod in shown_pods(attempt)]
            raise NotFoundError("pod_not_found", f"The job has no pod {query.pod!r}; {it_has(names)}.")
        if pods:
            names = [container.name for container in pods[-1].containers]
            if query.container and query.container not in names:
                message = f"Pod {pods[-1].name} has no container {query.container!r}; {it_has(names)}."
                raise NotFoundError("container_not_found", message)


def main_container(plan: Plan, pod: Pod) -> str:
    planned = (role.main_container for role in plan.roles if role.name == pod.role)
    return next(planned, next(container.name for container in pod.containers if not container.init))


def it_has(names: list[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return f"it has {', '.join(names[:NAMES_SHOWN])}{more}" if names else "it has none"
