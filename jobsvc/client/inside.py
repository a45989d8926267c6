"""Commands and ports inside a running job, as `Client.inside`."""

import json
import logging
import socket
import socketserver
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from websockets.protocol import Side
from websockets.utils import generate_key

from jobsvc.channels import PIECE_BYTES, Channel, Channels, ClosedError
from jobsvc.client.errors import BY_STATUS, ApiError, JobsvcError, UnreachableError
from jobsvc.client.transport import Transport

if TYPE_CHECKING:
    from jobsvc.client.client import Client, JobRef

logger = logging.getLogger("jobsvc.client")

# Kubernetes cannot pass on that one side has finished sending, so the other gets this much silence to answer.
LAST_ANSWER_SECONDS = 1

Write = Callable[[bytes], object]


@dataclass(frozen=True)
class Completed:
    exit_code: int
    stdout: bytes
    stderr: bytes


class Session:
    """One command, or one connection to a port."""

    def __init__(self, channels: Channels, start: dict[str, Any]) -> None:
        self._channels = channels
        self.input_ended = threading.Event()
        with suppress(ClosedError):
            channels.send(Channel.START, json.dumps(start).encode())

    def feed(self, pieces: Iterable[bytes], *, pass_end_on: bool = True) -> None:
        """Sends them as its input, in the background."""

        def send() -> None:
            with suppress(ClosedError):
                with suppress(OSError):
                    for piece in pieces:
                        self._channels.send(Channel.INPUT, piece)
                self.input_ended.set()
                if pass_end_on:
                    self._channels.end_input()

        threading.Thread(target=send, daemon=True).start()

    def resize(self, columns: int, lines: int) -> None:
        with suppress(ClosedError):
            self._channels.send(Channel.RESIZE, json.dumps({"Width": columns, "Height": lines}).encode())

    def wait(self, stdout: Write, stderr: Write, *, outlasts_input: bool = True) -> int:
        """Hands on its output until it ends, and returns its exit status."""
        while True:
            is_closing = self.input_ended.is_set() and not outlasts_input
            try:
                channel, data = self._channels.receive(LAST_ANSWER_SECONDS)
            except TimeoutError:
                if is_closing:
                    return 0
                continue
            except ClosedError:
                raise UnreachableError("The connection to the job was lost.") from None
            if channel != Channel.STATUS:
                (stdout if channel == Channel.OUTPUT else stderr)(data)
            elif "code" in (status := json.loads(data)):
                raise BY_STATUS.get(status["status"], ApiError)(
                    status["status"], status["code"], status["detail"]
                )
            else:
                return int(status.get("exit_code", 0))


class Inside:
    """`pod` is a pod's name, or its end such as `worker-0`. By default it is the lead."""

    def __init__(self, client: "Client", transport: Transport, job_path: Callable[["JobRef"], str]) -> None:
        self._client, self._transport, self._job_path = client, transport, job_path

    def exec(
        self, job: "JobRef", command: Sequence[str], *, stdin: bytes = b"", pod: str = "", container: str = ""
    ) -> Completed:
        """Runs a command to its end. For much input or output, use `start`."""
        stdout, stderr = bytearray(), bytearray()
        with self.start(job, command, pod=pod, container=container) as session:
            session.feed([stdin])
            return Completed(session.wait(stdout.extend, stderr.extend), bytes(stdout), bytes(stderr))

    @contextmanager
    def start(
        self, job: "JobRef", command: Sequence[str], *, tty: bool = False, pod: str = "", container: str = ""
    ) -> Iterator[Session]:
        if isinstance(command, str):
            raise TypeError(f"Give the command as a list of words, such as ['sh', '-c', {command!r}]")
        if odd := [word for word in command if word.encode(errors="ignore").decode() != word]:
            raise JobsvcError(f"The command's word {odd[0]!a} is not UTF-8; pass it as input instead.")
        with self._connect(f"{self._job_path(job)}/exec", pod, container) as channels:
            yield Session(channels, {"command": list(command), "tty": tty})

    @contextmanager
    def forward(
        self,
        job: "JobRef",
        port: int,
        *,
        local_port: int = 0,
        pod: str = "",
        on_error: Callable[[JobsvcError], object] = logger.warning,
    ) -> Iterator[int]:
        """Leads a port of 127.0.0.1, by default any free one, to the pod's. It gives that port's number."""
        path = f"{self._job_path(job)}/port-forward"

        def carry(local: socket.socket, *_: object) -> None:
            try:
                with self._connect(path, pod) as channels, suppress(ConnectionError):
                    session = Session(channels, {"port": port})
                    session.feed(iter(lambda: local.recv(PIECE_BYTES), b""), pass_end_on=False)
                    session.wait(local.sendall, local.sendall, outlasts_input=False)
            except JobsvcError as error:
                on_error(error)

        with self._connect(path, pod):  # So that a refusal comes now.
            pass
        try:
            listener = _Listener(("127.0.0.1", local_port), carry)  # type: ignore[arg-type]
        except OSError as error:
            raise JobsvcError(
                f"Local port {local_port} cannot be used: {error.strerror}; choose another."
            ) from None
        with listener:
            threading.Thread(target=listener.serve_forever, args=[0.1], daemon=True).start()
            try:
                yield listener.socket.getsockname()[1]
            finally:
                listener.shutdown()

    @contextmanager
    def _connect(self, path: str, pod: str, container: str = "") -> Iterator[Channels]:
        retries, query = self._transport.retries(), {"pod": pod, "container": container}
        headers = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
        with ExitStack() as stack:
            while True:
                headers["Sec-WebSocket-Key"] = generate_key()
                opening = self._transport.open(
                    "GET", f"tenants/{self._client.tenant}/{path}", query=query, headers=headers
                )
                try:
                    response = stack.enter_context(opening)
                    break
                except (ApiError, UnreachableError) as error:
                    retries.pause_or_raise(error)
            # The server says nothing until we have, so httpx has read nothing ahead.
            connection = response.extensions["network_stream"].get_extra_info("socket")
            yield stack.enter_context(closing(Channels(connection, Side.CLIENT)))


class _Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128
