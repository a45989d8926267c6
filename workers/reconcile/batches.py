"""Sending a request for each of an attempt's pods: several at once, and only while the lease has time."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from jobsvc.jobs.models import Attempt
from workers.reconcile.lease import Lease

Item = TypeVar("Item")
Answer = TypeVar("Answer")

PODS_AT_ONCE = 8
# They only call the cluster: the database is left to the worker's own thread.
_senders = ThreadPoolExecutor(PODS_AT_ONCE)


def send_each(
    lease: Lease, attempt: Attempt, send: Callable[[Item], Answer], items: Iterable[Item]
) -> Iterator[Answer]:
    """The first batch always goes. An error is raised once its batch's other answers have been yielded."""
    cluster, waiting = attempt.cluster, iter(items)
    # At most a second's share of the cluster's requests, so that a batch ends well within the lease.
    size = min(PODS_AT_ONCE, cluster.requests_per_second // cluster.concurrency or 1)
    batch = list(islice(waiting, size))
    while batch:
        requests = [_senders.submit(send, item) for item in batch]
        yield from [request.result() for request in requests if not request.exception()]
        for request in requests:
            request.result()
        if (batch := list(islice(waiting, size))) and not lease.has_time():
            return
