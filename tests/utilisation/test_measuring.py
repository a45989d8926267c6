"""Rounds of measuring against a real Prometheus. The test plays the kubelet and dcgm-exporter."""

import socket
import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.db.models import F

from jobsvc.jobs.models import Attempt, Job
from jobsvc.tenants.models import Cluster, Tenant
from jobsvc.utilisation import prometheus as asking
from jobsvc.utilisation.models import Measurement, Source
from jobsvc.utilisation.recording import BATCH
from tests.admin.pages import Admin
from tests.manifests import gpu_job, pytorch_job
from tests.portal.visitor import Visitor, text_of
from tests.queries import queries_of
from tests.utilisation.running import CONTAINER_ID, GIB, launched, record_pods, run, running_pod
from workers.measure import measure_clusters

NAMESPACE = "jobsvc-vision"
EXPORTED = 'namespace="gpu-operator",pod="dcgm",exported_namespace="{}",exported_pod="{}"'
BEGAN = time.time()


def container(pod, cores, memory, *, namespace=NAMESPACE, name="pytorch", id=CONTAINER_ID, more=""):
    labels = f'namespace="{namespace}",pod="{pod}",container="{name}",id="/kubepods/cri-{id}.scope"{more}'
    now = round(time.time(), 3)
    yield f"container_cpu_usage_seconds_total{{{labels}}} {cores * (now - BEGAN)} {now * 1000:.0f}"
    yield f"container_memory_working_set_bytes{{{labels}}} {memory} {now * 1000:.0f}"


def gpus(pod, *percents, namespace=NAMESPACE, form=EXPORTED):
    for number, percent in enumerate(percents):
        labels = f'{form.format(namespace, pod)},UUID="{pod}-{number}"'
        yield f"DCGM_FI_DEV_GPU_UTIL{{{labels}}} {percent}"
        yield f"DCGM_FI_DEV_FB_USED{{{labels}}} 1024"
        yield f"DCGM_FI_DEV_FB_FREE{{{labels}}} 3072"


def test_each_pod_gets_its_own_figures_and_no_others(prometheus, owner):
    names = [f"train-worker-{number}" for number in range(5)]
    pods = [running_pod(name, role="worker", gpus=2, cpus=4, memory_bytes=64 * GIB) for name in names]
    job = run(owner, pytorch_job(workers=5), *pods).job
    mig = f'namespace="{NAMESPACE}",pod="{names[3]}",UUID="one"'

    def series():
        yield from container(names[0], 1.5, 3 * GIB)
        # The whole pod's own series, an earlier pod of its name, and another tenant's pod.
        yield from container(names[0], 9, 9 * GIB, name="")
        yield from container(names[0], 9, 9 * GIB, id="b" * 64)
        yield from container(names[1], 9, 9 * GIB, namespace="jobsvc-speech")
        yield from gpus(names[0], 80, 40)
        yield from gpus(names[1], 10, 30, form='namespace="{}",pod="{}"')
        yield from gpus(names[2], 0, 0, form='namespace="gpu-operator",pod_namespace="{}",pod_name="{}"')
        yield from (f'DCGM_FI_PROF_GR_ENGINE_ACTIVE{{{mig},GPU_I_ID="{n}"}} 0.5' for n in (1, 2))
        yield from gpus(names[4], 0)

    prometheus.serve(series)
    measure_clusters()

    found = owner.get(f"jobs/{job.id}/utilisation").json()
    first, second, *_ = found["pods"]
    assert first["cpu_cores"]["now"] == pytest.approx(1.5, 0.01)
    assert first["memory_bytes"] == {"now": 3 * GIB, "mean": 3 * GIB, "peak": 3 * GIB, "requested": 64 * GIB}
    assert (first["gpu_memory_bytes"]["now"], first["gpu_memory_bytes"]["requested"]) == (2 * GIB, 8 * GIB)
    assert second["memory_bytes"] == {"now": None, "mean": None, "peak": None, "requested": 64 * GIB}
    assert [pod["gpu_percent"]["now"] for pod in found["pods"]] == [60, 20, 0, 50, None]
    (whole,) = owner.get("utilisation").json()["results"]
    assert (whole["name"], whole["memory_bytes"]["now"]) == ("train", None)


def test_the_summary_and_its_advice_stay_with_the_finished_job(prometheus, owner):
    attempt = run(owner, gpu_job("sum", 1), running_pod("sum-master-0", cpus=1, memory_bytes=64 * GIB))
    Cluster.objects.update(prometheus_labels='cluster="east"')

    for memory in (3 * GIB, GIB):
        prometheus.serve(
            lambda memory=memory: [
                *container("sum-master-0", 1, memory, more=',cluster="east"'),
                *container("sum-master-0", 1, 60 * GIB, more=',cluster="west"'),
            ]
        )
        measure_clusters()
        measure_clusters()
    Attempt.objects.update(ended_at=F("created_at"), phase="removed")
    Cluster.objects.update(prometheus_url="")

    found = owner.get(f"jobs/{attempt.job_id}/utilisation").json()
    figure = {"now": None, "mean": 2 * GIB, "peak": 3 * GIB, "requested": 64 * GIB}
    assert (found["pods"][0]["memory_bytes"], found["note"]) == (figure, "")
    assert found["history"][0]["memory_bytes"] == 3 * GIB
    page = text_of(Visitor(owner).get(f"jobs/{attempt.job_id}/resources"))
    assert "Pod sum-master-0 peaked at 3 of 64 GiB of memory." in page
    assert "Memory, in GiB" in page


def test_5000_jobs_cost_prometheus_as_many_queries_as_one(prometheus, tenant, owner):
    placement, names = tenant.placement, [f"job-{number}" for number in range(5000)]

    def start(names):
        fields = {"tenant": tenant, "placement": placement, "owner_user": owner.user, "state": "running"}
        jobs = Job.objects.bulk_create(Job(name=name, attempt=1, **fields) for name in names)
        attempts = Attempt.objects.bulk_create(launched(job, placement) for job in jobs)
        record_pods(placement.cluster, [(each, [running_pod(each.job.name, gpus=1)]) for each in attempts])

    def cost_of_a_round():
        before = prometheus.queries_answered()
        statements = queries_of(measure_clusters)
        return prometheus.queries_answered() - before, len(statements)

    series = [line for number, name in enumerate(names) for line in gpus(name, number % 100)]
    prometheus.serve(lambda: series)
    start(names[:1])
    for_one, _ = cost_of_a_round()
    start(names[1:])
    for_all, statements = cost_of_a_round()

    assert for_one == for_all == 6
    assert statements <= 15 + 5 * len(names) / BATCH
    measured = dict(Measurement.objects.values_list("attempt__job__name", "latest__gpu_percent"))
    assert measured == {name: number % 100 for number, name in enumerate(names)}


def test_idle_gpus_are_flagged_cleared_and_stopped_only_by_policy(bench, prometheus, owner):
    jobs = {name: bench.launch(gpu_job(name, 2)) for name in ("idle", "half", "unseen", "woken")}
    for name in jobs:
        bench.run_pod(f"{name}-master-0")
    for job in jobs.values():
        bench.until(job, state="running")

    def report(**percents):
        lines = [
            gpus(f"{name}-master-0", *each, namespace=bench.namespace) for name, each in percents.items()
        ]
        prometheus.serve([line for each in lines for line in each].copy)

    def reasons():
        measure_clusters()
        bench.step()
        return dict(Job.objects.exclude(reason="running").values_list("name", "reason"))

    def let_pass(seconds):
        Measurement.objects.update(idle_from=F("idle_from") - timedelta(seconds=seconds))

    report(idle=(0, 4), half=(0, 90), woken=(0, 0))
    assert reasons() == {}
    let_pass(1700)
    assert reasons() == {}
    let_pass(10**6)
    assert reasons() == {"idle": "idle_gpus", "woken": "idle_gpus"}
    assert "It keeps running" in owner.job({"id": jobs["idle"].id})["message"]

    report(idle=(0, 0), half=(0, 90), woken=(0, 70))
    assert reasons() == {"idle": "idle_gpus"}
    assert jobs["idle"].events.filter(reason="idle_gpus").count() == 1

    # What nobody saw is not held against a job.
    Measurement.objects.update(idle_until=F("idle_until") - timedelta(minutes=10))
    Tenant.objects.update(max_idle_gpu_seconds=600)
    assert reasons() == {}
    let_pass(300)
    assert reasons() == {"idle": "idle_gpus"}
    assert "stops it after 600 s" in owner.job({"id": jobs["idle"].id})["message"]
    let_pass(300)
    assert reasons() == {"idle": "idle_gpus"}
    bench.end_pod("idle-master-0", 137)
    bench.until(jobs["idle"], state="failed", reason="idle_gpus", attempt=1)
    assert Job.objects.filter(state="running").count() == 3


class Misbehaving(BaseHTTPRequestHandler):
    """The first part of the path says how."""

    def do_POST(self):
        how = self.path.split("/")[1]
        self.rfile.read(int(self.headers["Content-Length"]))
        if how == "together":
            self.server.meeting.wait(60)
        if how == "silent":
            self.rfile.read()
            return
        self.send_response(
            401 if how == "guarded" and self.headers["Authorization"] != "Bearer s3cret" else 200
        )
        self.end_headers()
        while how == "dripping" and self.wfile.write(b" "):
            time.sleep(0.05)
        self.wfile.write(b'{"data": {"result": []}}' if how == "guarded" else b"<html>Sign in</html>")

    def log_message(self, *_):
        pass


@pytest.fixture
def misbehaving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Misbehaving) as server:
        server.meeting = threading.Barrier(3)
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("how", "error"),
    [
        ("down", "cannot be reached"),
        ("silent", "did not answer within"),
        ("dripping", "did not answer within"),
        ("guarded", "HTTP 401"),
        ("page", "not that of a Prometheus"),
    ],
)
def test_a_broken_prometheus_leaves_use_unknown_and_says_why(
    how, error, misbehaving, owner, platform_admin, monkeypatch
):
    if "within" in error:
        monkeypatch.setattr(asking, "TIMEOUT_SECONDS", 1)
    job = run(owner, pytorch_job(), running_pod()).job
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        down = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        Cluster.objects.update(prometheus_url=down if how == "down" else f"{misbehaving}/{how}")
        measure_clusters()

    found = owner.get(f"jobs/{job.id}/utilisation").json()
    assert found["pods"][0]["cpu_cores"]["now"] is None
    assert "does not answer" in found["note"]
    assert error in Admin(platform_admin.user).get("").text
    assert 'jobsvc_cluster_prometheus_up{cluster="default"} 0.0' in platform_admin.get("/metrics").text


@pytest.mark.parametrize(
    ("text", "error"), [("s3cret\n", ""), ("s3cret\nmore", "The token file must hold one line.")]
)
def test_a_token_is_read_from_its_file_and_never_shown(misbehaving, tenant, tmp_path, text, error):
    (tmp_path / "token").write_text(text)
    Cluster.objects.update(prometheus_url=f"{misbehaving}/guarded", prometheus_token_file=tmp_path / "token")

    measure_clusters()

    assert Source.objects.get().error == error


def test_no_clusters_prometheus_waits_for_anothers(misbehaving, tenant):
    """The server answers none of the three until all have asked."""
    for name in "abc":
        cluster = Cluster.objects.create(name=name, prometheus_url=f"{misbehaving}/together")
        tenant.placements.create(cluster=cluster, namespace=name)

    measure_clusters()

    assert ["not that of a Prometheus" in each.error for each in Source.objects.all()] == [True] * 3


def test_without_a_prometheus_the_answer_says_so(owner):
    job = run(owner, pytorch_job(), running_pod()).job

    assert "has no Prometheus set" in owner.get(f"jobs/{job.id}/utilisation").json()["note"]
    assert "unknown" in text_of(Visitor(owner).get(f"jobs/{job.id}/resources"))
