"""The Secrets that a job's pods name, and the copies that an attempt gets of those that the service keeps."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from jobsvc.specs import logins
from jobsvc.specs.config_maps import copy_name
from jobsvc.specs.findings import ROOT, FieldPath, Json
from jobsvc.specs.identity import Identity
from jobsvc.specs.policy.references import secret_names
from jobsvc.specs.target import Resource

SECRET = Resource("v1", "Secret", "secrets")
# Leaves room for the attempt's number and the job's id within 253.
MAX_NAME = 200

# The kubelet takes a registry's login only from a Secret of the type that goes with its key.
LOGIN_TYPES = {logins.KEY: "kubernetes.io/dockerconfigjson", ".dockercfg": "kubernetes.io/dockercfg"}


@dataclass(frozen=True)
class Reference:
    path: FieldPath
    name: str
    # The pod's own mapping that has the name.
    holder: Json

    @property
    def is_optional(self) -> bool:
        return bool(self.holder.get("optional"))

    @property
    def is_for_pulling(self) -> bool:
        return "imagePullSecrets" in self.path.parts

    @property
    def is_for_variables(self) -> bool:
        return bool({"envFrom", "secretKeyRef"}.intersection(self.path.parts))

    @property
    def keys(self) -> list[str]:
        """Those that it picks by name."""
        return [each["key"] for each in (self.holder, *self.holder.get("items", ())) if "key" in each]


def secret_references(pod_spec: Json, path: FieldPath = ROOT) -> Iterator[Reference]:
    for at, name in secret_names(pod_spec, path):
        steps: tuple[Any, ...] = at.parts[len(path.parts) : -1]
        if name:
            yield Reference(at, name, reduce(getitem, steps, pod_spec))


def _attempts_name(name: str, identity: Identity) -> str:
    """Under an earlier attempt's name, a kubelet would go on giving out the values that it has cached."""
    return copy_name(f"{name}-{identity.attempt}", identity)


def refer_to_secret_copies(template: Json, names: Collection[str], identity: Identity) -> None:
    for reference in list(secret_references(template["spec"])) if names else ():
        if reference.name in names:
            reference.holder[str(reference.path.parts[-1])] = _attempts_name(reference.name, identity)


def secret_copy(name: str, encoded: Mapping[str, str], identity: Identity, namespace: str) -> Json:
    """`encoded` has the values in base64."""
    return {
        "apiVersion": SECRET.api_version,
        "kind": SECRET.kind,
        "metadata": {
            "name": _attempts_name(name, identity),
            "namespace": namespace,
            "labels": identity.labels,
        },
        "type": next((LOGIN_TYPES[key] for key in LOGIN_TYPES if key in encoded), "Opaque"),
        "immutable": True,
        "data": dict(encoded),
    }
