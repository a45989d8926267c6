"""Volcano's Job."""

from jobsvc.specs.findings import SPEC, Json
from jobsvc.specs.kinds import Kind, SharedClaim
from jobsvc.specs.kinds.volcano import advice, defaults, planning, rules, schema, status, support
from jobsvc.specs.kinds.volcano.form import FORM
from jobsvc.specs.kinds.volcano.tasks import tasks_of
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import Template, entries
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import Schema
from jobsvc.specs.status.verdict import Verdict
from jobsvc.specs.target import Backend, Target


class VolcanoJob(Kind):
    name = "VolcanoJob"
    resources = (schema.RESOURCE,)
    forms = (FORM,)
    annotations = (defaults.BACKOFF_ANNOTATION,)
    name_labels = ("volcano.sh/job-name",)

    def spec_schema(self, api_version: str) -> Schema:
        return schema.SCHEMA

    def default(self, manifest: Json, target: Target, report: Report) -> None:
        defaults.default(manifest, target, report)

    def templates(self, manifest: Json) -> list[Template]:
        return [
            Template(task["name"], path / "template", task["template"])
            for path, task in tasks_of(manifest["spec"])
        ]

    def validate(self, manifest: Json, target: Target, report: Report) -> None:
        rules.validate(manifest, target, report)

    def plan(self, manifest: Json, target: Target) -> Plan:
        return planning.plan(manifest, target)

    def advise(self, manifest: Json, plan: Plan, report: Report) -> None:
        if plan.backend is Backend.PODS:
            support.refuse_what_needs_volcano(manifest["spec"], report)
        advice.advise(manifest, plan, report)

    def operator_object(self, manifest: Json, plan: Plan) -> Json:
        # Volcano would delete the job before its logs are stored.
        manifest["spec"].pop("ttlSecondsAfterFinished", None)
        return manifest

    def read_status(self, obj: Json) -> Verdict:
        return status.read_status(obj)

    def shared_claims(self, manifest: Json) -> list[SharedClaim]:
        return [
            SharedClaim(path / "volumeClaim", volume["volumeClaim"], {})
            for path, volume in entries(manifest["spec"], "volumes", SPEC)
            if "volumeClaim" in volume
        ]


KIND = VolcanoJob()
