"""Copying a cluster's due logs: within its budget, and those that are about to be lost first."""

import logging
import time
import uuid
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from jobsvc.jobs.logs.live import RELATED
from jobsvc.jobs.logs.store import connect_storage
from jobsvc.jobs.models import Log
from jobsvc.jobs.wake import wake
from jobsvc.locks import one_of
from jobsvc.metrics.recording import Recorder, recorders_for
from jobsvc.tenants.models import Cluster
from workers.logs.copy import Copy

logger = logging.getLogger(__name__)

# After this long the task starts no more copies, and makes way for those of other clusters.
TASK_SECONDS = 5
# One task starts copies while the one before it finishes its own. No cluster takes more workers than that.
TASKS_PER_CLUSTER = 2
# A deleted pod's log goes with its container, so what it writes between two rounds of copying can be lost.
# So many such pods get long rounds, during which the task goes on starting other copies.
VIGILS, VIGIL_SECONDS = 16, 10
THREADS = 64
ROUTINE_THREADS = 16
TICK_SECONDS = 0.05
URGENT = ~Q(stage=Log.Stage.RUNNING) | Q(wanted_at__isnull=False)


def due_logs() -> QuerySet[Log]:
    return Log.objects.filter(Q(lease_until=None) | Q(lease_until__lt=Now()), due_at__lte=Now())


def clusters_with_due_logs() -> QuerySet[Cluster]:
    return Cluster.objects.filter(Exists(due_logs().filter(cluster=OuterRef("pk"))), unreachable_since=None)


def archive_cluster(cluster_id: int) -> None:
    with_work = clusters_with_due_logs().filter(pk=cluster_id)
    cluster = with_work.first()
    if cluster is None:
        return
    connect_storage()
    with (
        one_of(TASKS_PER_CLUSTER, f"archive {cluster_id}") as has_slot,
        ThreadPoolExecutor(THREADS) as threads,
    ):
        if not has_slot:
            return
        copies = Copies(cluster, threads)
        with one_of(1, f"archive budget {cluster_id}") as has_budget:
            if not has_budget:
                return
            copies.start_due()
        while copies.running:
            if copies.save_finished() and with_work.exists():
                wake("archive", cluster_id)
    # A message for work that came just now may have found the locks taken.
    if with_work.exists():
        wake("archive", cluster_id)


def lease_seconds() -> float:
    """Well within a job's wait for its logs, so that a dead archiver's work is redone by then."""
    return float(min(settings.LEASE_SECONDS, settings.LOG_WAIT_SECONDS) / 2)


def claim(cluster: Cluster, which: Q, count: int) -> list[Log]:
    if count <= 0:
        return []
    with transaction.atomic():
        due = due_logs().filter(which, cluster=cluster).order_by("due_at")
        ids = list(due.select_for_update(no_key=True, skip_locked=True).values_list("id", flat=True)[:count])
        if not ids:
            return []
        claimed = Log.objects.filter(pk__in=ids)
        claimed.update(lease=uuid.uuid4(), lease_until=Now() + timedelta(seconds=lease_seconds()))
        return list(claimed.select_related(*RELATED))


class Copies:
    """Threads talk to the cluster and the storage. Only the task's own thread uses the database."""

    def __init__(self, cluster: Cluster, threads: ThreadPoolExecutor) -> None:
        self.cluster, self.threads = cluster, threads
        self.running: set[Future[Copy]] = set()
        self.vigils: set[Future[Copy]] = set()

    def start_due(self) -> None:
        began, started, rate = time.monotonic(), 0, self.cluster.log_reads_per_second
        # By the end of that, the vigils of the task before have ended, and left their slot to the next.
        while (elapsed := time.monotonic() - began) < (2 * VIGIL_SECONDS if self.vigils else TASK_SECONDS):
            allowance = int((elapsed + TICK_SECONDS) * rate + 1) - started
            logs = claim(self.cluster, URGENT, min(allowance, THREADS - len(self.running)))
            room = min(allowance, ROUTINE_THREADS - len(self.running)) - len(logs)
            logs += claim(self.cluster, ~URGENT, room)
            started += len(logs)
            recorders = recorders_for(logs)
            for log in logs:
                self._start(log, recorders.get(log.id))
            if self.running:
                self.save_finished()
            elif elapsed < started / rate:
                time.sleep(min(started / rate - elapsed, TICK_SECONDS))  # The next task starts a new budget.
            else:
                return

    def _start(self, log: Log, recorder: Recorder | None) -> None:
        vigil_seconds = min(VIGIL_SECONDS, lease_seconds() / 3) if len(self.vigils) < VIGILS else 0
        copy = Copy(log, recorder, vigil_seconds)
        self.running.add(future := self.threads.submit(copy.run))
        if copy.vigil_seconds:
            self.vigils.add(future)

    def save_finished(self) -> int:
        finished, self.running = wait(self.running, TICK_SECONDS, FIRST_COMPLETED)
        self.vigils -= finished
        for future in finished:
            try:
                future.result().save()
            except Exception:
                logger.exception("A copy of a log could not be recorded")  # Its lease will run out.
        return len(finished)
