"""Asking a cluster's Prometheus."""

import ssl
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import httpx
import orjson

from jobsvc.tenants.models import Cluster
from jobsvc.utilisation.readings import Series

# For all the queries of a round together.
TIMEOUT_SECONDS = 20


class PrometheusError(Exception):
    """Its text is for platform admins."""


def ask(cluster: Cluster, queries: Mapping[str, str]) -> dict[str, list[Series]]:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    options: dict[str, Any] = {"trust_env": False, "verify": ssl.create_default_context()}
    try:
        with httpx.Client(base_url=cluster.prometheus, headers=_credentials(cluster), **options) as http:
            return {name: _query(http, query, deadline) for name, query in queries.items()}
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
