from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.metrics import SeriesSerializer
from api.views.base import JobView, results_of


@extend_schema(tags=["jobs"])
class Metrics(JobView):
    @extend_schema(operation_id="list_metrics", responses=results_of(SeriesSerializer))
    def get(self, request: Request, tenant: str, id: UUID) -> Response:
        """The metrics that the job names, with the values that its lead pod has printed."""
        return self.listing(SeriesSerializer, self.job.series.all())
