"""The walls around a tenant's namespace, in a real API server. Nothing here enforces a NetworkPolicy."""

import uuid

import pytest

from jobsvc.cluster.errors import RefusedError
from jobsvc.tenants.models import Tenant
from jobsvc.tenants.namespaces import ENFORCE_LABEL, NETWORK_POLICY_NAME, prepare_namespace
from tests.specs.policy.jobs import KINDS, errors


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
    assert Tenant.objects.get(name="speech").policy.namespace_security == "restricted"


def test_a_named_namespace_is_never_created(bench, platform_admin):
    platform_admin.post("/api/v1/tenants", {"name": "speech", "namespace": "misspelt"})

    with pytest.raises(RefusedError, match="misspelt does not exist"):
        prepare_namespace(Tenant.objects.get(name="speech"))


def test_no_job_that_gets_a_network_policy_can_have_the_name_of_ours():
    job = KINDS["volcano"].job(edits={"metadata.name": NETWORK_POLICY_NAME, "spec.plugins.svc": []})
    assert errors(job) == [("metadata.name", "invalid_name")]
