"""How often a token may call the API, and a person have the portal check a job.

Redis holds the counts, so that all web processes share them.
"""

import logging
import time
from functools import cache

from django.conf import settings
from redis import RedisError

from jobsvc.broker import redis_at
from jobsvc.tenants.access import Caller
from jobsvc.tenants.errors import LimitError

logger = logging.getLogger(__name__)

WINDOW_SECONDS = 60
# After a failure, so that a Redis which hangs does not slow every request.
PAUSE_SECONDS = 5
COUNT = """
    redis.call('SET', KEYS[1], 0, 'NX', 'EX', ARGV[1])
    return {redis.call('INCR', KEYS[1]), redis.call('TTL', KEYS[1])}
"""


class Counter:
    def __init__(self, url: str) -> None:
        self.count = redis_at(url).register_script(COUNT)
        self.paused_until = 0.0

    def add(self, key: str) -> tuple[int, int]:
        """The count in the key's window, and the seconds left of that. Nothing counts while Redis is down."""
        if time.monotonic() < self.paused_until:
            return 0, 0
        try:
            count, seconds_left = self.count([key], [WINDOW_SECONDS])
        except RedisError as error:
            logger.warning("Requests are not rate limited while Redis is unavailable: %s", error)
            self.paused_until = time.monotonic() + PAUSE_SECONDS
            return 0, 0
        return count, seconds_left


@cache
def counter_at(url: str) -> Counter:
    return Counter(url)


def count_request(caller: Caller) -> None:
    limit = settings.REQUESTS_PER_MINUTE
    if not limit:
        return
    who, key = ("A token", caller.token.id) if caller.token else ("You", f"user:{caller.user.pk}")
    count, seconds_left = counter_at(settings.CELERY_BROKER_URL).add(f"jobsvc:requests:{key}")
    if count > limit:
        # Redis rounds to the nearest second, and a caller who is early would be refused again.
        wait = min(seconds_left + 1, WINDOW_SECONDS)
        message = f"{who} may make {limit} requests a minute; try again in {wait} s."
        raise LimitError("rate_limited", message, wait)
