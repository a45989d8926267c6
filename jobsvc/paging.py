"""Pages of a long list, each found from where the one before it ended."""

import re
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from rest_framework.exceptions import NotFound
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param


class BadCursorError(Exception):
    pass


class Page(NamedTuple):
    rows: list[Any]
    previous_url: str | None
    next_url: str | None


class _FromAnEnd(CursorPagination):
    """The last page in the cursor's direction."""

    def decode_cursor(self, request: Request) -> Cursor | None:
        cursor = super().decode_cursor(request)
        return cursor and cursor._replace(offset=0, reverse=not cursor.reverse, position=None)


def page_at_cursor(request: Request, rows: QuerySet[Any], ordering: tuple[str, ...], size: int) -> Page:
    """With no `ordering`, the rows are in an order of their own, and the cursor counts them."""
    return _page(CursorPagination(), request, rows, ordering, size)


def nearest_page(request: Request, rows: QuerySet[Any], ordering: tuple[str, ...], size: int) -> Page:
    """For people: if the rows at the cursor have all left the list, those next to where they were."""
    page = page_at_cursor(request, rows, ordering, size)
    if page.rows or not (page.previous_url or page.next_url):
        return page
    return _page(_FromAnEnd(), request, rows, ordering, size)


def _page(
    paginator: CursorPagination, request: Request, rows: QuerySet[Any], ordering: tuple[str, ...], size: int
) -> Page:
    if not ordering:
        return _counted_page(request, rows, size)
    paginator.ordering, paginator.page_size = ordering, size
    try:
        found = paginator.paginate_queryset(rows, request) or []
        return Page(found, paginator.get_previous_link(), paginator.get_next_link())
    except (NotFound, ValidationError, ValueError, OverflowError):
        raise BadCursorError from None


def _counted_page(request: Request, rows: QuerySet[Any], size: int) -> Page:
    cursor = request.query_params.get("cursor") or "0"
    if not re.fullmatch("[0-9]{1,9}", cursor):
        raise BadCursorError
    start, url = int(cursor), request.build_absolute_uri()
    found = list(rows[start : start + size + 1])
    previous_url = replace_query_param(url, "cursor", max(start - size, 0)) if start else None
    next_url = replace_query_param(url, "cursor", start + size) if len(found) > size else None
    return Page(found[:size], previous_url, next_url)
