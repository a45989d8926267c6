from django.conf import settings
from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from api.views.base import PageQuery, TenantView
from jobsvc.code.models import Snapshot
from jobsvc.code.snapshots import download, find_snapshot, is_stored, snapshots_of, store_snapshot
from jobsvc.tenants.memory import reserve
from jobsvc.tenants.models import Role

ARCHIVE = "application/gzip"


class SnapshotSerializer(serializers.ModelSerializer[Snapshot]):
    id = serializers.CharField(source="digest", help_text="The archive's SHA-256.")

    class Meta:
        model = Snapshot
        fields = ["id", "size", "files", "uploaded_by", "created_at"]


class StoredSnapshotSerializer(SnapshotSerializer):
    stored = serializers.SerializerMethodField(help_text="False if its file was lost; send it again then.")

    class Meta(SnapshotSerializer.Meta):
        fields = [*SnapshotSerializer.Meta.fields, "stored"]

    def get_stored(self, snapshot: Snapshot) -> bool:
        return is_stored(snapshot)


class SnapshotPageSerializer(serializers.Serializer[object]):
    results = SnapshotSerializer(many=True)
    next = serializers.URLField(allow_null=True)
    max_bytes = serializers.IntegerField(help_text="The largest archive that is taken.")


@extend_schema(tags=["code"])
class Snapshots(TenantView):
    @extend_schema(operation_id="list_code", parameters=[PageQuery], responses=SnapshotPageSerializer)
    def get(self, request: Request, tenant: str) -> Response:
        """The tenant's snapshots of code, newest first."""
        listing = self.listing(
            SnapshotSerializer, *self.page(snapshots_of(self.access), "-created_at", "-id")
        )
        return Response(listing.data | {"max_bytes": settings.CODE_MAX_BYTES})

    @extend_schema(
        operation_id="upload_code",
        request={ARCHIVE: OpenApiTypes.BINARY},
        responses={201: SnapshotSerializer},
    )
    def post(self, request: Request, tenant: str) -> Response:
        """Takes a .tar.gz of a folder's contents. A job names its `id` as its `code`."""
        self.access.require(Role.SUBMITTER)
        length = int(request.headers.get("Content-Length") or 0)
        reserve(tenant, "objects", length)
        archive = request.stream.read(length) if request.stream else b""
        return Response(SnapshotSerializer(store_snapshot(self.access, archive)).data, 201)


@extend_schema(tags=["code"])
class OneSnapshot(TenantView):
    @extend_schema(operation_id="get_code", responses=StoredSnapshotSerializer)
    def get(self, request: Request, tenant: str, id: str) -> Response:
        """Tells a client that it need not send an archive with this SHA-256."""
        return Response(StoredSnapshotSerializer(find_snapshot(self.access, id)).data)


@extend_schema(tags=["code"])
class Archive(TenantView):
    @extend_schema(operation_id="download_code", responses={(200, ARCHIVE): OpenApiTypes.BINARY})
    def get(self, request: Request, tenant: str, id: str) -> FileResponse:
        """The .tar.gz, as it was sent."""
        return download(find_snapshot(self.access, id))
