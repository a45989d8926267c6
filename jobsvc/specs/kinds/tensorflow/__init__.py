"""Kubeflow's TFJob."""

import json
from dataclasses import replace
from functools import partial

from jobsvc.specs.findings import SPEC, Json
from jobsvc.specs.kinds import kubeflow
from jobsvc.specs.kinds.training_operator import TrainingKind, common_fields, count_pods
from jobsvc.specs.plan import Action, Plan, Quorum, Reaction, Role, Trigger
from jobsvc.specs.pods.network import headless_service
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import Schema, choice
from jobsvc.specs.schemas.crds import load_spec
from jobsvc.specs.target import Backend, Resource, Target


class TFJob(TrainingKind):
    name = "TFJob"
    resources = (Resource("kubeflow.org/v1", name, "tfjobs"),)
    annotations = (kubeflow.RESTART_ALL_ANNOTATION,)
    specs_key = "tfReplicaSpecs"
    roles = ("Chief", "Master", "Worker", "PS", "Evaluator")
    single_roles = ("Chief", "Master")
    container = "tensorflow"
    port_name, default_port = "tfjob-port", 2222

    def spec_schema(self, api_version: str) -> Schema:
        fields = common_fields(self.specs_key, "a Chief, a Worker or both, and any PS and Evaluator")
        return load_spec(__file__, self.name, fields | {"successPolicy": choice("AllWorkers", "")})

    def validate(self, manifest: Json, target: Target, report: Report) -> None:
        super().validate(manifest, target, report)
        specs = self.specs(manifest)
        if "Chief" in specs and "Master" in specs:
            report.error(self.specs_path / "Master", "conflict", "is the older name of Chief; keep one")
        if specs and specs.keys() <= {"PS", "Evaluator"}:
            message = "is required, or a Chief: without either, nothing trains and the job never ends"
            report.error(self.specs_path / "Worker", "required", message)

    def environment(self, manifest: Json, role: str, index: int) -> dict[str, str]:
        specs = self.specs(manifest)
        if count_pods(specs) == 1:
            return {}
        task = {"type": role.lower(), "index": index}
        if manifest["spec"].get("enableDynamicWorker"):
            config: Json = {"cluster": self._sparse_cluster(manifest, role, index), "task": task}
        else:
            present = sorted((each for each in specs if specs[each]["replicas"]), key=str.lower)
            cluster = {each.lower(): self._addresses(manifest, each) for each in present}
            config = {"cluster": cluster, "task": task, "environment": "cloud"}
        return {"TF_CONFIG": json.dumps(config, separators=(",", ":"))}

    def _sparse_cluster(self, manifest: Json, role: str, index: int) -> Json:
        """A worker knows only itself and the parameter servers, so that workers may come and go."""
        itself = self._addresses(manifest, role)[index]
        if role == "Worker":
            return {"worker": {str(index): itself}, "ps": self._addresses(manifest, "PS") or None}
        return {"worker": {}, "ps": [itself] if role == "PS" else []}

    def _addresses(self, manifest: Json, role: str) -> list[str]:
        if role not in self.specs(manifest):
            return []
        metadata, port = manifest["metadata"], self.port(manifest, role)
        return [
            f"{metadata['name']}-{role.lower()}-{index}.{metadata['namespace']}.svc:{port}"
            for index in range(self.specs(manifest)[role]["replicas"])
        ]

    def containers_with_environment(self, pod_spec: Json) -> list[Json]:
        return [container for container in pod_spec["containers"] if container["name"] == self.container]

    def success(self, manifest: Json, lead: Role) -> Quorum:
        if lead.name == "worker" and not manifest["spec"].get("successPolicy"):
            return Quorum(1, lead.name, pod=f"{manifest['metadata']['name']}-worker-0")
        return super().success(manifest, lead)

    def reactions(self, manifest: Json, role: str) -> tuple[Reaction, ...]:
        usual = super().reactions(manifest, role)
        if role != "Worker" or not manifest["spec"].get("enableDynamicWorker"):
            return usual
        return (
            *(replace(each, action=Action.IGNORE) if each.action is Action.FAIL else each for each in usual),
            Reaction(Trigger.POD_FAILED, Action.IGNORE),
            Reaction(Trigger.POD_LOST, Action.REPLACE_POD),
        )

    def role(self, manifest: Json, role: str, target: Target) -> Role:
        return replace(super().role(manifest, role, target), serves_others=role == "PS")

    def plan(self, manifest: Json, target: Target) -> Plan:
        # A job may be planned for another namespace than the one that it was checked for.
        manifest = manifest | {"metadata": manifest["metadata"] | {"namespace": target.namespace}}
        plan = super().plan(manifest, target)
        needs_services = plan.backend is Backend.PODS and plan.replicas > 1
        return replace(plan, companions=partial(_services, plan)) if needs_services else plan

    def advise(self, manifest: Json, plan: Plan, report: Report) -> None:
        super().advise(manifest, plan, report)
        spec, lead = manifest["spec"], str(self.lead(manifest))
        if lead != "Worker" and spec.get("successPolicy"):
            report.warn(SPEC / "successPolicy", "no_effect", f"has no effect: the {lead} alone decides")
        may_be_lost = self.specs(manifest)[lead]["restartPolicy"] in ("Never", "ExitCode")
        if (
            lead == "Worker"
            and spec.get("enableDynamicWorker")
            and may_be_lost
            and "PS" in self.specs(manifest)
        ):
            message = "ignores a failed Worker, so the job never ends if one that decides fails; add a Chief"
            report.warn(SPEC / "enableDynamicWorker", "never_ends", message)


def _services(plan: Plan) -> list[Json]:
    """TF_CONFIG names a Service for each pod, as the operator makes them."""
    return [
        headless_service(
            f"{plan.name}-{role.name}-{index}",
            {
                kubeflow.LABEL_PREFIX + "job-name": plan.name,
                kubeflow.LABEL_PREFIX + "replica-type": role.name,
                kubeflow.LABEL_PREFIX + "replica-index": str(index),
            },
        )
        for role in plan.roles
        for index in range(role.replicas)
    ]


KIND = TFJob()
