"""The cap on a tenant's waiting jobs, which bounds the work of every admission."""

from django.conf import settings
from django.db import connection
from django.db.models import Func, IntegerField, QuerySet

from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.sql import Prepared, Slot
from jobsvc.tenants.errors import LimitError
from jobsvc.tenants.models import Tenant

WAITING = [State.AWAITING_APPROVAL, State.QUEUED, State.SUSPENDED]
RETRY_SECONDS = 30
# More submissions than the database has connections for.
AT_ONCE = 200


@Prepared
def _count_waiting(tenant: Slot) -> QuerySet[Job, int]:
    waiting = Job.objects.filter(tenant=tenant, state__in=WAITING)
    return waiting.values_list(Func(template="count(*)", output_field=IntegerField()), flat=True)


def check_backlog(tenant: Tenant, added: int) -> None:
    """The last step of the transaction that has added jobs: its lock is held until the commit."""
    cap = settings.MAX_WAITING_JOBS
    # Far from the cap, submissions need not wait for each other's commits.
    if not cap or _count_waiting(tenant.pk)[0] + added * AT_ONCE <= cap:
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
