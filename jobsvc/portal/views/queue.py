"""What waits, when it will start, and what is free."""

from django.http import HttpRequest, HttpResponse

from jobsvc.jobs.admission.capacity import Capacity, capacity_of
from jobsvc.jobs.admission.estimates import estimate_starts
from jobsvc.jobs.admission.outlook import HORIZON
from jobsvc.jobs.admission.position import queue_of
from jobsvc.portal.listing import listed
from jobsvc.portal.views.base import TenantPage


class Queue(TenantPage):
    template, fragment, section = "portal/queue.html", "portal/parts/queue.html", "queue"

    def get(self, request: HttpRequest) -> HttpResponse:
        tenant = self.access.tenant
        jobs = list(queue_of(tenant)[:HORIZON])
        starts = estimate_starts(tenant) if jobs else {}
        return self.show(
            queued=[(entry, starts.get(entry.job.id)) for entry in listed(self.access, jobs)],
            count=queue_of(tenant).count() if len(jobs) == HORIZON else len(jobs),
            clusters=[(each.placement.cluster, _rows(each)) for each in capacity_of(tenant)],
        )


def _rows(capacity: Capacity) -> list[dict[str, object]]:
    placement = capacity.placement
    columns = vars(capacity) | {"quota": placement.quota, "borrow_up_to": placement.borrow_up_to}
    del columns["placement"]
    return [
        {"name": name} | {key: each.get(name) for key, each in columns.items()} for name in capacity.resources
    ]
