"""A tenant's namespace, and the walls that we put around one that we create."""

from contextlib import suppress

from jobsvc.cluster.errors import ConflictError, RefusedError
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import INSTALLATION_LABEL, PREFIX
from jobsvc.specs.target import Resource
from jobsvc.tenants.models import Installation, Tenant

NAMESPACE = Resource("v1", "Namespace", "namespaces")
SERVICE_ACCOUNT = Resource("v1", "ServiceAccount", "serviceaccounts")
NETWORK_POLICY = Resource("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
TENANT_LABEL = PREFIX + "tenant"


def prepare_namespace(tenant: Tenant) -> bool:
    """Whether the namespace can take pods yet. Safe to repeat."""
    client = tenant.cluster.connect()
    if tenant.owns_namespace:
        _create_namespace(tenant)
        with suppress(ConflictError):
            client.create(NETWORK_POLICY, _network_policy(tenant))
    elif not client.find(NAMESPACE, "", tenant.namespace):
        raise RefusedError(f"the namespace {tenant.namespace} does not exist")
    # Kubernetes refuses pods until this appears, a moment after the namespace.
    tenant.namespace_ready = bool(client.find(SERVICE_ACCOUNT, tenant.namespace, "default"))
    tenant.save(update_fields=["namespace_ready"])
    return tenant.namespace_ready


def _create_namespace(tenant: Tenant) -> None:
    client = tenant.cluster.connect()
    ours = {INSTALLATION_LABEL: Installation.current_id(), TENANT_LABEL: tenant.name}
    labels = ours | {"pod-security.kubernetes.io/enforce": "baseline"}
    namespace = {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": tenant.namespace, "labels": labels},
    }
    try:
        client.create(NAMESPACE, namespace)
    except ConflictError:
        existing = client.find(NAMESPACE, "", tenant.namespace)
        if not existing or not ours.items() <= existing["metadata"].get("labels", {}).items():
            raise RefusedError(f"the namespace {tenant.namespace} exists and is someone else's") from None


def _network_policy(tenant: Tenant) -> Json:
    """Lets in the tenant's own pods and those of the platform, such as monitoring, but no other tenant's."""
    not_a_tenant = {"matchExpressions": [{"key": TENANT_LABEL, "operator": "DoesNotExist"}]}
    return {
        "apiVersion": NETWORK_POLICY.api_version,
        "kind": NETWORK_POLICY.kind,
        "metadata": {"name": "jobsvc-tenant", "namespace": tenant.namespace},
        "spec": {
            "podSelector": {},
            "policyTypes": ["Ingress"],
            "ingress": [{"from": [{"podSelector": {}}, {"namespaceSelector": not_a_tenant}]}],
        },
    }
