"""Volumes against a real API server, with no provisioner."""

import pytest

from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.volumes.managing import volume_from_claim
from jobsvc.volumes.tending import tend_volumes
from sandbox.waiting import wait_for
from tests.manifests import pytorch_job

CLASSES = "/apis/storage.k8s.io/v1/storageclasses"


@pytest.fixture
def claims(bench):
    """The path of the tenant's claims, in a cluster with two storage classes."""
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    head = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass"}
    bench.kube.apply(
        head | {"metadata": {"name": "disk", "annotations": default}, "provisioner": "disk.test"}
    )
    bench.kube.apply(head | {"metadata": {"name": "shared"}, "provisioner": "nfs.csi.k8s.io"})
    yield f"/api/v1/namespaces/{bench.namespace}/persistentvolumeclaims"
    for name in ("disk", "shared"):
        bench.kube.delete(f"{CLASSES}/{name}")


def claim(name, size="1Gi"):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return {"metadata": {"name": name}, "spec": spec}


def mounting(volume, name="train", **options):
    return pytorch_job(
        name, volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": volume}}], **options
    )


def create(person, name="data", size="1Gi", **more):
    return person.post("volumes", {"name": name, "size": size, **more})


def test_a_volume_is_a_claim_whose_access_mode_suits_its_class(bench, claims, owner):
    create(owner, "one")
    create(owner, "many", "1.5Gi", storage_class="shared")

    specs = {each["metadata"]["name"]: each["spec"] for each in bench.kube.items(claims)}

    assert {
        name: (spec["storageClassName"], spec["accessModes"], spec["resources"]["requests"])
        for name, spec in specs.items()
    } == {
        "one": ("disk", ["ReadWriteOnce"], {"storage": "1Gi"}),
        "many": ("shared", ["ReadWriteMany"], {"storage": "1536Mi"}),
    }
    assert create(owner, "one").json()["code"] == "name_in_use"


@pytest.mark.parametrize(
    ("field", "value", "remedy"),
    [
        ("size", "10", "such as 10Gi"),
        ("size", "10GB", "such as 10Gi"),
        ("name", "My_Data", "lower-case"),
        ("storage_class", "fast", "use one of disk, shared"),
        ("cluster", "moon", "Use default"),
    ],
)
def test_a_mistake_is_named_with_its_remedy_and_leaves_nothing(field, value, remedy, claims, owner):
    (error,) = create(owner, **{field: value}).json()["errors"]

    assert error["field"] == field
    assert remedy in error["message"]
    assert owner.get("volumes").json()["results"] == []


def test_volumes_and_jobs_share_the_storage_quota(bench, claims, owner):
    bench.tenant.placements.update(quota={"storage": "10Gi"})
    scratch = {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim("", "4Gi")["spec"]}}}
    create(owner, size="8Gi")

    assert "2Gi left" in create(owner, "more", "3Gi").json()["detail"]
    assert "2Gi left" in owner.request("PATCH", "volumes/data", {"size": "11Gi"}).json()["detail"]
    job = bench.submit(pytorch_job(volumes=[scratch]))
    job.refresh_from_db()
    assert (job.state, job.reason) == ("queued", "quota")
    owner.request("DELETE", "volumes/data")
    admit_jobs(bench.tenant.pk)
    job.refresh_from_db()
    assert job.state == "starting"
    assert "6Gi left" in create(owner, "more", "7Gi").json()["detail"]


def test_a_growth_that_the_cluster_refuses_changes_nothing(claims, owner):
    create(owner, size="2Gi")

    assert "cannot shrink" in owner.request("PATCH", "volumes/data", {"size": "1Gi"}).json()["detail"]
    assert owner.request("PATCH", "volumes/data", {"size": "3Gi"}).json()["code"] == "refused_by_cluster"
    assert owner.get("volumes/data").json()["size"] == "2Gi"


def test_an_admins_claim_is_listed_with_its_users_and_is_not_a_members_to_delete(
    bench, claims, owner, member
):
    bench.kube.create(claims, claim("imagenet"))
    job = owner.submit(mounting("imagenet"))

    (listed,) = owner.get("volumes").json()["results"]

    assert (listed["name"], listed["made_by"], [each["id"] for each in listed["used_by"]]) == (
        "imagenet",
        "",
        [job["id"]],
    )
    assert member("admin").request("DELETE", "volumes/imagenet").status_code == 403


def test_a_volume_is_deleted_once_its_job_has_ended_though_the_pod_is_still_there(bench, claims, owner):
    create(owner)
    job = bench.launch(mounting("data"))
    assert owner.request("DELETE", "volumes/data").json()["code"] == "volume_in_use"
    # Only a pod that has a node holds on to its claim.
    binding = {"metadata": {"name": "train-master-0"}, "target": {"name": "node"}}
    bench.kube.create(f"/api/v1/namespaces/{bench.namespace}/pods/train-master-0/binding", binding)
    bench.end_pod("train-master-0")
    bench.until(job, state="succeeded")

    assert owner.request("DELETE", "volumes/data").status_code == 204
    wait_for(lambda: tend_volumes() or not bench.kube.items(claims), 60, "the claim to go")

    assert owner.get("volumes").json()["results"] == []
    assert bench.kube.pods(bench.namespace) == []


@pytest.mark.parametrize(
    ("options", "workers", "expected"),
    [
        ({}, 1, ["volume_access_mode"]),
        ({}, 0, []),
        ({"access_mode": "ReadWriteOncePod"}, 1, ["volume_access_mode"]),
        ({"storage_class": "shared"}, 1, []),
        ({"name": "other"}, 0, ["volume_not_found"]),
    ],
)
def test_a_job_is_warned_of_a_volume_that_cannot_serve_it(options, workers, expected, claims, owner):
    create(owner, **options)

    job = owner.submit(mounting("data", workers=workers))

    assert [each["code"] for each in job["warnings"] if each["code"].startswith("volume_")] == expected


def test_a_worker_makes_the_claim_of_a_volume_that_was_only_stored(bench, claims, owner):
    volume_from_claim(owner.access, claim("later"))
    assert bench.kube.items(claims) == []

    tend_volumes()

    assert owner.get("volumes/later").json()["status"] == "pending"
