"""Defaults, and what is refused."""

import pytest

from jobsvc.specs.policy import Policy
from tests.specs.builders import GONE, check, found, render
from tests.specs.volcano.jobs import (
    COMPLETE,
    MAIN,
    MASTER,
    MASTER_LAST,
    OPERATOR,
    POD,
    PODS,
    PYTORCH,
    WORKER,
    job,
    policy,
)

POLICY, GANG, NAME = "spec.policies[0]", "spec.minAvailable", "metadata.name"
RESTART = policy("PodFailed", "RestartJob")
ON_CODE = {"exitCode": 3, "action": "AbortJob"}
HALVES = {"totalPartitions": 2, "partitionSize": 1}
CLAIM = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
DATA = {"mountPath": "/data", "volumeClaimName": "data"}


def mount(path):
    return {f"{POD}.volumes": [{"name": "a"}], f"{MAIN}.volumeMounts": [{"name": "a", "mountPath": path}]}


REFUSED = {
    "no tasks": ({"spec.tasks": []}, "spec.tasks", "required"),
    "same name": ({f"{WORKER}.name": "master"}, f"{WORKER}.name", "duplicate"),
    "no pods": ({f"{MASTER}.replicas": 0, f"{WORKER}.replicas": GONE}, f"{MASTER}.replicas", "too_small"),
    "bad replicas alone": ({f"{WORKER}.replicas": "2", GANG: 3}, f"{WORKER}.replicas", "wrong_type"),
    "task minimum": ({f"{WORKER}.minAvailable": 3}, f"{WORKER}.minAvailable", "too_large"),
    "gang": ({GANG: 4}, GANG, "too_large"),
    "minSuccess": ({"spec.minSuccess": 4}, "spec.minSuccess", "too_large"),
    "gang needs a later task": (MASTER_LAST | {GANG: 3}, GANG, "gang_never_forms"),
    "default gang does": ({f"{MASTER}.dependsOn.name": ["worker"]}, GANG, "gang_never_forms"),
    "task minimums do": (MASTER_LAST | {f"{WORKER}.minAvailable": 1}, GANG, "gang_never_forms"),
    "unknown task": (
        {f"{MASTER}.dependsOn.name": ["wrk"]},
        f"{MASTER}.dependsOn.name[0]",
        "unknown_reference",
    ),
    "cycle": (MASTER_LAST | {f"{WORKER}.dependsOn.name": ["master"]}, f"{MASTER}.dependsOn", "cycle"),
    "waits for itself": ({f"{WORKER}.dependsOn.name": ["worker"]}, f"{WORKER}.dependsOn", "cycle"),
    "highest index": ({NAME: "a" * 54, f"{WORKER}.replicas": 11}, NAME, "invalid_name"),
    "long task name": ({f"{WORKER}.name": "w" * 61}, f"{WORKER}.name", "invalid_name"),
    "dot with svc": (PYTORCH | {NAME: "a.b"}, NAME, "invalid_name"),
    "root queue": ({"spec.queue": "root"}, "spec.queue", "invalid_value"),
    "no cause": ({"spec.policies": [{"action": "AbortJob"}]}, f"{POLICY}.event", "required"),
    "two causes": ({"spec.policies": [RESTART | ON_CODE]}, f"{POLICY}.exitCode", "conflict"),
    "code 0": ({"spec.policies": [ON_CODE | {"exitCode": 0}]}, f"{POLICY}.exitCode", "invalid_value"),
    "code twice": ({"spec.policies": [ON_CODE, ON_CODE]}, "spec.policies[1].exitCode", "duplicate"),
    "event twice": (
        {f"{WORKER}.policies": [RESTART, {"events": ["PodFailed"], "action": "AbortJob"}]},
        f"{WORKER}.policies[1].events[0]",
        "duplicate",
    ),
    "* and another": (
        {"spec.policies": [policy("*", "RestartJob"), COMPLETE]},
        f"{POLICY}.event",
        "conflict",
    ),
    "internal event": (
        {"spec.policies": [policy("OutOfSync", "AbortJob")]},
        f"{POLICY}.event",
        "invalid_value",
    ),
    "unknown action": (
        {"spec.policies": [ON_CODE | {"action": "Abort"}]},
        f"{POLICY}.action",
        "invalid_value",
    ),
    "timeout": ({"spec.policies": [RESTART | {"timeout": "1d"}]}, f"{POLICY}.timeout", "invalid_value"),
    "unknown plugin": ({"spec.plugins.torch": []}, "spec.plugins.torch", "unknown_plugin"),
    "mpi master": ({"spec.plugins.mpi": ["--master=boss"]}, "spec.plugins.mpi", "no_master"),
    "pytorch master": (PYTORCH | {f"{MASTER}.name": "boss"}, "spec.plugins.pytorch", "no_master"),
    "master without pods": (PYTORCH | {f"{MASTER}.replicas": 0}, "spec.plugins.pytorch", "no_master"),
    "port in words": ({"spec.plugins.mpi": ["--port=ssh"]}, "spec.plugins.mpi[0]", "invalid_value"),
    "port range": ({"spec.plugins.pytorch": ["--port", "70000"]}, "spec.plugins.pytorch[0]", "invalid_value"),
    "relative folder": (
        {"spec.plugins.ssh": ["--ssh-key-file-path=~"]},
        "spec.plugins.ssh[0]",
        "invalid_value",
    ),
    "plugin's folder": (PYTORCH | mount("/etc/volcano"), f"{MAIN}.volumeMounts[0].mountPath", "conflict"),
    "plugin's volume": (
        PYTORCH | {f"{POD}.volumes": [{"name": "train-svc"}]},
        f"{POD}.volumes[0].name",
        "conflict",
    ),
    "plugin's port": (
        PYTORCH | {f"{MAIN}.ports": [{"name": "pytorchjob-port", "containerPort": 29500}]},
        f"{MAIN}.ports[0].containerPort",
        "conflict",
    ),
    "host list": (PYTORCH | {NAME: "a" * 40, f"{WORKER}.replicas": 2000}, f"{WORKER}.replicas", "too_large"),
    "no claim": ({"spec.volumes": [{"mountPath": "/data"}]}, "spec.volumes[0]", "required"),
    "two claims": (
        {"spec.volumes": [DATA | {"volumeClaim": CLAIM}]},
        "spec.volumes[0].volumeClaim",
        "conflict",
    ),
    "claim without size": (
        {"spec.volumes": [{"mountPath": "/a", "volumeClaim": CLAIM | {"resources": {}}}]},
        "spec.volumes[0].volumeClaim.resources.requests.storage",
        "required",
    ),
    "path twice": ({"spec.volumes": [DATA, DATA]}, "spec.volumes[1].mountPath", "duplicate"),
    "path in both": (
        {"spec.volumes": [DATA]} | mount("/data"),
        f"{MAIN}.volumeMounts[0].mountPath",
        "conflict",
    ),
    "numa": ({f"{WORKER}.topologyPolicy": "restricted"}, f"{MAIN}.resources.requests.cpu", "invalid_value"),
    "two tiers": (
        {"spec.networkTopology": {"highestTierAllowed": 1, "highestTierName": "rack"}},
        "spec.networkTopology.highestTierName",
        "conflict",
    ),
    "partitions": (
        {f"{WORKER}.partitionPolicy": HALVES | {"partitionSize": 2}},
        f"{WORKER}.replicas",
        "conflict",
    ),
    "least partitions": (
        {f"{WORKER}.partitionPolicy": HALVES | {"minPartitions": 1}, f"{WORKER}.minAvailable": 2},
        f"{WORKER}.minAvailable",
        "conflict",
    ),
    "backoff limit": (
        {"metadata.annotations": {"jobsvc/backoff-limit": "many"}},
        "metadata.annotations.jobsvc/backoff-limit",
        "invalid_value",
    ),
}
NEEDS_VOLCANO = {
    "spec.volumes": {"spec.volumes": [DATA, {"mountPath": "/out", "volumeClaim": CLAIM}]},
    "spec.networkTopology": {"spec.networkTopology": {"highestTierAllowed": 1}},
    "spec.runningEstimate": {"spec.runningEstimate": "1h30m"},
    "spec.plugins.tensorflow": {"spec.plugins.tensorflow": ["--port=5000"]},
    f"{WORKER}.partitionPolicy": {f"{WORKER}.partitionPolicy": HALVES},
    f"{WORKER}.topologyPolicy": {f"{WORKER}.topologyPolicy": "restricted", f"{MAIN}.resources.limits.cpu": 2},
    f"{POLICY}.action": {"spec.policies": [policy("PodFailed", "RestartTask")]},
    f"{POLICY}.timeout": {"spec.policies": [RESTART | {"timeout": "5m"}]},
    f"{POLICY}.events[1]": {"spec.policies": [{"events": ["PodFailed", "Unknown"], "action": "RestartJob"}]},
}


@pytest.mark.parametrize("target", [OPERATOR, PODS], ids=["operator", "pods"])
@pytest.mark.parametrize("name", REFUSED)
def test_one_fault_gives_one_error(name, target):
    edits, field, code = REFUSED[name]
    assert found(check(job(edits), target).errors) == [(field, code)]


@pytest.mark.parametrize("field", NEEDS_VOLCANO)
def test_plain_pods_refuse_what_only_volcano_does(field):
    assert check(job(NEEDS_VOLCANO[field]), OPERATOR).errors == []
    (error,) = check(job(NEEDS_VOLCANO[field]), PODS).errors
    assert (str(error.path), error.message[:13]) == (field, "needs Volcano")


@pytest.mark.parametrize(("name", "most"), [("default gang does", 2), ("task minimums do", 1)])
def test_the_gang_size_that_an_error_proposes_is_accepted(name, most):
    edits = REFUSED[name][0]
    assert f"at most {most}:" in check(job(edits), OPERATOR).errors[0].message
    assert check(job(edits | {GANG: most}), OPERATOR).errors == []


def test_a_dot_in_the_name_is_refused_only_where_it_becomes_a_host_name():
    assert check(job({NAME: "a.b"}), OPERATOR).errors == []
    assert found(check(job({NAME: "a.b"}), PODS).errors) == [(NAME, "invalid_name")]


def test_the_webhooks_defaults():
    edits = {
        f"{MASTER}.minAvailable": 0,
        f"{WORKER}.name": GONE,
        f"{WORKER}.partitionPolicy": HALVES | {"minPartitions": 1, "networkTopology": {}},
        f"{POD}.hostNetwork": True,
        "spec.plugins": {"mpi": None},
    }
    checked = check(job(edits), OPERATOR)

    spec = checked.manifest["spec"]
    master, worker = spec.pop("tasks")
    assert spec == {
        "schedulerName": "volcano",
        "queue": "default",
        "maxRetry": 3,
        "minAvailable": 1,
        "plugins": {"mpi": [], "svc": [], "ssh": []},
    }
    assert (master["minAvailable"], master["maxRetry"]) == (0, 3)
    assert (worker["name"], worker["minAvailable"]) == ("default1", 1)
    assert worker["partitionPolicy"]["networkTopology"] == {"mode": "hard"}
    assert worker["template"]["spec"]["dnsPolicy"] == "ClusterFirstWithHostNet"
    assert ("spec.plugins.ssh", "defaulted") in found(checked.changes)


@pytest.mark.parametrize("target", [OPERATOR, PODS], ids=["operator", "pods"])
@pytest.mark.parametrize(
    ("edits", "limit", "listed"),
    [
        pytest.param({}, 6, True, id="the cluster's"),
        pytest.param({"metadata.annotations": {"jobsvc/backoff-limit": "20"}}, 20, False, id="the user's"),
        pytest.param(
            {f"{WORKER}.policies": [policy("TaskFailed", "RestartJob")]}, 10, True, id="after a policy"
        ),
    ],
)
def test_containers_do_not_restart_for_ever(edits, limit, listed, target):
    checked = check(job({f"{POD}.restartPolicy": "OnFailure"} | edits), target)
    assert checked.plan.run.backoff_limit == limit
    assert (("metadata.annotations.jobsvc/backoff-limit", "defaulted") in found(checked.changes)) is listed


def test_the_ttl_is_ours_to_apply():
    rendering = render(job({"spec.ttlSecondsAfterFinished": 0}), OPERATOR)
    assert rendering.plan.run.ttl_seconds == 0
    assert "ttlSecondsAfterFinished" not in rendering.owner["spec"]


def test_the_image_that_volcano_waits_in_is_held_to_the_tenants_registries():
    ours = Policy(allowed_registries=["sandbox.local"])
    waits = job({"spec.plugins.pytorch": ["--wait-master-enabled"]})

    assert found(check(waits, OPERATOR, policy=ours).errors) == [
        ("spec.plugins.pytorch", "registry_not_allowed")
    ]
    assert check(waits, PODS, policy=ours).errors == []
