"""The chart in a real API server that, as OpenShift's does, checks who may set an owner. No pod runs."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from jobsvc.specs.kinds import job_resources
from jobsvc.specs.render import owned_by
from jobsvc.specs.target import SERVICE
from jobsvc.tenants.bindings import ACCOUNT_ANNOTATION, Account
from jobsvc.tenants.namespaces import ENFORCE_LABEL
from sandbox import chart, service
from sandbox.control_plane import ControlPlane
from sandbox.kube import Kube, KubeError
from sandbox.waiting import wait_for
from tests.deploy.charts import CLAIM, REQUIRED, manuals_blocks, shell_on
from tests.manifests import batch_job, pytorch_job
from tests.specs.builders import PODS, config_map, render
from tests.specs.policy.jobs import KINDS
from tests.stack_fixtures import running

NAMESPACES = "/api/v1/namespaces"
ACCOUNT = Account(chart.NAMESPACE, chart.RELEASE)
TENANT_LABELS = {"jobsvc/installation": "one", "jobsvc/tenant": "vision"}
NOT_ITS_OWN = "only on namespaces that it made"


@pytest.fixture(scope="module")
def strict():
    options = ["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"]
    yield from running(partial(ControlPlane, api_options=options))


@pytest.fixture(scope="module")
def ours(strict):
    """A client with the chart's service account."""
    return Kube(strict.url, strict.service_token, strict.certificate)


@pytest.fixture(scope="module")
def opted_in(strict, ours):
    """An existing namespace, once the chart's values name it."""
    strict.kube.create_namespace(PODS.namespace)
    for obj in chart.render("--set=accessOnly=true", f"--set=tenantNamespaces={{{PODS.namespace}}}"):
        strict.kube.apply(obj)
    wait_for(lambda: may(ours, "create", "pods"), 60, "the binding")


@pytest.fixture(scope="module")
def guarded(ours):
    """The same client, once the API server has loaded the admission policy."""
    trial = namespace("trial")
    wait_for(lambda: refusal(ours.create, NAMESPACES, trial, dryRun="All"), 60, "the admission policy")
    return ours


def namespace(name, labels=None, holder=None):
    annotations = {ACCOUNT_ANNOTATION: holder} if holder else {}
    metadata = {"name": name, "labels": labels or {}, "annotations": annotations}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def bindings_in(name):
    return f"/apis/rbac.authorization.k8s.io/v1/namespaces/{name}/rolebindings"


def refusal(request, *arguments, **query):
    """The text of a 403, or nothing if the request passes."""
    try:
        request(*arguments, **query)
    except KubeError as error:
        if error.status != 403:
            raise
        return str(error)
    return ""


def may(kube, verb, resource, group=""):
    """In a tenant's namespace."""
    resource, _, subresource = resource.partition("/")
    asked = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
    asked["namespace"] = PODS.namespace
    review = kube.create(
        "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", {"spec": {"resourceAttributes": asked}}
    )
    return review["status"]["allowed"]


def test_the_manuals_commands_install_it_and_a_restricted_namespace_admits_every_pod(strict, tmp_path):
    kube, shell = strict.kube, shell_on(strict, tmp_path)
    prepare, values, install, access_only = (
        next(block for block in manuals_blocks() if words in block)
        for words in ("create secret generic jobsvc ", "ingress:", "-f values.yaml", "accessOnly")
    )
    (tmp_path / "values.yaml").write_text(values)
    deployments = "/apis/apps/v1/namespaces/jobsvc/deployments"

    shell(prepare)
    assert kube.get("/api/v1/namespaces/jobsvc")["metadata"]["labels"][ENFORCE_LABEL] == "restricted"
    with ThreadPoolExecutor() as pool:
        installing = pool.submit(shell, install)
        (hook,) = wait_for(lambda: kube.pods("jobsvc") or (installing.done() and installing.result()), 120)
        before_the_hook_ends = kube.items(deployments)
        status = f"/api/v1/namespaces/jobsvc/pods/{hook['metadata']['name']}/status"
        kube.patch(status, {"status": {"phase": "Succeeded"}})
        assert re.search(r"https://jobs.example.com.*\n[0-9a-f]{24}$", installing.result(), re.DOTALL)
    assert before_the_hook_ends == []

    def processes():
        return {pod["spec"]["containers"][0]["name"] for pod in kube.pods("jobsvc")}

    wait_for(lambda: processes() == service.PROCESSES.keys(), 120, "a pod of every process")
    shell(access_only)
    assert kube.items(deployments) == []


def test_every_object_passes_strict_validation(strict):
    options = ("--set=ingress.enabled=true,ingress.className=a", "--set=image.pullSecrets={registry}")
    options += ("--set=secrets.clusters=kubeconfigs", "--set=pod.nodeSelector.pool=system")
    for obj in chart.render(*REQUIRED, CLAIM, *options):
        assert strict.kube.apply(obj, dryRun="All")["metadata"]["uid"]


def test_the_account_can_create_all_that_a_job_owns(ours, opted_in):
    volcano = KINDS["volcano"].job(edits={"spec.plugins": {"ssh": [], "svc": []}})
    with_code = batch_job(pod={"volumes": [{"name": "code", "configMap": {"name": "code"}}]})
    created = set()

    def create(obj, **query):
        return ours.create(ours.path(obj).rpartition("/")[0], obj, **query)

    for job in (volcano, [with_code, config_map()]):
        owner, *rest = render(job, PODS).objects()
        owner = create(owner)
        for obj in rest:
            created.add((owner["kind"], create(owned_by(obj, owner))["kind"]))
            # After a crash, it looks at what it had made.
            assert ours.find(ours.path(obj))

    assert created == {("Job", "ConfigMap")} | {
        ("Service", kind) for kind in ("Pod", "Secret", "ConfigMap", "NetworkPolicy")
    }
    pod = render(pytorch_job("other"), PODS).objects()[1]
    with pytest.raises(KubeError, match="blockOwnerDeletion"):
        create(owned_by(pod, ours.get(f"/api/v1/namespaces/{PODS.namespace}")), dryRun="All")


@pytest.mark.parametrize("resource", [SERVICE, *job_resources()], ids=lambda each: each.key)
def test_the_account_can_run_every_kind(ours, opted_in, resource):
    group = resource.api_version.rpartition("/")[0]
    assert all(
        may(ours, verb, resource.plural, group) for verb in ("create", "get", "list", "watch", "delete")
    )
    assert may(ours, "update", f"{resource.plural}/finalizers", group)


def test_the_account_can_do_little_else(ours, opted_in):
    others = [
        *((verb, "secrets") for verb in ("list", "watch", "update", "delete")),
        *(("create", f"pods/{part}") for part in ("attach", "binding")),
        ("create", "serviceaccounts/token"),
        ("delete", "namespaces"),
        ("patch", "nodes"),
        ("get", "nodes/proxy"),
        ("create", "clusterrolebindings", "rbac.authorization.k8s.io"),
        ("patch", "rolebindings", "rbac.authorization.k8s.io"),
        *((verb, "clusterroles", "rbac.authorization.k8s.io") for verb in ("bind", "escalate", "patch")),
        ("delete", "validatingadmissionpolicybindings", "admissionregistration.k8s.io"),
        ("patch", "networkpolicies", "networking.k8s.io"),
        ("delete", "networkpolicies", "networking.k8s.io"),
    ]
    assert [each for each in others if may(ours, *each)] == []


@pytest.mark.parametrize(
    "theirs",
    [
        namespace("kube-system"),
        namespace(chart.NAMESPACE),
        namespace("jobsvc-by-name-only"),
        namespace("by-labels-only", TENANT_LABELS, ACCOUNT.username),
        namespace("jobsvc-another-installations", TENANT_LABELS, Account("other", "jobsvc").username),
    ],
    ids=lambda each: each["metadata"]["name"],
)
def test_the_account_is_kept_out_of_a_namespace_that_is_not_its_tenants(strict, guarded, theirs):
    name = strict.kube.apply(theirs, fieldManager="test")["metadata"]["name"]
    path, disguise = f"{NAMESPACES}/{name}", namespace(name, TENANT_LABELS, ACCOUNT.username)
    wait_for(lambda: strict.kube.find(f"{path}/serviceaccounts/default"), 60, "the namespace")
    pod = {"metadata": {"name": "a"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}

    assert NOT_ITS_OWN in refusal(guarded.patch, path, disguise)
    assert NOT_ITS_OWN in refusal(guarded.create, bindings_in(name), ACCOUNT.binding(name))
    assert "cannot create resource" in refusal(guarded.create, f"{path}/pods", pod)
    assert "cannot get resource" in refusal(guarded.get, f"{path}/secrets/any")
    assert "cannot list resource" in refusal(guarded.get, f"{path}/secrets")


@pytest.mark.parametrize(
    "new", [namespace("monitoring", TENANT_LABELS), namespace("jobsvc-unlabelled")], ids=["name", "labels"]
)
def test_the_account_makes_no_namespace_but_a_tenants(guarded, new):
    assert NOT_ITS_OWN in refusal(guarded.create, NAMESPACES, new)


def test_in_its_own_namespace_the_account_binds_only_itself_to_only_its_role(strict, guarded):
    name = "jobsvc-own"
    guarded.create(NAMESPACES, namespace(name, TENANT_LABELS, ACCOUNT.username))
    wait_for(lambda: strict.kube.find(f"{NAMESPACES}/{name}/serviceaccounts/default"), 60, "the namespace")
    binding, bind = ACCOUNT.binding(name), partial(refusal, guarded.create, bindings_in(name))

    for subject in ({"kind": "ServiceAccount", "name": chart.RELEASE}, {"kind": "User", "name": "ada"}):
        assert "only its own account" in bind(binding | {"subjects": [*binding["subjects"], subject]})
    assert bind(binding | {"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}})
    assert bind(binding) == ""
