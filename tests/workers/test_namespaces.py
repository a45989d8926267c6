"""The walls around a tenant's namespace, in a real API server. Nothing here enforces a NetworkPolicy."""

import uuid
from types import SimpleNamespace

import pytest
from django.db.models import F

from jobsvc.cluster.client import ClusterClient
from jobsvc.cluster.errors import RefusedError, error_for
from jobsvc.tenants.models import Cluster, Tenant
from jobsvc.tenants.namespaces import ENFORCE_LABEL, NETWORK_POLICY_NAME, RECHECK_INTERVAL, prepare_namespace
from tests.specs.policy.jobs import KINDS, errors
from workers.observe.poll import poll_cluster


def labels_of(kube, namespace):
    return kube.get(f"/api/v1/namespaces/{namespace}")["metadata"]["labels"]


def policies_in(namespace):
    return f"/apis/networking.k8s.io/v1/namespaces/{namespace}/networkpolicies"


def test_the_walls_follow_the_policy_and_the_other_tenants(bench, platform_admin):
    kube, theirs = bench.kube, f"theirs-{uuid.uuid4().hex[:8]}"
    assert labels_of(kube, bench.namespace)[ENFORCE_LABEL] == "baseline"
    kube.create_namespace(theirs)
    kube.patch(f"/api/v1/namespaces/{theirs}", {"metadata": {"labels": {ENFORCE_LABEL: "restricted"}}})
    untouched = labels_of(kube, theirs)

    platform_admin.post("/api/v1/tenants", {"name": "speech", "namespace": theirs})
    platform_admin.request("PATCH", "policy", {"pod_security": "privileged"})
    bench.step()

    assert labels_of(kube, bench.namespace)[ENFORCE_LABEL] == "privileged"
    (policy,) = kube.items(policies_in(bench.namespace))

    def let_in(peers):
        """The namespaces that the API server itself finds for the policy's selector."""
        absent, listed = peers["namespaceSelector"]["matchExpressions"]
        assert (absent["operator"], listed["operator"]) == ("DoesNotExist", "NotIn")
        selector = f"!{absent['key']},{listed['key']} notin ({','.join(listed['values'])})"
        return {each["metadata"]["name"] for each in kube.items("/api/v1/namespaces", labelSelector=selector)}

    ((own, others),) = (rule["from"] for rule in policy["spec"]["ingress"])
    assert own == {"podSelector": {}} == {"podSelector": policy["spec"]["podSelector"]}
    assert let_in(others) & {"kube-system", theirs, bench.namespace} == {"kube-system"}

    assert (labels_of(kube, theirs), kube.items(policies_in(theirs))) == (untouched, [])
    assert Tenant.objects.get(name="speech").placement.policy.namespace_security == "restricted"


def excluded_by(bench):
    (policy,) = bench.kube.items(policies_in(bench.namespace))
    return policy["spec"]["ingress"][0]["from"][1]["namespaceSelector"]["matchExpressions"][-1].get("values")


def test_a_tenant_that_is_added_while_the_walls_are_written_is_not_left_out(
    bench, platform_admin, monkeypatch
):
    platform_admin.post("/api/v1/tenants", {"name": "first", "namespace": "first"})
    patch = ClusterClient.patch

    def slow_patch(*arguments):
        platform_admin.post("/api/v1/tenants", {"name": "second", "namespace": "second"})
        patch(*arguments)

    with monkeypatch.context() as patched:
        patched.setattr(ClusterClient, "patch", slow_patch)
        prepare_namespace(bench.tenant.placement)
    assert excluded_by(bench) == ["first"]

    bench.step()

    assert excluded_by(bench) == ["first", "second"]


def test_walls_that_someone_took_down_are_put_back(bench):
    bench.kube.delete(f"{policies_in(bench.namespace)}/{NETWORK_POLICY_NAME}")
    bench.tenant.placements.update(observed_at=F("observed_at") - RECHECK_INTERVAL)

    bench.step()

    assert len(bench.kube.items(policies_in(bench.namespace))) == 1


def test_a_named_namespace_is_never_created(bench, platform_admin):
    platform_admin.post("/api/v1/tenants", {"name": "speech", "namespace": "misspelt"})

    with pytest.raises(RefusedError, match="misspelt does not exist"):
        prepare_namespace(Tenant.objects.get(name="speech").placement)


@pytest.mark.parametrize(("failing", "is_polled"), [({"POST"}, True), ({"POST", "GET"}, False)])
def test_a_500_for_one_namespace_does_not_make_the_cluster_unreachable(
    tenant, monkeypatch, failing, is_polled
):
    """An API server answers a create so while an admission webhook is down."""
    creates = []

    def call(method, path, *_):
        creates.extend([path] if method == "POST" else [])
        if method in failing and path != "/apis":
            raise error_for(500, "failed calling webhook")
        return {"groups": [], "items": [], "metadata": {}}

    monkeypatch.setattr(Cluster, "connect", lambda _: ClusterClient(SimpleNamespace(call=call)))

    poll_cluster(tenant.placement.cluster_id)

    cluster = Cluster.objects.get()
    assert creates == ["/api/v1/namespaces"]
    assert (bool(cluster.polled_at), cluster.unreachable_since is None) == (is_polled, is_polled)


def test_no_job_that_gets_a_network_policy_can_have_the_name_of_ours():
    job = KINDS["volcano"].job(edits={"metadata.name": NETWORK_POLICY_NAME, "spec.plugins.svc": []})
    assert errors(job) == [("metadata.name", "invalid_name")]


def test_the_namespace_lets_through_what_the_policy_makes_an_exception_for(bench, platform_admin):
    for capabilities, level in ((["IPC_LOCK"], "privileged"), ([], "baseline")):
        platform_admin.request("PATCH", "policy", {"allowed_capabilities": capabilities})
        bench.step()
        assert labels_of(bench.kube, bench.namespace)[ENFORCE_LABEL] == level
