"""Lists of millions of rows: newest first, never counted, and paged from the last row shown."""

from types import SimpleNamespace
from typing import Any

from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest

from jobsvc.admin.base import ReadOnlyAdmin

CURSOR = "before"


class LongList(ChangeList):
    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Any]) -> list[Any]:
        return list(self.model_admin.get_ordering(request))

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Any]:
        self.keys = [key.removeprefix("-") for key in self.model_admin.get_ordering(request)]
        # Taken out so that a new filter or search starts again from the newest.
        if cursor := self.filter_params.pop(CURSOR, None):
            try:
                self.root_queryset = self._older_than(
                    dict(zip(self.keys, cursor[-1].split(","), strict=True))
                )
            except (ValidationError, ValueError) as error:
                raise IncorrectLookupParameters from error
        self.is_first_page = CURSOR not in request.GET
        return super().get_queryset(request, exclude_parameters)

    def _older_than(self, last_shown: dict[str, str]) -> QuerySet[Any]:
        first = self.keys[0]
        no_newer = self.root_queryset.filter(**{f"{first}__lte": last_shown[first]})
        return no_newer.exclude(**{f"{key}__gte": value for key, value in last_shown.items()})

    def get_results(self, request: HttpRequest) -> None:
        rows = list(self.queryset[: self.list_per_page + 1])
        self.result_list = rows[: self.list_per_page]
        self.result_count = self.full_result_count = len(self.result_list)
        self.show_admin_actions = True
        self.show_full_result_count = self.can_show_all = self.multi_page = False
        self.paginator: Any = SimpleNamespace(template_name="jobsvc_admin/older.html")
        self.newest_url = self.get_query_string()
        if len(rows) > self.list_per_page:
            cursor = ",".join(str(getattr(self.result_list[-1], key)) for key in self.keys)
            self.older_url = self.get_query_string({CURSOR: cursor})


class LongListAdmin(ReadOnlyAdmin):
    """`ordering` is a descending, indexed field, and after it the id unless that field is unique."""

    list_per_page = 50
    list_fullwidth = True
    sortable_by = ()

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return LongList

    def matches(self, rows: QuerySet[Any], term: str) -> list[QuerySet[Any]]:
        """The rows for each thing that a search may mean."""
        raise NotImplementedError

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        if not (term := search_term.strip()):
            return queryset, False
        # A page for each meaning, because no one index serves an OR in the list's order.
        pages = (rows[: self.list_per_page + 1] for rows in self.matches(queryset, term))
        found = [pk for page in pages for pk in page.values_list("pk", flat=True)]
        return queryset.filter(pk__in=found), False
