"""Volcano Jobs as plain pods on a real node, through the API. The jobs run side by side."""

from pathlib import Path

import yaml

from tests.specs.builders import edited
from tests.specs.volcano.jobs import COMPLETE, MAIN, policy, shell, task, volcano_job

EXAMPLES = Path(__file__).parents[2] / "examples"
PLUGINS, FORM = ((EXAMPLES / name).read_text() for name in ("volcano.yaml", "volcano-form.yaml"))
FIRST_FAILS = "exit $((VC_TASK_INDEX == 0))"
READY_LATE = {
    "spec.tasks[0].template.spec.containers[0].readinessProbe": {
        "exec": {"command": ["test", "-e", "/ready"]},
        "periodSeconds": 1,
    }
}
WORKER_DIES = {
    "metadata.name": "worker-dies",
    "spec.tasks[0].template.spec.terminationGracePeriodSeconds": 1,
    f"{MAIN}.command": shell("exit 3"),
}
JOBS = [
    PLUGINS,
    edited(WORKER_DIES, yaml.safe_load(PLUGINS)),
    FORM,
    yaml.safe_load(FORM) | {"name": "form-fails", "command": "exit 4"},
    edited(
        READY_LATE,
        volcano_job(
            "ordered",
            task("server", script="sleep 5; date +%s; touch /ready; sleep infinity"),
            task("client", script="date +%s", dependsOn={"name": ["server"]}, policies=[COMPLETE]),
            minAvailable=1,
        ),
    ),
    volcano_job(
        "restarts", task("a", script="exit 1"), maxRetry=2, policies=[policy("PodFailed", "RestartJob")]
    ),
    volcano_job("aborts", task("a", script="exit 7"), policies=[{"exitCode": 7, "action": "AbortJob"}]),
    volcano_job("tolerates", task("a", 2, FIRST_FAILS), minAvailable=1, plugins={"env": []}),
    volcano_job("enough", task("a", script="true"), task("b", script="sleep 600"), minSuccess=1),
    volcano_job(
        "crashes",
        task("a", 1, "exit 1", "OnFailure", maxRetry=1),
        policies=[policy("TaskFailed", "TerminateJob")],
    ),
]


def test_the_svc_and_pytorch_plugins_bring_the_ranks_together(module_team, jobs):
    job = module_team.until(jobs["roll-call"], state="succeeded")

    assert (job["kind"], job["backend"]) == ("VolcanoJob", "pods")
    assert module_team.log(job).splitlines() == [
        "expecting roll-call-worker-0.roll-call,roll-call-worker-1.roll-call",
        "rank 1 of 3",
        "rank 2 of 3",
    ]


def test_a_failed_worker_terminates_the_job(module_team, jobs):
    job = module_team.until(jobs["worker-dies"], state="failed")

    assert "worker-dies-worker-" in job["message"]


def test_the_short_form_runs_its_command_as_written(module_team, jobs):
    job = module_team.until(jobs["greeting"], state="succeeded")

    assert module_team.log(job) == "hello: from greeting-task-0-0 #1\n"


def test_the_short_form_fails_with_its_command(module_team, jobs):
    assert "4" in module_team.until(jobs["form-fails"], state="failed")["message"]


def test_a_task_starts_once_the_one_it_depends_on_is_ready(module_team, jobs):
    job = module_team.until(jobs["ordered"], state="succeeded")

    assert int(module_team.log(job)) >= int(module_team.log(job, pod="ordered-server-0"))


def test_restart_job_runs_it_max_retry_times(module_team, jobs):
    assert module_team.until(jobs["restarts"], state="failed")["attempt"] == 2


def test_abort_job_suspends_it(module_team, jobs):
    assert module_team.cluster_pods(module_team.until(jobs["aborts"], state="suspended")) == {}


def test_a_failed_pod_is_tolerated_while_min_available_succeed(module_team, jobs):
    job = module_team.until(jobs["tolerates"], state="succeeded")

    phases = {name: pod["status"]["phase"] for name, pod in module_team.cluster_pods(job).items()}
    assert phases == {"tolerates-a-0": "Failed", "tolerates-a-1": "Succeeded"}


def test_min_success_ends_the_job_early(module_team, jobs):
    assert list(module_team.cluster_pods(module_team.until(jobs["enough"], state="succeeded"))) == [
        "enough-a-0"
    ]


def test_task_failed_follows_a_tasks_restarts(module_team, jobs):
    assert module_team.until(jobs["crashes"], state="failed")["reason"] == "crash_loop"


def test_mpirun_reaches_the_workers_with_the_ssh_plugins_keys(team, ml_image):
    launch = (
        "for host in $(cat /etc/volcano/worker.host); do until ssh -q $host true; do sleep 1; done; done; "
        "mpirun --allow-run-as-root --host $MPI_HOST -np 2 hostname"
    )
    policies = [COMPLETE, policy("PodFailed", "TerminateJob")]
    master = task("master", 1, launch, image=ml_image, policies=policies, dependsOn={"name": ["worker"]})
    worker = task("worker", 2, "mkdir -p /run/sshd; /usr/sbin/sshd -De", image=ml_image)

    job = team.submit(volcano_job("ssh", master, worker, minAvailable=2, plugins={"mpi": []}))

    assert {"ssh-worker-0", "ssh-worker-1"} <= set(team.log(team.until(job, state="succeeded")).splitlines())
