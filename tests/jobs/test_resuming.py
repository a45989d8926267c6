"""A resumed job meets today's policy and approval rules, and its run time adds up."""

from datetime import timedelta

import pytest
from django.db.models import F

from jobsvc.jobs.actions import resume_job, suspend_job
from jobsvc.tenants.errors import ConflictError
from jobsvc.tenants.models import Tenant
from sandbox import REPOSITORY
from tests.manifests import batch_job, gpu_job, pytorch_job

EXAMPLES = sorted((REPOSITORY / "examples").glob("*.yaml"))
LARGE = {"name": "large", "gpus_above": 2, "kinds": ["PyTorchJob"]}


def suspended(owner, manifest):
    job = owner.submit(manifest)
    assert owner.act(job, "suspend").json()["state"] == "suspended"
    return job


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda file: file.stem)
def test_every_kind_is_resumed_unchanged_until_the_policy_forbids_it(owner, example):
    job = suspended(owner, example.read_text())

    assert owner.act(job, "resume").json()["state"] == "queued"
    assert [owner.job(job)[part] for part in ("manifest", "changes")] == [job["manifest"], job["changes"]]

    owner.act(job, "suspend")
    Tenant.objects.update(allowed_registries=["registry.example.com"])
    refusal = owner.act(job, "resume").json()

    assert (refusal["code"], refusal["errors"][0]["code"]) == ("no_longer_allowed", "registry_not_allowed")
    assert owner.job(job)["state"] == "suspended"


def test_what_todays_policy_fills_in_is_stored_and_listed(owner):
    job = suspended(owner, batch_job())
    Tenant.objects.update(pod_security="restricted")

    assert owner.act(job, "resume").status_code == 200

    resumed = owner.job(job)
    assert "RuntimeDefault" in str(resumed["manifest"])
    assert len(resumed["changes"]) > len(job["changes"])


def test_a_new_rule_holds_a_resumed_job_which_is_queued_once_approved(tenant, owner, member):
    job = owner.submit(gpu_job("big", 4, run_policy={"suspend": True}))
    tenant.approval_rules.create(**LARGE)

    held = owner.act(job, "resume").json()

    assert (held["state"], held["reason"]) == ("awaiting_approval", "approval_required")
    assert member("approver").act(job, "approve").json()["state"] == "queued"


@pytest.mark.parametrize(
    ("change", "state"),
    [
        ({}, "queued"),
        ({"name": "renamed"}, "queued"),
        ({"gpus_above": 3}, "queued"),
        ({"run_seconds_above": 60}, "queued"),
        ({"gpus_above": 1}, "awaiting_approval"),
        ({"gpus_above": None}, "awaiting_approval"),
        ({"kinds": []}, "awaiting_approval"),
    ],
    ids=str,
)
def test_an_approval_stands_unless_its_rule_has_tightened(owner, platform_admin, change, state):
    platform_admin.request("PUT", "approval-rules", {"rules": [LARGE]})
    job = owner.submit(gpu_job("big", 4))
    platform_admin.act(job, "approve")
    owner.act(job, "suspend")

    assert platform_admin.request("PUT", "approval-rules", {"rules": [LARGE | change]}).status_code == 200

    assert owner.act(job, "resume").json()["state"] == state


def run_and_suspend(bench, job, attempt, seconds):
    bench.until(job, attempt=attempt)
    job.attempts.filter(number=attempt).update(created_at=F("created_at") - timedelta(seconds=seconds))
    suspend_job(bench.owner.access, job.id)
    bench.until(job, state="suspended")


@pytest.mark.parametrize(
    ("make", "backend", "limit_at_first"), [(pytorch_job, "pods", 10_000), (batch_job, "operator", None)]
)
def test_run_time_adds_up_over_suspensions(bench, make, backend, limit_at_first):
    Tenant.objects.update(max_run_seconds=limit_at_first)
    job = bench.launch(make())
    run_and_suspend(bench, job, 1, 6000)
    Tenant.objects.update(max_run_seconds=10_000)

    resume_job(bench.owner.access, job.id)
    run_and_suspend(bench, job, 2, 0)

    second = job.attempts.get(number=2)
    assert job.backend == backend
    assert 3800 < (job.deadline_at - second.created_at).total_seconds() <= 4000

    job.attempts.filter(number=2).update(created_at=second.created_at - timedelta(seconds=4000))
    with pytest.raises(ConflictError, match="has run for all of its 10000 s"):
        resume_job(bench.owner.access, job.id)
