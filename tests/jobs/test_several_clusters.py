"""Choosing among a tenant's clusters, and their maintenance, with the test standing in for the workers."""

import pytest
from django.utils import timezone

from jobsvc.jobs.admission.admit import placements_with_changes
from jobsvc.jobs.models import Job
from jobsvc.tenants.models import Cluster
from jobsvc.volumes.models import Volume
from tests.jobs.sharing_fixtures import GPU, finish, passes, settle, submit
from tests.manifests import gpu_job


@pytest.fixture
def admin(platform_admin, tenant):
    """The tenant has 2 GPUs of `default`, and 4 of `east`."""
    assert platform_admin.post("/api/v1/clusters", {"name": "east"}).status_code == 201
    for cluster, gpus in (("default", 2), ("east", 4)):
        assert platform_admin.request("PUT", f"clusters/{cluster}", {"quota": {GPU: gpus}}).status_code == 200
    return platform_admin


def where(person):
    passes()
    assert not placements_with_changes().exists()
    return {
        job["name"]: job["cluster"] for job in person.get("jobs").json()["results"] if not job["finished_at"]
    }


def test_a_job_goes_to_the_first_of_its_clusters_with_quota(owner, admin):
    for name, gpus in (("a", 2), ("b", 2), ("c", 3)):
        submit(owner, name, gpus)
    assert where(owner) == {"a": "default", "b": "east", "c": None}

    finish("a")
    submit(owner, "d", 1, clusters="east,default")
    assert where(owner) == {"b": "east", "c": None, "d": "default"}

    finish("b")
    submit(owner, "e", 1, clusters="east,default")
    assert where(owner) == {"c": "east", "d": "default", "e": "east"}


def test_a_cluster_with_free_nodes_comes_before_a_full_one_which_is_still_tried(owner, admin):
    for cluster in ("default", "east"):
        admin.request("PUT", f"clusters/{cluster}", {"quota": {}})
        admin.request("PATCH", f"/api/v1/clusters/{cluster}", {"capacity": {GPU: 2}})
    for name in "abc":
        submit(owner, name, 2)

    assert where(owner) == {"a": "default", "b": "east", "c": "default"}


def test_a_cluster_that_does_not_answer_is_passed_over_and_keeps_its_jobs(owner, admin):
    there = submit(owner, "there", 1)
    passes()
    Cluster.objects.filter(name="default").update(unreachable_since=timezone.now())
    submit(owner, "new", 1)

    assert where(owner) == {"there": "default", "new": "east"}
    assert owner.job(there)["reason"] == "cluster_unreachable"


@pytest.mark.parametrize(
    ("job", "field", "code", "words"),
    [
        ({"clusters": ["eats"]}, "clusters", "unknown_cluster", "east"),
        ({"clusters": ["default"], "gpus": 3}, "spec", "exceeds_quota", "On default"),
    ],
)
def test_clusters_that_cannot_take_a_job_are_named(owner, admin, job, field, code, words):
    form = {"form": "pytorch", "name": "a", "image": "train:1", "workers": 1, "command": "true"}

    (error,) = owner.post("jobs", form | job).json()["errors"]

    assert (error["field"], error["code"], words in error["message"]) == (field, code, True)


def test_a_named_cluster_that_is_too_small_is_left_out_with_a_warning(owner, admin):
    job = submit(owner, "a", 3, clusters="default,east")

    assert "cluster_left_out" in [each["code"] for each in job["warnings"]]
    assert where(owner) == {"a": "east"}


def test_a_paused_cluster_starts_nothing_and_says_why(owner, admin):
    admin.post("/api/v1/clusters/default/pause", {"message": "New drivers until noon."})
    tied = submit(owner, "tied", 1, clusters="default")
    submit(owner, "free", 1)
    assert where(owner) == {"tied": None, "free": "east"}
    shown = owner.job(tied)
    assert (shown["reason"], shown["message"]) == (
        "cluster_paused",
        "Cluster default is paused: New drivers until noon.",
    )
    tried = owner.post("jobs?dry_run=true", gpu_job("dry", 1, annotations={"jobsvc/clusters": "default"}))
    assert tried.json()["reason"] == "cluster_paused"

    admin.post("/api/v1/clusters/default/resume")

    assert where(owner) == {"tied": "default", "free": "east"}


def test_draining_moves_what_can_move_and_the_rest_waits(owner, admin):
    submit(owner, "tied", 1, clusters="default")
    submit(owner, "free", 1)
    passes()

    drained = admin.post("/api/v1/clusters/default/drain").json()["results"]

    assert {job["name"] for job in drained} == passes()["stopping"] == {"tied", "free"}
    settle()
    assert where(owner) == {"tied": None, "free": "east"}


@pytest.mark.parametrize("has_stopped", [True, False])
def test_jobs_that_a_drain_suspends_are_resumed_with_the_cluster(owner, admin, has_stopped):
    mine = submit(owner, "by-hand", 1, clusters="default")
    submit(owner, "drained", 1, clusters="default")
    passes()
    owner.act(mine, "suspend")
    admin.post("/api/v1/clusters/default/drain", {"how": "suspend"})
    if has_stopped:
        settle()

    admin.post("/api/v1/clusters/default/resume")
    settle()

    assert passes() == {"suspended": {"by-hand"}, "starting": {"drained"}}


def test_an_abandoned_job_that_was_being_moved_is_not_started_elsewhere(owner, admin):
    job = submit(owner, "a", 1)
    passes()
    Cluster.objects.filter(name="default").update(unreachable_since=timezone.now())
    admin.post("/api/v1/clusters/default/drain")
    assert passes() == {"stopping": {"a"}}

    admin.act(job, "abandon")

    assert (passes(), Job.objects.get().state) == ({}, "failed")


def test_only_a_share_that_no_job_needs_can_be_removed(owner, admin):
    job = submit(owner, "a", 1, clusters="east")
    assert [admin.request("DELETE", f"clusters/{name}").status_code for name in ("default", "east")] == [
        409,
        409,
    ]

    owner.act(job, "cancel")

    assert admin.request("DELETE", "clusters/east").status_code == 204
    assert [each["cluster"] for each in owner.get("clusters").json()["results"]] == ["default"]


def test_a_volume_ties_a_job_and_its_share_to_its_cluster(owner, admin, tenant):
    Volume.objects.create(placement=tenant.placements.get(cluster__name="east"), name="data", size=1)

    def mounting(**annotations):
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
        return gpu_job("a", 1, volumes=volumes, annotations=annotations)

    (error,) = owner.post("jobs", mounting(**{"jobsvc/clusters": "default"})).json()["errors"]
    assert (error["code"], admin.request("DELETE", "clusters/east").status_code) == ("volume_elsewhere", 409)
    owner.submit(mounting())
    assert where(owner) == {"a": "east"}
