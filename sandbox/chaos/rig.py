"""A stack set up for a fault run: behind the proxy, with a webhook receiver, two beats and two watchers."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, LiteralString

import psycopg

from sandbox.chaos import sabotage
from sandbox.chaos.proxy import Proxy
from sandbox.chaos.witnesses import WebhookWitness
from sandbox.process import Process
from sandbox.stack import Stack

# Enough GPUs that only quota holds jobs back.
NODES = 10
ENV = {
    "JOBSVC_WEBHOOK_NETWORKS": "127.0.0.1/32",
    # As short as it can be while it still outlasts a request that hangs.
    "JOBSVC_LEASE_SECONDS": "20",
}
SERVER_TICK_SECONDS = 0.05


@dataclass
class Rig:
    stack: Stack
    proxy: Proxy
    webhooks: WebhookWitness
    twins: dict[str, Process]


def new_stack(folder: Path) -> Stack:
    return Stack(folder, node="simulated", simulated_nodes=NODES, env=ENV)


def sql(stack: Stack, statement: LiteralString, *values: object) -> list[tuple[Any, ...]]:
    with psycopg.connect(stack.env["DATABASE_URL"]) as connection:
        cursor = connection.execute(statement, values)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def rigged(stack: Stack, *, twins: bool = True, broken: Sequence[str] = ()) -> Iterator[Rig]:
    assert stack.control_plane
    with ExitStack() as undo:
        proxy, webhooks = Proxy(stack.control_plane), WebhookWitness()
        for server in (proxy, webhooks):
            undo.enter_context(server)
            threading.Thread(target=server.serve_forever, args=[SERVER_TICK_SECONDS], daemon=True).start()
            undo.callback(server.shutdown)
        # A process reads each kubeconfig once, so another proxy needs another name.
        copy = stack.folder / f"proxy-{proxy.server_port}.kubeconfig"
        kubeconfig = proxy.redirect(Path(stack.env["KUBECONFIG"]), copy)
        sql(
            stack,
            "UPDATE tenants_cluster SET kubeconfig = %s, leftover_seconds = 2, finish_grace_seconds = 2",
            str(kubeconfig),
        )
        undo.callback(sql, stack, "UPDATE tenants_cluster SET kubeconfig = ''")
        if broken:
            settings = {"DJANGO_SETTINGS_MODULE": "sandbox.chaos.sabotaged_settings"}
            stack.restart("web", "worker", env=settings | {sabotage.VARIABLE: " ".join(broken)})
        seconds = {name: _twin_of(stack.services[name]) for name in ("beat", "watcher") if twins}
        for twin in seconds.values():
            undo.callback(twin.kill)
            twin.launch()
        yield Rig(stack, proxy, webhooks, seconds)


def _twin_of(process: Process) -> Process:
    command = [str(word).replace("beat-schedule", "second-schedule") for word in process.command]
    log = process.log.with_stem(f"second-{process.name}")
    return Process(command, log=log, cwd=process.cwd, env=process.env)
