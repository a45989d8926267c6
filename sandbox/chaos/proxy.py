"""A proxy in front of the sandbox's API server, which spoils the requests that it is told to."""

import json
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from sandbox.control_plane import ControlPlane

# Headers about one connection, which the proxy sets anew on the other.
HOP_HEADERS = ("connection", "content-length", "host", "transfer-encoding")


class Harm(Enum):
    # The request does not reach the API server.
    THROTTLE = auto()
    FAIL = auto()
    # It is carried out, but its sender never learns so.
    HANG = auto()
    CUT = auto()


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: bytes


@dataclass(eq=False)
class Trap:
    harm: Harm
    matches: Callable[[Request], bool]
    # Called at each hit, while the sender still waits.
    on_hit: Callable[[], None]
    hits_left: int = 1


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, control_plane: ControlPlane) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.control_plane = control_plane
        self.upstream_tls = ssl.create_default_context(cafile=control_plane.certificate)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(control_plane.certificate, control_plane.key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self._traps: list[Trap] = []
        self._lock = threading.Lock()

    def set(self, trap: Trap) -> None:
        with self._lock:
            self._traps.append(trap)

    def spring(self, request: Request, *harms: Harm) -> Harm | None:
        with self._lock:
            armed = (trap for trap in self._traps if trap.harm in harms)
            trap = next((trap for trap in armed if trap.matches(request)), None)
            if trap is None:
                return None
            trap.hits_left -= 1
            if not trap.hits_left:
                self._traps.remove(trap)
        trap.on_hit()
        return trap.harm


class Relay(BaseHTTPRequestHandler):
    server: Proxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        port = self.server.control_plane.port
        self.upstream = HTTPSConnection("127.0.0.1", port, context=self.server.upstream_tls)
        # Either side may be killed at any moment, and the other then sees its connection end.
        with suppress(OSError, HTTPException):
            super().handle()
        self.upstream.close()

    def relay(self) -> None:
        request = Request(self.command, self.path, self.rfile.read(int(self.headers["Content-Length"] or 0)))
        if harm := self.server.spring(request, Harm.THROTTLE, Harm.FAIL):
            self._refuse(HTTPStatus.TOO_MANY_REQUESTS if harm is Harm.THROTTLE else HTTPStatus(500))
            return
        headers = {name: value for name, value in self.headers.items() if name.lower() not in HOP_HEADERS}
        self.upstream.request(request.method, request.path, request.body or None, headers)
        response = self.upstream.getresponse()
        if response.status < 300 and (harm := self.server.spring(request, Harm.HANG, Harm.CUT)):
            if harm is Harm.HANG:
                self.rfile.read(1)  # Returns when the sender gives up.
            self.close_connection = True
        else:
            self._pass_on(response)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def _refuse(self, status: HTTPStatus) -> None:
        body = json.dumps({"kind": "Status", "code": status, "message": status.phrase}).encode()
        self.send_response(status)
        if status is HTTPStatus.TOO_MANY_REQUESTS:
            self.send_header("Retry-After", "1")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _pass_on(self, response: HTTPResponse) -> None:
        """Piece by piece, as a watch has no end."""
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name.lower() not in HOP_HEADERS:
                self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while piece := response.read1(65536):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
        if response.length:
            raise HTTPException("The API server ended in the middle of its answer")
        response.close()
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *args: object) -> None:
        pass
