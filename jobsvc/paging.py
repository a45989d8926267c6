"""Pages of a long list, each found from where the one before it ended."""

from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from rest_framework.exceptions import NotFound
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request


class BadCursorError(Exception):
    pass


class Page(NamedTuple):
    rows: list[Any]
    previous_url: str | None
    next_url: str | None


def page_at_cursor(request: Request, rows: QuerySet[Any], ordering: tuple[str, ...], size: int) -> Page:
    paginator = CursorPagination()
    paginator.ordering, paginator.page_size = ordering, size
    try:
        found = paginator.paginate_queryset(rows, request) or []
        return Page(found, paginator.get_previous_link(), paginator.get_next_link())
    except (NotFound, ValidationError, ValueError, OverflowError):
        raise BadCursorError from None
