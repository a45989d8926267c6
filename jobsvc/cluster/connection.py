"""HTTP to one API server, with the `kubernetes` client's credentials but none of its models."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import urllib3
import yaml
from kubernetes import client, config

from jobsvc.cluster.errors import ClusterError, UnreachableError, error_for
from jobsvc.cluster.pace import Pace

CONNECT_SECONDS = 3
READ_SECONDS = 15
# Connections kept for reuse. More threads than that open their own, and close them afterwards.
POOL_SIZE = 32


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
        _, url, headers, _, _ = self._api.param_serialize(
            method,
            path,
            query_params=list((query or {}).items()),
            header_params={"Content-Type": content_type, "Accept-Encoding": "gzip"},
            auth_settings=["BearerToken"],
        )
        try:
            timeout = (CONNECT_SECONDS, read_seconds)
            response = self._api.call_api(method, url, headers, body, _request_timeout=timeout).response
            try:
                if response.status >= 300:
                    raise _error_in(response)
                yield response
            finally:
                # A response read to its end has given its connection back; any other cannot be reused.
                response.close()
                response.release_conn()
        except (urllib3.exceptions.HTTPError, client.ApiException) as error:
            raise UnreachableError(f"{self._api.configuration.host} does not answer: {error}") from error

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
            answer: dict[str, Any] = json.loads(response.data)
            return answer


def _error_in(response: urllib3.BaseHTTPResponse) -> ClusterError:
    try:
        message = json.loads(response.data)["message"]
    except (ValueError, KeyError, TypeError):  # A proxy in front of the server answered.
        message = f"HTTP {response.status} {response.reason}"
    return error_for(response.status, message, response.headers.get("Retry-After", ""))
