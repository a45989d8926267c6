"""A release's own code takes jobs, and today's takes over while their pods run."""

from sandbox.waiting import wait_for
from tests.manifests import batch_job, pytorch_job
from tests.team import PATIENCE, Team

COUNT_UNTIL_TOLD = """
n=0
until [ -s /told/exit-code ]; do echo $((n += 1)); sleep 0.5; done
echo "counted to $n"
exit $(cat /told/exit-code)
"""
NO_LEFTOVERS = {"ttlSecondsAfterFinished": 0}
# Long enough for the release to be stopped first.
LEFTOVER_SECONDS = 45


def waiting_to_be_told(manifest):
    """Its pods run until `tell` gives them an exit code, which they read from an annotation."""
    item = {"path": "exit-code", "fieldRef": {"fieldPath": "metadata.annotations['exit-code']"}}
    spec = manifest["spec"]
    for holder in spec.get("pytorchReplicaSpecs", {"": spec}).values():
        pod = holder["template"]["spec"]
        pod["volumes"] = [{"name": "told", "downwardAPI": {"items": [item]}}]
        pod["containers"][0].update(
            command=["sh", "-c", COUNT_UNTIL_TOLD], volumeMounts=[{"name": "told", "mountPath": "/told"}]
        )
    return manifest


def tell(team, job, exit_code):
    for name in team.cluster_pods(job):
        patch = {"metadata": {"annotations": {"exit-code": str(exit_code)}}}
        team.stack.kube.patch(f"/api/v1/namespaces/{team.namespace}/pods/{name}", patch)


def uids(team, job):
    return {name: pod["metadata"]["uid"] for name, pod in team.cluster_pods(job).items()}


def phases(team, job):
    return {pod["status"]["phase"] for pod in team.cluster_pods(job).values()}


def in_use(team):
    return team.http.get(team.stack.url + team.path).raise_for_status().json()["in_use"]


def objects_left(team):
    paths = (
        "/api/v1/namespaces/{}/pods",
        "/api/v1/namespaces/{}/services",
        "/apis/batch/v1/namespaces/{}/jobs",
    )
    return [obj for path in paths for obj in team.stack.kube.get(path.format(team.namespace))["items"]]


def assert_log_is_whole(team, job, pod):
    *numbers, last = team.log(job, pod=pod).splitlines()
    assert numbers == [str(n) for n in range(1, len(numbers) + 1)]
    assert last == f"counted to {len(numbers)}"


def test_each_job_ends_rightly_across_an_upgrade(release_source, make_stack):
    stack = make_stack(source=release_source)
    assert str(release_source) in stack.manage("shell", "-c", "import workers; print(workers.__file__)")
    # A pod that states no request counts for 50m.
    team = Team(stack, quota={"cpu": "500m"})

    def submit(name, run_policy=NO_LEFTOVERS, **options):
        return team.submit(pytorch_job(name, f"echo {name}", run_policy=run_policy, **options))

    running = on_pods, on_operator, failing = [
        team.submit(waiting_to_be_told(manifest))
        for manifest in (
            pytorch_job("on-pods", workers=1, run_policy=NO_LEFTOVERS),
            batch_job("on-operator", **NO_LEFTOVERS),
            pytorch_job("failing", run_policy=NO_LEFTOVERS),
        )
    ]
    kept = team.until(submit("kept", {}), state="succeeded")
    assert [team.until(job, state="running")["backend"] for job in running] == ["pods", "operator", "pods"]
    pods = {job["id"]: uids(team, job) for job in running}
    expiring = team.until(
        submit("expiring", {"ttlSecondsAfterFinished": LEFTOVER_SECONDS}), state="succeeded"
    )
    dependent = submit("dependent", annotations={"jobsvc/depends-on": on_pods["id"]})
    suspended = submit("suspended", NO_LEFTOVERS | {"suspend": True})
    queued = submit("queued", resources={"cpu": "450m"})
    team.until(dependent, state="queued", reason="dependency")
    team.until(queued, state="queued", reason="quota")
    assert in_use(team)["jobs"] == len(running)

    stack.stop_service()
    assert phases(team, kept) == phases(team, expiring) == {"Succeeded"}
    tell(team, failing, 3)
    wait_for(lambda: phases(team, failing) == {"Failed"}, PATIENCE, "a pod to fail while no service runs")
    stack.upgrade()

    failure = team.until(failing, state="failed", reason="pod_failed", attempt=1)["failure"]
    assert (failure["pod"], failure["exit_code"]) == ("failing-master-0", 3)
    for job in (on_pods, on_operator):
        team.until(job, state="running", attempt=1)
        assert (uids(team, job), phases(team, job)) == (pods[job["id"]], {"Running"})
    team.until(dependent, state="queued", reason="dependency")
    team.until(queued, state="queued", reason="quota")
    team.until(suspended, state="suspended")
    assert (in_use(team)["jobs"], in_use(team)["cpu"]) == (2, "150m")

    tell(team, on_pods, 0)
    tell(team, on_operator, 0)
    team.act(suspended, "resume")

    for job in (on_pods, on_operator, queued, dependent, suspended, kept, expiring):
        team.until(job, state="succeeded", reason="completed", attempt=1)
    for job in running:
        for pod in pods[job["id"]]:
            assert_log_is_whole(team, job, pod)
    for job in (queued, dependent, suspended, kept, expiring):
        assert team.log(job) == f"{job['name']}\n"
    assert in_use(team) == {"jobs": 0}

    assert phases(team, kept) == {"Succeeded"}
    team.http.delete(f"jobs/{kept['id']}").raise_for_status()
    wait_for(lambda: not objects_left(team), PATIENCE, "every job's objects to be removed")
