"""The operations we need from a cluster, on plain dicts."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, Protocol, TypeVar
from urllib.parse import quote

import orjson

from jobsvc.cluster.connection import READ_SECONDS, Connection
from jobsvc.cluster.errors import ConflictError, InvalidError, MissingError, error_for
from jobsvc.cluster.pace import Pace

Json = dict[str, Any]

PAGE_SIZE = 500
WATCH_SECONDS = 60


class Resource(Protocol):
    @property
    def api_version(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def plural(self) -> str: ...


R = TypeVar("R", bound=Resource)


def group_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def path_of(resource: Resource, namespace: str = "", name: str = "") -> str:
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"{group_path(resource.api_version)}{scope}/{resource.plural}/{quote(name, safe='')}".rstrip("/")


class ClusterClient:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def version(self) -> str:
        return str(self.connection.call("GET", "/version")["gitVersion"])

    def served(self, resources: Collection[R]) -> list[R]:
        """Those of the resources that the cluster has."""
        groups = self.connection.call("GET", "/apis")["groups"]
        versions = {version["groupVersion"] for group in groups for version in group["versions"]}
        found: set[tuple[str, str]] = set()
        for version in versions & {resource.api_version for resource in resources}:
            # While a CRD is installed or removed, its version is listed but not served.
            with suppress(MissingError):
                entries = self.connection.call("GET", group_path(version))["resources"]
                found.update((version, entry["name"]) for entry in entries)
        return [resource for resource in resources if (resource.api_version, resource.plural) in found]

    def create(self, resource: Resource, obj: Json) -> Json:
        path = path_of(resource, obj["metadata"].get("namespace", ""))
        # Without this, the server drops a field that it does not know and only warns in a header.
        return self.connection.call("POST", path, {"fieldValidation": "Strict"}, obj)

    def find(self, resource: Resource, namespace: str, name: str) -> Json | None:
        try:
            return self.connection.call("GET", path_of(resource, namespace, name))
        except MissingError:
            return None

    def patch(
        self,
        resource: Resource,
        namespace: str,
        name: str,
        uid: str,
        changes: Json,
        *,
        strategic: bool = False,
    ) -> Json | None:
        """Merges the changes into the object with this UID and returns it, if it is still there."""
        body = changes | {"metadata": changes.get("metadata", {}) | {"uid": uid}}
        path = path_of(resource, namespace, name)
        content_type = f"application/{'strategic-' * strategic}merge-patch+json"
        try:
            return self.connection.call("PATCH", path, body=body, content_type=content_type)
        except MissingError:
            return None
        except (InvalidError, ConflictError):
            # To a successor of the same name, the patch is an attempt to change its UID.
            found = self.find(resource, namespace, name)
            if found and found["metadata"]["uid"] == uid:
                raise
            return None

    def scale(self, resource: Resource, namespace: str, name: str, replicas: int) -> str:
        """Sets the number of a workload's pods, and returns the labels that select them."""
        path, body = f"{path_of(resource, namespace, name)}/scale", {"spec": {"replicas": replicas}}
        scale = self.connection.call("PATCH", path, body=body, content_type="application/merge-patch+json")
        return str(scale["status"]["selector"])

    def delete(
        self,
        resource: Resource,
        namespace: str,
        name: str,
        uid: str,
        *,
        dependents_first: bool = False,
        force: bool = False,
    ) -> bool:
        """Asks for the object with this UID to be deleted. False means that it is gone already."""
        options: Json = {
            "preconditions": {"uid": uid},
            # Always said, as the default for a batch Job leaves its pods running.
            "propagationPolicy": "Foreground" if dependents_first else "Background",
        }
        if force:
            options["gracePeriodSeconds"] = 0
        try:
            self.connection.call("DELETE", path_of(resource, namespace, name), body=options)
        except (MissingError, ConflictError):
            return False
        return True

    def pages(
        self, resource: Resource, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> Iterator[list[Json]]:
        """A consistent list, complete only if it ends without an error."""
        query: dict[str, str | int] = {"labelSelector": labels, "fieldSelector": fields, "limit": PAGE_SIZE}
        # The server leaves these out of a list's items, for its built-in kinds.
        type_fields = {"apiVersion": resource.api_version, "kind": resource.kind}
        while True:
            page = self.connection.call("GET", path_of(resource, namespace), query)
            yield [item | type_fields for item in page["items"]]
            if not page["metadata"].get("continue"):
                return
            query["continue"] = page["metadata"]["continue"]

    def current_version(self, resource: Resource) -> str:
        """The resource version from which a watch sees everything after this moment."""
        page = self.connection.call("GET", path_of(resource), {"limit": 1})
        return str(page["metadata"]["resourceVersion"])

    def watch(self, resource: Resource, *, labels: str, version: str) -> Iterator[tuple[str, Json]]:
        """Events as (type, object), bookmarks too, until the server ends the stream after a minute."""
        query: dict[str, str | int] = {
            "watch": "true",
            "labelSelector": labels,
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": WATCH_SECONDS,
        }
        patience = WATCH_SECONDS + READ_SECONDS
        with self.connection.open("GET", path_of(resource), query, read_seconds=patience) as response:
            for line in response:
                event = orjson.loads(line)
                if event["type"] == "ERROR":
                    raise error_for(event["object"]["code"], event["object"]["message"])
                yield event["type"], event["object"]


@cache
def connect(kubeconfig: str, context: str, per_second: float = 0) -> ClusterClient:
    """One client per process and cluster. Call it only after forking."""
    return ClusterClient(Connection(kubeconfig, context, Pace(per_second) if per_second else None))
