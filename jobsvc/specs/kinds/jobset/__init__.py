"""Kubernetes' JobSet."""

from collections.abc import Sequence

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds import Kind, SharedClaim
from jobsvc.specs.kinds.jobset import advice, planning, rules, status
from jobsvc.specs.kinds.jobset.jobs import PREFIX, claim_templates, replicated_jobs
from jobsvc.specs.kinds.jobset.mpi import HOSTS_ANNOTATION
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import Template
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import Schema
from jobsvc.specs.status.verdict import Verdict
from jobsvc.specs.target import Resource, Target


class JobSet(Kind):
    name = "JobSet"
    resources: Sequence[Resource] = (rules.RESOURCE,)
    annotations = (rules.DEADLINE_ANNOTATION, HOSTS_ANNOTATION)
    name_labels = (PREFIX + "jobset-name",)

    def spec_schema(self, api_version: str) -> Schema:
        return rules.schema()

    def default(self, manifest: Json, target: Target, report: Report) -> None:
        rules.default(manifest, target, report)

    def templates(self, manifest: Json) -> list[Template]:
        claims = tuple(name for _, name, _ in claim_templates(manifest))
        return [Template(job.name, job.pod_path, job.pod, claims) for job in replicated_jobs(manifest)]

    def validate(self, manifest: Json, target: Target, report: Report) -> None:
        rules.validate(manifest, report)

    def plan(self, manifest: Json, target: Target) -> Plan:
        return planning.plan(manifest, target)

    def advise(self, manifest: Json, plan: Plan, report: Report) -> None:
        advice.advise(manifest, plan, report)

    def operator_object(self, manifest: Json, plan: Plan) -> Json:
        for ours in ("ttlSecondsAfterFinished", "suspend", "managedBy"):
            manifest["spec"].pop(ours, None)
        for job in replicated_jobs(manifest):
            for ours in advice.LEFT_OUT_OF_JOBS:
                job.spec.pop(ours, None)
        return manifest

    def read_status(self, obj: Json) -> Verdict:
        return status.read_status(obj)

    def shared_claims(self, manifest: Json) -> list[SharedClaim]:
        return [
            SharedClaim(path / "spec", claim.get("spec", {}), claim.get("metadata", {}))
            for path, _, claim in claim_templates(manifest)
        ]

    def sample(self, metadata: Json, pod_spec: Json) -> list[Json]:
        (container,) = pod_spec["containers"]
        pod = pod_spec | {"restartPolicy": "Never", "containers": [container | {"name": "node"}]}
        job = {"parallelism": 2, "completions": 2, "backoffLimit": 0, "template": {"spec": pod}}
        return [
            rules.RESOURCE.new(metadata, {"replicatedJobs": [{"name": "node", "template": {"spec": job}}]})
        ]


KIND = JobSet()
