"""A placement's namespace, and the walls that we put around one that we create."""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now

from jobsvc.cluster.errors import ConflictError, RefusedError
from jobsvc.locks import one_of
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import INSTALLATION_LABEL, PREFIX
from jobsvc.specs.policy.terms import Level
from jobsvc.specs.target import Resource
from jobsvc.tenants.models import Cluster, Installation, Placement

NAMESPACE = Resource("v1", "Namespace", "namespaces")
SERVICE_ACCOUNT = Resource("v1", "ServiceAccount", "serviceaccounts")
NETWORK_POLICY = Resource("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
# Volcano names a job's own policy after the job, and deletes it by name. No such job has a dot in its name.
NETWORK_POLICY_NAME = "jobsvc.tenant"
TENANT_LABEL = PREFIX + "tenant"
ENFORCE_LABEL = "pod-security.kubernetes.io/enforce"
# Mends walls that someone has changed in the cluster.
RECHECK_INTERVAL = timedelta(minutes=10)


def mark_outdated(placements: QuerySet[Placement]) -> None:
    """Call it in the transaction of a change that their namespaces must follow."""
    # Locked in one order, as two such changes may come at once.
    locked = placements.order_by("id").select_for_update(no_key=True).values("id")
    with transaction.atomic():
        Placement.objects.filter(pk__in=locked).update(generation=F("generation") + 1)


def due_for_preparing(cluster: Cluster) -> list[Placement]:
    """Those that are out of date, and the one that has gone unchecked for longest, if that is long."""
    placements, ready = cluster.placements.all(), Q(observed_generation=F("generation"))
    unchecked = placements.filter(ready, observed_at__lt=Now() - RECHECK_INTERVAL).order_by("observed_at")
    return [*placements.exclude(ready), *unchecked[:1]]


def prepare_namespace(placement: Placement) -> bool:
    """Whether the namespace can take pods yet. Safe to repeat."""
    # One at a time, or a slow writer could put older walls over newer ones.
    with one_of(1, f"namespace {placement.pk}") as is_ours:
        if not is_ours:
            return False
        # The generation is read before all that it stands for, so a change from now on leaves it behind.
        current = Placement.objects.select_related("tenant", "cluster").get(pk=placement.pk)
        # Noted even if it fails, so that one broken namespace does not keep the others from their recheck.
        seen: dict[str, object] = {"observed_at": Now()}
        try:
            seen["namespace_security"] = _bring_up_to_date(current)
            # Kubernetes refuses pods until this appears, a moment after the namespace.
            if not current.cluster.connect().find(SERVICE_ACCOUNT, current.namespace, "default"):
                return False
            seen["observed_generation"] = current.generation
        finally:
            Placement.objects.filter(pk=current.pk).update(**seen)
    placement.generation = placement.observed_generation = current.generation
    return True


def _bring_up_to_date(placement: Placement) -> str:
    """Returns the Pod Security level that someone else enforces there."""
    if placement.owns_namespace:
        _keep_namespace(placement)
        _keep_network_policy(placement)
        return Level.PRIVILEGED
    if namespace := placement.cluster.connect().find(NAMESPACE, "", placement.namespace):
        return str(namespace["metadata"].get("labels", {}).get(ENFORCE_LABEL, Level.PRIVILEGED))
    raise RefusedError(f"the namespace {placement.namespace} does not exist")


def _keep_namespace(placement: Placement) -> None:
    client = placement.cluster.connect()
    ours = {INSTALLATION_LABEL: Installation.current_id(), TENANT_LABEL: placement.tenant.name}
    labels = ours | {ENFORCE_LABEL: placement.policy.label_level}
    namespace = {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": placement.namespace, "labels": labels},
    }
    try:
        client.create(NAMESPACE, namespace)
    except ConflictError:
        found = (client.find(NAMESPACE, "", placement.namespace) or {}).get("metadata", {})
        if not ours.items() <= found.get("labels", {}).items():
            raise RefusedError(f"the namespace {placement.namespace} exists and is someone else's") from None
        if found["labels"].get(ENFORCE_LABEL) != labels[ENFORCE_LABEL]:
            client.patch(NAMESPACE, "", placement.namespace, found["uid"], {"metadata": {"labels": labels}})


def _keep_network_policy(placement: Placement) -> None:
    client, wanted = placement.cluster.connect(), _network_policy(placement)
    name = wanted["metadata"]["name"]
    found = client.find(NETWORK_POLICY, placement.namespace, name)
    if found is None:
        with suppress(ConflictError):
            client.create(NETWORK_POLICY, wanted)
    elif found["spec"] != wanted["spec"]:
        client.patch(
            NETWORK_POLICY, placement.namespace, name, found["metadata"]["uid"], {"spec": wanted["spec"]}
        )


def _network_policy(placement: Placement) -> Json:
    """Lets in the tenant's own pods and those of the platform, such as monitoring, but no other tenant's."""
    conditions: list[Json] = [{"key": TENANT_LABEL, "operator": "DoesNotExist"}]
    # A tenant's namespace that we did not create lacks our label.
    if others := sorted(
        placement.cluster.placements.filter(owns_namespace=False).values_list("namespace", flat=True)
    ):
        conditions.append({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": others})
    not_a_tenant = {"matchExpressions": conditions}
    return {
        "apiVersion": NETWORK_POLICY.api_version,
        "kind": NETWORK_POLICY.kind,
        "metadata": {"name": NETWORK_POLICY_NAME, "namespace": placement.namespace},
        "spec": {
            "podSelector": {},
            "policyTypes": ["Ingress"],
            "ingress": [{"from": [{"podSelector": {}}, {"namespaceSelector": not_a_tenant}]}],
        },
    }
