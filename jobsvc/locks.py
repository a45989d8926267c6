"""Locks that PostgreSQL frees when their holder's connection ends, however the holder died."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

# Rows are made one by one, so no lock is tried after the first that is had.
TAKE = (
    "SELECT slot FROM generate_series(0, %s - 1) slot WHERE pg_try_advisory_lock(hashtext(%s), slot) LIMIT 1"
)


@contextmanager
def one_of(slots: int, name: str) -> Iterator[bool]:
    """Takes a free slot without waiting, and says whether there was one."""
    with connection.cursor() as cursor:
        cursor.execute(TAKE, [slots, name])
        taken = cursor.fetchone()
    try:
        yield bool(taken)
    finally:
        if taken:
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock(hashtext(%s), %s)", [name, *taken])
