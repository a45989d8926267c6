"""A stack with the settings that the service ships with, and what the benchmarks ask of it."""

import itertools
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import psycopg

from sandbox import REPOSITORY, programs
from sandbox.bench.load import Endpoint, bearer, until
from sandbox.kube import Object
from sandbox.stack import NodeMode, Stack
from sandbox.state import scratch_folder

# The sandbox polls more often than the service does by default.
SANDBOX_ONLY = ("JOBSVC_POLL_SECONDS",)
# Ample, but there, so that admission does its sums.
QUOTA = {"cpu": "100000", "memory": "1000Ti", "jobs": 100_000}
QUIET_SECONDS, QUIET_PERCENT = 0.5, 20


@dataclass(frozen=True)
class Team:
    id: int
    name: str
    namespace: str
    api: Endpoint

    @property
    def jobs(self) -> str:
        return f"/api/v1/tenants/{self.name}/jobs"


class Site:
    def __init__(self, stack: Stack) -> None:
        assert stack.control_plane
        self.stack, plane = stack, stack.control_plane
        self.admin = Endpoint(stack.url, bearer(stack.admin_token))
        self.cluster = Endpoint(plane.url, bearer(plane.token), plane.certificate)
        self._numbers = itertools.count(1)

    def connect(self) -> psycopg.Connection:
        return psycopg.connect(self.stack.env["DATABASE_URL"], autocommit=True)

    def sql(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        with self.connect() as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else []

    def new_team(self, quota: Object = QUOTA) -> Team:
        name = f"team-{next(self._numbers)}"
        tenant = self.admin.post("/api/v1/tenants", {"name": name, "quota": quota})
        token = self.admin.post(f"/api/v1/tenants/{name}/tokens", {"name": "bench", "role": "submitter"})
        find = (
            "SELECT tenant_id FROM tenants_placement JOIN tenants_tenant tenant ON tenant.id = tenant_id "
            "WHERE name = %s AND observed_generation = generation"
        )
        until(lambda: self.sql(find, name), f"the namespace of {name}", 0.2)
        return Team(
            self.sql(find, name)[0][0],
            name,
            tenant["namespace"],
            Endpoint(self.stack.url, bearer(token["token"])),
        )

    def pod_count(self, team: Team) -> int:
        page = self.cluster.get(f"/api/v1/namespaces/{team.namespace}/pods?limit=1")
        return len(page["items"]) + int(page["metadata"].get("remainingItemCount", 0))

    def pause_workers(self) -> None:
        for name, process in self.stack.services.items():
            if name != "web":
                process.stop()

    def settle(self) -> None:
        """Waits until no job wants a worker, so that one piece of work is not billed for the last one."""
        due = "SELECT 1 FROM jobs_job WHERE due_at <= now() OR lease IS NOT NULL LIMIT 1"
        until(lambda: not self.sql(due), "the workers to be idle", 0.2)

    def clear(self, team: Team) -> None:
        """Forgets the team's jobs and deletes their objects, without the work of stopping them."""
        self.settle()
        self.sql("TRUNCATE jobs_job CASCADE")
        self.stack.manage("release_pods")  # Otherwise each would wait for a poll to let it go.
        for plural in ("pods", "services"):
            self.cluster.send("DELETE", f"/api/v1/namespaces/{team.namespace}/{plural}")
        until(lambda: not self.pod_count(team), "the pods to go", 0.2)
        # The controllers go on to delete the Services' endpoints.
        until(lambda: psutil.cpu_percent(QUIET_SECONDS) < QUIET_PERCENT, "the machine to be idle")

    def probe(self, *arguments: str) -> Object:
        """Times a worker's function in a process of its own: see probe.py."""
        command = (sys.executable, "-m", "sandbox.bench.probe", *arguments)
        output = programs.run(*command, cwd=REPOSITORY, env=self.stack.environment())
        return dict(json.loads(output.splitlines()[-1]))

    def processes(self) -> list[psutil.Process]:
        parents = [psutil.Process(process.pid) for process in self.stack.services.values()]
        return [each for parent in parents for each in (parent, *parent.children(recursive=True))]

    def peak_megabytes(self) -> float:
        """The most memory that any one process of the service has had resident."""
        statuses = (Path(f"/proc/{each.pid}/status").read_text() for each in self.processes())
        return max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) * 1024 / 1e6


@contextmanager
def new_site(node: NodeMode = "none", simulated_nodes: int = 1) -> Iterator[Site]:
    with scratch_folder() as folder:
        stack = Stack(folder, node=node, simulated_nodes=simulated_nodes, durable=True)
        for name in SANDBOX_ONLY:
            del stack.env[name]
        with stack:
            yield Site(stack)
