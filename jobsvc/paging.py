"""Pages of a long list, each found from where the one before it ended."""

from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from rest_framework.exceptions import NotFound
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request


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
    paginator.ordering, paginator.page_size = ordering, size
    try:
        found = paginator.paginate_queryset(rows, request) or []
        return Page(found, paginator.get_previous_link(), paginator.get_next_link())
    except (NotFound, ValidationError, ValueError, OverflowError):
        raise BadCursorError from None
