"""The Python client against the real service."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobsvc.client import Client, ConflictError, InvalidError, NotFoundError, VolcanoJobBuilder
from sandbox import REPOSITORY
from sandbox.waiting import wait_for
from tests.client.servers import losing_replies
from tests.manifests import BUSYBOX, pytorch_job
from tests.team import PATIENCE

HELD = {"suspend": True}


@pytest.fixture
def client(team):
    with Client(team.stack.url, team.token, team.name) as client:
        yield client


def test_the_sweep_example_and_a_built_volcano_job(team, client):
    builder = VolcanoJobBuilder().name("built").task_images([BUSYBOX]).task_cpu("50m").command(["echo", "hi"])
    built = client.submit(builder.build())
    env = os.environ | {"JOBSVC_URL": client.url, "JOBSVC_TOKEN": team.token, "JOBSVC_TENANT": team.name}

    sweep = subprocess.run(
        [sys.executable, REPOSITORY / "examples/sweep.py"], env=env, text=True, capture_output=True
    )

    assert sweep.stdout.splitlines()[1:3] == [
        "20 of 20 succeeded. The best:",
        "  rate=0.01 batch=64 loss=0.100",
    ], sweep
    assert client.wait(built, timeout=PATIENCE).succeeded
    assert client.logs("built") == "hi\n"


def test_a_wait_and_a_follower_go_on_after_the_server_is_killed(stack, team):
    retried = []
    client = Client(stack.url, team.token, team.name, retry_seconds=0, on_retry=lambda *_: retried.append(1))
    job = client.submit(pytorch_job(script="for n in $(seq 30); do echo $n; sleep 0.2; done"))
    with client, ThreadPoolExecutor() as threads:
        lines = client.follow(job)
        first = next(lines)
        stack.services["web"].kill()
        try:
            waited = threads.submit(client.wait, job.name, timeout=PATIENCE)
            wait_for(lambda: retried, PATIENCE, "the wait to notice")
        finally:
            stack.services["web"].launch()
        assert [first, *lines] == [str(n) for n in range(1, 31)]
        assert waited.result().succeeded


def test_every_change_takes_effect_once_though_its_reply_is_lost(team, client):
    with losing_replies(client.url) as proxy, Client(proxy.url, team.token, team.name) as lossy:
        first = lossy.submit(pytorch_job("first", run_policy=HELD))
        (second,) = lossy.submit_many([pytorch_job("second", annotations={"jobsvc/depends-on": first.id})])
        assert lossy.suspend(second).state == "suspended"
        assert lossy.resume(second).state == "queued"
        assert lossy.cancel("second").state == "cancelled"
        again = lossy.resubmit(second)
        lossy.delete(second)
        with pytest.raises(ConflictError, match="cannot approve"):
            lossy.approve(first)
    assert [job.id for job in client.jobs()] == [again.id, first.id]
    assert sum(method != "GET" for method, *_ in proxy.requests) == 16


def test_many_jobs_are_judged_together_and_read_in_pages(client, monkeypatch):
    jobs = [pytorch_job(f"job-{n}", run_policy=HELD, labels={"odd": str(n % 2)}) for n in range(5)]
    with pytest.raises(InvalidError) as raised:
        client.submit_many([*jobs, {"form": "gang", "name": "bad"}])
    assert [(error.field, error.code) for error in raised.value.errors] == [("[5].image", "required")]
    assert "Pod" in {each["kind"] for each in client.dry_run(REPOSITORY / "examples/pytorch.yaml")[0].objects}
    assert list(client.jobs()) == []

    made = client.submit_many(iter(jobs), idempotency_key="é 1")
    assert client.submit_many(jobs, idempotency_key="é 1") == made
    monkeypatch.setattr("jobsvc.client.client.PAGE_SIZE", 2)
    assert sorted(job.name for job in client.jobs(label={"odd": "0"})) == ["job-0", "job-2", "job-4"]
    assert client.wait_all(made[::-1], until="suspended") == made[::-1]
    with pytest.raises(NotFoundError):
        client.cancel("")
    with pytest.raises(ValueError, match="Path"):
        client.submit("job.yaml")
