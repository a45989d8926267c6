"""Kubeflow's JAXJob."""

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds.training_operator import TrainingKind, common_fields, count_pods
from jobsvc.specs.schemas import Schema
from jobsvc.specs.schemas.crds import load_spec
from jobsvc.specs.target import Resource


class JAXJob(TrainingKind):
    name = "JAXJob"
    resources = (Resource("kubeflow.org/v1", name, "jaxjobs"),)
    specs_key = "jaxReplicaSpecs"
    roles = ("Worker",)
    container = "jax"
    port_name, default_port = "jaxjob-port", 6666

    def spec_schema(self, api_version: str) -> Schema:
        return load_spec(__file__, self.name, common_fields(self.specs_key, "a Worker"))

    def environment(self, manifest: Json, role: str, index: int) -> dict[str, str]:
        return {
            "PYTHONUNBUFFERED": "1",
            "COORDINATOR_PORT": str(self.port(manifest, "Worker")),
            "COORDINATOR_ADDRESS": f"{manifest['metadata']['name']}-worker-0",
            "NUM_PROCESSES": str(count_pods(self.specs(manifest))),
            "PROCESS_ID": str(index),
        }

    def meeting_point(self, manifest: Json) -> str:
        return "worker-0"


KIND = JAXJob()
