"""A placement's namespace, and the walls that we put around it."""

import re
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now

from jobsvc.cluster.errors import ClusterError, ConflictError, RefusedError
from jobsvc.locks import one_of
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import INSTALLATION_LABEL
from jobsvc.specs.policy.terms import Level
from jobsvc.tenants.bindings import NAMESPACE, SERVICE_ACCOUNT, keep_rights, own_account
from jobsvc.tenants.models import Cluster, Installation, Placement
from jobsvc.tenants.network import TENANT_LABEL, keep_network_policy

ENFORCE_LABEL = "pod-security.kubernetes.io/enforce"
# Mends walls that someone has changed in the cluster.
RECHECK_INTERVAL = timedelta(minutes=10)
# RBAC's refusals differ from those of quotas and admission only by their words.
NO_RIGHTS = re.compile(r"cannot \w+ resource")


def mark_outdated(placements: QuerySet[Placement]) -> None:
    """Call it in the transaction of a change that their namespaces must follow."""
    # Locked in one order, as two such changes may come at once.
    locked = placements.order_by("id").select_for_update(no_key=True).values("id")
    with transaction.atomic():
        Placement.objects.filter(pk__in=locked).update(generation=F("generation") + 1)


def recheck_if_shut_out(placement: Placement, error: ClusterError) -> None:
    """Our binding there has been deleted, perhaps with the whole namespace."""
    if NO_RIGHTS.search(str(error)):
        mark_outdated(Placement.objects.filter(pk=placement.pk))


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
        seen: dict[str, object] = {"observed_at": Now(), "last_error": ""}
        try:
            seen["namespace_security"] = _bring_up_to_date(current)
            # Kubernetes refuses pods until this appears, a moment after the namespace.
            if not current.cluster.connect().find(SERVICE_ACCOUNT, current.namespace, "default"):
                return False
            seen["observed_generation"] = current.generation
        except RefusedError as error:
            seen["last_error"] = str(error)
            raise
        finally:
            Placement.objects.filter(pk=current.pk).update(**seen)
    placement.generation = placement.observed_generation = current.generation
    return True


def _bring_up_to_date(placement: Placement) -> str:
    """Returns the Pod Security level that someone else enforces there."""
    client, is_ours = placement.cluster.connect(), placement.owns_namespace
    namespace = _keep_namespace(placement) if is_ours else client.find(NAMESPACE, "", placement.namespace)
    if namespace is None:
        raise RefusedError(f"the namespace {placement.namespace} does not exist")
    account = own_account(client)
    keep_rights(client, account, namespace, is_ours=is_ours)
    keep_network_policy(placement, account)
    labels = {} if is_ours else namespace["metadata"].get("labels", {})
    return str(labels.get(ENFORCE_LABEL, Level.PRIVILEGED))


def _keep_namespace(placement: Placement) -> Json:
    client = placement.cluster.connect()
    ours = {INSTALLATION_LABEL: Installation.current_id(), TENANT_LABEL: placement.tenant.name}
    labels = ours | {ENFORCE_LABEL: placement.policy.label_level}
    namespace: Json = {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": placement.namespace, "labels": labels},
    }
    try:
        return client.create(NAMESPACE, namespace)
    except ConflictError:
        namespace = client.find(NAMESPACE, "", placement.namespace) or {}
    found = namespace.get("metadata", {})
    if not ours.items() <= found.get("labels", {}).items():
        raise RefusedError(f"the namespace {placement.namespace} exists and is someone else's")
    if found["labels"].get(ENFORCE_LABEL) != labels[ENFORCE_LABEL]:
        client.patch(NAMESPACE, "", placement.namespace, found["uid"], {"metadata": {"labels": labels}})
    return namespace
