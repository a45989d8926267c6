"""Following a log from run to run, until there will be no more."""

import threading
import time
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager

from django.conf import settings

from jobsvc.cluster.errors import ClusterError
from jobsvc.cluster.logs import QuietError
from jobsvc.jobs.logs.choosing import Choice
from jobsvc.jobs.logs.lines import Batch, Position, after
from jobsvc.jobs.logs.live import RELATED, NoLogError, RunGoneError, read_live
from jobsvc.jobs.logs.snapshot import BEHIND, last_note, read_stored, release_database, why_incomplete
from jobsvc.jobs.models import Job, Log
from jobsvc.jobs.states import FINAL, State
from jobsvc.tenants.errors import LimitError

PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 2
# After this much silence a follower lets go of the node, to see whether its client is still there.
QUIET_SECONDS = 5
RETRY_AFTER_SECONDS = 5

_followers: Counter[int] = Counter()
_followers_lock = threading.Lock()


@contextmanager
def follower_slot(tenant_id: int) -> Iterator[None]:
    """Each follower holds a thread of this process. The last quarter is for tenants that hold few."""
    limit = settings.LOG_FOLLOWERS
    with _followers_lock:
        free, reserve = limit - _followers.total(), limit // 4
        if free <= 0 or free <= reserve <= _followers[tenant_id]:
            message = "Too many logs are being followed; try again shortly, or read without `follow`."
            raise LimitError("too_many_followers", message, RETRY_AFTER_SECONDS)
        _followers[tenant_id] += 1
    try:
        yield
    finally:
        with _followers_lock:
            _followers[tenant_id] -= 1


class Follower:
    """Yields an empty batch whenever it has waited, which is its reader's chance to give up."""

    def __init__(self, choice: Choice) -> None:
        self.choice, self.job = choice, choice.job
        self.position = Position()
        self._pause = PAUSE_SECONDS

    def follow(self, logs: list[Log], first: Position, others: Position) -> Generator[Batch, None, None]:
        """Begins the first of the logs at `first`, and any other at `others`."""
        self.position = first
        latest: Log | None = None
        first_attempt = self.choice.query.attempt or self.job.attempt
        while True:
            for latest in logs:
                yield from self._follow_run(latest.id)
                self.position = others
            if latest and self.choice.is_one_run:
                return
            # Read before the logs are, so that none can slip in between.
            is_over = self._is_over()
            logs = self.choice.logs_from(latest.pod.attempt.number if latest else first_attempt)
            if latest:
                if any(log == latest and self._is_last(log) for log in logs[-1:]):
                    return
                logs = [log for log in logs if _order(log) > _order(latest)]
            if not logs:
                if is_over:
                    return
                yield self._wait()

    def _follow_run(self, log_id: int) -> Iterator[Batch]:
        follow_seconds = QUIET_SECONDS
        while True:
            is_over = self._is_over()
            log = Log.objects.select_related(*RELATED).filter(pk=log_id).first()
            release_database()
            if log is None:  # The job was deleted.
                return
            yield from self._track(read_stored(log, self.position))
            if log.closed:
                yield from self._conclude(log, why_incomplete(log))
                return
            has_ended = is_over or log.stage == Log.Stage.ENDED
            try:
                with closing(read_live(log, self.position, 0 if has_ended else follow_seconds)) as live:
                    yield from self._track(live)
                if has_ended:
                    return
                follow_seconds = QUIET_SECONDS
            except QuietError:
                yield []
                continue
            except ClusterError as error:
                if is_over:
                    is_gone = isinstance(error, RunGoneError | NoLogError)
                    yield from self._conclude(log, why_incomplete(log) if is_gone else BEHIND)
                    return
                # A node that has run out of inotify watches cannot follow, but can still be read.
                follow_seconds = 0
            yield self._wait()

    def _track(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self.position, self._pause = batch[-1].end, PAUSE_SECONDS
            yield batch

    def _conclude(self, log: Log, caveat: str) -> Iterator[Batch]:
        if not log.complete:
            # A position that no line has moved may be that of a client that has had this note.
            reached = self.position if self.position.written else Position()
            yield from after(self.position, [[last_note(log, reached, caveat)]])

    def _is_over(self) -> bool:
        job = Job.objects.filter(pk=self.job.pk).only("state", "attempt").first()
        if job is None or job.state in (*FINAL, State.SUSPENDED):
            return True
        return job.attempt > (self.choice.query.attempt or job.attempt)

    def _is_last(self, log: Log) -> bool:
        """A pod or an init container that was asked for by name is done once it has succeeded."""
        query, pod = self.choice.query, log.pod.pod
        container = pod.container(log.container)
        is_initialized = bool(container and container.init and log.exit_code == 0)
        return is_initialized or bool(query.pod and pod.succeeded)

    def _wait(self) -> Batch:
        release_database()
        time.sleep(self._pause)
        self._pause = min(self._pause * 1.2, LONGEST_PAUSE_SECONDS)
        return []


def _order(log: Log) -> tuple[int, int, int]:
    return log.pod.id, log.restart, log.id
