"""Kubernetes' own batch/v1 Job."""

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds import Kind
from jobsvc.specs.kinds.batch import advice, planning, rules, status
from jobsvc.specs.kinds.batch.form import FORM
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import Template
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import Schema
from jobsvc.specs.status.verdict import Verdict
from jobsvc.specs.target import Target


class BatchJob(Kind):
    name = "Job"
    resources = (rules.RESOURCE,)
    forms = (FORM,)
    name_labels = ("job-name", "batch.kubernetes.io/job-name")

    def spec_schema(self, api_version: str) -> Schema:
        return rules.SCHEMA

    def default(self, manifest: Json, target: Target, report: Report) -> None:
        rules.default(manifest, target, report)

    def templates(self, manifest: Json) -> list[Template]:
        return [Template(planning.ROLE, rules.TEMPLATE, manifest["spec"]["template"])]

    def validate(self, manifest: Json, target: Target, report: Report) -> None:
        rules.validate(manifest, report)

    def plan(self, manifest: Json, target: Target) -> Plan:
        return planning.plan(manifest, target)

    def advise(self, manifest: Json, plan: Plan, report: Report) -> None:
        advice.advise(manifest, plan, report)

    def operator_object(self, manifest: Json, plan: Plan) -> Json:
        for ours in ("activeDeadlineSeconds", "ttlSecondsAfterFinished", "suspend", "managedBy"):
            manifest["spec"].pop(ours, None)
        return manifest

    def read_status(self, obj: Json) -> Verdict:
        return status.read_status(obj)


KIND = BatchJob()
