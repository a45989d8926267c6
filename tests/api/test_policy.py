"""Setting a tenant's policy and approval rules, and what they do to a submission."""

from dataclasses import asdict
from importlib import import_module

import pytest
from django.apps import apps

from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.models import Job
from jobsvc.specs.policy import Policy
from jobsvc.specs.policy.terms import PLACEMENT_FIELDS
from tests.manifests import batch_job, elastic_job, gpu_job, pytorch_job
from tests.specs.policy.jobs import KINDS
from tests.specs.policy.test_pod_rules import NETWORKS, claiming


@pytest.fixture
def set_policy(tenant, platform_admin):
    return lambda **changes: platform_admin.request("PATCH", "policy", changes)


@pytest.fixture
def set_rules(tenant, platform_admin):
    return lambda *rules: platform_admin.request("PUT", "approval-rules", {"rules": rules})


def fields(response):
    return [error["field"] for error in response.json()["errors"]]


def lasting(seconds, **options):
    return pytorch_job(run_policy={"activeDeadlineSeconds": seconds}, **options)


def test_a_new_tenant_has_the_default_policy_and_a_change_keeps_the_rest(owner, set_policy):
    defaults = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in asdict(Policy()).items()
        if name not in PLACEMENT_FIELDS
    }
    assert owner.get("policy").json() == defaults

    set_policy(allow_tokens=True)
    set_policy(max_priority=5)

    assert owner.get("policy").json() == defaults | {"allow_tokens": True, "max_priority": 5}


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"pod_security": "strict"}, "pod_security"),
        ({"allowed_registry": ["docker.io"]}, "allowed_registry"),
        ({"allowed_registries": "docker.io"}, "allowed_registries"),
        ({"allowed_registries": []}, "allowed_registries"),
        *(
            ({"allowed_registries": [entry]}, "allowed_registries")
            for entry in ("https://docker.io", "*.example.com", "pytorch", "docker.io/a:1", "docker.io/")
        ),
        ({"allowed_queues": ["team-*"]}, "allowed_queues"),
        *(
            ({field: [entry]}, field)
            for field, entries in {
                "allowed_capabilities": ("*", "ALL", "CAP_IPC_LOCK", "ipc_lock"),
                "allowed_host_paths": ("/", "data", "/data/", "/data/..", "/data/*"),
                "allowed_host_namespaces": ("network",),
                "allowed_device_claims": ("one-gpu", "one-gpu=1", "one-gpu=nvidia.com/gpu:0.5"),
            }.items()
            for entry in entries
        ),
        ({"default_memory": "1GB"}, "default_memory"),
        ({"default_cpu": "-1"}, "default_cpu"),
        ({"max_run_seconds": 0}, "max_run_seconds"),
        ({"max_run_seconds": 2**31}, "max_run_seconds"),
        ({"max_run_seconds": 60, "default_run_seconds": 61}, "default_run_seconds"),
    ],
    ids=str,
)
def test_a_bad_policy_is_refused_by_field_and_changes_nothing(owner, set_policy, changes, field):
    before = owner.get("policy").json()

    (refused,) = fields(set_policy(allow_tokens=True, **changes))

    assert refused.partition("[")[0] == field
    assert owner.get("policy").json() == before


def test_every_way_in_meets_todays_policy(owner, set_policy):
    earlier = owner.submit(pytorch_job())
    owner.act(earlier, "cancel")
    set_policy(allowed_registries=["registry.example.com"])

    responses = [
        *(owner.post(path, pytorch_job()) for path in ("jobs", "jobs?dry_run=true")),
        *(owner.post(path, [pytorch_job()]) for path in ("jobs/bulk", "jobs/bulk?dry_run=true")),
        owner.act(earlier, "resubmit"),
    ]

    assert [response.json()["errors"][0]["code"] for response in responses] == ["registry_not_allowed"] * 5


@pytest.mark.parametrize(
    ("terms", "job", "seconds"),
    [
        ({}, pytorch_job(), None),
        ({"max_run_seconds": 60}, pytorch_job(), 60),
        ({"max_run_seconds": 60, "default_run_seconds": 30}, pytorch_job(), 30),
        ({"max_run_seconds": 60, "default_run_seconds": 30}, lasting(45), 45),
    ],
)
def test_a_jobs_deadline(owner, set_policy, terms, job, seconds):
    set_policy(**terms)
    assert Job.objects.get(pk=owner.submit(job)["id"]).deadline_seconds == seconds


def test_a_job_cannot_leave_the_tenants_queues_by_naming_none(cluster, owner, set_policy):
    cluster.gang_scheduler, cluster.default_queue = "volcano", "shared"
    cluster.save()
    set_policy(allowed_queues=["vision", "vision-urgent"])

    def queue(name):
        job = pytorch_job(run_policy={"schedulingPolicy": {"queue": name} if name else {}})
        answer = owner.post("jobs?dry_run=true", job).json()
        groups = [obj["spec"]["queue"] for obj in answer.get("objects", ()) if obj["kind"] == "PodGroup"]
        return groups[0] if groups else answer["errors"][0]["code"]

    assert [queue(name) for name in ("", "default", "vision-urgent", "shared")] == [
        *("vision", "vision", "vision-urgent", "queue_not_allowed")
    ]


def test_default_requests_count_towards_the_quota(owner, platform_admin):
    platform_admin.request("PATCH", "/api/v1/tenants/vision", {"quota": {"cpu": "100m"}})

    assert owner.submit(pytorch_job(workers=1))["resources"] == {"cpu": "100m", "memory": "128Mi"}
    assert owner.post("jobs", pytorch_job("three", workers=2)).json()["errors"][0]["code"] == "exceeds_quota"


@pytest.fixture
def set_quota(tenant, platform_admin):
    return lambda quota: platform_admin.request("PATCH", "/api/v1/tenants/vision", {"quota": quota})


@pytest.mark.parametrize("name", ["nvidia.com/mig-1g.5gb", "google.com/tpu", "volcano.sh/vgpu-memory"])
def test_a_quota_that_lists_an_accelerator_allows_no_other(owner, tenant, set_quota, name):
    queued = owner.submit(pytorch_job("earlier", resources={name: 8}))

    set_quota({"nvidia.com/gpu": "1"})
    admit_jobs(tenant.id)

    (error,) = owner.post("jobs", pytorch_job(resources={name: 8})).json()["errors"]
    assert error["code"] == owner.job(queued)["reason"] == "exceeds_quota"
    assert "lists 1 nvidia.com/gpu and so allows no other accelerator" in error["message"]
    assert owner.post("jobs", pytorch_job(resources={"vpc.amazonaws.com/efa": 4})).status_code == 201

    set_quota({"cpu": "8", "rdma/hca": "1"})
    admit_jobs(tenant.id)

    assert owner.job(queued)["state"] == "starting"


def test_a_quota_of_half_a_gpu_is_refused(set_quota):
    assert fields(set_quota({"nvidia.com/gpu": "0.5", "cpu": "0.5"})) == ["quota.nvidia.com/gpu"]


def test_storage_and_device_claims_count_towards_the_quota(owner, set_policy, set_quota):
    set_policy(allowed_device_claims=["pair=nvidia.com/gpu:2"])
    job = KINDS["batch"].job(
        claiming() | {"spec.resourceClaims": [{"name": "gpus", "resourceClaimTemplateName": "pair"}]},
        {"spec.parallelism": 2},
    )

    for quota in ({"storage": "1Gi"}, {"nvidia.com/gpu": "3"}):
        set_quota(quota)
        assert owner.post("jobs", job).json()["errors"][0]["code"] == "exceeds_quota"
    set_quota({"storage": "2Gi", "nvidia.com/gpu": "4"})
    assert owner.submit(job)["resources"].items() >= {"storage": "2Gi", "nvidia.com/gpu": "4"}.items()


def test_the_upgrade_leaves_a_tenant_what_it_had(owner):
    migration = import_module("jobsvc.tenants.migrations.0006_safe_policy_defaults")
    job = KINDS["batch"].job(
        {
            "metadata.annotations": {NETWORKS: "roce"},
            "spec.runtimeClassName": "nvidia",
            "spec.volumes": [{"name": "data", "nfs": {"server": "files.example.com", "path": "/"}}],
            "spec.resourceClaims": [{"name": "gpus", "resourceClaimTemplateName": "pair"}],
        }
    )
    assert len(fields(owner.post("jobs", job))) == 4

    migration.keep_what_tenants_had(apps, None)

    assert owner.submit(job)["state"] == "queued"


def growing_to(workers):
    job = elastic_job(workers=workers, resources={"nvidia.com/gpu": 1})
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["replicas"] = 1
    return job


def urgent(priority):
    return pytorch_job(annotations={"jobsvc/priority": str(priority)})


# A rule, a job that it holds, and the nearest that it does not.
RULES = {
    "GPUs": ({"gpus_above": 2}, gpu_job("a", 3), gpu_job("a", 2)),
    "GPUs of all pods": ({"gpus_above": 2}, gpu_job("a", 1, workers=2), gpu_job("a", 1, workers=1)),
    "GPUs at its largest": ({"gpus_above": 2}, growing_to(3), growing_to(2)),
    "any GPU": ({"gpus_above": 0}, pytorch_job(resources={"amd.com/gpu": 1}), pytorch_job()),
    "an unknown accelerator": (
        {"gpus_above": 0},
        pytorch_job(resources={"example.com/npu": 1}),
        pytorch_job(resources={"rdma/hca": 1}),
    ),
    "a share in each pod": (
        {"gpus_above": 2},
        pytorch_job(workers=2, resources={"aliyun.com/gpu-mem": 8}),
        pytorch_job(workers=1, resources={"aliyun.com/gpu-mem": 8}),
    ),
    "run time": ({"run_seconds_above": 60}, lasting(61), lasting(60)),
    "no deadline": ({"run_seconds_above": 60}, pytorch_job(), lasting(1)),
    "priority": ({"priority_above": 0}, urgent(1), urgent(0)),
    "kind": ({"kinds": ["Job", "MPIJob"]}, batch_job(), pytorch_job()),
    "all its conditions": ({"kinds": ["PyTorchJob"], "gpus_above": 2}, gpu_job("a", 3), gpu_job("a", 1)),
}


@pytest.mark.parametrize(("rule", "held", "free"), RULES.values(), ids=RULES)
def test_an_approval_rule(owner, set_rules, rule, held, free):
    set_rules({"name": "another", "gpus_above": 100}, {"name": "the rule", **rule})

    assert owner.post("jobs?dry_run=true", free).json()["state"] == "queued"
    job = owner.submit(held)
    assert (job["state"], '"the rule"' in job["message"]) == ("awaiting_approval", True)


def test_the_tenants_default_deadline_counts_for_a_rule(owner, set_policy, set_rules):
    set_rules({"name": "long", "run_seconds_above": 60})
    set_policy(default_run_seconds=60)

    assert owner.submit(pytorch_job())["state"] == "queued"


@pytest.mark.parametrize(
    ("rule", "field"),
    [
        ({"name": "kept"}, "name"),
        ({"gpus_above": 1}, "name"),
        ({"name": "a", "gpus": 1}, "gpus"),
        ({"name": "a", "gpus_above": -1}, "gpus_above"),
        ({"name": "a", "kinds": ["PytorchJob"]}, "kinds"),
    ],
    ids=str,
)
def test_a_bad_rule_is_refused_by_field_and_the_old_ones_stay(owner, set_rules, rule, field):
    before = set_rules({"name": "old"}).json()

    assert fields(set_rules({"name": "kept"}, rule)) == [f"rules[1].{field}"]
    assert owner.get("approval-rules").json() == before


def test_what_was_approved_is_what_runs(owner, member, set_policy, set_rules):
    set_rules({"name": "everything"})
    job = owner.submit(pytorch_job())

    set_rules()
    set_policy(default_cpu="4")

    assert owner.job(job)["state"] == "awaiting_approval"
    assert [owner.act(job, action).status_code for action in ("suspend", "resume", "resubmit")] == [409] * 3
    assert member("approver").act(job, "approve").json()["state"] == "queued"
    assert owner.job(job)["manifest"] == job["manifest"]
