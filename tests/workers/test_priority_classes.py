"""A job's priority class, against those of a real API server."""

import uuid

import pytest

from jobsvc.tenants.discovery import discover_kinds
from jobsvc.tenants.models import Cluster
from tests.manifests import pytorch_job

CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"


@pytest.fixture
def make_class(bench):
    made = []

    def make(word, value):
        made.append(name := f"{word}-{uuid.uuid4().hex[:8]}")
        bench.kube.create(CLASSES, {"metadata": {"name": name}, "value": value})
        return name

    yield make
    for name in made:
        bench.kube.delete(f"{CLASSES}/{name}")


@pytest.fixture
def refusals(platform_admin):
    def refusals(name):
        answer = platform_admin.post("jobs?dry_run=true", pytorch_job(priorityClassName=name)).json()
        return {error["code"]: error["message"] for error in answer.get("errors", ())}

    return refusals


def test_a_new_tenant_has_no_class_above_the_default(make_class, refusals):
    urgent, spare = make_class("urgent", 1), make_class("spare", -1)
    discover_kinds(Cluster.objects.get())

    assert Cluster.objects.get().priority_classes[urgent] == 1
    assert spare in refusals(urgent)["priority_class_not_allowed"]
    assert refusals(spare) == {}


def test_a_misspelt_class_is_refused_and_one_made_a_moment_ago_is_not(make_class, refusals, platform_admin):
    platform_admin.request("PATCH", "policy", {"allowed_priority_classes": ["*"]})
    discover_kinds(Cluster.objects.get())
    urgent = make_class("urgent", 1)

    assert refusals(urgent) == {}
    assert f"did you mean {urgent}?" in refusals(urgent.replace("gent", "gnet"))["unknown_priority_class"]


def test_while_the_cluster_cannot_be_asked_the_policy_alone_decides(
    tenant, refusals, platform_admin, tmp_path
):
    Cluster.objects.update(kubeconfig=tmp_path / "missing")
    assert list(refusals("urgent")) == ["priority_class_not_allowed"]

    platform_admin.request("PATCH", "policy", {"allowed_priority_classes": ["urgent"]})
    assert refusals("urgent") == {}
