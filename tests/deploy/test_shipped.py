"""The built image on a real node, started as the chart starts it and as Compose would."""

import json
import re
from base64 import b64decode

import pytest

from jobsvc.specs.identity import FINALIZER
from sandbox import chart, images, service, service_image
from sandbox.control_plane import API_SERVICE_IP
from sandbox.waiting import wait_for
from tests.archives import write
from tests.deploy.charts import manuals_blocks
from tests.deploy.compose_pod import pod_of
from tests.deploy.shipped import PATIENCE, SETTINGS, Cluster, containers_of
from tests.sandbox.test_compose import REQUIRED, resolve
from tests.stack.test_command import Shell
from tests.stack_fixtures import running, skip_without_real_node
from tests.test_packaging import check_static_files

pytestmark = pytest.mark.stack

SUBMIT = f"submit pytorch --image {images.BUSYBOX} --clean-pod-policy All"
TRAIN = 'echo "started with a key of ${#KEY} letters"; until [ -e /tmp/go ]; do sleep 0.2; done; echo done'
STARTED = "started with a key of 11 letters\n"
IN_THE_IMAGE = """
import importlib.util, json, os, jobsvc, django
print(json.dumps({
    "user": os.getuid(),
    "read-only": bool(os.statvfs("/").f_flag & os.ST_RDONLY),
    "installed": "site-packages" in jobsvc.__file__,
    "compiled": all(os.path.exists(each.__cached__) for each in (json, django, jobsvc)),
    "has the build": os.path.exists("/source") or bool(importlib.util.find_spec("hatchling")),
}))
"""


@pytest.fixture(scope="module")
def cluster():
    skip_without_real_node()
    if reason := service_image.why_no_build():
        pytest.skip(reason)
    yield from running(Cluster)


def command_for(http, token, folder, tenant="vision"):
    """Gives the token to the client too."""
    http.headers["Authorization"] = f"Bearer {token}"
    return Shell(folder, url=str(http.base_url), token=token, tenant=tenant)


def secrets_in(cluster):
    return {
        secret["metadata"]["name"]: {key: b64decode(value).decode() for key, value in secret["data"].items()}
        for secret in cluster.kube.items("/api/v1/namespaces/jobsvc/secrets")
        if secret["type"] == "Opaque"
    }


def processes_in(cluster):
    """The names of the service's own pods that are not on their way out."""
    own = f"app.kubernetes.io/component in ({','.join(service.PROCESSES)})"
    pods = cluster.kube.pods("jobsvc", labelSelector=own)
    return {pod["metadata"]["name"] for pod in pods if "deletionTimestamp" not in pod["metadata"]}


def log_in(http, password):
    form = {"login": "admin", "password": password}
    page = http.get("/", follow_redirects=True)
    answer = http.post(page.url, data=form | {"csrfmiddlewaretoken": http.cookies["csrftoken"]})
    assert answer.status_code == 302


def test_the_manuals_trial_runs_a_job_through_an_upgrade_and_uninstalls(cluster, tmp_path):
    kube, shell = cluster.kube, cluster.shell
    repository, tag = service_image.SERVICE.split(":")
    values = [f"--set-string=image.tag={tag}"]
    values += [f"--set={store}.image={service_image.STORES}" for store in ("postgresql", "redis")]
    values += [f"--set=env.{name}={value}" for name, value in SETTINGS.items()]
    (install,) = (block for block in manuals_blocks() if "trial.yaml" in block)
    install = f"IMAGE={repository}\n{install.strip()} {' '.join(values)} --timeout={2 * PATIENCE}s"
    shell("kubectl create namespace jobsvc")
    shell("kubectl label namespace jobsvc pod-security.kubernetes.io/enforce=restricted")

    with cluster.explaining_failures("jobsvc"):
        notes = shell(install)
        generated, first_pods = secrets_in(cluster), processes_in(cluster)
        token = generated["jobsvc-generated-admin"]["JOBSVC_ADMIN_TOKEN"]
        facts = shell(f"kubectl -n jobsvc exec deployment/jobsvc-web -c web -- python -c '{IN_THE_IMAGE}'")
        assert json.loads(facts) == {
            "user": 10001,
            "read-only": True,
            "installed": True,
            "compiled": True,
            "has the build": False,
        }

        with cluster.client_for(cluster.behind_service("jobsvc", "jobsvc")) as http:
            check_static_files(http)
            log_in(http, shell(re.search(r"kubectl .* get secret .*", notes)[0]))
            session = http.cookies
            jobsvc = command_for(http, token, tmp_path)
            tenant = http.post("/api/v1/tenants", json={"name": "vision"}).raise_for_status().json()
            write(tmp_path / "project", {"train.sh": TRAIN})
            jobsvc("secret set wandb KEY", stdin="plum-orchid\n")
            for name in ("train", "outlast"):
                jobsvc(f"{SUBMIT} --name {name} --code project --secret-env wandb -- sh train.sh")
            jobs = {
                job["name"]: job["id"] for job in http.get("/api/v1/tenants/vision/jobs").json()["results"]
            }
            for job in jobs.values():
                log = f"/api/v1/tenants/vision/jobs/{job}/logs"
                wait_for(lambda log=log: http.get(log).text == STARTED, PATIENCE, "the job's first line")
        before = {pod["metadata"]["uid"] for pod in kube.pods(tenant["namespace"])}
        assert cluster.restarts("jobsvc") == {}

        # An annotation replaces every pod, those of PostgreSQL and Redis too.
        shell(f"{install} --set=pod.annotations.round=second")
        assert secrets_in(cluster) == generated
        assert not processes_in(cluster) & first_pods
        assert {pod["metadata"]["uid"] for pod in kube.pods(tenant["namespace"])} == before
        wait_for(lambda: not first_pods & {pod["metadata"]["name"] for pod in kube.pods("jobsvc")}, PATIENCE)

        with cluster.client_for(cluster.behind_service("jobsvc", "jobsvc")) as http:
            http.cookies = session
            assert http.get("/admin/").status_code == 200
            jobsvc = command_for(http, token, tmp_path)
            jobsvc("exec train -- touch /tmp/go")
            jobsvc("wait train")
            # With its pod gone, the log can only come from the volume.
            wait_for(
                lambda: len(kube.pods(tenant["namespace"])) == 1, PATIENCE, "the finished job's pod to go"
            )
            assert jobsvc("logs train") == f"{STARTED}done\n"

        (held,) = kube.pods(tenant["namespace"])
        assert held["metadata"]["finalizers"] == [FINALIZER]
        shell(f"helm uninstall jobsvc -n jobsvc --timeout={PATIENCE}s")

    (left,) = kube.pods(tenant["namespace"])
    assert (left["status"]["phase"], left["metadata"].get("finalizers")) == ("Running", None)
    kinds = "deployments,statefulsets,services,jobs,roles,secrets,pvc"
    assert set(shell(f"kubectl -n jobsvc get {kinds} -o name").split()) == {
        "secret/jobsvc-generated",
        "secret/jobsvc-generated-admin",
        "persistentvolumeclaim/data-jobsvc-postgresql-0",
        "persistentvolumeclaim/data-jobsvc-redis-0",
        "persistentvolumeclaim/jobsvc-logs",
    }


def test_composes_services_come_up_in_the_image_and_run_a_job(cluster, tmp_path):
    kube, token = cluster.kube, "an-admins-token-of-more-than-32-letters"
    # Not the image's own user, as the manual has it.
    services = resolve(REQUIRED | {"JOBSVC_ADMIN_TOKEN": token, "JOBSVC_UID": "1234"})
    kubeconfig = cluster.control_plane.write_kubeconfig(
        tmp_path / "kubeconfig", url=f"https://{API_SERVICE_IP}", token=cluster.control_plane.service_token
    )
    cluster.shell(f"kubectl -n {chart.NAMESPACE} create secret generic kubeconfig --from-file={kubeconfig}")
    metadata = {"name": "compose", "namespace": chart.NAMESPACE}
    path = kube.path(kube.apply(pod_of(services, "kubeconfig", SETTINGS) | {"metadata": metadata}))

    def is_up():
        pod = kube.get(path)
        ended = {each["name"]: end for each in containers_of(pod) if (end := each["state"].get("terminated"))}
        assert not {name: end for name, end in ended.items() if end["exitCode"] or name in service.PROCESSES}
        return any(
            each["type"] == "Ready" and each["status"] == "True" for each in pod["status"]["conditions"]
        )

    with cluster.explaining_failures(chart.NAMESPACE):
        wait_for(lambda: kube.get(path)["status"].get("conditions") and is_up(), 2 * PATIENCE, "the services")
        with cluster.client_for((kube.get(path)["status"]["podIP"], 8000)) as http:
            log_in(http, REQUIRED["JOBSVC_ADMIN_PASSWORD"])
            jobsvc = command_for(http, token, tmp_path, "speech")
            tenant = http.post("/api/v1/tenants", json={"name": "speech"}).raise_for_status().json()
            jobsvc(f"{SUBMIT} --name hello --wait -- echo hello")
            wait_for(lambda: not kube.pods(tenant["namespace"]), PATIENCE, "the finished job's pod to go")
            assert jobsvc("logs hello") == "hello\n"
        assert is_up()
