"""A stack set up for a fault run: behind links and the proxy, with a log disk and a webhook receiver."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, LiteralString

import psycopg

from sandbox.chaos import sabotage
from sandbox.chaos.disk import LogDisk
from sandbox.chaos.link import Link
from sandbox.chaos.proxy import Proxy
from sandbox.chaos.witnesses import WebhookWitness
from sandbox.nodes import GPU
from sandbox.nodes.simulated import SimulatedNodes
from sandbox.process import Process
from sandbox.stack import Stack

# Enough that only quota holds jobs back.
NODES, GPUS_PER_NODE = 4, 64
ENV = {
    "JOBSVC_WEBHOOK_NETWORKS": "127.0.0.1/32",
    # As short as it can be while it still outlasts a request that hangs.
    "JOBSVC_LEASE_SECONDS": "20",
}
SERVER_TICK_SECONDS = 0.05
# A log takes one page of memory, and a job has a few.
JOBS_PER_MEGABYTE, SPARE_MEGABYTES = 32, 16


class FaultyStack(Stack):
    """`jobs` is how many the log disk must have room for."""

    def __init__(
        self, folder: Path, jobs: int = 0, env: Mapping[str, str] | None = None, *, durable: bool = False
    ) -> None:
        super().__init__(
            folder, node="simulated", simulated_nodes=NODES, durable=durable, env=ENV | dict(env or {})
        )
        assert isinstance(self.node, SimulatedNodes)
        self.node.capacity[GPU] = str(GPUS_PER_NODE)
        self.log_disk = LogDisk(self.folder, SPARE_MEGABYTES + jobs // JOBS_PER_MEGABYTE)
        self.postgres_link = Link(self.folder, "postgres", self.postgres.port)
        self.redis_link = Link(self.folder, "redis", self.redis.port)
        self.env |= {
            "DATABASE_URL": _moved(self.env["DATABASE_URL"], self.postgres.port, self.postgres_link.port),
            "REDIS_URL": _moved(self.env["REDIS_URL"], self.redis.port, self.redis_link.port),
            "JOBSVC_LOG_DIR": str(self.log_disk.logs),
        }
        self._additions = (self.log_disk, self.postgres_link, self.redis_link)
        self._connection: psycopg.Connection | None = None

    def start(self) -> None:
        for process in self._additions:
            process.start()
        super().start()

    def stop(self) -> None:
        with ExitStack() as afterwards:
            for process in self._additions:
                afterwards.callback(process.stop)
            self.disconnect()
            super().stop()

    def sql(self, statement: LiteralString, *values: object) -> list[tuple[Any, ...]]:
        """For one thread. It bypasses the link, and connects again if PostgreSQL has been restarted."""
        if self._connection:
            try:
                self._connection.execute("")
            except psycopg.OperationalError:
                self.disconnect()
        if not self._connection:
            url = _moved(self.env["DATABASE_URL"], self.postgres_link.port, self.postgres.port)
            self._connection = psycopg.connect(url, autocommit=True)
        cursor = self._connection.execute(statement, values)
        return cursor.fetchall() if cursor.description else []

    def disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def _moved(url: str, port: int, to_port: int) -> str:
    return url.replace(f":{port}/", f":{to_port}/")


@dataclass
class Rig:
    stack: FaultyStack
    proxy: Proxy
    # It leads to the proxy.
    cluster_link: Link
    webhooks: WebhookWitness
    twins: dict[str, Process]


@contextmanager
def rigged(stack: FaultyStack, *, twins: bool = True, broken: Sequence[str] = ()) -> Iterator[Rig]:
    """With `twins` there are two beats and two watchers."""
    assert stack.control_plane
    with ExitStack() as undo:
        undo.callback(stack.disconnect)
        proxy, webhooks = Proxy(stack.control_plane), WebhookWitness()
        for server in (proxy, webhooks):
            undo.enter_context(server)
            threading.Thread(target=server.serve_forever, args=[SERVER_TICK_SECONDS], daemon=True).start()
            undo.callback(server.shutdown)
        link = Link(stack.folder, "cluster", proxy.server_port)
        undo.callback(link.stop)
        link.start()
        # A process reads each kubeconfig once, so another link needs another name.
        kubeconfig = stack.control_plane.write_kubeconfig(
            stack.folder / f"link-{link.port}.kubeconfig",
            url=f"https://127.0.0.1:{link.port}",
            token=stack.control_plane.service_token,
        )
        stack.sql("UPDATE tenants_cluster SET kubeconfig = %s, finish_grace_seconds = 2", str(kubeconfig))
        undo.callback(stack.sql, "UPDATE tenants_cluster SET kubeconfig = ''")
        if broken:
            settings = {"DJANGO_SETTINGS_MODULE": "sandbox.chaos.sabotaged_settings"}
            stack.restart("web", "worker", env=settings | {sabotage.VARIABLE: " ".join(broken)})
        seconds = {name: _twin_of(stack.services[name]) for name in ("beat", "watcher") if twins}
        for twin in seconds.values():
            undo.callback(twin.kill)
            twin.launch()
        yield Rig(stack, proxy, link, webhooks, seconds)


def _twin_of(process: Process) -> Process:
    command = [str(word).replace("beat-schedule", "second-schedule") for word in process.command]
    log = process.log.with_stem(f"second-{process.name}")
    return Process(command, log=log, cwd=process.cwd, env=process.env)
