"""A cluster admin's client for setting up and inspecting a sandbox: API paths in, plain JSON out."""

import gzip
import json
import ssl
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
import yaml

from sandbox import SandboxError
from sandbox.waiting import wait_for

Object = dict[str, Any]


class KubeError(SandboxError):
    def __init__(self, response: httpx.Response) -> None:
        request = response.request
        super().__init__(f"{request.method} {request.url.path}: {response.status_code} {response.text}")
        self.status = response.status_code


class Kube:
    """Keyword arguments are query parameters, such as `labelSelector="a=b"` or `dryRun="All"`."""

    def __init__(self, url: str, token: str, certificate: Path) -> None:
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=certificate),
            timeout=60,
            trust_env=False,
        )

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        response = self.http.request(method, path, **options)
        if response.is_error:
            raise KubeError(response)
        return response

    def get(self, path: str, **query: Any) -> Object:
        return dict(self.request("GET", path, params=query).json())

    def find(self, path: str) -> Object | None:
        """Like `get`, but None if there is no such object."""
        try:
            return self.get(path)
        except KubeError as error:
            if error.status != 404:
                raise
            return None

    def items(self, path: str, **query: Any) -> list[Object]:
        return list(self.get(path, **query)["items"])

    def create(self, path: str, body: Object, **query: Any) -> Object:
        query = {"fieldValidation": "Strict"} | query
        return dict(self.request("POST", path, json=body, params=query).json())

    def patch(self, path: str, body: Object | list[Object], **query: Any) -> Object:
        """A dict is sent as a merge patch, a list as a JSON patch."""
        kind = "json" if isinstance(body, list) else "merge"
        headers = {"Content-Type": f"application/{kind}-patch+json"}
        return dict(self.request("PATCH", path, json=body, headers=headers, params=query).json())

    def delete(self, path: str, **query: Any) -> None:
        """Delete an object and what it owns. One that is already gone is no error."""
        try:
            self.request("DELETE", path, params={"propagationPolicy": "Background"} | query)
        except KubeError as error:
            if error.status != 404:
                raise

    def apply(self, body: Object, **query: Any) -> Object:
        """Create or update an object of any served kind, by server-side apply."""
        headers = {"Content-Type": "application/apply-patch+yaml"}
        query = {"fieldManager": "sandbox", "force": True, "fieldValidation": "Strict"} | query
        return dict(self.request("PATCH", self.path(body), json=body, headers=headers, params=query).json())

    def path(self, body: Object) -> str:
        """The API path of an object."""
        version, metadata = body["apiVersion"], body["metadata"]
        base = f"/apis/{version}" if "/" in version else f"/api/{version}"
        resource = self._resource(base, body["kind"])
        if resource is None:
            raise SandboxError(f"The cluster does not serve {body['kind']} in {version}")
        scope = f"/namespaces/{metadata.get('namespace', 'default')}" if resource["namespaced"] else ""
        return f"{base}{scope}/{resource['name']}/{metadata['name']}"

    def watch(self, path: str, resource_version: str, **query: Any) -> Iterator[Object]:
        """Events since a list's version, until the server ends the stream."""
        query.update(watch=True, resourceVersion=resource_version)
        with self.http.stream("GET", path, params=query, timeout=httpx.Timeout(60, read=None)) as response:
            if response.is_error:
                response.read()
                raise KubeError(response)
            yield from map(json.loads, response.iter_lines())

    def pods(self, namespace: str, **query: Any) -> list[Object]:
        return self.items(f"/api/v1/namespaces/{namespace}/pods", **query)

    def logs(self, namespace: str, pod: str, **query: Any) -> str:
        return self.request("GET", f"/api/v1/namespaces/{namespace}/pods/{pod}/log", params=query).text

    def create_namespace(self, name: str) -> str:
        """Create a namespace and wait until it accepts pods."""
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        account = f"/api/v1/namespaces/{name}/serviceaccounts/default"
        wait_for(lambda: self.find(account), 120, f"the service account of {name}")
        return name

    def install_crd(self, file: Path | str) -> None:
        """Install the definitions in a .yaml or .yaml.gz file and wait until they are served."""
        data = Path(file).read_bytes()
        text = gzip.decompress(data) if Path(file).suffix == ".gz" else data
        for document in yaml.load_all(text, yaml.CSafeLoader):
            if document and document["kind"] == "CustomResourceDefinition":
                self._wait_until_served(self.apply(document)["spec"])

    def _wait_until_served(self, spec: Object) -> None:
        kind = spec["names"]["kind"]
        bases = [f"/apis/{spec['group']}/{each['name']}" for each in spec["versions"] if each["served"]]
        wait_for(lambda: all(self._resource(base, kind) for base in bases), 60, f"{kind} to be served")

    def _resource(self, base: str, kind: str) -> Object | None:
        resources = (self.find(base) or {}).get("resources", [])
        return next((each for each in resources if each["kind"] == kind and "/" not in each["name"]), None)
