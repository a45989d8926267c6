import pytest

from jobsvc.cluster.errors import BusyError
from jobsvc.jobs.logs.following import follower_slot
from jobsvc.tenants.errors import LimitError
from tests.logs.node import POD, served
from tests.manifests import pytorch_job


def test_the_stored_and_the_live_lines_are_one_log(node, owner):
    job = node.start()
    node.write("one\n", "two\n")
    node.copy()
    node.write("three\n")

    response = owner.get(f"jobs/{job.id}/logs")

    assert response.getvalue() == b"one\ntwo\nthree\n"
    assert response["Content-Type"] == "text/plain; charset=utf-8"
    assert response["X-Content-Type-Options"] == "nosniff"
    tails = [served(job, tail=lines) for lines in (0, 1, 2, 10**30)]
    assert tails == ["", "three\n", "two\nthree\n", "one\ntwo\nthree\n"]


def test_after_resumes_across_runs_and_overrides_tail(bench, node):
    job = node.start(restart="OnFailure")
    node.write("one\n", "two\n")
    seen = served(job, timestamps=True).split()[0]
    node.restart(exit_code=1)
    node.write("three\n", "four\n")
    bench.step()

    assert served(job, after=seen, tail=1) == "two\nthree\nfour\n"


def test_a_pod_that_took_the_name_is_not_served_as_this_jobs(bench, node):
    job = node.start()
    node.write("ours\n")
    node.copy()
    spec = bench.pods()[POD]["spec"]
    bench.kube.patch(bench.path("pods", POD), {"metadata": {"finalizers": None}})
    bench.kube.delete(bench.path("pods", POD))
    bench.kube.create(bench.path("pods"), {"metadata": {"name": POD}, "spec": spec})
    node.show()
    node.write("theirs\n")

    assert "theirs" not in served(job)
    node.copy()
    assert served(job).startswith("ours\n[jobsvc] This log may be incomplete")


def test_a_node_that_does_not_answer_is_said_so(node, owner):
    job = node.start()
    node.fault = BusyError("no route to the node", 0)
    assert owner.get(f"jobs/{job.id}/logs").json()["code"] == "log_unavailable"

    node.fault = None
    node.write("one\n")
    node.copy()
    node.fault = BusyError("no route to the node", 0)

    assert served(job).startswith("one\n[jobsvc] There may be later lines")


def test_bad_requests_say_what_there_is(node, owner, outsider):
    job = node.start()
    cases = {
        "pod=nope": (404, f"it has {POD}"),
        "pod=nope&follow=true": (404, f"it has {POD}"),
        "pod=a%00b": (400, "pod: "),
        "container=nope": (404, "it has pytorch"),
        "attempt=2": (404, "1 attempts"),
        "run=2": (404, "it has had 1"),
        "previous=true": (404, "no run before"),
        "run=1&previous=true": (400, "not both"),
        "tail=-1": (400, "tail: "),
        "after=yesterday": (400, "after: "),
        "after=2026-13-45T00:00:00Z": (400, "after: "),
        "heartbeat=true": (400, "timestamps=true"),
    }
    for query, (status, words) in cases.items():
        response = owner.get(f"jobs/{job.id}/logs?{query}")
        assert response.status_code == status, query
        assert words in response.json()["detail"], query
    for route in ("logs", "logs/runs"):
        assert outsider.get(f"jobs/{job.id}/{route}").status_code == 404
        assert outsider.get(f"/api/v1/tenants/vision/jobs/{job.id}/{route}").status_code == 404


def test_followers_beyond_the_limit_are_refused_until_one_leaves(transactional_db, owner, settings):
    settings.LOG_FOLLOWERS = 1
    path = f"jobs/{owner.submit(pytorch_job())['id']}/logs"
    first = owner.get(f"{path}?follow=true")

    refused = owner.get(f"{path}?follow=true")
    assert (refused.status_code, refused["Retry-After"]) == (429, "5")
    assert owner.get(path).getvalue() == b""

    first.close()
    second = owner.get(f"{path}?follow=true")
    second.close()
    assert second.status_code == 200


def test_one_tenant_cannot_take_every_followers_place(settings):
    settings.LOG_FOLLOWERS = 4
    with follower_slot(1), follower_slot(1), follower_slot(1):
        with pytest.raises(LimitError), follower_slot(1):
            pass
        with follower_slot(2), pytest.raises(LimitError), follower_slot(3):
            pass
