"""The service's rights in a tenant's namespace, which a RoleBinding there gives it."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from jobsvc.cluster.client import ClusterClient
from jobsvc.cluster.errors import ConflictError, MissingError, RefusedError
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import PREFIX
from jobsvc.specs.target import Resource

NAMESPACE = Resource("v1", "Namespace", "namespaces")
SERVICE_ACCOUNT = Resource("v1", "ServiceAccount", "serviceaccounts")
ROLE_BINDING = Resource("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings")
SELF_REVIEW = Resource("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews")
# The chart's admission policy lets an account bind itself only in a namespace that names it here.
ACCOUNT_ANNOTATION = PREFIX + "account"
ACCOUNT_PREFIX = "system:serviceaccount:"
# Admission and RBAC decide from caches, which have a write a moment after it is stored.
CACHE_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.5, 1, 2)


@dataclass(frozen=True)
class Account:
    """The service's own. The chart names its roles after it."""

    namespace: str
    name: str

    @property
    def username(self) -> str:
        return f"{ACCOUNT_PREFIX}{self.namespace}:{self.name}"

    @property
    def tenant_role(self) -> str:
        return f"{self.name}:{self.namespace}:tenant"

    def binding(self, namespace: str) -> Json:
        return {
            "apiVersion": ROLE_BINDING.api_version,
            "kind": ROLE_BINDING.kind,
            "metadata": {"name": self.tenant_role, "namespace": namespace},
            "roleRef": {"kind": "ClusterRole", "name": self.tenant_role},
            "subjects": [{"kind": "ServiceAccount", "name": self.name, "namespace": self.namespace}],
        }

    def command_to_bind(self, namespace: str) -> str:
        return (
            f"kubectl -n {namespace} create rolebinding {self.tenant_role} "
            f"--clusterrole={self.tenant_role} --serviceaccount={self.namespace}:{self.name}"
        )


def own_account(client: ClusterClient) -> Account | None:
    """None if the credentials are a person's, or the cluster is too old to say."""
    review = {"apiVersion": SELF_REVIEW.api_version, "kind": SELF_REVIEW.kind, "metadata": {}}
    with suppress(MissingError):
        username = client.create(SELF_REVIEW, review)["status"]["userInfo"]["username"]
        if username.startswith(ACCOUNT_PREFIX):
            return Account(*username.split(":")[2:])
    return None


def keep_rights(client: ClusterClient, account: Account | None, namespace: Json, *, is_ours: bool) -> None:
    """Binds the account in a namespace of ours. In any other, only the cluster's admin can."""
    metadata = namespace["metadata"]
    name = metadata["name"]

    def try_rights() -> None:
        client.find(SERVICE_ACCOUNT, name, "default")

    try:
        return try_rights()
    except RefusedError:
        if account is None:
            raise
    if not is_ours:
        command = account.command_to_bind(name)
        raise RefusedError(f"the service may not use the namespace until a cluster admin runs `{command}`")
    is_claimed = metadata.get("annotations", {}).get(ACCOUNT_ANNOTATION) == account.username
    if not is_claimed:
        claim = {"metadata": {"annotations": {ACCOUNT_ANNOTATION: account.username}}}
        client.patch(NAMESPACE, "", name, metadata["uid"], claim)
    # Patient only after a write of its own, so that a namespace which stays broken does not slow each poll.
    with suppress(ConflictError):
        _once_cached(lambda: client.create(ROLE_BINDING, account.binding(name)), is_new=not is_claimed)
        _once_cached(try_rights, is_new=True)
    return None


def _once_cached(request: Callable[[], object], *, is_new: bool) -> object:
    for pause in CACHE_PAUSES if is_new else ():
        with suppress(RefusedError, MissingError):
            return request()
        time.sleep(pause)
    return request()
