"""What the cluster itself says that a tenant's namespace holds."""

from jobsvc.tenants.models import Cluster

MPI = {"form": "mpi", "name": "ring", "image": "any:1", "command": "mpirun hostname"}


def test_objects_are_listed_and_secrets_are_found_by_name(bench, platform_admin):
    job = bench.launch(MPI)

    answer = platform_admin.get("objects?names=ring-ssh,ring-config,other").json()

    assert answer["errors"] == []
    assert [(each["kind"], each["name"], each["phase"]) for each in answer["objects"]] == [
        ("Service", "ring", ""),
        ("Pod", "ring-worker-0", "Pending"),
        ("Secret", "ring-ssh", ""),
        ("ConfigMap", "ring-config", ""),
    ]
    assert {each["job"] for each in answer["objects"]} == {str(job.id)}


def test_a_cluster_that_cannot_be_asked_does_not_pass_for_an_empty_one(tenant, platform_admin, tmp_path):
    Cluster.objects.update(kubeconfig=str(tmp_path / "missing"))

    (error,) = platform_admin.get("objects").json()["errors"]

    assert "cannot load the cluster's credentials" in error
