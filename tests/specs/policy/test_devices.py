"""Which GPUs the containers of every kind would see."""

import pytest

from jobsvc.specs.pods import containers_of
from jobsvc.specs.policy import Policy
from jobsvc.specs.render import render_job
from jobsvc.specs.resources import job_gpus
from jobsvc.specs.status.pods import read_pod
from tests.specs.builders import IDENTITY, OPERATOR, PODS, check, edited, found
from tests.specs.policy.jobs import KINDS, variants
from tests.specs.volcano.jobs import task, volcano_job

NVIDIA, AMD = "NVIDIA_VISIBLE_DEVICES", "AMD_VISIBLE_DEVICES"
ONE_GPU = {"EACH.resources.limits": {"nvidia.com/gpu": 1}}
SETTINGS = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "settings"},
    "data": {NVIDIA: "all", AMD: "all", "DEVICES": "all", "EPOCHS": "3"},
}
FROM_SETTINGS = {"EACH.envFrom": [{"configMapRef": {"name": "settings"}}]}
MOUNTED = {"spec.volumes": [{"name": "settings", "configMap": {"name": "settings"}}]}
BY_KEY = {"configMapKeyRef": {"name": "settings", "key": "DEVICES"}}
WAYS = {
    "the image": {},
    "value": {"EACH.env": [{"name": name, "value": "all"} for name in (NVIDIA, AMD)]},
    "a later value": {"EACH.env": [{"name": NVIDIA, "value": value} for value in ("void", "0,1")]},
    "valueFrom": {"EACH.env": [{"name": name, "valueFrom": BY_KEY} for name in (NVIDIA, AMD)]},
    "envFrom": FROM_SETTINGS,
    "a prefix": {"EACH.envFrom": [{"configMapRef": {"name": "settings"}, "prefix": "NVIDIA_VISIBLE_"}]},
}

every_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
both_backends = pytest.mark.parametrize("target", [PODS, OPERATOR], ids=["pods", "operator"])


def pods_of(checked):
    rendering = render_job(checked.manifest, checked.plan, IDENTITY)
    return [obj for obj in rendering.objects() if obj["kind"] == "Pod"] or list(rendering.templates.values())


def environment(container, config_maps):
    """Of a CUDA image, then the device plugin, then envFrom, then env: the last one counts."""
    variables = {NVIDIA: "all", AMD: "all"}
    if "nvidia.com/gpu" in container["resources"].get("limits", {}):
        variables[NVIDIA] = "its own"
    for source in container.get("envFrom", ()):
        variables |= {source.get("prefix", "") + key: value for key, value in config_maps[0]["data"].items()}
    return variables | {each["name"]: each.get("value", "all") for each in container.get("env", ())}


@every_kind
@both_backends
@pytest.mark.parametrize("limits", [{}, ONE_GPU], ids=["no GPU", "one GPU"])
def test_a_container_sees_the_gpus_that_it_asks_for_and_no_others(kind, target, limits):
    for way, edits in WAYS.items():
        for placed, _ in variants(edits | limits | MOUNTED):
            checked = check([kind.job(placed), SETTINGS], target, policy=Policy())

            assert checked.errors == []
            assert "visible_devices" in [change.code for change in checked.changes]
            assert checked.config_maps[0]["data"]["EPOCHS"] == "3"
            for container in (each for pod in pods_of(checked) for each in containers_of(pod["spec"])):
                seen = environment(container, checked.plan.config_maps)
                has_gpu = "nvidia.com/gpu" in container["resources"].get("limits", {})
                assert seen[NVIDIA] in (["its own"] if has_gpu else ["void", ""]), (way, container["name"])
                assert seen[AMD] == "none"


def test_a_container_that_wants_the_driver_and_no_gpu_keeps_that():
    job = KINDS["batch"].job({"spec.containers[0].env": [{"name": NVIDIA, "value": "none"}]})
    (pod,) = pods_of(check(job, policy=Policy()))
    assert environment(pod["spec"]["containers"][0], ())[NVIDIA] == "none"


def test_a_key_that_has_to_go_cannot_also_be_read_by_name():
    copy = {"name": "COPY", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": NVIDIA}}}
    placed, _ = next(variants(ONE_GPU | FROM_SETTINGS | {"EACH.env": [copy]}))

    assert found(check([KINDS["batch"].job(placed), SETTINGS], policy=Policy()).errors) == [
        ("spec.template.spec.containers[0].env[0].valueFrom.configMapKeyRef.key", "conflict")
    ]


@every_kind
@both_backends
@pytest.mark.parametrize("key", ["cdi.k8s.io/gpus", "nvidia.cdi.k8s.io/gpus"])
def test_an_annotation_that_asks_the_runtime_for_devices_is_removed(kind, target, key):
    checked = check(kind.job({"metadata.annotations": {key: "nvidia.com/gpu=all"}}), target, policy=Policy())

    assert key not in str(pods_of(checked))
    assert (f"{kind.path}.metadata.annotations.{key}", "visible_devices") in found(checked.warnings)


@every_kind
@both_backends
def test_a_device_claim_counts_for_what_the_policy_says_in_approval_and_usage(kind, target):
    policy = Policy(allowed_device_claims=["pair=nvidia.com/gpu:2", "fabric=none"])
    claims = [{"name": name, "resourceClaimTemplateName": name} for name in ("pair", "fabric")]

    checked = check(kind.job({"spec.resourceClaims": claims}), policy.narrow(target), policy=policy)

    stored = {"metadata.name": "a", "metadata.uid": "a", "metadata.creationTimestamp": "2026-01-01T00:00:00Z"}
    stored |= {"spec.terminationGracePeriodSeconds": 30, "spec.restartPolicy": "Never"}
    assert job_gpus(checked.plan) == sum(read_pod(edited(stored, pod)).gpus for pod in pods_of(checked)) == 2


def test_one_jobs_config_map_cannot_give_another_job_gpus():
    giver = check([KINDS["batch"].job(MOUNTED), SETTINGS], policy=Policy())
    source = {"configMapRef": {"name": "its-copy"}, "prefix": "NVIDIA_VISIBLE_"}
    placed, _ = next(variants(ONE_GPU | {"EACH.envFrom": [source]}))

    taker = check(KINDS["batch"].job(placed), policy=Policy())

    assert NVIDIA not in giver.config_maps[0]["data"]
    assert found(taker.errors) == [("spec.template.spec.containers[0].envFrom[0].prefix", "visible_devices")]


@pytest.mark.parametrize(("image", "backend"), [([], "operator"), (["--wait-master-image=cuda:12"], "pods")])
def test_volcano_is_not_left_to_add_a_container_of_the_users_image(image, backend):
    plugins = {"pytorch": ["--wait-master-enabled=true", *image]}
    job = volcano_job("a", task("master"), task("worker"), plugins=plugins)

    assert check(job, Policy().narrow(OPERATOR), policy=Policy()).plan.backend == backend
