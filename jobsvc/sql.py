"""For the few queries that run for every request or every turn, where building the SQL costs more than
running it. Everything else uses the ORM as it is."""

import json
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cache
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Expression, Field, Model, QuerySet

Row = TypeVar("Row")


class Slot(Expression):
    """Stands for an argument while a `Prepared` query is built."""

    def __init__(self, position: int) -> None:
        super().__init__(output_field=Field())
        self.position = position

    def as_sql(self, compiler: object, connection: object) -> tuple[str, list[Any]]:
        return "%s", [self]


class Prepared(Generic[Row]):
    """Decorates a function that makes a queryset: it is called once, and each call here runs its SQL.

    The function may only pass its arguments on as expressions. They reach the database as they are given.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Row]]) -> None:
        self._compiled = cache(lambda arguments: _compile(build(*map(Slot, range(arguments)))))

    def __call__(self, *values: object) -> list[Row]:
        queryset, model_compiler, sql, parameters = self._compiled(len(values))
        compiler, fresh = copy(model_compiler), queryset.all()
        # Each thread has a connection of its own.
        compiler.connection = connections[DEFAULT_DB_ALIAS]
        filled = [values[each.position] if isinstance(each, Slot) else each for each in parameters]
        compiler.as_sql = lambda: (sql, filled)
        fresh.query.get_compiler = lambda using: compiler
        return list(fresh)

    def first(self, *values: object) -> Row | None:
        return next(iter(self(*values)), None)


def _compile(queryset: Any) -> tuple[Any, Any, str, Sequence[object]]:
    compiler = queryset.all().query.get_compiler(DEFAULT_DB_ALIAS)
    sql, parameters = compiler.as_sql()
    converters = compiler.get_converters([column for column, *_ in compiler.select[: compiler.col_count]])
    compiler.get_converters = lambda columns: converters
    return queryset, compiler, sql, parameters


def insert_all(unsaved: Iterable[Model]) -> None:
    """`bulk_create` for one model whose fields all have a JSON form. It does not read generated ids back."""
    if not (rows := list(unsaved)):
        return
    sql, columns = _insertion(type(rows[0]))
    records = [{column: vars(row)[column] for column in columns} for row in rows]
    with connection.cursor() as cursor:
        cursor.execute(sql, [json.dumps(records, default=str)])
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


@cache
def _insertion(model: type[Model]) -> tuple[str, list[str]]:
    meta = model._meta
    columns = [field.attname for field in meta.concrete_fields if field is not meta.auto_field]
    names = ", ".join(map(connection.ops.quote_name, columns))
    source = f"jsonb_populate_recordset(NULL::{meta.db_table}, %s::jsonb)"
    return f"INSERT INTO {meta.db_table} ({names}) SELECT {names} FROM {source}", columns
