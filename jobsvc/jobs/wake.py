"""The one way to wake a worker."""

import logging

from django.db import transaction
from kombu.exceptions import OperationalError
from redis.exceptions import RedisError

from jobsvc.celery import app

logger = logging.getLogger(__name__)

# By then the sweep has sent another.
EXPIRY_SECONDS = 60


def wake(task: str, *args: int | str) -> None:
    """Sends the message after the commit. If Redis is down it is dropped, and the sweep finds the work."""

    def publish() -> None:
        try:
            app.send_task(task, args, expires=EXPIRY_SECONDS, retry=False, ignore_result=True)
        except (OperationalError, RedisError) as error:
            logger.warning("Could not wake %s: %s", task, error)

    transaction.on_commit(publish)
