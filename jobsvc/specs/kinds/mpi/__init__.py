"""MPIJob, in Kubeflow's four versions and KubeDL's."""

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds import Kind, kubeflow
from jobsvc.specs.kinds.mpi import advice, operators, planning, rules
from jobsvc.specs.kinds.mpi.dialects import DIALECTS, SPECS_KEY, SSH_ANNOTATION
from jobsvc.specs.kinds.mpi.form import FORM
from jobsvc.specs.kinds.mpi.job import MpiJob
from jobsvc.specs.kinds.mpi.legacy import TEMPLATE
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import Template
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import Schema
from jobsvc.specs.status.verdict import Verdict
from jobsvc.specs.target import Target


class MpiKind(Kind):
    name = "MPIJob"
    resources = tuple(dialect.resource for dialect in DIALECTS.values())
    forms = (FORM,)
    annotations = (SSH_ANNOTATION, kubeflow.RESTART_ALL_ANNOTATION)
    name_labels = (kubeflow.LABEL_PREFIX + "job-name", "mpi-job-name", "mpi_job_name")

    def spec_schema(self, api_version: str) -> Schema:
        return DIALECTS[api_version].schema

    def default(self, manifest: Json, target: Target, report: Report) -> None:
        rules.default(manifest, target, report)

    def templates(self, manifest: Json) -> list[Template]:
        if SPECS_KEY in manifest["spec"]:
            return rules.templates(manifest)
        # For v1alpha1's own operator. All its pods get one role, and the launcher's name sorts first.
        return [Template("launcher", TEMPLATE, manifest["spec"]["template"])]

    def validate(self, manifest: Json, target: Target, report: Report) -> None:
        rules.validate(manifest, report)

    def plan(self, manifest: Json, target: Target) -> Plan:
        return planning.plan(MpiJob(manifest, target))

    def advise(self, manifest: Json, plan: Plan, report: Report) -> None:
        advice.advise(MpiJob(manifest, plan.target), plan, report)

    def operator_object(self, manifest: Json, plan: Plan) -> Json:
        return operators.operator_object(MpiJob(manifest, plan.target), plan)

    def read_status(self, obj: Json) -> Verdict:
        return operators.read_status(obj)


KIND = MpiKind()
