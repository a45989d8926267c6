"""Reading a JobSet's replicated jobs, and the names that come of them."""

from collections.abc import Iterator
from typing import NamedTuple

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds.batch.rules import pods_at_once
from jobsvc.specs.pods import entries

PREFIX = "jobset.sigs.k8s.io/"
JOBS = SPEC / "replicatedJobs"
# On a Job template that comes of a TrainJob's runtime: which step it is.
STEP_LABEL = "trainer.kubeflow.org/trainjob-ancestor-step"


class ReplicatedJob(NamedTuple):
    path: FieldPath
    body: Json

    @property
    def name(self) -> str:
        return str(self.body["name"])

    @property
    def spec(self) -> Json:
        """That of each of its Jobs."""
        spec: Json = self.body["template"]["spec"]
        return spec

    @property
    def spec_path(self) -> FieldPath:
        return self.path / "template" / "spec"

    @property
    def pod(self) -> Json:
        template: Json = self.spec["template"]
        return template

    @property
    def pod_path(self) -> FieldPath:
        return self.spec_path / "template"

    @property
    def step(self) -> str | None:
        step: str | None = self.body["template"].get("metadata", {}).get("labels", {}).get(STEP_LABEL)
        return step

    @property
    def copies(self) -> int:
        """How many Jobs it stands for."""
        return int(self.body.get("replicas", 1))

    @property
    def width(self) -> int:
        """How many pods each Job runs at a time."""
        return pods_at_once(self.spec)

    @property
    def pods(self) -> int:
        return self.copies * self.width

    def pod_name(self, jobset: str, index: int) -> str:
        """Its pods are numbered through all its Jobs."""
        copy, within = divmod(index, self.width)
        return f"{jobset}-{self.name}-{copy}-{within}"


def replicated_jobs(manifest: Json) -> list[ReplicatedJob]:
    return [ReplicatedJob(*entry) for entry in entries(manifest["spec"], "replicatedJobs", SPEC)]


def subdomain(manifest: Json) -> str:
    return str(manifest["spec"].get("network", {}).get("subdomain") or manifest["metadata"]["name"])


def coordinator_address(manifest: Json) -> str | None:
    if not (chosen := manifest["spec"].get("coordinator")):
        return None
    pod = f"{chosen['replicatedJob']}-{chosen.get('jobIndex', 0)}-{chosen.get('podIndex', 0)}"
    return f"{manifest['metadata']['name']}-{pod}.{subdomain(manifest)}"


def claim_templates(manifest: Json) -> Iterator[tuple[FieldPath, str, Json]]:
    """Each with its path and its name."""
    for policy_path, policy in entries(manifest["spec"], "volumeClaimPolicies", SPEC):
        for path, claim in entries(policy, "templates", policy_path):
            yield path, claim.get("metadata", {}).get("name", ""), claim
