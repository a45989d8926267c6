from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any, cast

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema_serializer, inline_serializer
from rest_framework import serializers
from rest_framework.response import Response
from rest_framework.views import APIView

from jobsvc.jobs.models import Job
from jobsvc.jobs.queries import find_job, visible_jobs
from jobsvc.paging import BadCursorError, page_at_cursor
from jobsvc.tenants.access import Access, Caller, access_to
from jobsvc.tenants.errors import InvalidError

SerializerClass = type[serializers.BaseSerializer[Any]]

DEFAULT_LIMIT, MAX_LIMIT = 50, 1000


class PageQuery(serializers.Serializer[Any]):
    limit = serializers.IntegerField(default=DEFAULT_LIMIT, min_value=1, max_value=MAX_LIMIT)
    cursor = serializers.CharField(required=False, help_text="As found in `next`.")


@cache
def results_of(serializer: SerializerClass) -> serializers.Serializer[Any]:
    """The shape of every list, for the schema."""
    name = serializer.__name__.removesuffix("Serializer") + "List"
    fields = {"results": serializer(many=True), "next": serializers.URLField(allow_null=True)}
    shape = inline_serializer(name, fields)
    return extend_schema_serializer(many=False)(type(shape))()


IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key", str, OpenApiParameter.HEADER, description="Sending the same again makes no second job."
)


class View(APIView):
    @property
    def caller(self) -> Caller:
        return cast(Caller, self.request.auth)

    def body(self, serializer: SerializerClass) -> dict[str, Any]:
        return _validated(serializer(data=self.request.data))

    def query(self, serializer: SerializerClass) -> dict[str, Any]:
        return _validated(serializer(data=self.request.query_params.dict()))

    def page(self, rows: QuerySet[Any], *ordering: str) -> tuple[list[Any], str | None]:
        """The rows that `limit` and `cursor` ask for, and the address of the next ones."""
        try:
            page = page_at_cursor(self.request, rows, ordering, self.query(PageQuery)["limit"])
        except BadCursorError:
            raise InvalidError.at("cursor", "invalid", "Use the cursor of a `next` link.") from None
        return page.rows, page.next_url

    def listing(
        self, serializer: SerializerClass, rows: Iterable[Any], next_url: str | None = None, **context: object
    ) -> Response:
        return Response({"results": serializer(rows, many=True, context=context).data, "next": next_url})


class TenantView(View):
    """Closed by default: whoever is not in the tenant gets 404 before any handler runs."""

    access: Access

    def initial(self, request: Any, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.access = access_to(self.caller, kwargs["tenant"])


class PlatformView(View):
    """Closed to all but platform admins, before a body is read."""

    def initial(self, request: Any, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.caller.require_platform_admin()


class JobView(TenantView):
    @cached_property
    def job(self) -> Job:
        return find_job(visible_jobs(self.access), self.kwargs["id"])


def _validated(serializer: serializers.BaseSerializer[Any]) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)
