"""For the few statements that run for every request or every turn, where building, parsing and planning the
SQL cost more than running it. Everything else uses the ORM as it is."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import cache
from sys import getsizeof
from typing import Any, Generic, TypeVar

import orjson
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models import BooleanField, Expression, Field, Func, Model, QuerySet
from django.db.models.functions import Now
from django.db.models.sql import UpdateQuery
from psycopg import RawCursor

Row = TypeVar("Row")
Record = tuple[Any, ...]

# One instance, as it is part of a cache's key and a new expression is slow to hash.
NOW = Now()
KEPT_ROWS, KEPT_BYTES = 100, 100_000
_fetched: ContextVar[list[Record]] = ContextVar("fetched")


def run(sql: str, *values: object) -> list[Record]:
    """Runs a statement with `$1`, `$2`… that PostgreSQL keeps parsed and planned for the connection."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    database.close_if_health_check_failed()
    database.ensure_connection()
    session = database.connection
    # A cursor that runs the same statement again reuses its adapters.
    kept = vars(session).setdefault("kept_cursors", {})
    with database.wrap_database_errors:
        cursor = kept.pop(sql, None) or RawCursor(session)
    # Only for now: psycopg would otherwise keep the text of the ORM's queries too, values and all.
    session.prepare_threshold = 0
    try:
        database._prepare_cursor(cursor).execute(sql, values)
    finally:
        session.prepare_threshold = None
    records = [] if cursor.rownumber is None else cursor.fetchall()
    # It holds on to its last values and results.
    if len(records) < KEPT_ROWS and sum(map(getsizeof, values)) < KEPT_BYTES:
        kept[sql] = cursor
    return records


class Slot(Expression):
    """Stands for an argument while a prepared statement is built."""

    def __init__(self, position: int) -> None:
        super().__init__(output_field=Field())
        self.position = position

    def as_sql(self, compiler: object, connection: object) -> tuple[str, list[Any]]:
        return f"${self.position + 1}", []

    def has(self, field: str) -> Func:
        """The condition that the field's value is in this argument, a list."""
        return Func(
            field, self, template="%(expressions)s)", arg_joiner=" = ANY(", output_field=BooleanField()
        )


class Prepared(Generic[Row]):
    """Decorates a function that makes a queryset: it is called once, and each call here runs its SQL.

    The function may only pass its arguments on as expressions. They reach the database as they are given.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Row]]) -> None:
        self._compiled = cache(lambda arguments: _compile_select(build(*map(Slot, range(arguments)))))

    def __call__(self, *values: object) -> list[Row]:
        queryset, sql = self._compiled(len(values))
        if not (records := run(sql, *values)):
            return []
        token = _fetched.set(records)
        try:
            return list(queryset._iterable_class(queryset))
        finally:
            _fetched.reset(token)

    def first(self, *values: object) -> Row | None:
        return next(iter(self(*values)), None)


class PreparedUpdate:
    """As `Prepared`, but a call sets fields in the queryset's rows, and returns their primary keys.

    A field's value is a plain one or a constant expression, which may have the function's slots in it.
    """

    def __init__(self, build: Callable[..., QuerySet[Any]]) -> None:
        self._compiled = cache(lambda count, fields: _compile_update(build, count, dict(fields)))

    def __call__(self, *values: object, **fields: object) -> list[Any]:
        shape = tuple((name, new if isinstance(new, Expression) else None) for name, new in fields.items())
        sql, plain = self._compiled(len(values), shape)
        database = connections[DEFAULT_DB_ALIAS]
        news = [field.get_db_prep_save(fields[field.name], database) for field in plain]
        return [key for (key,) in run(sql, *values, *news)]


def _compile_select(queryset: Any) -> tuple[Any, str]:
    """The queryset then makes its results of whatever is in `_fetched`."""
    compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
    sql = _sql_of(compiler)
    converters = compiler.get_converters([column for column, *_ in compiler.select[: compiler.col_count]])
    compiler.get_converters = lambda columns: converters
    compiler.has_composite_fields = lambda columns: False
    compiler.execute_sql = lambda *args, **options: [_fetched.get()]
    queryset.query.get_compiler = lambda using: compiler
    return queryset, sql


def _compile_update(
    build: Callable[..., Any], count: int, fields: dict[str, Expression | None]
) -> tuple[str, list[Any]]:
    query = build(*map(Slot, range(count))).query.chain(UpdateQuery)
    meta, plain = query.get_meta(), [name for name, new in fields.items() if new is None]
    query.add_update_values(fields | {name: Slot(position) for position, name in enumerate(plain, count)})
    sql = _sql_of(query.get_compiler(DEFAULT_DB_ALIAS))
    return f"{sql} RETURNING {meta.pk.column}", [meta.get_field(name) for name in plain]


# Django writes FOR UPDATE only in a transaction, though one statement needs none.
@transaction.atomic(savepoint=False)
def _sql_of(compiler: Any) -> str:
    """Its constants are written out, or the kept plan could use no partial index."""
    return str(connection.ops.compose_sql(*compiler.as_sql()))  # type: ignore[attr-defined]


def insert_all(*groups: Iterable[Model]) -> None:
    """`bulk_create` in one statement, for groups of one model each, whose fields all have a JSON form.

    Only the first group's rows learn their generated ids.
    """
    batches = [rows for rows in map(list, groups) if rows]
    if not batches:
        return
    models = tuple(type(rows[0]) for rows in batches)
    keys = run(_insertion(models), *map(_as_records, batches))
    if models[0]._meta.auto_field:
        for row, (key,) in zip(batches[0], keys, strict=True):
            row.pk = key
    for rows in batches:
        for row in rows:
            row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def _as_records(rows: list[Model]) -> str:
    columns = _columns(type(rows[0]))
    return orjson.dumps(
        [{column: values[column] for column in columns} for values in map(vars, rows)]
    ).decode()


@cache
def _columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if field is not model._meta.auto_field]


@cache
def _insertion(models: tuple[type[Model], ...]) -> str:
    steps = []
    for position, model in enumerate(models, 1):
        table, names = model._meta.db_table, ", ".join(map(connection.ops.quote_name, _columns(model)))
        source = f"jsonb_populate_recordset(NULL::{table}, ${position})"
        steps.append(f"INSERT INTO {table} ({names}) SELECT {names} FROM {source}")
    # PostgreSQL runs the main statement first, so the first group goes there: it is the one that can clash.
    others = ", ".join(f"step_{position} AS ({step})" for position, step in enumerate(steps[1:]))
    main = f"{steps[0]} RETURNING {models[0]._meta.pk.column}"
    return f"WITH {others} {main}" if others else main
