"""Suspect nodes, as platform admins see them through the API and in the admin."""

import uuid
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from jobsvc.nodes.faults import prune_faults
from jobsvc.nodes.models import Node, NodeFault
from jobsvc.tenants.models import AuditEntry, Cluster

NODES = "/api/v1/clusters/default/nodes"
MARKUP = "<script>alert(1)</script> GPU is lost"


@pytest.fixture
def fault(tenant, cluster):
    def add(name, job=None, **fields):
        node, _ = Node.objects.get_or_create(cluster=cluster, name=name)
        where = {"job_id": job or uuid.uuid4(), "job_name": "train", "attempt": 1, "pod": "train-0"}
        node.faults.create(tenant=tenant, reason="gpu_fault", source="log", detail=MARKUP, **where, **fields)
        return node

    return add


def standings(person, query=""):
    nodes = person.get(f"/api/v1/nodes{query}").json()["results"]
    return [(node["name"], node["status"], node["jobs"]) for node in nodes]


def test_a_node_is_a_suspect_once_two_jobs_have_failed_of_it_and_that_alone_bars_nothing(
    fault, platform_admin
):
    job = uuid.uuid4()
    for _ in range(2):
        fault("same-job", job), fault("two-jobs"), fault("doubtful", doubt="other_nodes")

    assert standings(platform_admin) == [
        ("two-jobs", "suspect", 2),
        ("same-job", "watched", 1),
        ("doubtful", "watched", 0),
    ]
    assert standings(platform_admin, "?status=suspect&cluster=default") == [("two-jobs", "suspect", 2)]
    assert [each["detail"] for each in platform_admin.get(f"{NODES}/two-jobs").json()["faults"]] == [
        MARKUP
    ] * 2
    assert Cluster.objects.get().set_aside_nodes == []


def test_setting_aside_and_clearing_are_audited_and_outlast_old_evidence(fault, platform_admin):
    for name in ("kept", "forgotten"):
        fault(name, at=timezone.now() - timedelta(days=31))
    answer = platform_admin.post(f"{NODES}/kept/set-aside", {"note": "ticket 7"}).json()
    assert (answer["status"], answer["set_aside_by"], answer["note"]) == ("set_aside", "root", "ticket 7")
    prune_faults()
    assert standings(platform_admin) == [("kept", "set_aside", 0)]
    assert Cluster.objects.get().set_aside_nodes == ["kept"]

    assert platform_admin.post(f"{NODES}/kept/clear").status_code == 204

    assert (standings(platform_admin), Cluster.objects.get().set_aside_nodes) == ([], [])
    actions = AuditEntry.objects.filter(subject="kept").order_by("id").values_list("action", flat=True)
    assert list(actions) == ["node.set_aside", "node.clear"]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        (f"{NODES}/Not%20a%20name/set-aside", "invalid"),
        (f"{NODES}/a..b/set-aside", "invalid"),
        (f"{NODES}/unknown/clear", "node_not_found"),
        ("/api/v1/clusters/other/nodes/a/set-aside", "cluster_not_found"),
    ],
)
def test_a_bad_name_is_refused(cluster, platform_admin, path, code):
    assert platform_admin.post(path, {}).json()["code"] == code
    assert not Node.objects.exists()


def test_the_admin_shows_the_evidence_as_text_and_confirms_both_actions(fault, platform_admin):
    fault("gpu-7")
    node, browser = fault("gpu-7"), Client()
    browser.force_login(platform_admin.user)

    def act(action, **data):
        return browser.post("/admin/nodes/node/", {"action": action, "_selected_action": node.pk} | data)

    assert 'data-status="suspect"' in browser.get("/admin/nodes/node/?q=gpu").text
    assert "1 suspect node" in browser.get("/admin/").text
    page = browser.get(f"/admin/nodes/node/{node.pk}/change/").text
    assert "&lt;script&gt;alert(1)" in page
    assert MARKUP not in page
    assert (act("avoid").status_code, Cluster.objects.get().set_aside_nodes) == (200, [])
    assert (act("avoid", confirmed=1).status_code, Cluster.objects.get().set_aside_nodes) == (302, ["gpu-7"])
    assert (act("clear").status_code, NodeFault.objects.count()) == (200, 2)
    assert (act("clear", confirmed=1).status_code, NodeFault.objects.count()) == (302, 0)
