"""Following real pods through gunicorn."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from sandbox.waiting import wait_for
from tests.manifests import pytorch_job
from tests.team import PATIENCE

CLEAN = {"cleanPodPolicy": "All"}


def follow(team, job, **query):
    query["follow"] = "true"
    return team.http.stream("GET", f"jobs/{job['id']}/logs", params=query, timeout=PATIENCE)


def test_following_from_before_the_start_through_silence_and_restarts(team):
    held = CLEAN | {"suspend": True}
    first = team.submit(pytorch_job("first", run_policy=held))
    after_first = {"annotations": {"jobsvc/depends-on": first["id"]}}
    quiet = team.submit(pytorch_job("quiet", "echo a; sleep 20; echo b", run_policy=CLEAN, **after_first))
    retry = {"restart": "ExitCode", "run_policy": CLEAN | {"backoffLimit": 1}}
    replaced = team.submit(pytorch_job("replaced", "echo run; exit 137", **retry, **after_first))
    retry["restart"] = "OnFailure"
    crashing = team.submit(pytorch_job("crashing", "echo run; sleep 2; exit 1", **retry, **after_first))

    with ExitStack() as stack, ThreadPoolExecutor(4) as threads:
        streams = [stack.enter_context(follow(team, job)) for job in (quiet, replaced, crashing)]
        streams.append(stack.enter_context(follow(team, quiet, timestamps="true", heartbeat="true")))
        assert team.get(quiet).json()["state"] == "queued"
        team.act(first, "resume")
        texts = [body.decode() for body in threads.map(lambda stream: stream.read(), streams)]

    assert texts[0] == "a\nb\n"
    for job, text in zip((replaced, crashing), texts[1:3], strict=True):
        runs = team.get(job, "logs/runs").json()["results"]
        assert len(runs) >= 2
        assert text == "".join(team.log(job, run=run["run"]) for run in runs)
        assert text.startswith("run\nrun\n")
    assert " a\n\n" in texts[3]
    assert team.get(quiet).json()["state"] == "succeeded"


def test_a_dropped_follower_resumes_without_repeats(team):
    script = "for n in $(seq 40); do echo $n; sleep 0.2; done"
    job = team.submit(pytorch_job(script=script, run_policy=CLEAN))
    lines, after = [], ""

    for share in (5, 5, 100):
        with follow(team, job, timestamps="true", after=after) as stream:
            for _, line in zip(range(share), stream.iter_lines(), strict=False):
                after, text = line.split(" ", 1)
                lines.append(text)

    assert lines == [str(n) for n in range(1, 41)]


def test_followers_hold_no_connection_and_free_their_place_on_leaving(team, stack):
    limits = {"WEB_CONCURRENCY": "1", "JOBSVC_LOG_FOLLOWERS": "3", "JOBSVC_DATABASE_POOL": "1"}
    stack.restart("web", env=limits)
    job = team.until(team.submit(pytorch_job(script="echo up; sleep 600")), state="running")

    def is_admitted():
        with follow(team, job) as stream:
            return stream.status_code == 200

    with ExitStack() as streams:
        readers = [streams.enter_context(follow(team, job, tail=1)).iter_lines() for _ in range(3)]
        assert [next(reader) for reader in readers] == ["up"] * 3
        assert not is_admitted()
        assert team.log(job) == "up\n"

    wait_for(is_admitted, 60, "a follower's place to be freed")
