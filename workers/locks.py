"""Locks that PostgreSQL frees when their holder's connection ends, however the holder died."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection


@contextmanager
def one_of(slots: int, name: str) -> Iterator[bool]:
    """Takes a free slot without waiting, and says whether there was one."""
    with connection.cursor() as cursor:
        for slot in range(slots):
            cursor.execute("SELECT pg_try_advisory_lock(hashtext(%s), %s)", [name, slot])
            if cursor.fetchone()[0]:
                break
        else:
            slot = -1
    try:
        yield slot >= 0
    finally:
        if slot >= 0:
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock(hashtext(%s), %s)", [name, slot])
