"""batch/v1 Jobs on real pods, run by the real Job controller. The jobs run side by side."""

from pathlib import Path

from tests.manifests import batch_job

EXAMPLES = Path(__file__).parents[2] / "examples"
TWO_RANKS = {"completionMode": "Indexed", "parallelism": 2, "completions": 2}
MEET = """
if [ "$JOB_COMPLETION_INDEX" = 0 ]; then nc -l -p 7000
else until echo "index $JOB_COMPLETION_INDEX" | nc meet-0.meet 7000; do sleep 1; done; fi
"""
FATAL_42 = {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}}]}
JOBS = [
    (EXAMPLES / "batch.yaml").read_text(),
    (EXAMPLES / "gang.yaml").read_text(),
    (EXAMPLES / "whole-file" / "job.yaml").read_text(),
    batch_job("meet", MEET, pod={"subdomain": "meet"}, **TWO_RANKS),
    batch_job("fails", '[ "$JOB_COMPLETION_INDEX" = 1 ] && exit 3; sleep 600', backoffLimit=0, **TWO_RANKS),
    batch_job("fatal", "exit 42", podFailurePolicy=FATAL_42),
    batch_job("late", "sleep 600", activeDeadlineSeconds=20, **TWO_RANKS),
    batch_job("cancel", "sleep 600", pod={"schedulerName": "yunikorn"}, **TWO_RANKS),
]


def phases(team, job):
    return sorted(pod["status"]["phase"] for pod in team.cluster_pods(job).values())


def test_every_shard_runs_once(module_team, jobs):
    job = module_team.until(jobs["shards"], state="succeeded", kind="Job", backend="operator")

    pods = module_team.get(job, "pods").json()["results"]
    logs = sorted(module_team.log(job, pod=pod["name"]) for pod in pods)
    assert logs == [f"shard {index} of 6 is done\n" for index in range(6)]


def test_the_gang_form_runs_without_a_gang_scheduler_and_says_so(module_team, jobs):
    job = module_team.until(jobs["together"], state="succeeded")

    assert [warning["code"] for warning in job["warnings"]] == ["no_gang"]
    assert phases(module_team, job) == ["Succeeded"] * 3


def test_indexed_pods_find_each_other_by_name(module_team, jobs):
    job = module_team.until(jobs["meet"], state="succeeded")

    (first,) = (name for name in module_team.cluster_pods(job) if name.startswith("meet-0-"))
    assert module_team.log(job, pod=first) == "index 1\n"


def test_one_failing_index_fails_the_job_and_stops_its_peer(module_team, jobs):
    job = module_team.until(jobs["fails"], state="failed", attempt=1)

    assert set(phases(module_team, job)) == {"Failed"}
    pods = module_team.get(job, "pods").json()["results"]
    assert 3 in [pod["containers"][0]["exit_code"] for pod in pods]


def test_a_failure_policy_ends_the_job_without_retries(module_team, jobs):
    job = module_team.until(jobs["fatal"], state="failed")

    assert "42" in job["message"]
    assert phases(module_team, job) == ["Failed"]


def test_the_deadline_leaves_no_pod(module_team, jobs):
    job = module_team.until(jobs["late"], state="failed", reason="deadline_exceeded")

    assert module_team.cluster_pods(job) == {}


def test_a_job_for_a_missing_scheduler_runs_and_cancelling_leaves_no_pod(module_team, jobs):
    job = module_team.until(jobs["cancel"], state="running")
    assert [warning["code"] for warning in job["warnings"]] == ["scheduler_replaced"]
    assert "Running" in phases(module_team, job)

    module_team.act(job, "cancel")

    assert module_team.cluster_pods(module_team.until(job, state="cancelled")) == {}


def test_a_job_runs_with_the_service_the_claim_and_the_secret_of_its_file(module_team, jobs):
    job = module_team.until(jobs["whole"], state="succeeded")

    assert job["warnings"] == []
    assert "open-sesame" not in str(job)
    pods = module_team.get(job, "pods").json()["results"]
    assert "Pod 1 knew the word.\n" in [module_team.log(job, pod=pod["name"]) for pod in pods]
    assert [volume["name"] for volume in module_team.http.get("volumes").json()["results"]] == ["greetings"]
