"""Storing new rows by way of JSON, at a fraction of what `bulk_create` spends on quoting each value."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

import orjson
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import AutoField, Model

# A statement is copied several times on its way to PostgreSQL.
BYTES_PER_INSERT = 1024 * 1024


def insert_rows(rows: Iterable[Model]) -> None:
    """In their order. They are of one model, and do not learn a key that the database gives them.

    Values skip their fields' conversion, so each must be one that JSON holds, a time or a UUID.
    """
    rows = iter(rows)
    if (first := next(rows, None)) is None:
        return
    statement, columns = _statement_for(first._meta.model)
    with connection.cursor() as cursor:
        for batch in _batches(chain([first], rows), columns):
            cursor.execute(statement, [f"[{b','.join(batch).decode()}]"])


def _batches(rows: Iterable[Model], columns: list[str]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for row in rows:
        if size > BYTES_PER_INSERT:
            yield batch
            batch, size = [], 0
        values = vars(row)
        # The copy drops the spare room of orjson's buffer.
        batch.append(bytes(memoryview(orjson.dumps({name: values[name] for name in columns}))))
        size += len(batch[-1])
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    yield batch


@cache
def _statement_for(model: type[Model]) -> tuple[str, list[str]]:
    table = model._meta.db_table
    columns = [field.attname for field in model._meta.concrete_fields if not isinstance(field, AutoField)]
    names = ", ".join(map(connection.ops.quote_name, columns))
    source = f"jsonb_populate_recordset(NULL::{table}, %s::jsonb)"
    return f"INSERT INTO {table} ({names}) SELECT {names} FROM {source}", columns
