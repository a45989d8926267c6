"""Kubeflow's PyTorchJob."""

from dataclasses import replace

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds import kubeflow
from jobsvc.specs.kinds.pytorch import advice, rules
from jobsvc.specs.kinds.pytorch.environment import environment
from jobsvc.specs.kinds.pytorch.form import FORM
from jobsvc.specs.kinds.training_operator import TrainingKind
from jobsvc.specs.plan import Action, Plan, Quorum, Reaction, Role, Trigger
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import Schema
from jobsvc.specs.target import Backend, Target


class PyTorchJob(TrainingKind):
    name = "PyTorchJob"
    resources = (rules.RESOURCE,)
    forms = (FORM,)
    name_labels = (*TrainingKind.name_labels, "pytorch-job-name", "pytorch_job_name")
    specs_key = rules.SPECS_KEY
    roles = rules.ROLES
    single_roles = ("Master",)
    container = rules.CONTAINER
    port_name, default_port = rules.PORT_NAME, rules.DEFAULT_PORT
    restart_policy = "OnFailure"

    def spec_schema(self, api_version: str) -> Schema:
        return rules.SCHEMA

    def default(self, manifest: Json, target: Target, report: Report) -> None:
        super().default(manifest, target, report)
        rules.default_processes(manifest["spec"], report)

    def validate(self, manifest: Json, target: Target, report: Report) -> None:
        super().validate(manifest, target, report)
        if "elasticPolicy" in manifest["spec"]:
            rules.check_elastic(manifest["spec"], report)

    def may_be_empty(self, manifest: Json, role: str) -> bool:
        return False

    def most_replicas(self, manifest: Json, role: str) -> int:
        return max(super().most_replicas(manifest, role), int(_elastic(manifest, role).get("maxReplicas", 0)))

    def environment(self, manifest: Json, role: str, index: int) -> dict[str, str]:
        return environment(manifest, role, index)

    def meeting_point(self, manifest: Json) -> str | None:
        elastic = manifest["spec"].get("elasticPolicy")
        if elastic and "rdzvHost" not in elastic and not elastic.get("standalone"):
            return "worker-0"
        return "master-0" if "Master" in self.specs(manifest) else None

    def backend(self, manifest: Json, target: Target) -> Backend:
        # The operator gives the Workers of a Master an init container that the restricted level refuses.
        is_refused = target.restricted and len(self.specs(manifest)) > 1
        return Backend.PODS if is_refused else super().backend(manifest, target)

    def success(self, manifest: Json, lead: Role) -> Quorum:
        return Quorum(1 if "elasticPolicy" in manifest["spec"] else lead.replicas, lead.name)

    def role(self, manifest: Json, role: str, target: Target) -> Role:
        fixed = super().role(manifest, role, target)
        if not _elastic(manifest, role):
            return fixed
        reactions = (*fixed.reactions, Reaction(Trigger.POD_LOST, Action.REPLACE_POD))
        return replace(fixed, max_replicas=self.most_replicas(manifest, role), reactions=reactions)

    def plan(self, manifest: Json, target: Target) -> Plan:
        plan = super().plan(manifest, target)
        if elastic := _elastic(manifest, "Worker"):
            # With a larger gang, a lost pod's replacement would wait until all the others had one too.
            fewest = elastic["minReplicas"] + ("Master" in self.specs(manifest))
            return replace(plan, gang=kubeflow.plan_gang(manifest, plan.replicas, enough=fewest))
        return plan

    def advise(self, manifest: Json, plan: Plan, report: Report) -> None:
        super().advise(manifest, plan, report)
        advice.advise(manifest, plan, report)

    def operator_object(self, manifest: Json, plan: Plan) -> Json:
        elastic = manifest["spec"].get("elasticPolicy", {})
        if elastic.get("rdzvConf") == []:
            del elastic["rdzvConf"]  # An empty list crashes the operator.
        return super().operator_object(manifest, plan)


def _elastic(manifest: Json, role: str) -> Json:
    return manifest["spec"].get("elasticPolicy", {}) if role == "Worker" else {}


KIND = PyTorchJob()
