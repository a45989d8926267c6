"""The NetworkPolicy around a tenant's pods."""

import logging
import re
import socket
from collections.abc import Collection, Sequence
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from django.conf import settings

from jobsvc.cluster.errors import ConflictError
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import INSTALLATION_LABEL, PREFIX
from jobsvc.specs.target import Resource
from jobsvc.tenants.bindings import Account
from jobsvc.tenants.models import Installation, Placement

logger = logging.getLogger(__name__)

NETWORK_POLICY = Resource("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
# Volcano names a job's own policy after the job, and deletes it by name. No such job has a dot in its name.
NETWORK_POLICY_NAME = "jobsvc.tenant"
TENANT_LABEL = PREFIX + "tenant"
NAME_LABEL = "kubernetes.io/metadata.name"
# Where clouds hand out a node's credentials.
METADATA_NETWORKS = (
    "169.254.0.0/16",
    "fe80::a9fe:a9fe/128",  # OpenStack
    "100.100.100.200/32",  # Alibaba
    "168.63.129.16/32",  # Azure's host agent
    "fd00:ec2::254/128",  # AWS
    "fd00:ec2::23/128",  # EKS Pod Identity
    "fd20:ce::254/128",  # Google
    "fd00:c1::a9fe:a9fe/128",  # Oracle
)
# To any address, as some clusters resolve names at a link-local one.
DNS = {"ports": [{"protocol": protocol, "port": 53} for protocol in ("UDP", "TCP")]}
SERVICE_HOST = re.compile(r"([^.]+)\.svc(\.|$)")


def keep_network_policy(placement: Placement, account: Account | None) -> None:
    client, namespace = placement.cluster.connect(), placement.namespace
    policies = {
        each["metadata"]["name"]: each for page in client.pages(NETWORK_POLICY, namespace) for each in page
    }
    found = policies.pop(NETWORK_POLICY_NAME, None)
    spec = _spec(placement, account, [each["spec"] for each in policies.values()])
    if found is None:
        metadata = {"name": NETWORK_POLICY_NAME, "namespace": namespace}
        head = {"apiVersion": NETWORK_POLICY.api_version, "kind": NETWORK_POLICY.kind, "metadata": metadata}
        with suppress(ConflictError):
            client.create(NETWORK_POLICY, head | {"spec": spec})
    elif found["spec"] != spec:
        changes = {"spec": {"ingress": None, "egress": None} | spec}
        client.patch(NETWORK_POLICY, namespace, NETWORK_POLICY_NAME, found["metadata"]["uid"], changes)


def _spec(placement: Placement, account: Account | None, others: Sequence[Json]) -> Json:
    # What policies allow adds up, so rules of ours would open what the cluster's admin has closed.
    governed = {kind for other in others if not other.get("podSelector") for kind in other["policyTypes"]}
    spec: Json = {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    if not placement.owns_namespace:
        spec["podSelector"] = {"matchLabels": {INSTALLATION_LABEL: Installation.current_id()}}
    if placement.owns_namespace or "Ingress" not in governed:
        spec["ingress"] = _ingress(placement)
    if "Egress" not in governed:
        spec["egress"] = _egress(placement, account)
    return spec


def _ingress(placement: Placement) -> list[Json]:
    """Lets in the tenant's own pods and those of the platform, such as monitoring, but no other tenant's."""
    # A tenant's namespace that we did not create lacks our label.
    unlabelled = placement.cluster.placements.filter(owns_namespace=False).values_list("namespace", flat=True)
    conditions = [{"key": TENANT_LABEL, "operator": "DoesNotExist"}, *_none_of(set(unlabelled))]
    return [{"from": [{"podSelector": {}}, {"namespaceSelector": {"matchExpressions": conditions}}]}]


def _egress(placement: Placement, account: Account | None) -> list[Json]:
    """Everything but the metadata addresses, the service and its stores."""
    hosts = store_hosts()
    namespaces = {found[1] for host in hosts if (found := SERVICE_HOST.search(host))}
    namespaces |= {account.namespace} if account else set()
    closed = {address for host in hosts for address in _addresses_of(host)}
    closed |= set() if placement.cluster.allow_metadata else set(METADATA_NETWORKS)
    peers: list[Json] = [
        {"podSelector": {}},
        {"namespaceSelector": {"matchExpressions": _none_of(namespaces)} if namespaces else {}},
    ]
    for version, everything in ((4, "0.0.0.0/0"), (6, "::/0")):
        exceptions = sorted(each for each in closed if ip_network(each).version == version)
        peers.append({"ipBlock": {"cidr": everything} | ({"except": exceptions} if exceptions else {})})
    return [DNS, {"to": peers}]


def _none_of(namespaces: Collection[str]) -> list[Json]:
    return [{"key": NAME_LABEL, "operator": "NotIn", "values": sorted(namespaces)}] if namespaces else []


def store_hosts() -> list[str]:
    """Of PostgreSQL and Redis, unless they are reached by a socket file."""
    hosts = [
        *str(settings.DATABASES["default"]["HOST"]).split(","),
        urlsplit(settings.CELERY_BROKER_URL).hostname,
    ]
    return [host for host in hosts if host and not host.startswith("/")]


def _addresses_of(host: str) -> set[str]:
    try:
        addresses = {ip_address(info[4][0]) for info in socket.getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        logger.warning("%s does not resolve, so tenants' NetworkPolicies cannot close its address", host)
        return set()
    return {str(ip_network(address)) for address in addresses if not address.is_loopback}
