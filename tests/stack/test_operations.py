"""Webhooks, metrics and the service's own log, with a job on real pods."""

import json

from prometheus_client.parser import text_string_to_metric_families

from sandbox.waiting import wait_for
from tests.manifests import pytorch_job
from tests.receiver import receiving

SECRET = "hunter2-in-the-environment"


def test_a_job_can_be_followed_by_webhook_metrics_and_log(team, stack):
    stack.restart(
        "web", "notifier", env={"JOBSVC_WEBHOOK_NETWORKS": "127.0.0.1/32", "JOBSVC_METRICS_TOKEN": "scraper"}
    )
    manifest = pytorch_job(script="sleep 3")
    (container,) = manifest["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]["containers"]
    container["env"] = [{"name": "PASSWORD", "value": SECRET}]

    with receiving() as receiver:
        receiver.statuses.append(503)
        hook = {"url": f"http://127.0.0.1:{receiver.port}", "states": ["succeeded"]}
        team.http.post("webhooks", json=hook).raise_for_status()
        job = team.http.post("jobs", json=manifest, headers={"X-Request-ID": "trace-1"}).json()
        team.until(job, state="succeeded")
        wait_for(lambda: len(receiver.requests) == 2, 60, "the webhook and its retry")
    assert json.loads(receiver.requests[1][1])["data"]["id"] == job["id"]

    assert [stack.client(token).get("/metrics").status_code for token in ("wrong", team.token)] == [401, 403]
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(stack.client("scraper").get("/metrics").text)
        for sample in family.samples
    }
    assert samples["jobsvc_jobs", "succeeded", team.name] == samples["jobsvc_cluster_up", "default"] == 1
    for name in ("queue_wait", "status_lag"):
        assert samples[f"jobsvc_{name}_seconds", "0.5"] > 0
    assert samples["jobsvc_cluster_poll_age_seconds", "default"] < float("inf")

    text = "".join(process.log.read_text() for process in stack.services.values())
    entries = [json.loads(line) for line in text.splitlines() if job["id"] in line]
    changes = {entry["state"]: entry for entry in entries if "state" in entry}
    assert (changes["queued"]["request_id"], changes["succeeded"]["job_id"]) == ("trace-1", job["id"])
    assert not [secret for secret in (SECRET, team.token, stack.admin_token) if secret in text]
