"""`jobsvc admin cluster test` on the sandbox, as it is and with something broken."""

import json
import signal

import pytest

from jobsvc.client.conformance.cases import CASES
from jobsvc.specs.kinds import kind_names
from sandbox.waiting import wait_for
from tests.stack.test_command import Shell
from tests.team import PATIENCE

TEST = "admin cluster test default"
TENANT = "conformance-default"


@pytest.fixture
def shell(stack, team, tmp_path):
    """With the variables that `make run` writes."""
    return Shell(tmp_path, url=stack.url, token=team.token, tenant=team.name, admin_token=stack.admin_token)


def jobs_of(stack, tenant):
    with stack.client() as admin:
        return admin.get(f"/api/v1/tenants/{tenant}/jobs").raise_for_status().json()["results"]


def test_the_sandbox_passes_every_case_of_every_kind(shell, stack):
    run = shell.start(TEST)
    run.wait(3 * PATIENCE)  # Forty pods run at a time on one node.
    output = shell.finish(run)

    rows = [line.split() for line in output.splitlines()[1:]]
    assert {(kind, case, result) for kind, case, _, result, *_ in rows} == {
        (kind, case, "passed") for kind in kind_names() for case in CASES
    }
    assert "Skipped all or nothing: the cluster has no gang scheduler." in output
    with stack.client() as admin:
        assert admin.get(f"/api/v1/tenants/{TENANT}/policy").json()["allowed_queues"] == ["*"]
    assert jobs_of(stack, TENANT) == stack.kube.pods(f"jobsvc-{TENANT}") == []


def test_an_object_that_stays_in_the_cluster_fails_its_case(shell, stack, team):
    """The service has no record of this one, so only asking the cluster finds it."""
    team.admin.patch(team.path, json={"quota": {"cpu": "1"}}).raise_for_status()
    run = shell.start(f"{TEST} --tenant {team.name} --kind Job --timeout 60s -o json")
    pod, *_ = wait_for(
        lambda: [each for each in stack.kube.pods(team.namespace) if "-success-" in each["metadata"]["name"]],
        PATIENCE,
    )
    metadata = {"name": f"{pod['metadata']['labels']['job-name']}-stray", "namespace": team.namespace}
    stack.kube.apply(
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"clusterIP": "None"}}
    )

    results = {each["case"]: each for each in json.loads(shell.finish(run, status=3))}

    outcomes = {case: each["outcome"] for case, each in results.items()}
    assert outcomes == dict.fromkeys(CASES, "passed") | {"success": "failed", "too-large": "skipped"}
    assert results["success"]["detail"].endswith(f"Left in the cluster: Service/{metadata['name']}.")
    assert "quota" in results["too-large"]["detail"]


def test_an_image_that_nodes_cannot_pull_fails_the_run(shell, stack, team):
    line = f"{TEST} --tenant {team.name} --kind Job --image sandbox.local/missing:1 --timeout 15s"

    (success,) = [row for row in shell(line, status=3).splitlines() if " success " in row]

    assert success.split()[3] == "failed"
    assert "Expected succeeded (completed) in attempt 1, but it is starting" in success
    assert jobs_of(stack, team.name) == []


def test_ctrl_c_removes_the_runs_jobs_and_no_others(shell, stack, team):
    other = team.submit(
        {"form": "gang", "name": "other", "image": "sandbox.local/busybox:1", "command": "true"}
    )
    run = shell.start(f"{TEST} --tenant {team.name} --kind Job")
    wait_for(lambda: len(stack.kube.pods(team.namespace)) > 2, PATIENCE)

    run.send_signal(signal.SIGINT)
    shell.finish(run, status=130)

    assert [job["id"] for job in jobs_of(stack, team.name)] == [other["id"]]
    wait_for(lambda: len(stack.kube.pods(team.namespace)) == 1, PATIENCE)


def test_a_run_that_cannot_begin_says_why(shell, stack):
    shell("admin cluster test east", status=1)
    assert "There is no cluster named 'east'; there is default" in shell.said
    shell(f"{TEST} --tenant nobody", status=1)
    assert "--tenant: there is no tenant named 'nobody'" in shell.said
    del shell.env["JOBSVC_ADMIN_TOKEN"]
    shell(TEST, status=1)
    assert "Only a platform admin" in shell.said
