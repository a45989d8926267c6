"""HTTP to one API server, with the `kubernetes` client's credentials but none of its models."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, urlencode

import orjson
import urllib3

from jobsvc.cluster.credentials import Credentials
from jobsvc.cluster.errors import ClusterError, UnreachableError, error_for
from jobsvc.cluster.pace import Pace

CONNECT_SECONDS = 3
READ_SECONDS = 15


class Connection:
    def __init__(self, kubeconfig: str, context: str, pace: Pace | None = None) -> None:
        self._source = kubeconfig, context
        self._credentials = Credentials(*self._source)
        self._pace = pace

    def credentials(self) -> Credentials:
        if self._credentials.are_outdated():
            self._credentials = Credentials(*self._source)
        return self._credentials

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
        credentials = self.credentials()
        headers = credentials.headers() | {"Content-Type": content_type}
        host = credentials.api.configuration.host
        try:
            response = credentials.api.rest_client.pool_manager.urlopen(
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
                if response.headers.get("Content-Type", "").startswith("text/html"):
                    raise self._not_kubernetes("a web page")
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
            text = response.data
        with suppress(ValueError):
            answer = orjson.loads(text)
            # Only the server's version comes without a kind.
            if isinstance(answer, dict) and ("kind" in answer or "gitVersion" in answer):
                return answer
        raise self._not_kubernetes("something else")

    def _not_kubernetes(self, what: str) -> UnreachableError:
        return UnreachableError(
            f"{self._credentials.api.configuration.host} should answer as a Kubernetes API server, "
            f"but sent {what}; check the kubeconfig's server, and any proxy in front of it"
        )


def _error_in(response: urllib3.BaseHTTPResponse) -> ClusterError:
    try:
        message = orjson.loads(response.data)["message"]
    except (ValueError, KeyError, TypeError):  # A proxy in front of the server answered.
        message = f"HTTP {response.status} {response.reason}"
    return error_for(response.status, message, response.headers.get("Retry-After", ""))
