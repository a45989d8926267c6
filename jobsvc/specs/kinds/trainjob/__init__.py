"""Kubeflow's TrainJob. With its runtime it stands for a JobSet, which is what is judged, stored and run.

A TrainJob in the cluster would be expanded again, from a runtime that may have changed since its check.
"""

from collections.abc import Sequence

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds import Reference
from jobsvc.specs.kinds.jobset import JobSet
from jobsvc.specs.kinds.jobset.jobs import STEP_LABEL
from jobsvc.specs.kinds.trainjob import runtimes
from jobsvc.specs.kinds.trainjob.expansion import expand
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import (
    DNS_SUBDOMAIN,
    MAX_PODS,
    Schema,
    choice,
    integer,
    kubernetes,
    list_of,
    matching,
)
from jobsvc.specs.schemas.crds import load_spec
from jobsvc.specs.schemas.pod_types import IMAGE
from jobsvc.specs.target import Resource
from jobsvc.specs.trees import section

RESOURCE = Resource(runtimes.API_VERSION, "TrainJob", "trainjobs")
_URI = matching(
    "[A-Za-z][A-Za-z0-9+.-]*://.+", "an address with a scheme, such as hf://name or s3://bucket", 2048
)


class TrainJob(JobSet):
    name = "TrainJob"
    resources = (RESOURCE,)
    definition_resources = tuple(runtimes.RESOURCES.values())

    def spec_schema(self, api_version: str) -> Schema:
        spec = load_spec(
            __file__,
            self.name,
            {
                "activeDeadlineSeconds": integer(1, 999_999_999),
                "initializer.dataset.storageUri": _URI,
                "initializer.model.storageUri": _URI,
                "runtimeRef.apiGroup": choice(runtimes.GROUP),
                "runtimeRef.kind": choice(*runtimes.RESOURCES),
                "runtimeRef.name": DNS_SUBDOMAIN,
                "trainer.image": IMAGE,
                "trainer.numNodes": integer(1, MAX_PODS),
                "trainer.numProcPerNode": runtimes.PROCESSES,
            },
        )
        # Upstream has no way to take all of a Secret's keys as variables.
        spec["properties"]["trainer"]["properties"]["envFrom"] = list_of(kubernetes("EnvFromSource"))
        return spec

    def references(self, document: Json) -> list[Reference]:
        return runtimes.references(document)

    def container_settings(self, document: Json) -> list[Json]:
        return [section(document, "spec", "trainer")]

    def expand(self, manifest: Json, definitions: Sequence[Json], report: Report) -> None:
        expand(manifest, definitions, report)

    def sample(self, metadata: Json, pod_spec: Json) -> list[Json]:
        (jobset,) = super().sample(metadata, pod_spec)
        jobset["spec"]["replicatedJobs"][0]["template"]["metadata"] = {"labels": {STEP_LABEL: "trainer"}}
        resource = runtimes.RESOURCES["TrainingRuntime"]
        runtime = resource.new({"name": "sample"}, {"template": {"spec": jobset["spec"]}})
        reference = {"kind": resource.kind, "name": "sample"}
        return [RESOURCE.new(metadata, {"runtimeRef": reference, "trainer": {"numNodes": 2}}), runtime]


KIND = TrainJob()
