"""Kubeflow's PaddleJob."""

from jobsvc.specs.findings import SPEC, Json
from jobsvc.specs.kinds.training_operator import TrainingKind, common_fields, count_pods
from jobsvc.specs.plan import Plan
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import Schema
from jobsvc.specs.schemas.crds import load_spec
from jobsvc.specs.target import Resource


class PaddleJob(TrainingKind):
    name = "PaddleJob"
    resources = (Resource("kubeflow.org/v1", name, "paddlejobs"),)
    specs_key = "paddleReplicaSpecs"
    roles = ("Master", "Worker")
    container = "paddle"
    port_name, default_port = "master", 36543
    restart_policy = "OnFailure"

    def spec_schema(self, api_version: str) -> Schema:
        return load_spec(__file__, self.name, common_fields(self.specs_key, "Masters, Workers or both"))

    def environment(self, manifest: Json, role: str, index: int) -> dict[str, str | Json]:
        name, specs, lead = manifest["metadata"]["name"], self.specs(manifest), str(self.lead(manifest))
        variables: dict[str, str | Json] = {
            "PYTHONUNBUFFERED": "1",
            "PADDLE_JOB_ID": name,
            "PADDLE_NNODES": str(count_pods(specs)),
        }
        host = f"{name}-{self.meeting_point(manifest)}"
        if (role, index) == (lead, 0):
            # Paddle's launcher serves the others only if the address is its own.
            variables["POD_IP_DUMMY"], host = {"fieldRef": {"fieldPath": "status.podIP"}}, "$(POD_IP_DUMMY)"
        variables["PADDLE_MASTER"] = f"{host}:{self.port(manifest, lead)}"
        if "Master" in specs:
            variables["PADDLE_SERVER_NUM" if role == "Master" else "PADDLE_TRAINER_NUM"] = "1"
        return variables

    def meeting_point(self, manifest: Json) -> str:
        return f"{self.lead(manifest)}-0".lower()

    def is_master(self, manifest: Json, role: str, index: int) -> bool:
        return role == "Master"

    def advise(self, manifest: Json, plan: Plan, report: Report) -> None:
        super().advise(manifest, plan, report)
        if "elasticPolicy" in manifest["spec"]:
            message = "has no effect: a PaddleJob keeps its replicas, under the operator too; remove it"
            report.warn(SPEC / "elasticPolicy", "not_honoured", message)


KIND = PaddleJob()
