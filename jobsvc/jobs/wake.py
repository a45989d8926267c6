"""The one way to wake a worker."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from django.conf import settings
from django.db import transaction
from kombu.exceptions import OperationalError
from redis.exceptions import RedisError

from jobsvc.broker import redis_at
from jobsvc.celery import app

logger = logging.getLogger(__name__)

# By then the scan has sent another.
EXPIRY_SECONDS = 60
# For this long, a message that no worker has taken yet stands for later ones like it.
PENDING_MILLISECONDS = 500


def wake(task: str, *args: int | str, workers: int = 1) -> None:
    """Sends the message after the commit. If Redis is down it is dropped, and the scan finds the work."""

    def publish() -> None:
        try:
            if redis_at(settings.CELERY_BROKER_URL).set(
                _pending_key(task, args), 1, nx=True, px=PENDING_MILLISECONDS
            ):
                for _ in range(workers):
                    app.send_task(task, args, expires=EXPIRY_SECONDS, retry=False, ignore_result=True)
        except (OperationalError, RedisError) as error:
            logger.warning("Could not wake %s: %s", task, error)

    transaction.on_commit(publish)


def mark_taken(task: str, args: Sequence[object]) -> None:
    """A worker calls this before it looks, so that whatever is committed later sends a new message."""
    with suppress(RedisError):
        redis_at(settings.CELERY_BROKER_URL).delete(_pending_key(task, args))


def _pending_key(task: str, args: Sequence[object]) -> str:
    return ":".join(["jobsvc:pending", task, *map(str, args)])
