"""Serving a container's log, live or stored, in bounded memory."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, suppress

from django.db import DatabaseError

from jobsvc.jobs.logs.choosing import Choice, LogQuery, logs_in_order
from jobsvc.jobs.logs.following import Follower, follower_slot
from jobsvc.jobs.logs.lines import Batch, Position, Writer, format_time, parse_time
from jobsvc.jobs.logs.snapshot import Snapshot, read_stored, release_database, start_of_tail
from jobsvc.jobs.logs.store import parts_of
from jobsvc.jobs.models import Attempt, Job, Log
from jobsvc.specs.status.pods import MESSAGE_LIMIT, Pod, storable
from jobsvc.tenants.access import Access
from jobsvc.tenants.errors import GoneError, InvalidError, UnavailableError

HEARTBEAT_SECONDS = 10
CONFIRM_SECONDS = 10


def read_log(
    job: Job, query: LogQuery, is_abandoned: Callable[[], bool] = lambda: False, access: Access | None = None
) -> Generator[bytes, None, None]:
    """Refusals are raised here, before the first byte. Close the result if you stop early.

    A follower asks `is_abandoned` every few seconds while there is nothing to send. Once its `access`
    has ended, it breaks off with the refusal, so that the client does not take the log for complete.
    """
    if job.logs_expired_at:
        message = (
            f"This job's logs expired on {job.logs_expired_at:%Y-%m-%d}; "
            "a platform admin can keep logs for longer with JOBSVC_KEEP_LOGS_DAYS."
        )
        raise GoneError("log_expired", message)
    stream = _stream(job, query, is_abandoned, access)
    # This also enters the generator, whose clean-up would not run if it were closed unstarted.
    next(stream)
    return stream


def last_lines(
    attempt: Attempt, pod: Pod | str, container: str, count: int, *, container_id: str = ""
) -> list[tuple[str, str]]:
    """(time, text) from the stored log of the latest run that failed, or else of the latest. No cluster call.

    `container_id` picks a run. The text is fit for the database, and our own notes are left out.
    """
    which = {"pod__name": pod} if isinstance(pod, str) else {"pod": pod.uid}
    logs = logs_in_order().filter(pod__attempt=attempt, container=container, **which)
    if container_id:
        logs = logs.filter(container_id=container_id)
    log = logs.exclude(exit_code=None).exclude(exit_code=0).last() or logs.last()
    if log is None or count <= 0:
        return []
    lines: deque[tuple[int, bytes]] = deque(maxlen=count)
    for batch in read_stored(log, start_of_tail(parts_of(log), count)):
        for piece in batch:
            if not piece.is_note:
                begun = lines.pop()[1] if lines and lines[-1][0] == piece.at else b""
                lines.append((piece.at, _both_ends(begun + piece.text)))
    return [(format_time(at), storable(text.decode(errors="replace").rstrip("\r\n"))) for at, text in lines]


def _both_ends(line: bytes) -> bytes:
    """An exception is named at the start of its line, and a progress bar is last drawn at the end of its."""
    half = MESSAGE_LIMIT // 2 - 2
    return line if len(line) <= MESSAGE_LIMIT else line[:half] + "…".encode() + line[-half:]


def _stream(
    job: Job, query: LogQuery, is_abandoned: Callable[[], bool], access: Access | None
) -> Generator[bytes, None, None]:
    resumed = _check(query)
    choice = Choice(job, query)
    logs = choice.first_logs()
    with ExitStack() as stack:
        if query.follow:
            stack.enter_context(follower_slot(job.tenant_id))
            start = resumed if query.after or query.tail is None else _followed_tail(logs, query.tail)
            batches: Iterator[Batch] = stack.enter_context(
                closing(Follower(choice).follow(logs, start, resumed))
            )
        else:
            snapshots = [stack.enter_context(closing(Snapshot(log))) for log in logs]
            for snapshot in snapshots:
                snapshot.fetch()
            tail = None if query.after else query.tail
            batches = (
                batch
                for snapshot in snapshots
                for batch in snapshot.read(resumed if tail is None else snapshot.tail(tail))
            )
        yield b""
        release_database()
        if query.follow:
            yield b""  # Makes the server send the headers, though the first line may be hours away.
        writer, sent_at = Writer(timestamps=query.timestamps), time.monotonic()
        for batch in _while_allowed(batches, access) if access and query.follow else batches:
            if not batch and is_abandoned():
                return
            is_overdue = query.heartbeat and time.monotonic() - sent_at > HEARTBEAT_SECONDS
            if batch or (is_overdue and not writer.within_line):
                yield writer.text(batch) or b"\n"
                sent_at = time.monotonic()


def _while_allowed(batches: Iterator[Batch], access: Access) -> Iterator[Batch]:
    confirmed_at = time.monotonic()
    for batch in batches:
        if batch and time.monotonic() - confirmed_at >= CONFIRM_SECONDS:
            with suppress(DatabaseError):  # Nothing can be revoked while it is down.
                access.confirm()
            release_database()
            confirmed_at = time.monotonic()
        yield batch


def _check(query: LogQuery) -> Position:
    """Returns the place that `after` names."""
    if query.run and query.previous:
        raise InvalidError.at("previous", "conflict", "Give either `run` or `previous`, not both.")
    if query.heartbeat and not query.timestamps:
        message = "Add `timestamps=true`, by which a heartbeat is told from an empty line of the log."
        raise InvalidError.at("heartbeat", "needs_timestamps", message)
    if not query.after:
        return Position()
    try:
        # An unescaped + in an address arrives as a space.
        at = parse_time(query.after.replace(" ", "+"))
        format_time(at)
    except (ValueError, OverflowError):
        message = "Give a time as `timestamps=true` shows it, such as 2026-01-31T12:00:00.123456789Z."
        raise InvalidError.at("after", "invalid", message) from None
    return Position.after_line(at) if at > 10**9 else Position()


def _followed_tail(logs: list[Log], lines: int) -> Position:
    if not logs:
        return Position()
    with closing(Snapshot(logs[0])) as snapshot:
        with suppress(UnavailableError):  # A follower waits for the node.
            snapshot.fetch()
        return snapshot.tail(lines)
