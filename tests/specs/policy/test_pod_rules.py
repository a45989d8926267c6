"""The rules about a pod template, other than Pod Security, on every kind and every sort of container."""

import pytest

from jobsvc.specs.kinds import job_resources
from jobsvc.specs.policy import Policy
from jobsvc.specs.policy.images import comes_from
from jobsvc.specs.policy.terms import ClusterTerms
from jobsvc.specs.render import render_job
from jobsvc.specs.resources import format_resources, pod_requests
from tests.specs.builders import IDENTITY, OPERATOR, PODS, check
from tests.specs.policy.jobs import (
    KINDS,
    assert_accepted_everywhere,
    assert_refused_everywhere,
    errors,
    variants,
)

OURS = {"allowed_registries": ["registry.example.com/team"]}
COPY = "code-22222222-2222-2222-2222-222222222222"
REPELS = "spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution"
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
CLAIM = "spec.volumes[0].ephemeral.volumeClaimTemplate"
CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
NETWORKS = "k8s.v1.cni.cncf.io/networks"
INLINE = {"allowed_volume_types": ["files.example.com", "azureFile"]}
CLASSES = ClusterTerms(priority_classes={"low": 0, "usual": 10, "high": 11}, default_priority=10)


def volume(**source):
    return {"spec.volumes": [{"name": "data", **source}]}


def tolerating(**toleration):
    return {"spec.tolerations": [{"operator": "Exists", **toleration}]}


def repelling(**term):
    return {REPELS: [{"topologyKey": "topology.kubernetes.io/zone", "labelSelector": {}, **term}]}


def claiming(metadata=None, **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return volume(ephemeral={"volumeClaimTemplate": {"metadata": metadata or {}, "spec": spec}})


def uses_of_secret(name):
    """Every way for a pod to name a Secret, by the field that holds the name."""
    variable = {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": name, "key": "key"}}}
    return {
        "EACH.env[0].valueFrom.secretKeyRef.name": {"EACH.env": [variable]},
        "EACH.envFrom[0].secretRef.name": {"EACH.envFrom": [{"secretRef": {"name": name}}]},
        "spec.imagePullSecrets[0].name": {"spec.imagePullSecrets": [{"name": name}]},
        "spec.volumes[0].secret.secretName": volume(secret={"secretName": name}),
        "spec.volumes[0].projected.sources[0].secret.name": volume(
            projected={"sources": [{"secret": {"name": name}}]}
        ),
        "spec.volumes[0].csi.nodePublishSecretRef.name": volume(
            csi={"driver": "files.example.com", "nodePublishSecretRef": {"name": name}}
        ),
        "spec.volumes[0].azureFile.secretName": volume(azureFile={"secretName": name, "shareName": "a"}),
    }


# By code: the edits, the field at fault, the terms that refuse it, and those that allow it, if any do.
REFUSED = {
    "registry_not_allowed": [
        ({"EACH.image": "ubuntu"}, "EACH.image", OURS, {}),
        (volume(image={"reference": "ubuntu"}), "spec.volumes[0].image.reference", OURS, {}),
    ],
    "service_account_not_allowed": [
        (
            {f"spec.{key}": "deployer"},
            f"spec.{key}",
            {},
            {"allowed_service_accounts": ["default", "deployer"]},
        )
        for key in ("serviceAccountName", "serviceAccount")
    ],
    "token_not_allowed": [
        (edits, field, INLINE, INLINE | {"allow_tokens": True})
        for field, edits in (
            ("spec.automountServiceAccountToken", {"spec.automountServiceAccountToken": True}),
            (
                "spec.volumes[0].projected.sources[0].serviceAccountToken",
                volume(projected={"sources": [{"serviceAccountToken": {"path": "token"}}]}),
            ),
            *uses_of_secret("default-token").items(),
            ("spec.volumes[0].secret.secretName", volume(secret={"secretName": "deployer-token-x7k2p"})),
        )
    ],
    "another_jobs_object": [
        *(
            (edits, field, INLINE, INLINE | {"allowed_secrets": ["other-ssh"]})
            for field, edits in uses_of_secret("other-ssh").items()
        ),
        (volume(configMap={"name": COPY}), "spec.volumes[0].configMap.name", {}, None),
        ({"EACH.envFrom": [{"configMapRef": {"name": COPY}}]}, "EACH.envFrom[0].configMapRef.name", {}, None),
        *(
            ({"metadata.labels": {key: "other"}}, f"metadata.labels.{key}", {}, None)
            for key in ("training.kubeflow.org/job-name", "volcano.sh/job-name")
        ),
    ],
    "node_name_not_allowed": [({"spec.nodeName": "gpu-1"}, "spec.nodeName", {}, None)],
    "priority_class_not_allowed": [
        (
            {"spec.priorityClassName": name},
            "spec.priorityClassName",
            terms,
            {"allowed_priority_classes": [name]},
        )
        for name, terms in (
            ("system-node-critical", {"allowed_priority_classes": ["*"]}),
            ("high", {"cluster": CLASSES}),
            ("of-unknown-value", {}),
            ("low", {"allowed_priority_classes": ["high"], "cluster": CLASSES}),
        )
    ],
    "toleration_not_allowed": [
        (tolerating(), "spec.tolerations[0]", {}, {"allowed_tolerations": ["all"]}),
        (tolerating(effect="NoSchedule"), "spec.tolerations[0]", {}, {"allowed_tolerations": ["all"]}),
        *(
            (tolerating(key=key), "spec.tolerations[0].key", terms, {"allowed_tolerations": [key]})
            for key, terms in (
                (CONTROL_PLANE, {}),
                ("node.kubernetes.io/unschedulable", {}),
                ("node.kubernetes.io/not-ready", {}),
                ("team-b", {"allowed_tolerations": ["nvidia.com/gpu"]}),
                ("team-b", {}),
                ("nvidia.com/gpu", {"cluster": ClusterTerms(open_taints=["spot"])}),
                (CONTROL_PLANE, {"allowed_tolerations": ["*"]}),
                ("node.kubernetes.io/unschedulable", {"allowed_tolerations": ["*"]}),
            )
        ),
    ],
    "affinity_not_allowed": [
        (repelling(**{key: value}), f"{REPELS}[0].{key}", {}, {"pod_security": "privileged"})
        for key, value in (("namespaceSelector", {}), ("namespaces", ["team", "jobsvc-speech"]))
    ],
    "run_time_too_long": [
        (
            {"spec.terminationGracePeriodSeconds": 3601},
            "spec.terminationGracePeriodSeconds",
            {},
            {"max_grace_seconds": 3601},
        )
    ],
    "storage_class_not_allowed": [
        (edits, f"{CLAIM}.{field}", {"allowed_storage_classes": ["slow"]}, {})
        for edits, field in (
            (claiming(storageClassName="fast"), "spec.storageClassName"),
            (
                claiming({"annotations": {CLASS_ANNOTATION: "fast"}}, storageClassName="slow"),
                f"metadata.annotations.{CLASS_ANNOTATION}",
            ),
            # The cluster's default class, and no class at all, which takes any volume that has none.
            (claiming(), "spec.storageClassName"),
            (claiming(storageClassName=""), "spec.storageClassName"),
        )
    ],
    "runtime_class_not_allowed": [
        (
            {"spec.runtimeClassName": "kata"},
            "spec.runtimeClassName",
            {},
            {"allowed_runtime_classes": ["kata"]},
        )
    ],
    "device_claim_not_allowed": [
        (
            {"spec.resourceClaims": [{"name": "gpu", key: "one-gpu"}]},
            f"spec.resourceClaims[0].{key}",
            {},
            {"allowed_device_claims": [entry]},
        )
        for key, entry in (
            ("resourceClaimTemplateName", "one-gpu=nvidia.com/gpu:1"),
            ("resourceClaimName", "*"),
        )
    ],
    "network_not_allowed": [
        (
            {"metadata.annotations": {key: value}},
            f"metadata.annotations.{key}",
            terms,
            {"allowed_networks": ["roce", "other/roce", "storage"]},
        )
        for key, value, terms in (
            (NETWORKS, "roce", {}),
            ("v1.multus-cni.io/default-network", "roce", {}),
            *(
                (NETWORKS, value, {"allowed_networks": ["roce"]})
                for value in (
                    "roce@net1, other/roce",
                    '[{"name": "roce", "namespace": "other"}]',
                    '[{"name": "roce", "Name": "storage"}]',
                )
            ),
        )
    ],
    "volume_not_allowed": [
        (volume(**source), f"spec.volumes[0].{field}", {}, {"allowed_volume_types": [entry]})
        for source, field, entry in (
            ({"nfs": {"server": "files.example.com", "path": "/"}}, "nfs", "nfs"),
            ({"iscsi": {"targetPortal": "a.example.com", "iqn": "iqn.2020-01.a:b", "lun": 0}}, "iscsi", "*"),
            ({"csi": {"driver": "nfs.csi.k8s.io"}}, "csi.driver", "nfs.csi.k8s.io"),
        )
    ]
    + [
        (claiming(**spec), f"{CLAIM}.spec.{field}", {}, None)
        for field, spec in (
            ("volumeName", {"volumeName": "theirs"}),
            ("selector", {"selector": {"matchLabels": {"team": "speech"}}}),
            (
                "dataSourceRef.namespace",
                {"dataSourceRef": {"kind": "PersistentVolumeClaim", "name": "a", "namespace": "speech"}},
            ),
        )
    ],
    "reserved": [
        (claiming({"labels": {"jobsvc/job": "a"}}), f"{CLAIM}.metadata.labels.jobsvc/job", {}, None)
    ],
}
ACCEPTED = [
    ({}, OURS),
    ({"spec.automountServiceAccountToken": False, "spec.serviceAccountName": "default"}, {}),
    *((edits, INLINE) for edits in uses_of_secret("train-ssh").values()),
    (volume(secret={"secretName": "hf-token"}), {}),
    ({"spec.nodeSelector": {"secretName": "other-ssh"}}, {}),
    ({"metadata.labels": {"training.kubeflow.org/job-name": "train"}}, {}),
    ({"spec.priorityClassName": "high"}, {"allowed_priority_classes": ["*"]}),
    *(({"spec.priorityClassName": name}, {"cluster": CLASSES}) for name in ("low", "usual")),
    (tolerating(key="team-b"), {"allowed_tolerations": ["*"]}),
    (tolerating(key="spot"), {"cluster": ClusterTerms(open_taints=["spot"])}),
    (tolerating(key="nvidia.com/gpu"), {}),
    (tolerating(key="node.kubernetes.io/not-ready", effect="NoExecute"), {"allowed_tolerations": []}),
    (repelling(), {}),
    (repelling(namespaces=["team"]), {}),
    (claiming(), {}),
    (claiming(storageClassName="slow"), {"allowed_storage_classes": ["slow"]}),
]


def test_every_kind_and_version_is_tried():
    tried = {(kind.api_version, kind.kind) for kind in KINDS.values()}
    assert tried == {(resource.api_version, resource.kind) for resource in job_resources()}


@pytest.mark.parametrize(
    ("code", "edits", "field", "refusing", "allowing"),
    [pytest.param(code, *row, id=f"{code} {row[1]}") for code, rows in REFUSED.items() for row in rows],
)
def test_refused(code, edits, field, refusing, allowing):
    assert_refused_everywhere(edits, field, code, **refusing)
    if allowing is not None:
        assert_accepted_everywhere(edits, **allowing)


@pytest.mark.parametrize(("edits", "terms"), ACCEPTED, ids=lambda value: str(value)[:60])
def test_accepted(edits, terms):
    assert_accepted_everywhere(edits, **terms)


@pytest.mark.parametrize(
    "value",
    ["[", "[1]", '{"name": "roce"}', '[{"name": "a", "namespace": 1}]', "[" * 5000],
    ids=lambda value: value[:40],
)
def test_networks_that_cannot_be_read_are_refused(value):
    job = KINDS["batch"].job({"metadata.annotations": {NETWORKS: value}})
    assert [code for _, code in errors(job, allowed_networks=["roce"])] == ["invalid_value"]


def test_naming_no_account_is_naming_the_default_one():
    job = KINDS["batch"].job()
    assert errors(job, allowed_service_accounts=["trainer"]) == [
        ("spec.template.spec.serviceAccountName", "service_account_not_allowed")
    ]


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_our_labels_are_ours(kind):
    label = {"metadata.labels": {"jobsvc/job": "another"}}
    assert set(errors(kind.job(label, label))) == {
        (f"{at}metadata.labels.jobsvc/job", "reserved") for at in ("", f"{kind.path}.")
    }


@pytest.mark.parametrize(
    ("image", "entry", "allowed"),
    [
        ("ubuntu:24.04", "docker.io", True),
        ("ubuntu", "docker.io/library", True),
        ("pytorch/pytorch@sha256:0a", "index.docker.io/pytorch", True),
        ("Registry.Example.com/team/a", "registry.example.com/team", True),
        ("registry.example.com:5000/a:1", "registry.example.com:5000", True),
        ("registry.example.com/a:1", "registry.example.com/a", True),
        ("registry.example.com:5000/a", "registry.example.com", False),
        ("registry.example.com.evil.example/a", "registry.example.com", False),
        ("evil.example/registry.example.com/a", "registry.example.com", False),
        ("registry.example.com/team-b/a", "registry.example.com/team", False),
        ("registry.example.com/team/../other/a", "registry.example.com/team", False),
        ("registry.example.com", "registry.example.com", False),
        ("localhost:5000", "localhost:5000", False),
        ("pytorch", "docker.io/pytorch", False),
    ],
)
def test_an_image_is_judged_by_where_it_would_be_pulled_from(image, entry, allowed):
    assert comes_from(image, [entry]) is allowed


@pytest.mark.parametrize("target", [PODS, OPERATOR], ids=["pods", "operator"])
@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_pod_gets_requests_and_no_token(kind, target):
    checked = check(kind.job(), target, policy=Policy())

    for body in render_job(checked.manifest, checked.plan, IDENTITY).templates.values():
        assert body["spec"]["automountServiceAccountToken"] is False
        # The main container and the sidecar.
        assert format_resources(pod_requests(body["spec"])) == {"cpu": "100m", "memory": "128Mi"}


@pytest.mark.parametrize(
    ("edits", "cpu"),
    [
        ({"EACH.resources": {"requests": {"cpu": 0}}}, "100m"),
        ({"EACH.resources": {"limits": {"cpu": 0}}}, "100m"),
        ({"EACH.resources": {"requests": {"cpu": 0}, "limits": {"cpu": 8}}}, "100m"),
        ({"spec.containers[0].resources": {"requests": {"cpu": 0}, "limits": {"cpu": "10m"}}}, "60m"),
        ({"spec.containers[0].resources": {"limits": {"cpu": 2}}}, "2050m"),
        ({"spec.resources": {"limits": {"cpu": 8}}}, "8"),
        ({"spec.resources": {"requests": {"cpu": 0}}}, "50m"),
        ({"spec.resources": {"limits": {"cpu": 0}}}, "50m"),
        ({"spec.resources": {"requests": {"cpu": 0}, "limits": {"cpu": "10m"}}}, "10m"),
        ({"spec.resources": {"limits": {"cpu": 8}}, "EACH.resources": {"requests": {"cpu": 0}}}, "50m"),
    ],
    ids=str,
)
def test_a_request_of_nothing_does_not_escape_the_quota(edits, cpu):
    for placed, _ in variants(edits):
        manifest = check(KINDS["batch"].job(placed), PODS, policy=Policy()).manifest

        assert format_resources(pod_requests(manifest["spec"]["template"]["spec"]))["cpu"] == cpu
        assert check(manifest, PODS).errors == [], "the defaults must leave a valid pod"
