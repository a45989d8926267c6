from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.jobs import JobSummarySerializer, show_estimate, show_jobs
from api.serializers.sharing import (
    CapacitySerializer,
    PlacementChangeSerializer,
    PlacementSerializer,
    QueuedJobSerializer,
)
from api.views.base import PageQuery, TenantView, results_of
from jobsvc.jobs.admission.capacity import capacity_of
from jobsvc.jobs.admission.estimates import estimate_starts
from jobsvc.jobs.admission.position import queue_of
from jobsvc.tenants.placements import find_placement, remove_placement, set_placement


@extend_schema(tags=["jobs"])
class Queue(TenantView):
    @extend_schema(
        operation_id="get_queue", parameters=[PageQuery], responses=results_of(QueuedJobSerializer)
    )
    def get(self, request: Request, tenant: str) -> Response:
        """The tenant's queued jobs, in order."""
        jobs, next_url = self.page(queue_of(self.access.tenant))
        starts = estimate_starts(self.access.tenant) if jobs else {}
        shown = show_jobs(JobSummarySerializer, self.access.tenant, jobs)
        results = [row | show_estimate(starts.get(job.id)) for job, row in zip(jobs, shown, strict=True)]
        return Response({"results": results, "next": next_url})


@extend_schema(tags=["tenants"])
class Capacity(TenantView):
    @extend_schema(operation_id="get_capacity", responses=results_of(CapacitySerializer))
    def get(self, request: Request, tenant: str) -> Response:
        """What is free on each of the tenant's clusters."""
        return self.listing(CapacitySerializer, capacity_of(self.access.tenant))


@extend_schema(tags=["tenants"])
class Placements(TenantView):
    @extend_schema(operation_id="list_placements", responses=results_of(PlacementSerializer))
    def get(self, request: Request, tenant: str) -> Response:
        """The tenant's clusters, in the order in which a job tries them unless it says otherwise."""
        return self.listing(PlacementSerializer, self.access.tenant.all_placements)


@extend_schema(tags=["tenants"])
class OnePlacement(TenantView):
    @extend_schema(operation_id="get_placement", responses=PlacementSerializer)
    def get(self, request: Request, tenant: str, cluster: str) -> Response:
        """The tenant's share of one cluster."""
        return Response(PlacementSerializer(find_placement(self.access, cluster)).data)

    @extend_schema(
        operation_id="set_placement", request=PlacementChangeSerializer, responses=PlacementSerializer
    )
    def put(self, request: Request, tenant: str, cluster: str) -> Response:
        """For platform admins. Gives the tenant a share of the cluster, or changes its limits there."""
        placement = set_placement(self.access, cluster, **self.body(PlacementChangeSerializer))
        return Response(PlacementSerializer(placement).data)

    @extend_schema(operation_id="remove_placement", responses={204: None})
    def delete(self, request: Request, tenant: str, cluster: str) -> Response:
        """For platform admins. Only a share that has never been used."""
        remove_placement(self.access, cluster)
        return Response(status=204)
