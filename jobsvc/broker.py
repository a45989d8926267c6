"""Redis, for the little that is kept there beside Celery's messages. None of it has to survive."""

from functools import cache

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

TIMEOUT_SECONDS = 0.5


@cache
def redis_at(url: str) -> Redis:
    timeouts = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
    return Redis.from_url(url, retry=Retry(NoBackoff(), 0), **timeouts)
