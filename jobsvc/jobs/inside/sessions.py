"""Carrying a command's streams, or a connection to a port, between a client and a pod."""

import socket
import threading
import time
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, closing, suppress
from functools import partial
from itertools import count
from typing import Any

import orjson
from django.db import DatabaseError
from websockets.protocol import Side

from jobsvc.channels import Channel, Channels, ClosedError
from jobsvc.cluster.errors import ClusterError
from jobsvc.cluster.streams import Container, open_command, open_port, outcome
from jobsvc.database import release_connection
from jobsvc.jobs.inside.entering import as_it_is_now, require_entry
from jobsvc.jobs.models import Job
from jobsvc.tenants.access import Access
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import InvalidError, ServiceError, UnavailableError
from jobsvc.tenants.slots import Slots

START_SECONDS, CONFIRM_SECONDS, LINGER_SECONDS = 10, 2, 10
MAX_COMMAND_BYTES, AUDITED_LENGTH = 64 * 1024, 1000
PORT_BYTES = 2
# For a client to read why it is cut off.
LAST_WORD_SECONDS = 0.5
# Load balancers in front of an API server close a connection that is silent for a minute or more.
CONFIRMATIONS_PER_PING = 10

_sessions = Slots(
    "too_many_sessions", "Too many commands and forwarded connections are open", each=16, in_all=64
)
# Passes on what a pod sends, and returns the last message for the client.
Pump = Callable[[Channels, Channels], dict[str, Any]]
Start = tuple[AbstractContextManager[Channels], Pump]


class Session:
    def __init__(self, access: Access, job: Job, container: Container) -> None:
        self.access, self.job, self.container = access, job, container

    def serve(self, connection: socket.socket, start: Callable[[Any], Start]) -> Generator[bytes, None, None]:
        """Yields once when it has its slot, and once more to have the handshake sent."""
        with _sessions.taken_by(f"{self.access.tenant.name}/{self.access.caller.name}"):
            yield b""
            release_connection()
            yield b""
            with closing(Channels(connection, Side.SERVER)) as client, suppress(ClosedError, TimeoutError):
                try:
                    opening, pump = start(_request(client))
                    release_connection()
                    with opening as pod:
                        self._relay(client, pod, pump)
                except ClusterError as error:
                    _tell(
                        client, _problem(UnavailableError("refused_by_cluster", f"The cluster said: {error}"))
                    )
                except ServiceError as refusal:
                    _tell(client, _problem(refusal))

    def command(self, asked: Any) -> Start:
        words = asked.get("command")
        if not (
            isinstance(words, list) and words and all(isinstance(w, str) and "\0" not in w for w in words)
        ):
            raise InvalidError.at("command", "invalid", "Give a list of the command's words.")
        if len(line := " ".join(words)) > MAX_COMMAND_BYTES:
            raise InvalidError.at("command", "too_long", "Use at most 64 KiB; pipe a longer script to `sh`.")
        tty = bool(asked.get("tty"))
        self._audit("job.exec", container=self.container.name, command=line[:AUDITED_LENGTH], tty=tty)
        return open_command(self.container, words, stdin=True, tty=tty), _pump_command

    def port(self, asked: Any) -> Start:
        port = asked.get("port")
        if type(port) is not int or not 0 < port < 65536:
            raise InvalidError.at("port", "invalid", "Give a number from 1 to 65535.")
        self._audit("job.port_forward", port=port)
        return open_port(self.container, port), partial(_pump_port, port)

    def _audit(self, action: str, **detail: object) -> None:
        job, pod = self.job, self.container.pod
        audit(self.access.caller, self.access.tenant, action, job.name, id=str(job.id), pod=pod, **detail)

    def _relay(self, client: Channels, pod: Channels, pump: Pump) -> None:
        """A thread copies each way, so that this one can end it all however they are held up."""
        is_over, has_left = threading.Event(), threading.Event()

        def to_client() -> None:
            with suppress(ClosedError):
                status = pump(pod, client)
                # If it was we who cut the pod off, the client is told why instead.
                if not is_over.is_set():
                    client.send(Channel.STATUS, orjson.dumps(status))
            is_over.set()

        def to_pod() -> None:
            with suppress(ClosedError):
                while True:
                    channel, data = client.receive()
                    if channel in (Channel.INPUT, Channel.RESIZE, Channel.END):
                        with suppress(ClosedError):  # The client has yet to read how it ended.
                            pod.send(channel, data)
            has_left.set()
            is_over.set()

        for copy in (to_client, to_pod):
            threading.Thread(target=copy, daemon=True).start()
        try:
            self._watch_over(client, pod, is_over)
        finally:
            is_over.set()
        pod.close()
        # Hanging up on a client that is still sending would cost it what it has not read.
        has_left.wait(LINGER_SECONDS)

    def _watch_over(self, client: Channels, pod: Channels, is_over: threading.Event) -> None:
        rounds = count(1)
        while not is_over.wait(CONFIRM_SECONDS):
            with suppress(DatabaseError):  # Nothing can be revoked while it is down.
                require_entry(as_it_is_now(self.access), self.job)
            release_connection()
            client.ping()
            if next(rounds) % CONFIRMATIONS_PER_PING == 0:
                with suppress(ClosedError):
                    pod.ping()


def _request(client: Channels) -> dict[str, Any]:
    channel, data = client.receive(START_SECONDS)
    with suppress(ValueError):
        if channel == Channel.START and isinstance(asked := orjson.loads(data), dict):
            return asked
    raise InvalidError.at("start", "invalid", f"Begin with a JSON object on channel {Channel.START.value}.")


def _pump_command(pod: Channels, client: Channels) -> dict[str, Any]:
    with suppress(ClosedError):
        while (message := pod.receive())[0] != Channel.STATUS:
            client.send(*message)
        exit_code, reason = outcome(message[1])
        if exit_code is not None:
            return {"exit_code": exit_code}
        # The runtime's own words come last, after those of all that passed them on.
        cause = reason.rpartition("container process: ")[2].removesuffix(": unknown")
        return _problem(InvalidError.at("command", "cannot_run", f"The command did not start: {cause}"))
    return _problem(UnavailableError("connection_lost", "The connection to the pod was lost."))


def _pump_port(port: int, pod: Channels, client: Channels) -> dict[str, Any]:
    begun: set[int] = set()
    with suppress(ClosedError):
        while True:
            channel, data = pod.receive()
            if channel not in begun:
                begun.add(channel)
                data = data[PORT_BYTES:]
            if channel == 0:
                client.send(Channel.OUTPUT, data)
            elif data:
                text = data.decode(errors="replace")
                cause = "nothing listens there" if "connection refused" in text.lower() else text
                return _problem(UnavailableError("port_unreachable", f"Port {port} of the pod: {cause}."))
    return {}


def _problem(refusal: ServiceError) -> dict[str, Any]:
    detail = refusal.errors[0].message if refusal.errors else refusal.message
    return {"status": refusal.status, "code": refusal.code, "detail": detail}


def _tell(client: Channels, status: dict[str, Any]) -> None:
    client.send(Channel.STATUS, orjson.dumps(status), CONFIRM_SECONDS)
    time.sleep(LAST_WORD_SECONDS)
