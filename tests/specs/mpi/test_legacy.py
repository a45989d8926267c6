import pytest

from tests.specs.builders import GONE, check, found
from tests.specs.mpi.builders import (
    GPU,
    KUBEDL,
    V1,
    V1ALPHA1,
    V1ALPHA2,
    WORKER,
    first_container,
    legacy_job,
    mpi_job,
    role,
)

MAIN = "spec.template.spec.containers[0]"
PAIRS = [("gpus", "gpusPerNode"), ("processingUnits", "processingUnitsPerNode")]


def size_of(job, resource=GPU):
    checked = check(job)
    assert checked.errors == []
    manifest = checked.manifest
    units = first_container(manifest, "Worker")["resources"]["limits"].get(resource)
    return role(manifest, "Worker")["replicas"], manifest["spec"]["slotsPerWorker"], units


@pytest.mark.parametrize("version", [V1ALPHA1, KUBEDL])
@pytest.mark.parametrize("fields", PAIRS, ids=lambda pair: pair[0])
@pytest.mark.parametrize(
    ("numbers", "size"),
    [
        ((4, 8), (1, 4, 4)),
        ((8, 8), (1, 8, 8)),
        ((16, 8), (2, 8, 8)),
        ((24, 8), (3, 8, 8)),
        ((6, 3), (2, 3, 3)),
        ((3, None), (3, 1, 1)),
        ((0, 8), (1, 1, None)),
    ],
    ids=str,
)
def test_a_total_is_divided_among_workers(version, fields, numbers, size):
    assert size_of(legacy_job(version=version, **dict(zip(fields, numbers, strict=True)))) == size


@pytest.mark.parametrize(("total", "per_node"), PAIRS)
@pytest.mark.parametrize("numbers", [(12, 8), (20, 8), (9, 4)], ids=str)
def test_a_remainder_is_refused_in_the_users_own_fields(total, per_node, numbers):
    (error,) = check(legacy_job(**{total: numbers[0], per_node: numbers[1]})).errors
    assert (str(error.path), error.code) == (f"spec.{total}", "not_a_multiple")
    assert f"multiple of {per_node}, {numbers[1]}" in error.message


@pytest.mark.parametrize(
    ("job", "field", "code"),
    [
        (legacy_job(gpus=8, processingUnits=8), "spec.gpus", "conflict"),
        (legacy_job(gpus=8, gpusPerNode=0), "spec.gpusPerNode", "too_small"),
        (
            legacy_job(processingUnits=8, processingUnitsPerNode=-1),
            "spec.processingUnitsPerNode",
            "too_small",
        ),
        (legacy_job(processingUnits=-8), "spec.processingUnits", "too_small"),
        (legacy_job(processingUnits=10**6), "spec.processingUnits", "too_large"),
        (
            legacy_job(replicas=2, processingResourceType="tpu"),
            "spec.processingResourceType",
            "invalid_value",
        ),
        (legacy_job({"spec.template": GONE}, processingUnits=2), "spec.template", "required"),
        (legacy_job({f"{MAIN}.image": GONE}, processingUnits=2), f"{MAIN}.image", "required"),
        (
            legacy_job({f"{MAIN}.volumeMounts[0].name": "x"}, replicas=2),
            f"{MAIN}.volumeMounts[0].name",
            "unknown_reference",
        ),
        (legacy_job(replicas=2, cronPolicy={"schedule": "@daily"}), "spec.cronPolicy", "unsupported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_fault_is_one_error_where_the_user_wrote_it(job, field, code):
    assert found(check(job).errors) == [(field, code)]


@pytest.mark.parametrize(
    ("fields", "warnings"),
    [
        ({"processingUnits": 2}, []),
        ({"gpus": 2}, [("spec.gpus", "deprecated")]),
        ({"processingUnits": 2, "gpusPerNode": 2}, [("spec.gpusPerNode", "ignored")]),
        ({"processingUnits": 2, "replicas": 5}, [("spec.replicas", "ignored")]),
        ({"processingUnits": 2, "launcherOnMaster": True}, [("spec.launcherOnMaster", "ignored")]),
        (
            {"processingUnits": 2, "processingResourceType": "gpu"},
            [("spec.processingResourceType", "overridden")],
        ),
    ],
    ids=str,
)
def test_fields_without_effect_are_named(fields, warnings):
    assert found(check(legacy_job(**fields)).warnings) == warnings


def test_replicas_take_their_slots_from_the_limit():
    assert size_of(legacy_job({f"{MAIN}.resources.limits": {GPU: 4}}, replicas=3)) == (3, 4, 4)
    assert size_of(legacy_job(replicas=3, processingResourceType="cpu"), "cpu") == (3, 4, 4)
    assert size_of(legacy_job(replicas=3)) == (3, 1, None)


@pytest.mark.parametrize(("resource", "asked", "kept"), [("cpu", "100m", "100m"), ("cpu", 3, 2), (GPU, 1, 2)])
def test_a_request_stays_valid_under_the_new_limit(resource, asked, kept):
    edits = {f"{MAIN}.resources": {"requests": {resource: asked}}}
    job = legacy_job(edits, processingUnits=4, processingUnitsPerNode=2, processingResourceType=resource)
    resources = first_container(check(job).manifest, "Worker")["resources"]
    assert resources == {"requests": {resource: kept}, "limits": {resource: 2}}


def test_the_launcher_gets_the_command_and_the_workers_the_gpus():
    helper = {"name": "helper", "image": "helper:1", "resources": {"limits": {GPU: 1, "cpu": 1}}}
    checked = check(legacy_job({"spec.template.spec.containers[1]": helper}, gpus=16, gpusPerNode=8))

    main, beside = role(checked.manifest, "Launcher")["template"]["spec"]["containers"]
    assert (main["command"][0], main.get("resources")) == ("mpirun", None)
    assert beside["resources"] == {"limits": {"cpu": 1}}
    assert "command" not in first_container(checked.manifest, "Worker")
    assert checked.manifest["spec"].keys() == {"mpiReplicaSpecs", "slotsPerWorker", "runPolicy"}
    changed = {field for field, _ in found(checked.changes)}
    assert {f"{WORKER}.replicas", f"{WORKER}.template", "spec.slotsPerWorker", "spec.gpus"} <= changed


def test_explicit_values_win():
    own = role(mpi_job(), "Launcher")
    own["template"]["spec"]["containers"][0]["name"] = "own"
    roles = {"Launcher": own, "Worker": {"replicas": 5}}
    job = legacy_job(processingUnits=16, processingUnitsPerNode=8, slotsPerWorker=3, mpiReplicaSpecs=roles)

    assert size_of(job) == (5, 3, 8)
    assert role(check(job).manifest, "Launcher")["template"] == own["template"]
    assert ("spec.processingUnits", "overridden") in found(check(job).warnings)


@pytest.mark.parametrize(
    ("version", "winner", "loser"),
    [
        (KUBEDL, "All", "spec.runPolicy.cleanPodPolicy"),
        (V1, "Running", "spec.cleanPodPolicy"),
        (V1ALPHA2, "Running", "spec.cleanPodPolicy"),
    ],
)
def test_which_clean_pod_policy_wins(version, winner, loser):
    checked = check(
        mpi_job({"spec.cleanPodPolicy": "All", "spec.runPolicy.cleanPodPolicy": "Running"}, version)
    )
    assert checked.plan.run.clean_pods == winner
    assert found(checked.warnings) == [(loser, "overridden")]


def test_every_flat_policy_field_is_carried_over():
    scheduling = {"queue": "a", "priorityClassName": "high"}
    flat = {"backoffLimit": 1, "activeDeadlineSeconds": 2, "ttlSecondsAfterFinished": 3}
    plan = check(legacy_job(replicas=2, schedulingPolicy=scheduling, **flat)).plan

    assert (plan.run.backoff_limit, plan.run.deadline_seconds, plan.run.ttl_seconds) == (1, 2, 3)
    assert (plan.gang.queue, plan.gang.priority_class) == ("a", "high")
    assert str(plan.gang.fields.priority_class).endswith("priorityClassName")
