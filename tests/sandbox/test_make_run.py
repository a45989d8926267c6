"""`make run` from the outside: what it prints, and what is left after Ctrl-C or a kill."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from sandbox import REPOSITORY, cgroups
from sandbox.state import scratch_folder
from sandbox.waiting import wait_for
from tests.stack_fixtures import skip_without_real_node

# As if the virtual environment were up to date: a test must not install into the one it runs in.
MAKE = ["make", "--no-print-directory", "--old-file=.venv/installed", "run"]
PLAIN_ENV = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}


class Run:
    def __init__(self, state, *variables):
        self.state = state
        self.output = state / "output"
        with self.output.open("w") as output:
            self.make = subprocess.Popen(
                [*MAKE, f"ARGS=--state {state}", *variables],
                cwd=REPOSITORY,
                env=PLAIN_ENV | {"STARTED_FOR": str(state)},
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def wait_until_up(self):
        wait_for(lambda: "Press Ctrl-C" in self.text or self.make.poll() is not None, 600, "make run")
        assert self.make.poll() is None, self.text
        lines = (self.state / "env").read_text().splitlines()
        self.env = dict(line.removeprefix("export ").split("=", 1) for line in lines)
        return self

    @property
    def text(self):
        return self.output.read_text()

    def job_states(self):
        url = f"{self.env['JOBSVC_URL']}/api/v1/tenants/{self.env['JOBSVC_TENANT']}/jobs"
        response = httpx.get(url, headers={"Authorization": f"Bearer {self.env['JOBSVC_TOKEN']}"}, timeout=60)
        return [job["state"] for job in response.json()["results"]]

    def control_groups(self):
        record = self.state / "local/kubernetes/node" / cgroups.RECORD
        return [Path(line) for line in record.read_text().splitlines()]

    def processes(self):
        """Those that inherited our variable or work in the state folder."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                ours = f"STARTED_FOR={self.state}".encode() in (process / "environ").read_bytes()
                if ours or (process / "cwd").readlink().is_relative_to(self.state):
                    found.append((process / "cmdline").read_text())
        return found

    def press_ctrl_c(self):
        os.killpg(self.make.pid, signal.SIGINT)
        self.make.wait(120)


@pytest.fixture
def start():
    runs = []
    with scratch_folder() as folder:
        (folder / "state").mkdir()

        def start(*variables):
            runs.append(Run(folder / "state", *variables))
            return runs[-1]

        yield start
        for run in runs:
            run.make.terminate()
            run.make.wait(120)


def mounts_and_links():
    return Path("/proc/self/mounts").read_text(), sorted(Path("/sys/class/net").iterdir())


@pytest.mark.stack
def test_a_killed_run_is_recovered_and_ctrl_c_leaves_nothing(start):
    skip_without_real_node()
    before = mounts_and_links()
    first = start().wait_until_up()
    assert first.job_states() == ["succeeded"], first.text
    groups = first.control_groups()
    assert any(group.joinpath("cgroup.procs").read_text() for group in groups)
    assert first.processes()

    first.make.kill()
    wait_for(lambda: not first.processes(), what="the processes of the killed run to end")
    wait_for(lambda: not any(file.read_text() for group in groups for file in group.rglob("cgroup.procs")))

    second = start().wait_until_up()
    assert second.env["JOBSVC_TOKEN"] == first.env["JOBSVC_TOKEN"]
    assert second.job_states() == ["succeeded", "succeeded"], second.text
    groups += second.control_groups()

    second.press_ctrl_c()
    wait_for(lambda: not second.processes(), 10, "the last processes to end")
    assert [group for group in groups if group.exists()] == []
    assert mounts_and_links() == before


@pytest.mark.stack
def test_a_simulated_run_says_so_and_a_second_run_is_refused(start):
    run = start("NODE=simulated").wait_until_up()
    assert "SIMULATED" in run.text
    assert run.job_states() == ["succeeded"], run.text
    again = subprocess.run(run.make.args, cwd=REPOSITORY, env=PLAIN_ENV, capture_output=True, text=True)
    assert "already running" in again.stderr
    assert (run.state / "env").exists()


@pytest.mark.parametrize(
    ("variables", "env", "used"),
    [(["KUBECONFIG=/some/file"], {}, True), ([], {"KUBECONFIG": "/some/file"}, False)],
    ids=["on the command line", "in the environment"],
)
def test_a_kubeconfig_counts_only_on_the_command_line(variables, env, used):
    command = subprocess.check_output([*MAKE, "--dry-run", *variables], cwd=REPOSITORY, env=PLAIN_ENV | env)
    assert b"-m sandbox" in command
    assert (b"--kubeconfig '/some/file'" in command) is used


@pytest.mark.stack
def test_ctrl_c_while_starting_leaves_nothing(start):
    run = start()
    wait_for(lambda: (run.state / "local/kubernetes/kube-scheduler.log").exists(), 600, "the node to start")
    run.press_ctrl_c()
    wait_for(lambda: not run.processes(), 10, "the last processes to end")
    assert not list(run.state.rglob(cgroups.RECORD))
    assert "Traceback" not in run.text
