"""Kubeflow's XGBoostJob."""

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds.training_operator import TrainingKind, common_fields
from jobsvc.specs.plan import Reaction
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import Schema
from jobsvc.specs.schemas.crds import load_spec
from jobsvc.specs.target import Resource, Target


class XGBoostJob(TrainingKind):
    name = "XGBoostJob"
    resources = (Resource("kubeflow.org/v1", name, "xgboostjobs"),)
    specs_key = "xgbReplicaSpecs"
    roles = ("Master", "Worker")
    single_roles = ("Master",)
    container = "xgboost"
    port_name, default_port = "xgboostjob-port", 9999

    def spec_schema(self, api_version: str) -> Schema:
        return load_spec(__file__, self.name, common_fields(self.specs_key, "a Master and any Workers"))

    def validate(self, manifest: Json, target: Target, report: Report) -> None:
        super().validate(manifest, target, report)
        if list(self.specs(manifest)) == ["Worker"]:
            report.error(self.specs_path / "Master", "required", "is required, as it runs the tracker")

    def environment(self, manifest: Json, role: str, index: int) -> dict[str, str]:
        name = manifest["metadata"]["name"]
        workers = self.specs(manifest).get("Worker", {}).get("replicas", 0)
        variables = {
            "MASTER_PORT": str(self.port(manifest, "Master")),
            "MASTER_ADDR": f"{name}-master-0",
            "WORLD_SIZE": str(workers + 1),
            "RANK": str(index + (role == "Worker")),
            "PYTHONUNBUFFERED": "1",
        }
        if workers:
            variables["WORKER_PORT"] = str(self.port(manifest, "Worker"))
            variables["WORKER_ADDRS"] = ",".join(f"{name}-worker-{each}" for each in range(workers))
        return variables

    def meeting_point(self, manifest: Json) -> str:
        return "master-0"

    def reactions(self, manifest: Json, role: str) -> tuple[Reaction, ...]:
        is_replaced = self.specs(manifest)[role]["restartPolicy"] == "ExitCode"
        return super().reactions(manifest, role) if is_replaced else ()


KIND = XGBoostJob()
