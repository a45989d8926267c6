from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.serializers.volumes import ClusterQuery, NewVolumeSerializer, VolumeSerializer, VolumeSizeSerializer
from api.views.base import TenantView, results_of
from jobsvc.volumes.managing import create_volume, delete_volume, find_volume, grow_volume, list_volumes
from jobsvc.volumes.models import Volume
from jobsvc.volumes.users import users_of


class VolumeView(TenantView):
    def answer(self, volume: Volume, status: int = 200) -> Response:
        users = users_of(self.access.tenant, [volume])
        return Response(VolumeSerializer(volume, context={"users": users}).data, status)


@extend_schema(tags=["volumes"])
class Volumes(VolumeView):
    @extend_schema(operation_id="list_volumes", responses=results_of(VolumeSerializer))
    def get(self, request: Request, tenant: str) -> Response:
        """Every claim in the tenant's namespaces, also those that an admin made."""
        users = list_volumes(self.access)
        return self.listing(VolumeSerializer, list(users), users=users)

    @extend_schema(
        operation_id="create_volume", request=NewVolumeSerializer, responses={201: VolumeSerializer}
    )
    def post(self, request: Request, tenant: str) -> Response:
        """Makes storage that outlasts jobs. It counts against the quota's `storage`."""
        return self.answer(create_volume(self.access, **self.body(NewVolumeSerializer)), 201)


@extend_schema(tags=["volumes"], parameters=[ClusterQuery])
class OneVolume(VolumeView):
    @extend_schema(operation_id="get_volume", responses=VolumeSerializer)
    def get(self, request: Request, tenant: str, volume: str) -> Response:
        """One volume, with the jobs that use it."""
        return self.answer(find_volume(self.access, volume, **self.query(ClusterQuery)))

    @extend_schema(operation_id="grow_volume", request=VolumeSizeSerializer, responses=VolumeSerializer)
    def patch(self, request: Request, tenant: str, volume: str) -> Response:
        """Makes it larger, if its storage class can."""
        asked = self.body(VolumeSizeSerializer) | self.query(ClusterQuery)
        return self.answer(grow_volume(self.access, volume, **asked))

    @extend_schema(operation_id="delete_volume", responses={204: None})
    def delete(self, request: Request, tenant: str, volume: str) -> Response:
        """Deletes it with all its files. It is refused while an unfinished job mounts it."""
        delete_volume(self.access, volume, **self.query(ClusterQuery))
        return Response(status=204)
