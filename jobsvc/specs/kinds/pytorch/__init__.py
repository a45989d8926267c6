"""Kubeflow's PyTorchJob."""

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds import Kind, kubeflow
from jobsvc.specs.kinds.pytorch import advice, planning, rules
from jobsvc.specs.kinds.pytorch.form import FORM
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import Template
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import Schema
from jobsvc.specs.status.verdict import Verdict
from jobsvc.specs.target import Target


class PyTorchJob(Kind):
    name = "PyTorchJob"
    resources = (rules.RESOURCE,)
    forms = (FORM,)
    annotations = (rules.WAIT_ANNOTATION, kubeflow.RESTART_ALL_ANNOTATION)

    def spec_schema(self, api_version: str) -> Schema:
        return rules.SCHEMA

    def default(self, manifest: Json, target: Target, report: Report) -> None:
        rules.default(manifest["spec"], target, report)

    def templates(self, manifest: Json) -> list[Template]:
        return kubeflow.replica_templates(manifest["spec"][rules.SPECS_KEY], rules.SPECS)

    def validate(self, manifest: Json, target: Target, report: Report) -> None:
        rules.validate(manifest, report)

    def plan(self, manifest: Json, target: Target) -> Plan:
        return planning.plan(manifest, target)

    def advise(self, manifest: Json, plan: Plan, report: Report) -> None:
        advice.advise(manifest, plan, report)

    def operator_object(self, manifest: Json, plan: Plan) -> Json:
        kubeflow.leave_run_policy_to_us(manifest["spec"])
        elastic = manifest["spec"].get("elasticPolicy", {})
        if elastic.get("rdzvConf") == []:
            del elastic["rdzvConf"]  # An empty list crashes the operator.
        for template in self.templates(manifest):
            rules.drop_repeated_default_port(template.body)
        return manifest

    def read_status(self, obj: Json) -> Verdict:
        return kubeflow.read_conditions(obj)


KIND = PyTorchJob()
