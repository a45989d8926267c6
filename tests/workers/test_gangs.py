"""Gangs on a real API server. No gang scheduler runs, so the test does what it would to the objects."""

from jobsvc.jobs.actions import cancel_job
from jobsvc.specs.gang.keys import KUEUE_GROUP, VOLCANO_GROUP
from jobsvc.specs.gang.kueue import FINALIZER
from jobsvc.specs.render import owned_by
from tests.manifests import batch_job, elastic_job
from tests.shared_data import shared_path


def test_the_job_controllers_pods_join_a_pod_group_that_the_job_owns(bench):
    bench.kube.install_crd(shared_path("upstream/schedulers/crds/scheduling.volcano.sh_podgroups.yaml"))
    bench.configure(gang_scheduler="volcano", default_queue="research")

    bench.launch(batch_job(parallelism=2))
    bench.settle(lambda: len(bench.pods()) == 2, "the pods")

    (group,) = bench.kube.items(f"/apis/scheduling.volcano.sh/v1beta1/namespaces/{bench.namespace}/podgroups")
    assert (group["spec"]["minMember"], group["spec"]["queue"]) == (2, "research")
    assert [(owner["kind"], owner["name"]) for owner in group["metadata"]["ownerReferences"]] == [
        ("Job", "batch")
    ]
    for pod in bench.pods().values():
        assert pod["metadata"]["annotations"][VOLCANO_GROUP] == group["metadata"]["name"]
        assert pod["spec"]["schedulerName"] == "volcano"


def test_a_pod_group_that_an_operator_made_goes_when_its_job_has_stopped(bench):
    bench.kube.install_crd(shared_path("upstream/schedulers/crds/scheduling.volcano.sh_podgroups.yaml"))
    bench.configure(gang_scheduler="volcano")
    job = bench.launch(batch_job())
    owner = bench.kube.get(f"/apis/batch/v1/namespaces/{bench.namespace}/jobs/batch")
    groups = f"/apis/scheduling.volcano.sh/v1beta1/namespaces/{bench.namespace}/podgroups"
    group = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup", "spec": {"minMember": 1}}
    bench.kube.create(groups, owned_by(group | {"metadata": {"name": "the-operators"}}, owner))
    bench.kube.create(groups, group | {"metadata": {"name": "another-jobs"}})
    bench.settle(bench.pods, "the pod")

    bench.end_pod(*bench.pods())
    bench.until(job, state="succeeded")

    assert [each["metadata"]["name"] for each in bench.kube.items(groups)] == ["another-jobs"]
    assert bench.pods()


def test_a_job_waits_for_kueue_and_starts_when_admitted(bench):
    bench.configure(gang_scheduler="kueue")
    job = bench.launch(batch_job(parallelism=2))
    bench.until(job, state="starting", reason="waiting_for_admission")
    assert bench.pods() == {}

    bench.kube.patch(f"/apis/batch/v1/namespaces/{bench.namespace}/jobs/batch", {"spec": {"suspend": False}})

    bench.settle(lambda: len(bench.pods()) == 2, "the pods")


def test_kueues_finalizer_does_not_hold_up_a_lost_pods_replacement(bench):
    bench.configure(gang_scheduler="kueue")
    bench.launch(elastic_job("train"))
    path = bench.path("pods", "train-worker-1")
    lost = bench.kube.patch(path, {"metadata": {"finalizers": [FINALIZER]}})["metadata"]

    bench.kube.delete(path)

    bench.settle(
        lambda: (bench.kube.find(path) or {"metadata": lost})["metadata"]["uid"] != lost["uid"], "a new pod"
    )
    assert bench.kube.get(path)["metadata"]["labels"][KUEUE_GROUP] == lost["labels"][KUEUE_GROUP]


def test_a_finalizer_that_kueue_forgets_does_not_hold_a_cancelled_job_for_ever(bench):
    bench.configure(gang_scheduler="kueue")
    job = bench.launch(elastic_job("train"))
    path = bench.path("pods", "train-worker-1")
    bench.kube.patch(path, {"metadata": {"finalizers": [FINALIZER]}})
    cancel_job(bench.owner.access, job.id)
    bench.settle(lambda: "deletionTimestamp" in bench.kube.get(path)["metadata"], "the pod's deletion")

    bench.let_time_pass(job, 600)

    bench.until(job, state="cancelled")
    assert bench.pods() == {}
