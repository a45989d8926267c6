"""The whole service with all that it needs, as `make run` and the end-to-end tests start it."""

import os
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, Self

import httpx

from sandbox import REPOSITORY, SandboxError, chart, images, programs, service
from sandbox.control_plane import ControlPlane
from sandbox.kube import Kube
from sandbox.nodes.real import RealNode
from sandbox.nodes.simulated import SimulatedNodes
from sandbox.process import Process
from sandbox.prometheus import SCRAPE_SECONDS, monitor_real_node
from sandbox.state import kept_port, kept_secret, private_folder
from sandbox.storage import Provisioner
from sandbox.stores import Postgres, Redis

NodeMode = Literal["real", "simulated", "none"]
ADMIN_USER = "admin"


class Stack:
    """Use it in a `with` block, which starts everything and stops it again.

    `env` adds to the service's environment. With `kubeconfig` the service uses that cluster, and none is
    started. `durable` makes PostgreSQL and etcd wait for the disk. `source` is the folder of the service's
    code, which may be an earlier release's. `prometheus` has one measure the pods of a real node.
    """

    def __init__(
        self,
        folder: Path,
        *,
        node: NodeMode = "real",
        simulated_nodes: int = 1,
        kubeconfig: Path | None = None,
        env: Mapping[str, str] | None = None,
        port: int | None = None,
        durable: bool = False,
        prometheus: bool = False,
        source: Path = REPOSITORY,
        progress: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.folder = private_folder(folder / "service")
        self._progress = progress
        self._source = source
        self.postgres = Postgres(folder / "postgres", durable=durable)
        self.redis = Redis(folder / "redis")
        self.control_plane: ControlPlane | None = None
        self.node: RealNode | SimulatedNodes | None = None
        if kubeconfig is None:
            self.control_plane = ControlPlane(folder / "kubernetes", durable=durable, source=source)
            kubeconfig = self.control_plane.kubeconfig
            if node == "real":
                self.node = RealNode(self.control_plane)
            elif node == "simulated":
                self.node = SimulatedNodes(self.control_plane, simulated_nodes)
        self.provisioner = Provisioner(self.node.control_plane) if self.node else None
        self.kubeconfig = kubeconfig
        self._bind = f"127.0.0.1:{kept_port(self.folder / 'port', port)}"
        self.url = f"http://{self._bind}"
        self.admin_token = kept_secret(self.folder / "admin-token")
        self.admin_password = kept_secret(self.folder / "admin-password")
        self.env = {
            "DATABASE_URL": self.postgres.url("jobsvc"),
            "REDIS_URL": self.redis.url(),
            "KUBECONFIG": str(self.control_plane.service_kubeconfig if self.control_plane else kubeconfig),
            "DJANGO_SETTINGS_MODULE": "jobsvc.settings",
            "JOBSVC_SECRET_KEY": kept_secret(self.folder / "secret-key"),
            "JOBSVC_ALLOWED_HOSTS": "127.0.0.1,localhost",
            "JOBSVC_HTTPS": "false",
            "JOBSVC_LOG_DIR": str(self.folder / "job-logs"),
            "JOBSVC_HEARTBEAT_DIR": str(self.folder),
            "JOBSVC_POLL_SECONDS": "1",
            "JOBSVC_ADMIN_USER": ADMIN_USER,
            "JOBSVC_ADMIN_PASSWORD": self.admin_password,
            "JOBSVC_ADMIN_TOKEN": self.admin_token,
            "JOBSVC_HELPER_IMAGE": images.BUSYBOX if self.control_plane else "",
            "JOBSVC_EXAMPLE_IMAGE": images.BUSYBOX if self.control_plane else "",
            **(env or {}),
        }
        self.monitoring: list[Process] = []
        if prometheus and isinstance(self.node, RealNode):
            server, exporter = monitor_real_node(folder / "prometheus", self.node.control_plane)
            self.monitoring = [server, exporter]
            measuring = {"JOBSVC_PROMETHEUS_URL": server.url, "JOBSVC_MEASURE_SECONDS": str(SCRAPE_SECONDS)}
            self.env = measuring | self.env
        # Celery's own variables would win over REDIS_URL.
        self._inherited = {
            name: value for name, value in os.environ.items() if not name.startswith("CELERY_")
        }
        self.services = {
            name: Process(self._arguments(command), log=self.folder / f"{name}.log", cwd=self._source)
            for name, command in service.PROCESSES.items()
        }

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            on_failure.callback(self.stop)
            self.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def kube(self) -> Kube:
        if self.control_plane is None:
            raise SandboxError("This stack uses a cluster that is not the sandbox's")
        return self.control_plane.kube

    @property
    def processes(self) -> list[Process]:
        """Every process that should be running."""
        cluster = self.control_plane.processes if self.control_plane else []
        if self.node and self.provisioner:
            cluster += [self.node.control_plane.scheduler, self.provisioner, self.node]
        return [self.postgres, self.redis, *cluster, *self.monitoring, *self.services.values()]

    def start(self) -> None:
        self._progress("Starting PostgreSQL and Redis")
        self.postgres.start()
        self.postgres.create_database("jobsvc")
        self.redis.start()
        if self.control_plane:
            self._progress("Starting Kubernetes")
        self._start_cluster()
        self._start_service()

    def stop_service(self) -> None:
        """The stores and the cluster go on running."""
        _stop_together(list(self.services.values()))

    def upgrade(self) -> None:
        """Replace the service and its roles with this repository's, and migrate its database."""
        self.stop_service()
        if self.control_plane:
            chart.grant_access(self.kube)
        self._source = REPOSITORY
        for process in self.services.values():
            process.cwd = REPOSITORY
        self._start_service()

    def _start_service(self) -> None:
        self._progress("Preparing the database")
        for command in service.SETUP:
            programs.run(*self._arguments(command), cwd=self._source, env=self.environment())
        self._progress(f"Starting the service ({', '.join(self.services)})")
        self.restore()

    def restore(self) -> None:
        """Start whatever is stopped, undo `restart`'s environment, and wait until the service is ready."""
        self.postgres.start()
        self.redis.start()
        self._start_cluster()
        for process in self.services.values():
            if process.env != self.environment():
                process.stop()
                process.env = self.environment()
            process.launch()
        self.wait_until_ready()

    def restart(self, *names: str, env: Mapping[str, str] | None = None) -> None:
        """Restart these processes of the service, by default all, with more in their environment."""
        chosen = [self.services[name] for name in names or self.services]
        _stop_together(chosen)
        for process in chosen:
            process.env = self.environment() | dict(env or {})
            process.launch()
        self.services["web"].wait_until(lambda: self._answers("/healthz"), "the web server")

    def wait_until_ready(self) -> None:
        def ready() -> bool:
            for process in self.processes:
                process.check()
            return self._answers("/readyz")

        self.services["web"].wait_until(ready, f"{self.url}/readyz")

    def stop(self) -> None:
        with ExitStack() as in_reverse:
            for part in (
                self.postgres,
                self.redis,
                self.control_plane,
                self.provisioner,
                self.node,
                *self.monitoring,
            ):
                if part:
                    in_reverse.callback(part.stop)
            self.stop_service()

    def manage(self, *arguments: str) -> str:
        """Run a `manage.py` command against this stack and return its output."""
        return programs.run(sys.executable, "manage.py", *arguments, cwd=self._source, env=self.environment())

    def client(self, token: str | None = None) -> httpx.Client:
        """An HTTP client for the service, by default the platform admin's."""
        headers = {"Authorization": f"Bearer {token or self.admin_token}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    def _start_cluster(self) -> None:
        for part in (self.control_plane, self.provisioner, self.node, *self.monitoring):
            if part:
                part.start()

    def _answers(self, path: str) -> bool:
        try:
            with self.client() as client:
                return client.get(path).is_success
        except httpx.TransportError:
            return False

    def _arguments(self, command: str) -> list[str]:
        program, *rest = service.arguments(command, bind=self._bind, state=str(self.folder))
        return [str(Path(sys.executable).with_name(program)), *rest]

    def environment(self) -> dict[str, str]:
        # Without cached bytecode, every process would compile Django and the Kubernetes client anew.
        python = {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": ""}
        if self._source != REPOSITORY:
            python["PYTHONPATH"] = str(self._source)  # Ahead of this repository, which is installed.
        return self._inherited | python | self.env


def _stop_together(processes: list[Process]) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(Process.stop, processes))
