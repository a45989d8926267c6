"""A tenant's namespace, and the walls that we put around one that we create."""

from contextlib import suppress

from django.db.models import Q

from jobsvc.cluster.errors import ConflictError, RefusedError
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import INSTALLATION_LABEL, PREFIX
from jobsvc.specs.policy.terms import Level
from jobsvc.specs.target import Resource
from jobsvc.tenants.models import Installation, Tenant

NAMESPACE = Resource("v1", "Namespace", "namespaces")
SERVICE_ACCOUNT = Resource("v1", "ServiceAccount", "serviceaccounts")
NETWORK_POLICY = Resource("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
# Volcano names a job's own policy after the job, and deletes it by name. No such job has a dot in its name.
NETWORK_POLICY_NAME = "jobsvc.tenant"
TENANT_LABEL = PREFIX + "tenant"
ENFORCE_LABEL = "pod-security.kubernetes.io/enforce"


def prepare_namespace(tenant: Tenant) -> bool:
    """Whether the namespace can take pods yet. Safe to repeat."""
    client = tenant.cluster.connect()
    # The caller's copy may be older than a change of the policy.
    tenant.refresh_from_db(fields=["pod_security"])
    if tenant.owns_namespace:
        _keep_namespace(tenant)
        _keep_network_policy(tenant)
    elif namespace := client.find(NAMESPACE, "", tenant.namespace):
        tenant.namespace_security = (
            namespace["metadata"].get("labels", {}).get(ENFORCE_LABEL, Level.PRIVILEGED)
        )
    else:
        raise RefusedError(f"the namespace {tenant.namespace} does not exist")
    # Kubernetes refuses pods until this appears, a moment after the namespace.
    tenant.namespace_ready = bool(client.find(SERVICE_ACCOUNT, tenant.namespace, "default"))
    # If the level has changed meanwhile, the label that we wrote is out of date.
    is_current = Q(pod_security=tenant.pod_security)
    Tenant.objects.filter(pk=tenant.pk).update(
        namespace_ready=is_current if tenant.namespace_ready else False,
        namespace_security=tenant.namespace_security,
    )
    return tenant.namespace_ready


def _keep_namespace(tenant: Tenant) -> None:
    client = tenant.cluster.connect()
    ours = {INSTALLATION_LABEL: Installation.current_id(), TENANT_LABEL: tenant.name}
    labels = ours | {ENFORCE_LABEL: tenant.pod_security}
    namespace = {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": tenant.namespace, "labels": labels},
    }
    try:
        client.create(NAMESPACE, namespace)
    except ConflictError:
        found = (client.find(NAMESPACE, "", tenant.namespace) or {}).get("metadata", {})
        if not ours.items() <= found.get("labels", {}).items():
            raise RefusedError(f"the namespace {tenant.namespace} exists and is someone else's") from None
        if found["labels"].get(ENFORCE_LABEL) != tenant.pod_security:
            client.patch(NAMESPACE, "", tenant.namespace, found["uid"], {"metadata": {"labels": labels}})


def _keep_network_policy(tenant: Tenant) -> None:
    client, wanted = tenant.cluster.connect(), _network_policy(tenant)
    name = wanted["metadata"]["name"]
    found = client.find(NETWORK_POLICY, tenant.namespace, name)
    if found is None:
        with suppress(ConflictError):
            client.create(NETWORK_POLICY, wanted)
    elif found["spec"] != wanted["spec"]:
        client.patch(
            NETWORK_POLICY, tenant.namespace, name, found["metadata"]["uid"], {"spec": wanted["spec"]}
        )


def _network_policy(tenant: Tenant) -> Json:
    """Lets in the tenant's own pods and those of the platform, such as monitoring, but no other tenant's."""
    conditions: list[Json] = [{"key": TENANT_LABEL, "operator": "DoesNotExist"}]
    # A tenant's namespace that we did not create lacks our label.
    if others := sorted(
        tenant.cluster.tenants.filter(owns_namespace=False).values_list("namespace", flat=True)
    ):
        conditions.append({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": others})
    not_a_tenant = {"matchExpressions": conditions}
    return {
        "apiVersion": NETWORK_POLICY.api_version,
        "kind": NETWORK_POLICY.kind,
        "metadata": {"name": NETWORK_POLICY_NAME, "namespace": tenant.namespace},
        "spec": {
            "podSelector": {},
            "policyTypes": ["Ingress"],
            "ingress": [{"from": [{"podSelector": {}}, {"namespaceSelector": not_a_tenant}]}],
        },
    }
