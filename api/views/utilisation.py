"""What jobs use of what they asked for."""

from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.jobs import AttemptQuery
from api.serializers.utilisation import JobUseSerializer, UtilisationSerializer
from api.views.base import JobView, PageQuery, TenantView, results_of
from jobsvc.jobs.queries import visible_jobs
from jobsvc.jobs.states import State
from jobsvc.utilisation.reports import use_of_jobs, utilisation_of


@extend_schema(tags=["usage"])
class JobUtilisation(JobView):
    @extend_schema(
        operation_id="get_job_utilisation", parameters=[AttemptQuery], responses=UtilisationSerializer
    )
    def get(self, request: Request, tenant: str, id: UUID) -> Response:
        """CPU, memory and GPU use of each pod beside its request, with advice. It stays once the job ends."""
        found = utilisation_of(self.job, self.query(AttemptQuery).get("attempt"))
        return Response(UtilisationSerializer(found).data)


@extend_schema(tags=["usage"])
class TenantUtilisation(TenantView):
    @extend_schema(
        operation_id="list_utilisation", parameters=[PageQuery], responses=results_of(JobUseSerializer)
    )
    def get(self, request: Request, tenant: str) -> Response:
        """What each running job uses now, newest first. Means and peaks are in the job's own route."""
        running = visible_jobs(self.access).filter(state=State.RUNNING)
        jobs, next_url = self.page(running, "-created_at", "-id")
        return self.listing(JobUseSerializer, use_of_jobs(jobs), next_url)
