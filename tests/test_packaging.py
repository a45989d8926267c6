"""What a user installs, run outside the checkout. The servers beneath it are the stack's."""

import os
import re
import shlex
import sys
import uuid
import zipfile
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest
import yaml

from sandbox import REPOSITORY, programs, service
from sandbox.process import Process
from sandbox.state import kept_port

pytestmark = pytest.mark.stack

UV = Path(sys.executable).with_name("uv")
PACKAGES = ("jobsvc", "api", "workers")
EXAMPLE = REPOSITORY / "examples/pytorch.yaml"
SERVERS_OWN = {"django", "celery", "kubernetes", "psycopg", "gunicorn"}
# The stack's Redis has 16 databases, and its own service uses the first.
REDIS_DATABASE = 1


class Installation:
    """A virtual environment that cannot see the checkout."""

    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "venv/bin"
        hidden = ("PYTHON", "JOBSVC_", "CELERY_", "DJANGO_", "GIT_", "VIRTUAL_ENV")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
        self.env |= {"JOBSVC_CONFIG": str(folder / "config.json")}
        self.run(UV, "venv", "--python", sys.executable, "venv")

    def run(self, program, *arguments, env=None):
        return programs.run(self.bin / program, *arguments, cwd=self.folder, env=self.env | (env or {}))

    def install(self, requirement):
        pinned = ("--constraint", REPOSITORY / "requirements.txt", "--reinstall-package", "jobsvc")
        self.run(UV, "pip", "install", "--python", self.bin / "python", *pinned, requirement)

    def packages(self):
        listed = self.run(UV, "pip", "freeze", "--quiet", "--python", self.bin / "python")
        return set(re.findall(r"(?m)^[\w-]+", listed))


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="module")
def repository(installation):
    """The working tree as one commit, so that what is not committed yet is tested too."""
    path = installation.folder / "repository.git"
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "--git-dir", path)
    programs.run("git", "init", "--bare", path, env=installation.env)
    for command in (("add", "--all"), ("commit", "--no-gpg-sign", "--no-verify", "--message", "All")):
        programs.run(*git, "--work-tree", ".", *command, cwd=REPOSITORY, env=installation.env)
    return path


@pytest.fixture(scope="module")
def wheel(installation):
    installation.run(UV, "build", REPOSITORY, "--out-dir", "dist")
    return next((installation.folder / "dist").glob("*.whl"))


def test_the_wheel_has_every_file_of_the_packages_and_no_other(wheel, repository):
    tracked = programs.run("git", "--git-dir", repository, "ls-files", *PACKAGES).splitlines()
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == set(tracked)
    assert "jobsvc/py.typed" in tracked


def test_the_client_alone_needs_none_of_the_servers_packages(tmp_path, wheel, team):
    alone = Installation(tmp_path)
    alone.install(wheel)
    assert "httpx" in alone.packages()
    assert not alone.packages() & SERVERS_OWN

    (hook,) = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    assert "is valid" in alone.run(*shlex.split(hook["entry"]), EXAMPLE)
    env = {"JOBSVC_URL": team.stack.url, "JOBSVC_TOKEN": team.token}
    assert "is valid (dry run" in alone.run("jobsvc", "submit", "-f", EXAMPLE, "--dry-run", env=env)


def test_an_installed_server_migrates_serves_its_pages_and_runs_a_job(installation, repository, stack):
    """From git. The image's tests run a server that was installed from the wheel."""
    installation.install(f"jobsvc[server] @ git+file://{repository}")
    name = f"installed{uuid.uuid4().hex[:8]}"
    folder = installation.folder / name
    folder.mkdir()
    bind = f"127.0.0.1:{kept_port(folder / 'port', None)}"
    stack.postgres.create_database(name)
    env = stack.env | {"DATABASE_URL": stack.postgres.url(name), "REDIS_URL": stack.redis.url(REDIS_DATABASE)}
    env |= {"JOBSVC_LOG_DIR": str(folder / "job-logs"), "WEB_CONCURRENCY": "1"}
    env |= {"JOBSVC_HEARTBEAT_DIR": str(folder)}
    del env["DJANGO_SETTINGS_MODULE"]

    def as_installed(command):
        command = command.replace("python manage.py", "jobsvc-manage")
        return service.arguments(command, bind=bind, state=str(folder))

    for command in service.SETUP:
        installation.run(*as_installed(command), env=env)
    commands = {role: service.PROCESSES[role] for role in ("web", "beat")}
    commands["worker"] = "celery -A jobsvc.celery worker -Q jobs,archive -c 2"
    with ExitStack() as running:
        for role, command in commands.items():
            program, *arguments = as_installed(command)
            process = Process(
                [installation.bin / program, *arguments],
                log=folder / f"{role}.log",
                env=installation.env | env,
            )
            running.callback(process.kill)
            process.launch()
            commands[role] = process
        http = running.enter_context(httpx.Client(base_url=f"http://{bind}", timeout=60, trust_env=False))
        commands["web"].wait_until(lambda: answers(http), "the installed server")
        check_static_files(http)

        admin = {"Authorization": f"Bearer {stack.admin_token}"}
        http.post("/api/v1/tenants", json={"name": name}, headers=admin).raise_for_status()
        user = {"JOBSVC_URL": f"http://{bind}", "JOBSVC_TOKEN": stack.admin_token}
        installation.run("jobsvc", "submit", "-f", EXAMPLE, "--wait", "--timeout", "5m", env=user)
        (job,) = http.get(f"/api/v1/tenants/{name}/jobs", headers=admin).json()["results"]
        assert "Hello from rank 0 of 3" in installation.run("jobsvc", "logs", job["name"], env=user)


def answers(http):
    with suppress(httpx.TransportError):
        return http.get("/healthz").is_success
    return False


def check_static_files(http):
    """All of our own, and those that the pages name, which include the libraries'."""
    own = [file for file in REPOSITORY.glob("jobsvc/**/static/**/*") if file.is_file()]
    assert {"portal", "admin"} <= {file.relative_to(REPOSITORY).parts[1] for file in own}
    for file in own:
        assert http.get("/static/" + str(file).rpartition("/static/")[2]).content == file.read_bytes()
    for page in ("/", "/admin/", "/api/v1/docs"):
        html = http.get(page, follow_redirects=True).raise_for_status().text
        addresses = re.findall(r'(?:href|src)="(/static/[^"]+)"', html)
        assert addresses, page
        for address in addresses:
            http.get(address).raise_for_status()
