"""PostgreSQL and Redis on loopback, each with a password, since other users share that address."""

import os
import shutil
import signal
from pathlib import Path

import psycopg
import redis

from sandbox import programs
from sandbox.process import Process
from sandbox.state import kept_port, kept_secret, private_folder


class Postgres(Process):
    user = "jobsvc"

    def __init__(self, folder: Path, *, durable: bool = False) -> None:
        self.folder = private_folder(folder)
        self.port = kept_port(folder / "port")
        self.password = kept_secret(folder / "password")
        # PostgreSQL refuses root. In a user namespace it sees another user, who owns all that root owns.
        self._as_user = ["unshare", "--map-user=nobody"] if os.geteuid() == 0 else []
        settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "max_connections": 200,
            "dynamic_shared_memory_type": "mmap",  # Leaves nothing in /dev/shm when killed.
            "fsync": "on" if durable else "off",
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        super().__init__(
            [*self._as_user, programs.server("postgres"), "-D", "data", *options],
            log=folder / "postgres.log",
            ready=self._answers,
            stop_signal=signal.SIGINT,  # SIGTERM would wait for every client to leave.
            kill_signal=signal.SIGQUIT,  # Its own crash, which also reaches the backends.
        )

    def url(self, database: str = "postgres") -> str:
        return f"postgres://{self.user}:{self.password}@127.0.0.1:{self.port}/{database}"

    def launch(self) -> None:
        if not (self.folder / "data").exists():
            draft = self.folder / "data.new"
            shutil.rmtree(draft, ignore_errors=True)
            programs.run(
                *self._as_user,
                programs.server("initdb"),
                *(draft.name, "--no-sync", "--encoding=UTF8"),
                *("--locale=C.UTF-8", "--auth=scram-sha-256", f"--username={self.user}", "--pwfile=password"),
                cwd=self.folder,
            )
            draft.rename(self.folder / "data")
        super().launch()

    def create_database(self, name: str) -> str:
        """Create the database unless it exists, and return its URL."""
        with psycopg.connect(self.url(), autocommit=True) as connection:
            if not connection.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
                connection.execute(psycopg.sql.SQL("CREATE DATABASE {}").format(psycopg.sql.Identifier(name)))
        return self.url(name)

    def _answers(self) -> bool:
        try:
            psycopg.connect(self.url(), connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(Process):
    def __init__(self, folder: Path) -> None:
        self.folder = private_folder(folder)
        self.port = kept_port(folder / "port")
        password = kept_secret(folder / "password")
        self._url = f"redis://default:{password}@127.0.0.1:{self.port}"
        (folder / "redis.conf").write_text(
            f'bind 127.0.0.1\nport {self.port}\nrequirepass {password}\nappendonly yes\nsave ""\n'
        )
        super().__init__(
            [programs.server("redis-server"), "redis.conf"], log=folder / "redis.log", ready=self._answers
        )

    def url(self, database: int = 0) -> str:
        return f"{self._url}/{database}"

    def client(self) -> redis.Redis:
        return redis.Redis.from_url(self.url(), socket_timeout=5)

    def _answers(self) -> bool:
        try:
            with self.client() as client:
                return bool(client.ping())
        except redis.RedisError:
            return False
