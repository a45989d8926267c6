"""Real pods that end and are deleted while the service is stopped."""

from sandbox.waiting import wait_for
from tests.manifests import pytorch_job
from tests.team import PATIENCE

# It ends when the test annotates its pod, or with 0 when it is told to stop.
SCRIPT = "trap 'exit 0' TERM; echo ready; until grep -q ^end= /pod/annotations; do sleep 0.2; done; exit {}"
ANNOTATIONS = {"items": [{"path": "annotations", "fieldRef": {"fieldPath": "metadata.annotations"}}]}
EXIT_CODES = {"success": 0, "failure": 3, "drained": 0, "no-service": 0, "interrupted": 0}


def manifest(name):
    volumes = [{"name": "pod", "downwardAPI": ANNOTATIONS}]
    job = pytorch_job(
        name, SCRIPT.format(EXIT_CODES[name]), volumes=volumes, terminationGracePeriodSeconds=30
    )
    (container,) = job["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]["containers"]
    container["volumeMounts"] = [{"name": "pod", "mountPath": "/pod"}]
    return job


def test_each_job_gets_its_true_result_and_only_the_interrupted_one_runs_again(team, stack):
    kube, base = stack.kube, f"/api/v1/namespaces/{team.namespace}"
    jobs = {name: team.submit(manifest(name)) for name in EXIT_CODES}
    paths = {name: f"{base}/pods/{name}-master-0" for name in jobs}
    wait_for(lambda: all("ready" in team.log(job) for job in jobs.values()), PATIENCE, "the jobs to run")

    def have_ended(names):
        return all(kube.get(paths[name])["status"]["phase"] in ("Succeeded", "Failed") for name in names)

    def are_deleted():
        return all(
            kube.get(path)["metadata"].get("deletionGracePeriodSeconds") == 0 for path in paths.values()
        )

    stack.stop_service()
    finishing = jobs.keys() - {"interrupted"}
    for name in finishing:
        kube.patch(paths[name], {"metadata": {"annotations": {"end": "now"}}})
    wait_for(lambda: have_ended(finishing), PATIENCE, "the pods to finish")
    for name in ("success", "failure", "interrupted"):
        kube.delete(paths[name])
    kube.delete(f"{base}/services/no-service")
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "drained-master-0"}}
    kube.create(f"{paths['drained']}/eviction", eviction)
    wait_for(are_deleted, PATIENCE, "only the finalizers to keep the pods")
    assert kube.get(paths["interrupted"])["status"]["phase"] == "Succeeded"
    stack.restore()

    for name in ("success", "drained", "no-service"):
        assert team.until(jobs[name], state="succeeded")["attempt"] == 1
    failed = team.until(jobs["failure"], state="failed")
    assert (failed["attempt"], failed["failure"]["exit_code"]) == (1, 3)
    team.until(jobs["interrupted"], state="running", attempt=2)
    assert [pod["metadata"]["name"] for pod in kube.pods(team.namespace)] == ["interrupted-master-0"]
