"""Redis, for the little that is kept there beside Celery's messages. None of it has to survive."""

import re
from functools import cache
from typing import NoReturn
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from django.core.exceptions import ImproperlyConfigured
from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

TIMEOUT_SECONDS = 0.5
TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
TLS_CHOICES = {"ssl_cert_reqs": ("required", "optional", "none"), "ssl_check_hostname": ("true", "false")}


@cache
def redis_at(url: str) -> Redis:
    timeouts = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
    return Redis.from_url(url, retry=Retry(NoBackoff(), 0), **timeouts)


def clean_redis_url(text: str) -> str:
    """Celery and redis-py each parse the URL, by different rules. This spelling means the same to both."""
    try:
        url = urlsplit(text.strip())
        port = url.port
    except ValueError:
        _refuse("cannot be read; give the port as a number, and percent-encode the password")
    if url.scheme not in ("redis", "rediss"):
        _refuse("must begin with redis:// or rediss://; put Sentinel or a socket behind one TCP address")
    user, at, address = url.netloc.rpartition("@")
    if not re.fullmatch(r"(/[0-9]*)?", url.path) or url.fragment or port == 0 or ";" in address:
        _refuse("must be like redis://:PASSWORD@HOST:6379/0, with one host and the password percent-encoded")
    # Celery would take a semicolon for the start of a second URL.
    user = ":".join(quote(unquote(part), safe="") for part in user.split(":", 1))
    options = dict(parse_qsl(url.query))
    if url.scheme == "rediss":
        # Left to itself, Celery would accept any certificate.
        options = _tls_options({"ssl_cert_reqs": "required"} | options)
    elif options:
        _refuse("takes options only for TLS; remove all from the ? on, or begin it with rediss://")
    return f"{url.scheme}://{user}{at}{address}{url.path}?{urlencode(options)}".removesuffix("?")


def _tls_options(given: dict[str, str]) -> dict[str, str]:
    if given.keys() - {*TLS_FILES, *TLS_CHOICES}:
        _refuse(f"takes only the options {', '.join([*TLS_CHOICES, *TLS_FILES])}; remove the others")
    chosen = {name: given[name].lower().removeprefix("cert_") for name in TLS_CHOICES if name in given}
    for name, value in chosen.items():
        if value not in TLS_CHOICES[name]:
            _refuse(f"must have one of {', '.join(TLS_CHOICES[name])} for {name}")
    return given | chosen


def _refuse(problem: str) -> NoReturn:
    """Quotes no part of the URL: in a malformed one, any part may be the password."""
    raise ImproperlyConfigured(f"REDIS_URL {problem}.") from None
