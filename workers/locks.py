"""Locks that PostgreSQL frees when their holder's connection ends, however the holder died."""

from collections.abc import Iterator
from contextlib import contextmanager

from jobsvc.sql import run

# Rows are made one by one, so no lock is tried after the first that is had.
TAKE = """
    SELECT slot FROM generate_series(0, $2::int - 1) slot
    WHERE pg_try_advisory_lock(hashtext($1), slot) LIMIT 1
"""


@contextmanager
def one_of(slots: int, name: str) -> Iterator[bool]:
    """Takes a free slot without waiting, and says whether there was one."""
    taken = run(TAKE, name, slots)
    try:
        yield bool(taken)
    finally:
        for (slot,) in taken:
            run("SELECT pg_advisory_unlock(hashtext($1), $2)", name, slot)
