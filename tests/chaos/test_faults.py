"""The service under faults, on one stack with simulated nodes. `make chaos` is the long form."""

import os
import re
import sys
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from sandbox import REPOSITORY, programs
from sandbox.chaos.report import summary
from sandbox.chaos.rig import FaultyStack, rigged
from sandbox.chaos.run import Options, Run
from sandbox.chaos.sabotage import GUARDS
from sandbox.nodes.simulated_pods import RUN_SECONDS
from sandbox.state import scratch_folder
from sandbox.waiting import wait_for
from tests.archives import archive
from tests.manifests import BUSYBOX, pytorch_job
from tests.stack_fixtures import show_logs_on_failure
from tests.team import PATIENCE, Team

pytestmark = pytest.mark.stack


@pytest.fixture(scope="module")
def shared_stack():
    with scratch_folder() as folder, FaultyStack(folder) as stack:
        yield stack


@pytest.fixture
def stack(shared_stack, request):
    shared_stack.restore()
    show_logs_on_failure(request, shared_stack)
    return shared_stack


def test_a_short_run_with_every_fault_loses_nothing(stack):
    with rigged(stack) as rig:
        result = Run(rig, Options(seed=1, jobs=22, seconds=15, schedules=2)).execute()

    assert result.passed, summary(result)
    (poisoned,) = (job for job in result.evidence.jobs.values() if job["name"].startswith("poisoned"))
    assert "internal_error" in [event["reason"] for event in result.evidence.events[poisoned["id"]]]


def test_without_postgresql_every_route_says_so_and_then_recovers(stack):
    team = Team(stack)
    submission = {"json": pytorch_job(), "headers": {"Idempotency-Key": "once"}}
    logged = len(stack.services["web"].log.read_text())
    stack.postgres.kill()

    with ThreadPoolExecutor() as threads:
        browse = partial(team.admin.get, headers={"Cookie": "sessionid=of-someone-logged-in"})
        pages = threads.map(browse, ["/readyz", "/metrics", "/", "/admin/"])
        refused = team.http.post("jobs", **submission)
    assert (refused.status_code, refused.json()["code"]) == (503, "database_unavailable")
    assert refused.headers["Retry-After"]
    assert [page.status_code for page in pages] == [503] * 4
    assert team.admin.get("/healthz").status_code == 200
    # Until then its pauses double, and it would stay down for about as long again as the outage took.
    web_log = stack.services["web"].log
    wait_for(lambda: "failed after" in web_log.read_text()[logged:], what="the pool to give up")

    stack.postgres.start()
    accepted = wait_for(lambda: (sent := team.http.post("jobs", **submission)).status_code != 503 and sent)
    team.until(accepted.raise_for_status().json(), state="succeeded")


def endless(name):
    manifest = pytorch_job(name)
    manifest["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["metadata"] = {
        "annotations": {RUN_SECONDS: "inf"}
    }
    return manifest


def documented_steps(stack, folder):
    """Each block of commands in the manual, as a function that runs it and returns its output."""
    (folder / "manage.py").symlink_to(REPOSITORY / "manage.py")
    tools = [programs.server("pg_dump").parent, Path(sys.executable).parent, os.environ["PATH"]]

    def run(script):
        env = os.environ | stack.env | {"PATH": os.pathsep.join(map(str, tools))}
        return programs.run("sh", "-ec", script, cwd=folder, env=env)

    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/backup.md").read_text(), re.DOTALL)
    return [partial(run, block) for block in blocks]


def test_the_documented_backup_and_restore_while_jobs_run(stack, tmp_path):
    back_up, restore, list_orphans, delete_orphans = documented_steps(stack, tmp_path)
    team, other = Team(stack, quota={"jobs": 2}), Team(stack)
    finished = other.submit(pytorch_job("finished", run_policy={"cleanPodPolicy": "All"}))
    lasting, cancelled, queued = (team.submit(endless(name)) for name in ("lasting", "cancelled", "queued"))
    other.until(finished, state="succeeded")
    team.until(lasting, state="running")
    team.until(cancelled, state="running")
    log = other.log(finished)
    code = archive({"train.py": b"print(1)"})
    snapshot = other.http.post("code", content=code).raise_for_status().json()["id"]
    other.http.put("secrets/wandb", json={"data": {"KEY": "kept-safe"}}).raise_for_status()

    back_up()
    team.act(cancelled, "cancel")
    later = other.submit(endless("later"))
    team.until(queued, state="running")
    other.until(later, state="running")

    def uids(job):
        return [pod["metadata"]["uid"] for pod in team.cluster_pods(job).values()]

    before = [uids(lasting), uids(queued)]
    for process in stack.services.values():
        process.kill()
    (tmp_path / "logs").mkdir()
    stack.env["DATABASE_URL"] = stack.postgres.create_database("restored")
    stack.env["JOBSVC_LOG_DIR"] = str(tmp_path / "logs")
    restore()
    stack.restore()

    assert "simulated" in log
    assert other.log(finished) == log
    assert other.http.get(f"jobs/{later['id']}").status_code == 404
    team.until(cancelled, state="running", attempt=2)
    team.act(cancelled, "cancel")
    team.until(queued, state="running", attempt=1)
    assert [line.split()[1:] for line in list_orphans().splitlines()] == [
        ["Service", f"{other.namespace}/later"],
        ["Pod", f"{other.namespace}/later-master-0"],
    ]
    assert other.cluster_pods(later)
    delete_orphans()
    wait_for(lambda: not other.cluster_pods(later), PATIENCE, "the orphan to go")
    team.until(lasting, state="running", attempt=1)
    assert [uids(lasting), uids(queued)] == before

    form = {"form": "pytorch", "name": "supplied", "image": BUSYBOX, "command": "true"}
    supplied = other.until(
        other.submit(form | {"code": snapshot, "secret_env": ["wandb"]}), state="succeeded"
    )
    namespace = f"/api/v1/namespaces/{other.namespace}"
    assert (
        b64decode(stack.kube.get(f"{namespace}/secrets/wandb-1-{supplied['id']}")["data"]["KEY"])
        == b"kept-safe"
    )
    assert (
        b64decode(stack.kube.get(f"{namespace}/configmaps/jobsvc.code.{snapshot}.0")["binaryData"]["000"])
        == code
    )


def test_the_checks_catch_broken_guards(stack):
    # Without `release`, which stops every job until the run gives up.
    with rigged(stack, twins=False, broken=list(GUARDS.keys() - {"release"})) as rig:
        faults = ["lose the reply to a pod's create"]
        options = Options(seed=2, jobs=7, seconds=1, tenants=1, quota={"jobs": 1}, faults=faults)
        result = Run(rig, options).execute()

    found = {check: " ".join(violations) for check, violations in result.violations.items()}
    expected = {
        "jobs_exist_once": "exists 2 times",
        "final_states_are_right": "is succeeded, not failed",
        "no_attempt_ran_twice": "was created 2 times",
        "nothing_is_orphaned": "is still in the cluster",
        "quota_was_kept": "with a quota of",
        "histories_are_legal": "to cancelled",
        "webhooks_arrived": "told of no end",
    }
    assert [check for check, words in expected.items() if words not in found[check]] == [], summary(result)
