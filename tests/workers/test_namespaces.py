"""The walls around a tenant's namespace, in a real API server. Nothing here enforces a NetworkPolicy."""

import re
import shlex
import uuid
from ipaddress import ip_address, ip_network
from types import SimpleNamespace

import pytest
from django.db.models import F

from jobsvc.cluster.client import ClusterClient
from jobsvc.cluster.errors import RefusedError, error_for
from jobsvc.tenants import network
from jobsvc.tenants.access import Caller
from jobsvc.tenants.bindings import ACCOUNT_ANNOTATION, Account
from jobsvc.tenants.clusters import save_cluster
from jobsvc.tenants.models import Cluster, Tenant
from jobsvc.tenants.namespaces import ENFORCE_LABEL, RECHECK_INTERVAL, mark_outdated, prepare_namespace
from jobsvc.tenants.network import NETWORK_POLICY_NAME
from sandbox import chart, programs
from sandbox.kube import Kube
from sandbox.waiting import wait_for
from tests.admin.pages import Admin
from tests.manifests import pytorch_job
from tests.specs.policy.jobs import KINDS, errors
from workers.observe.poll import poll_cluster

ACCOUNT = Account(chart.NAMESPACE, chart.RELEASE)
METADATA = {"169.254.169.254", "169.254.170.23", "100.100.100.200", "fd00:ec2::254", "fd20:ce::254"}


def labels_of(kube, namespace):
    return kube.get(f"/api/v1/namespaces/{namespace}")["metadata"]["labels"]


def policies_in(namespace):
    return f"/apis/networking.k8s.io/v1/namespaces/{namespace}/networkpolicies"


def our_policy(bench):
    return bench.kube.get(f"{policies_in(bench.namespace)}/{NETWORK_POLICY_NAME}")["spec"]


def move_to_an_existing_namespace(bench):
    bench.namespace = bench.kube.create_namespace(f"theirs-{uuid.uuid4().hex[:8]}")
    bench.tenant.placements.update(namespace=bench.namespace, owns_namespace=False, observed_generation=0)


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

    kube.apply(ACCOUNT.binding(theirs))
    bench.settle(lambda: kube.items(policies_in(theirs)), "the other tenant's NetworkPolicy")
    assert labels_of(kube, theirs) == untouched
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


def test_an_existing_namespace_is_used_once_the_command_in_the_jobs_message_is_run(bench, control_plane):
    move_to_an_existing_namespace(bench)
    job = bench.launch(pytorch_job())
    bench.until(job, reason="refused")
    assert bench.pods() == {}

    program, *arguments = shlex.split(re.search("`(.*)`", job.message)[1])
    env = {"HOME": control_plane.folder, "KUBECONFIG": control_plane.kubeconfig}
    programs.run(programs.server(program), *arguments, env=env)

    bench.until(job, reason="pods_starting", attempt=1)
    (pod,), selected = bench.pods().values(), our_policy(bench)["podSelector"]["matchLabels"]
    assert list(selected) == ["jobsvc/installation"]
    assert selected.items() <= pod["metadata"]["labels"].items()


def test_a_launch_that_finds_the_binding_gone_puts_it_back(bench, control_plane):
    ours = Kube(control_plane.url, control_plane.service_token, control_plane.certificate)
    unclaimed = {"metadata": {"annotations": {ACCOUNT_ANNOTATION: None}}}
    bench.kube.patch(f"/api/v1/namespaces/{bench.namespace}", unclaimed)
    bench.kube.delete(bench.kube.path(ACCOUNT.binding(bench.namespace)))
    wait_for(lambda: ours.http.get(bench.path("events")).status_code == 403, 60, "the rights to end")

    bench.until(bench.launch(pytorch_job()), reason="pods_starting", attempt=1)


def closed_among(bench, addresses):
    """Judged from the stored object. Nothing is sent to any of them."""
    _, anywhere = our_policy(bench)["egress"]
    blocks = [peer["ipBlock"] for peer in anywhere["to"] if "ipBlock" in peer]

    def is_open(address):
        return any(
            address in ip_network(block["cidr"])
            and not any(address in ip_network(each) for each in block.get("except", ()))
            for block in blocks
        )

    return {address for address in addresses if not is_open(ip_address(address))}


def test_pods_may_reach_all_but_the_metadata_addresses_and_the_service(bench, platform_admin, monkeypatch):
    stores, others = {"10.1.2.3", "2001:db8::5"}, {"10.1.2.4", "203.0.113.9", "2001:db8::6"}
    assert closed_among(bench, METADATA | others) == METADATA
    dns, anywhere = our_policy(bench)["egress"]
    assert dns == {"ports": [{"protocol": "UDP", "port": 53}, {"protocol": "TCP", "port": 53}]}
    not_the_service = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [chart.NAMESPACE]}
    assert anywhere["to"][:2] == [
        {"podSelector": {}},
        {"namespaceSelector": {"matchExpressions": [not_the_service]}},
    ]
    assert network.store_hosts() == ["127.0.0.1"] * 2

    monkeypatch.setattr(network, "store_hosts", lambda: stores)
    save_cluster(Caller(platform_admin.user, "admin"), Cluster.objects.get(), {"allow_metadata": True})
    bench.step()

    assert closed_among(bench, METADATA | others | stores) == stores


@pytest.mark.parametrize(("is_ours", "rules"), [(True, {"ingress"}), (False, set())])
def test_our_policy_opens_nothing_that_the_clusters_admin_has_closed(bench, is_ours, rules):
    if not is_ours:
        move_to_an_existing_namespace(bench)
        bench.kube.apply(ACCOUNT.binding(bench.namespace))
    bench.settle(lambda: bench.tenant.placements.get().is_ready, "the namespace")
    closed = {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    bench.kube.create(policies_in(bench.namespace), {"metadata": {"name": "deny-all"}, "spec": closed})

    mark_outdated(bench.tenant.placements.all())
    bench.step()

    assert our_policy(bench).keys() & {"ingress", "egress"} == rules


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


def test_a_mistyped_namespace_is_explained_and_can_be_corrected(bench, platform_admin):
    name, admin = f"t{uuid.uuid4().hex[:8]}", Admin(platform_admin.user)
    platform_admin.post("/api/v1/tenants", {"name": name, "namespace": "misspelt"})
    page = f"tenants/tenant/{Tenant.objects.get(name=name).pk}/change/"
    bench.step()
    assert "misspelt does not exist" in admin.get(page).text

    admin.save(page, namespace="")

    bench.settle(lambda: Tenant.objects.get(name=name).placement.is_ready, "the new namespace")
    assert platform_admin.get(f"/api/v1/tenants/{name}").json()["namespace"] == f"jobsvc-{name}"
    refusal = platform_admin.request("PATCH", f"/api/v1/tenants/{name}", {"namespace": "other"})
    assert refusal.json()["errors"][0]["code"] == "in_use"
