"""Queueing a state change for the tenant's webhooks."""

from collections.abc import Sequence

from django.db.models import QuerySet
from django.utils import timezone

from jobsvc.database.compiled import compiled
from jobsvc.jobs.models import Delivery, Job, Webhook
from jobsvc.jobs.wake import wake
from jobsvc.specs.findings import Json

FIELDS = ("name", "kind", "owner", "labels", "state", "reason", "message", "attempt")


@compiled
def _webhooks_of(tenant: int) -> QuerySet[Webhook]:
    return Webhook.objects.filter(tenant=tenant, owner="").only("states")


def queue_deliveries(jobs: Sequence[Job]) -> None:
    """For jobs of one tenant that have just entered their present state."""
    for webhook in _webhooks_of(jobs[0].tenant_id):
        wanted = [job for job in jobs if not webhook.states or job.state in webhook.states]
        if Delivery.objects.bulk_create(Delivery(webhook=webhook, payload=_payload(job)) for job in wanted):
            wake("notify", str(webhook.id))


def job_data(job: Job) -> Json:
    return {"id": str(job.id), "tenant": job.tenant.name} | {name: getattr(job, name) for name in FIELDS}


def _payload(job: Job) -> Json:
    return {"type": f"job.{job.state}", "timestamp": timezone.now().isoformat(), "data": job_data(job)}
