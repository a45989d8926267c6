"""PyTorchJobs on real pods, through gunicorn and Celery. The jobs run side by side."""

from sandbox.waiting import wait_for
from tests.manifests import pytorch_job

JOBS = [
    pytorch_job(
        "meet",
        'nc -l -p "$MASTER_PORT"',
        workers=1,
        worker_script='until echo "rank $RANK" | nc "$MASTER_ADDR" "$MASTER_PORT"; do sleep 1; done',
    ),
    pytorch_job("exit-1", "exit 1"),
    pytorch_job("worker-fails", "sleep 600", workers=1, worker_script="exit 3"),
    pytorch_job("crashes", "exit 1", restart="OnFailure", run_policy={"backoffLimit": 1}),
    pytorch_job("retryable", "exit 137", restart="ExitCode", run_policy={"backoffLimit": 2}),
    pytorch_job("permanent", "exit 2", restart="ExitCode"),
    pytorch_job("clean", "true", run_policy={"cleanPodPolicy": "All"}),
    pytorch_job("cancel", "sleep 600", workers=1),
]


def test_ranks_find_each_other(module_team, jobs):
    job = module_team.until(jobs["meet"], state="succeeded")

    states = dict.fromkeys(state for state, _, _ in module_team.history(job) if state)
    assert [state for state in states if state != "running"] == [
        "queued",
        "starting",
        "stopping",
        "succeeded",
    ]
    assert module_team.stack.kube.logs(module_team.namespace, "meet-master-0") == "rank 1\n"


def test_a_script_that_exits_1_fails(module_team, jobs):
    job = module_team.until(jobs["exit-1"], state="failed", reason="pod_failed")

    assert "exit-1-master-0" in job["message"]
    (pod,) = module_team.get(job, "pods").json()["results"]
    assert (pod["phase"], pod["containers"][0]["exit_code"]) == ("Failed", 1)


def test_a_failed_workers_peers_are_stopped_and_kept(module_team, jobs):
    job = module_team.until(jobs["worker-fails"], state="failed")

    assert "worker-fails-worker-0" in job["message"]
    assert [pod["status"]["phase"] for pod in module_team.cluster_pods(job).values()] == ["Failed", "Failed"]


def test_restarts_end_at_the_backoff_limit(module_team, jobs):
    assert module_team.until(jobs["crashes"], state="failed")["reason"] == "backoff_limit_exceeded"


def test_exit_code_policy_retries_only_signals(module_team, jobs):
    retried = module_team.until(jobs["retryable"], state="failed")
    permanent = module_team.until(jobs["permanent"], state="failed")

    assert (retried["reason"], retried["attempt"]) == ("backoff_limit_exceeded", 1)
    assert permanent["reason"] == "pod_failed"


def test_clean_pod_policy_all_leaves_no_pod(module_team, jobs):
    assert module_team.cluster_pods(module_team.until(jobs["clean"], state="succeeded")) == {}


def test_a_cancelled_job_leaves_no_pod(module_team, jobs):
    job = module_team.until(jobs["cancel"], state="running")
    assert len(module_team.cluster_pods(job)) == 2

    assert module_team.act(job, "cancel")["state"] == "stopping"

    assert module_team.cluster_pods(module_team.until(job, state="cancelled")) == {}


def test_a_job_submitted_while_redis_is_down_runs_once_it_is_back(team, stack):
    stack.redis.kill()

    job = team.submit(pytorch_job())
    assert team.get(job).json()["state"] == "queued"
    stack.redis.start()

    assert team.until(job, state="succeeded")["attempt"] == 1


def test_the_watcher_alone_brings_status(team, stack):
    job = team.until(team.submit(pytorch_job(script="sleep 600")), state="running")
    stack.services["beat"].stop()

    team.stack.kube.delete(f"/api/v1/namespaces/{team.namespace}/pods/train-master-0")

    wait_for(lambda: "pod_lost" in [reason for _, reason, _ in team.history(job)], 60, "the loss to be seen")
