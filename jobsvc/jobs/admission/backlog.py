"""The cap on a tenant's waiting jobs, which bounds the work of every admission."""

import time

from django.conf import settings
from django.db import connection

from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.tenants.errors import LimitError
from jobsvc.tenants.models import Tenant

WAITING = [State.AWAITING_APPROVAL, State.QUEUED, State.SUSPENDED]
RETRY_SECONDS = 30
# More submissions than the database has connections for.
AT_ONCE = 200
# Counting takes the longer the more jobs wait, so a tenant with this much room is not counted for every job.
AMPLE_ROOM, AMPLE_SECONDS = 5000, 0.5
_ample_until: dict[tuple[int, int], float] = {}


def _count_waiting(tenant: int) -> tuple[int]:
    return (Job.objects.filter(tenant=tenant, state__in=WAITING).count(),)


def check_backlog(tenant: Tenant, added: int) -> None:
    """The last step of the transaction that has added jobs: its lock is held until the commit."""
    cap = settings.MAX_WAITING_JOBS
    # Far from the cap, submissions need not wait for each other's commits.
    if not cap or _is_far_from(cap, tenant, added):
        return
    # Not the tenant's row, or a submission would wait for admission.
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [f"backlog {tenant.pk}"])
    (waiting,) = _count_waiting(tenant.pk)
    if waiting > cap:
        message = (
            f"A tenant may have {cap} jobs waiting; this one has {waiting - added}, and you sent {added}. "
            "Send fewer, cancel some, or try again later."
        )
        raise LimitError("too_many_waiting_jobs", message, RETRY_SECONDS)


def _is_far_from(cap: int, tenant: Tenant, added: int) -> bool:
    margin, now = added * AT_ONCE, time.monotonic()
    if margin > cap - added:
        return False
    if added == 1 and now < _ample_until.get((tenant.pk, cap), 0):
        return True
    room = cap - _count_waiting(tenant.pk)[0]
    _ample_until[tenant.pk, cap] = now + AMPLE_SECONDS if room >= AMPLE_ROOM else 0
    return margin <= room
