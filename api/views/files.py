"""Files on a volume or in a job. The two have the same routes, and differ in how they find a path."""

import io
from typing import IO, Any

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from api.serializers.volumes import ClusterQuery
from api.views.base import MAX_LIMIT, JobView, SerializerClass, TenantView
from api.views.inside import ContainerQuery
from jobsvc.volumes.files.places import Place, in_job, on_volume
from jobsvc.volumes.files.reading import TYPES, download, list_files
from jobsvc.volumes.files.writing import MAX_PATH_LENGTH, write_many, write_part

BYTES, TAR = "application/octet-stream", "application/x-tar"


class PathQuery(serializers.Serializer[Any]):
    path = serializers.CharField(
        default="", allow_blank=True, trim_whitespace=False, max_length=MAX_PATH_LENGTH
    )


class FolderQuery(serializers.Serializer[Any]):
    limit = serializers.IntegerField(default=MAX_LIMIT, min_value=1, max_value=MAX_LIMIT)
    cursor = serializers.CharField(default="", trim_whitespace=False, help_text="As found in `next`.")


class DownloadQuery(serializers.Serializer[Any]):
    trailer = serializers.BooleanField(
        default=False, help_text="Add 512 bytes that hold `sha256 HASH` or `error TEXT`, padded with NULs."
    )


class HashQuery(serializers.Serializer[Any]):
    sha256 = serializers.RegexField(r"^[0-9a-f]{64}\Z", default="", help_text="Of the body.")


class PartQuery(HashQuery):
    name = serializers.RegexField(
        r"^(?!\.\.?\Z)[^/]+\Z",
        default="",
        trim_whitespace=False,
        help_text="The file's, if `path` is a folder.",
    )
    upload = serializers.RegexField(r"^[0-9a-zA-Z]{1,64}\Z", default="", help_text="The same for all parts.")
    offset = serializers.IntegerField(default=0, min_value=0, max_value=2**62)
    last = serializers.BooleanField(default=True, help_text="The last part gives the file its name.")
    mode = serializers.IntegerField(default=0o644, min_value=0, max_value=0o777, help_text="In decimal.")


class FileSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    type = serializers.CharField(help_text=f"{', '.join(TYPES.values())} or other.")
    size = serializers.IntegerField()
    modified_at = serializers.DateTimeField()


class FolderSerializer(serializers.Serializer[Any]):
    type = serializers.CharField(help_text="folder, or file, which is then its own one result.")
    results = FileSerializer(many=True)
    next = serializers.URLField(allow_null=True)


class PlaceView(TenantView):
    def place(self) -> Place:
        raise NotImplementedError

    @property
    def sent(self) -> IO[bytes]:
        return self.request.stream or io.BytesIO()


class OnVolume(PlaceView):
    def place(self) -> Place:
        return on_volume(
            self.access, self.kwargs["volume"], **self.query(PathQuery), **self.query(ClusterQuery)
        )


class InJob(PlaceView, JobView):
    def place(self) -> Place:
        return in_job(self.access, self.job, **self.query(PathQuery), **self.query(ContainerQuery))


class Folder(PlaceView):
    def get(self, request: Request, **route: object) -> Response:
        """What a folder holds, by name."""
        page = self.query(FolderQuery)
        listing, url = list_files(self.place(), page["cursor"], page["limit"]), request.build_absolute_uri()
        more = replace_query_param(url, "cursor", listing.entries[-1].name) if listing.has_more else None
        return Response(
            FolderSerializer({"type": listing.type, "results": listing.entries, "next": more}).data
        )

    def post(self, request: Request, **route: object) -> Response:
        """Unpacks a tar archive of at most 1,000 entries into a folder, which is made if need be."""
        options = self.query(HashQuery)
        write_many(self.place(), self.sent, **options)
        return Response(status=204)


class Content(PlaceView):
    def get(self, request: Request, **route: object) -> HttpResponseBase:
        """A file as it is, or a folder as a tar archive."""
        with_trailer = self.query(DownloadQuery)["trailer"]
        return download(request, self.place(), with_trailer=with_trailer)

    def put(self, request: Request, **route: object) -> Response:
        """Writes a file, or one part of it. The file has its name only once it is whole and verified."""
        part = self.query(PartQuery)
        write_part(self.place(), self.sent, **part)
        return Response(status=204)


def _operation(name: str, *queries: SerializerClass, has_body: bool = False, responses: Any = None) -> Any:
    parameters: list[Any] = [PathQuery, *queries]
    request = {BYTES: OpenApiTypes.BINARY} if has_body else None
    return extend_schema(name, parameters, request, responses or {204: None}, tags=["files"])


def _folder_schema(of: str, query: SerializerClass) -> Any:
    return extend_schema_view(
        get=_operation(f"list_{of}_files", query, FolderQuery, responses=FolderSerializer),
        post=_operation(f"unpack_{of}_files", query, HashQuery, has_body=True),
    )


def _content_schema(of: str, query: SerializerClass) -> Any:
    either = {(200, kind): OpenApiTypes.BINARY for kind in (BYTES, TAR)}
    return extend_schema_view(
        get=_operation(f"download_{of}_file", query, DownloadQuery, responses=either),
        put=_operation(f"upload_{of}_file", query, PartQuery, has_body=True),
    )


@_folder_schema("volume", ClusterQuery)
class VolumeFolder(OnVolume, Folder):
    pass


@_content_schema("volume", ClusterQuery)
class VolumeContent(OnVolume, Content):
    pass


@_folder_schema("job", ContainerQuery)
class JobFolder(InJob, Folder):
    pass


@_content_schema("job", ContainerQuery)
class JobContent(InJob, Content):
    pass
