"""Running a command in a container, and reaching a pod's port, through the API server."""

import ssl
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

import orjson
import urllib3
import websocket
from kubernetes.stream.ws_client import websocket_proxycare
from websockets.protocol import Side

from jobsvc.channels import Channels
from jobsvc.cluster.client import ClusterClient
from jobsvc.cluster.connection import READ_SECONDS
from jobsvc.cluster.errors import UnreachableError, error_for

# The first in which standard input can end. Kubernetes has it from 1.30.
EXEC_PROTOCOL = "v5.channel.k8s.io"
PORT_PROTOCOL = "v4.channel.k8s.io"


@dataclass(frozen=True)
class Container:
    client: ClusterClient
    namespace: str
    pod: str
    name: str


@contextmanager
def open_command(
    container: Container, command: Sequence[str], *, stdin: bool, tty: bool = False
) -> Iterator[Channels]:
    """Its last message is on the status channel, for `outcome`."""
    wanted = {"stdin": stdin, "stdout": True, "stderr": not tty, "tty": tty}
    query = [("container", container.name), *((name, "true") for name, is_on in wanted.items() if is_on)]
    with _open(container, "exec", query + [("command", word) for word in command], EXEC_PROTOCOL) as channels:
        yield channels


@contextmanager
def open_port(container: Container, port: int) -> Iterator[Channels]:
    """Channel 0 has the bytes both ways, and channel 1 an error's text. Each begins with the port."""
    with _open(container, "portforward", [("ports", str(port))], PORT_PROTOCOL) as channels:
        yield channels


def outcome(status: bytes) -> tuple[int | None, str]:
    """The command's exit status or, if it did not run, None and the reason."""
    said = orjson.loads(status)
    if said["status"] == "Success":
        return 0, ""
    causes = said.get("details", {}).get("causes", ())
    code = next((int(each["message"]) for each in causes if each.get("reason") == "ExitCode"), None)
    return code, said.get("message", "")


@contextmanager
def _open(
    container: Container, action: str, query: list[tuple[str, str]], protocol: str
) -> Iterator[Channels]:
    credentials = container.client.connection.credentials()
    settings = credentials.api.configuration
    path = f"/api/v1/namespaces/{quote(container.namespace)}/pods/{quote(container.pod)}/{action}"
    url = f"{settings.host.replace('http', 'ws', 1)}{path}?{urlencode(query, quote_via=quote)}"
    tls = {
        "ca_certs": settings.ssl_ca_cert,
        "certfile": settings.cert_file,
        "keyfile": settings.key_file,
        "server_hostname": settings.tls_server_name,
    }
    options: dict[str, Any] = {"sslopt": {key: value for key, value in tls.items() if value}}
    if not settings.verify_ssl:
        options["sslopt"] |= {"cert_reqs": ssl.CERT_NONE, "check_hostname": False}
    is_proxied = isinstance(credentials.api.rest_client.pool_manager, urllib3.ProxyManager)
    route = websocket_proxycare({}, settings, url, None) if is_proxied else {"http_no_proxy": ["*"]}
    headers = {key: value for key, value in credentials.headers().items() if key != "Accept-Encoding"}
    try:
        # Only for the handshake, after which it has read nothing ahead.
        opened = websocket.create_connection(
            url, READ_SECONDS, header=headers, subprotocols=[protocol], redirect_limit=0, **options, **route
        )
    except websocket.WebSocketBadStatusException as refusal:
        message = f"HTTP {refusal.status_code}"
        with suppress(ValueError, KeyError, TypeError):
            message = orjson.loads(refusal.resp_body or b"")["message"]
        raise error_for(refusal.status_code, message) from None
    except (OSError, websocket.WebSocketException) as error:
        raise UnreachableError(f"{settings.host} does not answer: {error}") from error
    assert opened.sock
    with opened.sock, closing(Channels(opened.sock, Side.CLIENT)) as channels:
        yield channels
