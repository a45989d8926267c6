"""The cap on a tenant's waiting jobs."""

from django.conf import settings
from django.db.models import Count, F, Q

from jobsvc.jobs.models import Backlog
from jobsvc.jobs.states import UNADMITTED, UNFINISHED
from jobsvc.tenants.errors import LimitError
from jobsvc.tenants.models import Tenant

RETRY_SECONDS = 30


def check_backlog(tenant: Tenant, added: int) -> None:
    """The last step of the transaction that has added jobs: the row's lock is held until the commit.

    Only a submission makes more jobs unfinished, so the stored bound is never too low, and nothing else has
    to keep it. The jobs are counted only when it would pass the cap.
    """
    cap, backlog = settings.MAX_WAITING_JOBS, Backlog.objects.filter(tenant=tenant)
    with_room = backlog.filter(most_unfinished__lte=cap - added) if cap else backlog
    if with_room.update(most_unfinished=F("most_unfinished") + added):
        return
    # Takes the lock, so that the count has every submission that came before.
    Backlog.objects.bulk_create(
        [Backlog(tenant=tenant)],
        update_conflicts=True,
        unique_fields=["tenant"],
        update_fields=["most_unfinished"],
    )
    counts = tenant.jobs.filter(state__in=UNFINISHED).aggregate(
        unfinished=Count("state"), waiting=Count("state", filter=Q(state__in=UNADMITTED))
    )
    if cap and counts["waiting"] > cap:
        message = (
            f"A tenant may have {cap} {'job' if cap == 1 else 'jobs'} waiting; "
            f"this one has {counts['waiting'] - added}, and you sent {added}. "
            "Send fewer, cancel some, or try again later."
        )
        raise LimitError("too_many_waiting_jobs", message, RETRY_SECONDS)
    backlog.update(most_unfinished=counts["unfinished"])
