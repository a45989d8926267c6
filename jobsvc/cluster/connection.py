"""HTTP to one API server, with the `kubernetes` client's credentials but none of its models."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urlencode

import orjson
import urllib3
import yaml
from kubernetes import client, config

from jobsvc.cluster.errors import ClusterError, UnreachableError, error_for
from jobsvc.cluster.pace import Pace

CONNECT_SECONDS = 3
READ_SECONDS = 15
# Connections kept for reuse. More threads than that open their own, and close them afterwards.
POOL_SIZE = 32
# The library renews a token minutes before it expires, but reads the whole environment each time it is asked.
TOKEN_SECONDS = 5


class Connection:
    def __init__(self, kubeconfig: str, context: str, pace: Pace | None = None) -> None:
        """With no `kubeconfig`: the file that $KUBECONFIG names, or else the pod's service account."""
        configuration = client.Configuration()
        try:
            if path := kubeconfig or os.environ.get("KUBECONFIG"):
                config.load_kube_config(path, context or None, configuration, persist_config=False)
            else:
                config.load_incluster_config(configuration)
        except (config.ConfigException, OSError) as error:
            raise UnreachableError(f"cannot load the cluster's credentials: {error}") from None
        except (yaml.YAMLError, TypeError, ValueError, LookupError, AttributeError):
            # The loader checks no shapes, and these errors may quote the file, which holds credentials.
            raise UnreachableError(
                "cannot load the cluster's credentials: the file is not a kubeconfig"
            ) from None
        configuration.retries = False
        configuration.keep_alive = True
        configuration.connection_pool_maxsize = POOL_SIZE
        self._api = client.ApiClient(configuration)
        self._pace = pace
        self._known_headers: dict[str, str] = {}
        self._known_until = float("-inf")

    def _headers(self) -> dict[str, str]:
        if time.monotonic() > self._known_until:
            ways = self._api.configuration.auth_settings().values()
            credentials = {way["key"]: way["value"] for way in ways if way["value"]}
            self._known_headers = self._api.default_headers | {"Accept-Encoding": "gzip"} | credentials
            self._known_until = time.monotonic() + TOKEN_SECONDS
        return self._known_headers

    @contextmanager
    def open(
        self,
        method: str,
        path: str,
        query: Mapping[str, str | int] | None = None,
        body: object = None,
        *,
        content_type: str = "application/json",
        read_seconds: float = READ_SECONDS,
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        """A successful response, not yet read. Failures, also while reading it, are ClusterErrors."""
        if self._pace:
            self._pace.wait()
        headers, host = self._headers() | {"Content-Type": content_type}, self._api.configuration.host
        try:
            response = self._api.rest_client.pool_manager.urlopen(
                method,
                f"{host}{path}?{urlencode(query or {}, quote_via=quote)}".removesuffix("?"),
                body=None if body is None else orjson.dumps(body),
                headers=headers,
                timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=read_seconds),
                preload_content=False,
            )
            try:
                if response.status >= 300:
                    raise _error_in(response)
                yield response
            finally:
                # A response read to its end has given its connection back; any other cannot be reused.
                response.close()
                response.release_conn()
        except urllib3.exceptions.HTTPError as error:
            raise UnreachableError(f"{host} does not answer: {error}") from error

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, str | int] | None = None,
        body: object = None,
        *,
        content_type: str = "application/json",
    ) -> dict[str, Any]:
        with self.open(method, path, query, body, content_type=content_type) as response:
            answer: dict[str, Any] = orjson.loads(response.data)
            return answer


def _error_in(response: urllib3.BaseHTTPResponse) -> ClusterError:
    try:
        message = orjson.loads(response.data)["message"]
    except (ValueError, KeyError, TypeError):  # A proxy in front of the server answered.
        message = f"HTTP {response.status} {response.reason}"
    return error_for(response.status, message, response.headers.get("Retry-After", ""))
