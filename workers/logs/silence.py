"""Finding the running jobs that have gone silent or begun to write again, for the reconciler to act on."""

from collections import defaultdict
from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, F, OuterRef, Q, Value
from django.utils import timezone

from jobsvc.jobs.logs.writing import writing_of
from jobsvc.jobs.models import Attempt, AttemptPhase, Log
from jobsvc.jobs.states import State
from jobsvc.locks import one_of
from jobsvc.specs.status.silence import HABIT_SECONDS, Silence, silence_of
from jobsvc.tenants.models import Cluster
from workers.due import make_due


def is_stall(silence: Silence | None) -> bool:
    return silence is not None and silence.is_unusual(timedelta(seconds=settings.STALL_SECONDS))


def wake_silent_jobs() -> None:
    """Takes two queries for any number of jobs, and a few more for each cluster that has news."""
    with one_of(1, "stalls") as is_ours:
        if not is_ours:
            return
        attempts = _worth_a_look()
        logs = writing_of(attempts)
        news: defaultdict[Cluster, list[int]] = defaultdict(list)
        for attempt in attempts:
            silence = silence_of(logs[attempt.id])
            has_changed = attempt.stalled_since != (silence.since if silence and is_stall(silence) else None)
            if has_changed or (silence and silence.exceeds(attempt.stall_seconds)):
                news[attempt.cluster].append(attempt.id)
        for cluster, ids in news.items():
            make_due(cluster, ids)


def _worth_a_look() -> list[Attempt]:
    logs, now = Log.objects.filter(pod__attempt=OuterRef("pk")), timezone.now()
    has_habit = Exists(logs.filter(seconds_written__gte=HABIT_SECONDS))
    wrote_lately = Exists(logs.filter(heard_at__gt=now - timedelta(seconds=settings.STALL_SECONDS)))
    wrote_in_time = Exists(
        logs.filter(heard_at__gt=Value(now) - OuterRef("stall_seconds") * timedelta(seconds=1))
    )
    running = Attempt.objects.filter(
        job__state=State.RUNNING, number=F("job__attempt"), phase=AttemptPhase.LAUNCHED
    )
    quiet = (has_habit & ~wrote_lately) | (Q(stall_seconds__isnull=False) & ~wrote_in_time)
    return list(running.filter(quiet | ~Q(stalls=[])).select_related("placement__cluster"))
