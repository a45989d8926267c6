"""TFJob, PaddleJob and JobSet on real pods with no operator. The jobs run side by side."""

import json
from pathlib import Path

import yaml

from tests.manifests import UNTIL_STOPPED
from tests.specs.kinds.builders import jobset, replicated, training_job


def example(name):
    job = yaml.safe_load(Path(f"examples/{name}.yaml").read_text())
    return job | {"metadata": {"name": name}}


def reading(job, key, variable):
    (container,) = job["template"]["spec"]["template"]["spec"]["containers"]
    container["env"] = [
        {"name": variable, "valueFrom": {"fieldRef": {"fieldPath": f"metadata.labels['{key}']"}}}
    ]
    return job


JOBS = [
    example("tensorflow"),
    example("paddle"),
    training_job(
        "TFJob", {"Worker": 2}, "first", {"Worker": f'case "$HOSTNAME" in *-0) exit;; esac; {UNTIL_STOPPED}'}
    ),
    training_job(
        "TFJob", {"Worker": 2}, "second", {"Worker": 'case "$HOSTNAME" in *-1) exit;; esac; sleep 8; exit 3'}
    ),
    training_job("PaddleJob", {"Master": 1, "Worker": 1}, "masters", {"Worker": UNTIL_STOPPED}),
    jobset(
        replicated("server", "trap exit TERM; nc -ll -p 80 -e echo hello & wait"),
        replicated(
            "client",
            'until nc served-server-0-0.peers 80; do sleep 1; done; echo "$JOB_COMPLETION_INDEX"',
            replicas=2,
            after={"server": "Ready"},
        ),
        name="served",
        network={"subdomain": "peers"},
        successPolicy={"operator": "All", "targetReplicatedJobs": ["client"]},
    ),
    jobset(
        reading(replicated("main", '[ "$RUN" = 1 ]'), "jobset.sigs.k8s.io/restart-attempt", "RUN"),
        name="restarts",
        failurePolicy={"maxRestarts": 1},
    ),
    jobset(replicated("main", "exit 4", backoffLimit=1), name="gives-up"),
]


def logs_of(team, job):
    return {pod["name"]: team.log(job, pod=pod["name"]) for pod in team.get(job, "pods").json()["results"]}


def test_a_tfjobs_workers_reach_the_address_in_tf_config(module_team, jobs):
    job = module_team.until(jobs["tensorflow"], state="succeeded")

    config, answer = module_team.log(job).splitlines()
    host = f"tensorflow-{{}}.{module_team.namespace}.svc:2222".format
    assert json.loads(config) == {
        "cluster": {"ps": [host("ps-0")], "worker": [host("worker-0"), host("worker-1")]},
        "task": {"type": "worker", "index": 0},
        "environment": "cloud",
    }
    assert answer == "weights"
    assert module_team.cluster_pods(job)["tensorflow-ps-0"]["status"]["phase"] != "Running"


def test_worker_0_alone_decides_a_tfjob(module_team, jobs):
    module_team.until(jobs["first"], state="succeeded")
    assert "second-worker-0" in module_team.until(jobs["second"], state="failed")["message"]


def test_a_paddle_jobs_lead_is_told_its_own_address(module_team, jobs):
    job = module_team.until(jobs["paddle"], state="succeeded")

    told = "PADDLE_JOB_ID=paddle\nPADDLE_MASTER={}:36543\nPADDLE_NNODES=2\n".format
    logs = logs_of(module_team, job)
    address = module_team.cluster_pods(job)["paddle-worker-0"]["status"]["podIP"]
    assert logs == {"paddle-worker-0": told(address), "paddle-worker-1": told("paddle-worker-0")}


def test_a_paddle_job_succeeds_with_its_masters(module_team, jobs):
    assert module_team.until(jobs["masters"], state="succeeded")["attempt"] == 1


def test_a_jobset_succeeds_with_its_targets_which_reach_the_others_by_name(module_team, jobs):
    logs = logs_of(module_team, module_team.until(jobs["served"], state="succeeded"))

    assert [logs[f"served-client-{copy}-0"].split()[-2:] for copy in (0, 1)] == [["hello", "0"]] * 2


def test_a_jobset_restarts_as_a_whole(module_team, jobs):
    assert module_team.until(jobs["restarts"], state="succeeded")["attempt"] == 2


def test_a_jobset_fails_once_a_job_is_past_its_backoff_limit(module_team, jobs):
    job = module_team.until(jobs["gives-up"], state="failed")

    assert (job["reason"], job["attempt"], job["failure"]["exit_code"]) == ("backoff_limit_exceeded", 1, 4)
