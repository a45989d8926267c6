"""New attempts for a crash, and for a node's fault that shows only after its peers have died."""

import pytest

from tests.manifests import BUSYBOX, pytorch_job

FORM = {"form": "pytorch", "name": "train", "image": BUSYBOX, "command": "true", "workers": 2, "retry": 1}


def test_a_short_forms_retry_starts_all_ranks_again_and_then_runs_out(bench):
    job = bench.launch(FORM)

    for attempt in (1, 2):
        bench.until(job, attempt=attempt, reason="pods_starting")
        bench.end_pod("train-worker-0", 3)
        bench.end_pod("train-master-0", 1)
        bench.step()

    bench.until(job, state="failed", reason="backoff_limit_exceeded", attempt=2, disruptions=0)
    assert (job.failure.attempt, job.failure.exit_code) == (2, 3)


@pytest.mark.parametrize(
    ("allowed", "end"), [(5, {"attempt": 2}), (0, {"state": "failed", "reason": "evicted"})]
)
def test_a_peer_that_dies_first_does_not_hide_an_eviction(bench, allowed, end):
    bench.configure(max_disruptions=allowed)
    job = bench.launch(pytorch_job(workers=1))
    bench.run_pod("train-worker-0")
    bench.end_pod("train-master-0", 1)
    bench.until(job, state="stopping", reason="pod_failed")

    marked = {"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet"}
    said = "The node was low on resource: ephemeral-storage. Threshold quantity: 1Gi."
    bench.end_pod("train-worker-0", 137, reason="Evicted", message=said, conditions=[marked])

    bench.until(job, **end)
    assert "ran short of disk space" in job.events.filter(reason="evicted").first().message
    assert allowed or job.failure.pod == "train-worker-0"
