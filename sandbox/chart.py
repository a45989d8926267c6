"""The Helm chart, and the service account that it gives the service."""

import tempfile
from pathlib import Path

import yaml

from sandbox import REPOSITORY, programs
from sandbox.kube import Kube, Object
from sandbox.waiting import wait_for

RELEASE, NAMESPACE = "jobsvc", "sandbox-service"
TOKEN_SECONDS = 10 * 365 * 24 * 3600


def helm(*arguments: str | Path) -> str:
    """With an empty home, so that none of the user's own clusters or plugins takes part."""
    with tempfile.TemporaryDirectory() as home:
        return programs.run(programs.conda(programs.HELM) / "bin/helm", *arguments, env={"HOME": home})


def render(*options: str, source: Path = REPOSITORY) -> list[Object]:
    text = helm("template", RELEASE, source / "deploy/jobsvc", f"--namespace={NAMESPACE}", *options)
    return [obj for obj in yaml.load_all(text, yaml.CSafeLoader) if obj]


def grant_access(kube: Kube, source: Path = REPOSITORY) -> str:
    """Installs the chart's service account, roles and admission policy, and returns its token."""
    kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
    objects = {obj["kind"]: kube.apply(obj) for obj in render("--set=accessOnly=true", source=source)}
    request = {"spec": {"expirationSeconds": TOKEN_SECONDS}}
    token = str(kube.create(f"{kube.path(objects['ServiceAccount'])}/token", request)["status"]["token"])
    headers = {"Authorization": f"Bearer {token}"}
    wait_for(lambda: kube.http.get("/api/v1/nodes", headers=headers).is_success, 60, "the service's role")
    return token
