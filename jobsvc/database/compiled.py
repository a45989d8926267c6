"""Queries whose SQL is built once. The ORM takes several times longer to build one than to run it.

This leans on how Django's querysets use their compiler, so it is for the busiest paths alone.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

Row = TypeVar("Row")


@dataclass(frozen=True)
class _Argument:
    position: int


def compiled(build: Callable[..., QuerySet[Any, Row]]) -> Callable[..., list[Row]]:
    """Turns a function that makes a queryset into one that returns its rows.

    `build` may look only at arguments that are None, True or False. Any other is a number, text or id that
    it passes to a filter. It must not read the clock or anything else that changes.
    """

    @cache
    def compile_for(*shape: _Argument | bool | None) -> tuple[QuerySet[Any, Row], Any, str, tuple[Any, ...]]:
        queryset = build(*(RawSQL("%s", [each]) if isinstance(each, _Argument) else each for each in shape))
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        return queryset, compiler, sql, tuple(parameters)

    @wraps(build)
    def rows(*arguments: object) -> list[Row]:
        queryset, compiler, sql, parameters = compile_for(
            *(each if isinstance(each, bool | None) else _Argument(at) for at, each in enumerate(arguments))
        )
        values = [arguments[each.position] if isinstance(each, _Argument) else each for each in parameters]
        # Copies, as other threads run the same query.
        queryset, compiler = queryset.all(), copy(compiler)
        compiler.connection, compiler.as_sql = connections[DEFAULT_DB_ALIAS], lambda: (sql, values)
        vars(queryset.query)["get_compiler"] = lambda *_, **__: compiler
        return list(queryset)

    return rows
