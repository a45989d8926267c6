from functools import cached_property

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.governance import ClusterSerializer
from api.serializers.platform import (
    AffectedJobSerializer,
    CheckSerializer,
    ClusterDetailSerializer,
    ClusterSettingsSerializer,
    DrainSerializer,
    PauseSerializer,
)
from api.views.base import PlatformView, results_of
from jobsvc.jobs.maintenance import drain_cluster, pause_cluster, resume_cluster
from jobsvc.tenants.clusters import all_clusters, check_cluster, delete_cluster, find_cluster, save_cluster
from jobsvc.tenants.models import Cluster


class ClusterView(PlatformView):
    @cached_property
    def cluster(self) -> Cluster:
        return find_cluster(self.caller, self.kwargs["cluster"])

    def shown(self) -> Response:
        return Response(ClusterDetailSerializer(self.cluster).data)


@extend_schema(tags=["platform"])
class Clusters(PlatformView):
    @extend_schema(operation_id="list_clusters", responses=results_of(ClusterSerializer))
    def get(self, request: Request) -> Response:
        """For platform admins."""
        return self.listing(ClusterSerializer, all_clusters(self.caller))

    @extend_schema(
        operation_id="add_cluster",
        request=ClusterSettingsSerializer,
        responses={201: ClusterDetailSerializer},
    )
    def post(self, request: Request) -> Response:
        """For platform admins. `kubeconfig` is the path of a file on the service's hosts."""
        save_cluster(self.caller, cluster := Cluster(), self.body(ClusterSettingsSerializer))
        return Response(ClusterDetailSerializer(cluster).data, 201)


@extend_schema(tags=["platform"])
class OneCluster(ClusterView):
    @extend_schema(operation_id="get_cluster", responses=ClusterDetailSerializer)
    def get(self, request: Request, cluster: str) -> Response:
        """For platform admins."""
        return self.shown()

    @extend_schema(
        operation_id="change_cluster", request=ClusterSettingsSerializer, responses=ClusterDetailSerializer
    )
    def patch(self, request: Request, cluster: str) -> Response:
        """For platform admins. Fields that are left out keep their values."""
        save_cluster(self.caller, self.cluster, self.body(ClusterSettingsSerializer))
        return self.shown()

    @extend_schema(operation_id="delete_cluster", responses={204: None})
    def delete(self, request: Request, cluster: str) -> Response:
        """For platform admins. Only a cluster that no tenant has a share of."""
        delete_cluster(self.caller, self.cluster)
        return Response(status=204)


@extend_schema(tags=["platform"])
class Check(ClusterView):
    @extend_schema(operation_id="check_cluster", request=None, responses=CheckSerializer)
    def post(self, request: Request, cluster: str) -> Response:
        """For platform admins. Makes the requests that the poll depends on."""
        return Response({"message": check_cluster(self.caller, self.cluster)})


@extend_schema(tags=["platform"])
class Pause(ClusterView):
    @extend_schema(operation_id="pause_cluster", request=PauseSerializer, responses=ClusterDetailSerializer)
    def post(self, request: Request, cluster: str) -> Response:
        """For platform admins. No job starts there until it is resumed, and those that run go on."""
        pause_cluster(self.caller, self.cluster, **self.body(PauseSerializer))
        return self.shown()


@extend_schema(tags=["platform"])
class Drain(ClusterView):
    @extend_schema(
        operation_id="drain_cluster", request=DrainSerializer, responses=results_of(AffectedJobSerializer)
    )
    def post(self, request: Request, cluster: str) -> Response:
        """For platform admins. Pauses it, and moves or suspends its jobs, which it lists."""
        jobs = drain_cluster(self.caller, self.cluster, **self.body(DrainSerializer))
        return self.listing(AffectedJobSerializer, jobs)


@extend_schema(tags=["platform"])
class Resume(ClusterView):
    @extend_schema(operation_id="resume_cluster", request=None, responses=ClusterDetailSerializer)
    def post(self, request: Request, cluster: str) -> Response:
        """For platform admins. Also resumes the jobs that a drain suspended."""
        resume_cluster(self.caller, self.cluster)
        return self.shown()
