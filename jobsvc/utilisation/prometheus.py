"""Asking a cluster's Prometheus."""

import logging
import ssl
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import orjson
from django.conf import settings

from jobsvc.tenants.models import Cluster
from jobsvc.utilisation.readings import Answers, Series, queries

logger = logging.getLogger(__name__)

# For all the queries of a round together.
TIMEOUT_SECONDS = 20


class PrometheusError(Exception):
    """Its text is for platform admins."""


class Reply(NamedTuple):
    answers: Answers
    error: str = ""


def ask_about_pods(cluster: Cluster, namespaces: Collection[str]) -> Reply:
    """A fixed number of queries, which cover every pod in these namespaces."""
    if not (cluster.prometheus and namespaces):
        return Reply(Answers({}))
    # Two rounds long, so that a late round misses no burst of work.
    wanted = queries(namespaces, cluster.prometheus_labels, 2 * settings.MEASURE_SECONDS)
    try:
        return Reply(Answers(_ask(cluster, wanted)))
    except PrometheusError as error:
        logger.warning("No measurements from the Prometheus of cluster %s. %s", cluster, error)
        return Reply(Answers({}), str(error))


def _ask(cluster: Cluster, wanted: Mapping[str, str]) -> dict[str, list[Series]]:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    options: dict[str, Any] = {"trust_env": False, "verify": ssl.create_default_context()}
    try:
        with httpx.Client(base_url=cluster.prometheus, headers=_credentials(cluster), **options) as http:
            return {name: _query(http, query, deadline) for name, query in wanted.items()}
    except httpx.TimeoutException:
        raise PrometheusError(f"It did not answer within {TIMEOUT_SECONDS} s.") from None
    except httpx.LocalProtocolError:
        # The library's own message would quote the header.
        raise PrometheusError("The token file must hold one line.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise PrometheusError(f"It cannot be reached: {error}") from None


def _credentials(cluster: Cluster) -> dict[bytes, bytes]:
    if not cluster.prometheus_token_file:
        return {}
    try:
        return {b"Authorization": b"Bearer " + Path(cluster.prometheus_token_file).read_bytes().strip()}
    except OSError as error:
        raise PrometheusError(f"The token file cannot be read: {error.strerror}.") from None


def _query(http: httpx.Client, query: str, deadline: float) -> list[Series]:
    body = bytearray()
    with http.stream("POST", "api/v1/query", data={"query": query}, timeout=_time_left(deadline)) as response:
        for chunk in response.iter_bytes():
            _time_left(deadline)  # The library's timeout starts again with each chunk.
            body += chunk
    if not response.is_success:
        raise PrometheusError(f"It answered with HTTP {response.status_code}.")
    try:
        found = orjson.loads(body)["data"]["result"]
        return [Series(dict(each["metric"]), float(each["value"][1])) for each in found]
    except (ValueError, LookupError, TypeError):
        raise PrometheusError("Its answer is not that of a Prometheus; check the address.") from None


def _time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise httpx.TimeoutException("late")
    return left
