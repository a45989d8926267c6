"""Logs of real pods, which outlive them. The jobs run side by side, with the watcher and without."""

import pytest

from sandbox.waiting import wait_for
from tests.manifests import BUSYBOX, batch_job, pytorch_job
from tests.team import Team

CLEAN = {"cleanPodPolicy": "All"}
CAP = 256 * 1024
UNTIL_STOPPED = "trap 'echo stopped; exit 0' TERM; echo started; while :; do sleep 0.2; done"
# The first run fails and leaves a mark in a volume that the second finds. The second lasts until it is
# stopped, as the kubelet deletes the first when the second ends, however soon after a poll that is.
FAILS_ONCE = "[ -e /mark/x ] && echo second && exec sleep 600; touch /mark/x; echo first; sleep 3; exit 1"


def restarting(name):
    job = pytorch_job(name, FAILS_ONCE, restart="OnFailure", run_policy=CLEAN)
    pod = job["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]
    pod["volumes"] = [{"name": "mark", "emptyDir": {}}]
    pod["containers"][0]["volumeMounts"] = [{"name": "mark", "mountPath": "/mark"}]
    return job


JOBS = [
    pytorch_job(
        "ranks",
        'echo "rank $RANK"; sleep 5; printf "no newline"',
        workers=2,
        worker_script='echo "rank $RANK"',
        run_policy=CLEAN,
        initContainers=[{"name": "prepare", "image": BUSYBOX, "command": ["echo", "prepared"]}],
    ),
    restarting("restarts"),
    # containerd 1.6 drops what it has not read yet when a container exits, hence the pause.
    pytorch_job("large", "seq 100000; sleep 5", run_policy=CLEAN),
    pytorch_job("cancel", UNTIL_STOPPED, terminationGracePeriodSeconds=20),
    batch_job("retried", "hostname; exit 1", backoffLimit=1),
    pytorch_job("suspend", UNTIL_STOPPED, terminationGracePeriodSeconds=20),
    pytorch_job("evict", UNTIL_STOPPED.replace("'echo", "'sleep 8; echo"), terminationGracePeriodSeconds=30),
]


@pytest.fixture(scope="module", params=["watcher", "poll only"])
def running(request, session_stack):
    session_stack.restart("archiver", env={"JOBSVC_LOG_MAX_BYTES": str(CAP)})
    if request.param == "poll only":
        session_stack.services["watcher"].stop()
    team = Team(session_stack)
    jobs = {job["name"]: job for job in map(team.submit, JOBS)}
    for name in ("cancel", "suspend", "evict"):
        wait_for(lambda name=name: team.log(jobs[name]) == "started\n", 180, f"the live log of {name}")
        if name != "evict":
            team.act(jobs[name], name)
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "evict-master-0"}}
    session_stack.kube.create(f"/api/v1/namespaces/{team.namespace}/pods/evict-master-0/eviction", eviction)
    yield team, jobs
    team.close()
    session_stack.restore()


def finished(running, name, state):
    team, jobs = running
    job = team.until(jobs[name], state=state)
    assert team.cluster_pods(job) == {}
    return team, job


def test_every_container_of_every_rank_is_served_once_the_pods_are_gone(running):
    team, job = finished(running, "ranks", "succeeded")

    assert team.log(job) == "rank 0\nno newline"
    assert [team.log(job, pod=f"ranks-worker-{n}") for n in (0, 1)] == ["rank 1\n", "rank 2\n"]
    assert team.log(job, pod="ranks-worker-1", container="prepare") == "prepared\n"
    assert all(run["complete"] for run in team.get(job, "logs/runs").json()["results"])


def test_the_run_before_a_restart_is_kept(running):
    team, jobs = running
    wait_for(lambda: team.log(jobs["restarts"]) == "second\n", 180, "the second run")

    team.act(jobs["restarts"], "cancel")

    team, job = finished(running, "restarts", "cancelled")
    assert team.log(job) == "second\n"
    assert team.log(job, previous="true") == team.log(job, run=1) == "first\n"


def test_the_lead_of_a_batch_job_is_the_pod_that_replaced_the_failed_one(running):
    team, jobs = running
    job = team.until(jobs["retried"], state="failed")

    first, second = (run["pod"] for run in team.get(job, "logs/runs").json()["results"])
    assert (team.log(job, previous="true"), team.log(job)) == (f"{first}\n", f"{second}\n")


def test_a_log_past_the_cap_keeps_its_head_and_tail(running):
    team, job = finished(running, "large", "succeeded")

    lines = team.log(job).splitlines()
    (cut,) = [index for index, line in enumerate(lines) if not line.isdigit()]
    resumes_at = int(lines[cut + 1])
    assert lines[:cut] == [str(n) for n in range(1, cut + 1)]
    assert lines[cut + 1 :] == [str(n) for n in range(resumes_at, 100001)]
    assert lines[cut].startswith(f"[jobsvc] {resumes_at - cut - 1} lines were cut")
    assert CAP * 0.9 < team.get(job, "logs/runs").json()["results"][0]["stored_bytes"] <= CAP


def test_a_cancelled_job_keeps_its_last_words(running):
    team, job = finished(running, "cancel", "cancelled")

    assert team.log(job) == "started\nstopped\n"


def test_a_suspended_attempt_stays_readable_after_resuming(running):
    team, job = finished(running, "suspend", "suspended")

    team.act(job, "resume")
    team.until(job, state="running", attempt=2)

    wait_for(lambda: team.log(job) == "started\n", 60, "the second attempt's log")
    assert team.log(job, attempt=1) == "started\nstopped\n"


def test_an_evicted_pod_is_followed_to_its_end(running):
    team, jobs = running
    job = team.until(jobs["evict"], state="running", attempt=2)

    assert team.log(job, attempt=1) == "started\nstopped\n"
