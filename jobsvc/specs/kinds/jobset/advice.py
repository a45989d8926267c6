"""What a JobSet asks for that its backend cannot honour, and what will not do what it seems to."""

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds.batch.policies import failure_rules
from jobsvc.specs.kinds.jobset import policies
from jobsvc.specs.kinds.jobset.jobs import ReplicatedJob, replicated_jobs
from jobsvc.specs.kinds.jobset.planning import main_container_name
from jobsvc.specs.kinds.jobset.rules import DEADLINE_ANNOTATION, FAILURE_POLICY
from jobsvc.specs.metadata import METADATA
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import entries
from jobsvc.specs.report import Report
from jobsvc.specs.target import AS_WRITTEN, Backend, GangScheduler

# With these, a Job would take its pods away before their logs are stored, or never start them.
LEFT_OUT_OF_JOBS = ("ttlSecondsAfterFinished", "suspend")
_CONTROLLER_ANNOTATIONS = "alpha.jobset.sigs.k8s.io/"
_NEEDS_CONTROLLER = "needs the JobSet controller, and this cluster runs the job as plain pods"


def advise(manifest: Json, plan: Plan, report: Report) -> None:
    jobs = [job for job in replicated_jobs(manifest) if job.copies]
    for job in jobs:
        for key in filter(job.spec.get, LEFT_OUT_OF_JOBS):
            report.warn(job.spec_path / key, "ignored", f"is left out; set spec.{key} for the whole JobSet")
    _advise_on_gang(jobs, plan, report)
    if plan.backend is Backend.PODS:
        _check_set_on_pods(manifest, report)
        for job in jobs:
            _check_job_on_pods(job, report)


def _advise_on_gang(jobs: list[ReplicatedJob], plan: Plan, report: Report) -> None:
    # KAI gets a group for each role that starts later.
    if plan.target.gang_scheduler in (AS_WRITTEN, GangScheduler.NONE, GangScheduler.KAI):
        return
    later = {role.name for role in plan.roles if role.starts_after and role.replicas > 1}
    is_queued_whole = plan.target.gang_scheduler == GangScheduler.KUEUE and plan.backend is Backend.OPERATOR
    for job in (job for job in jobs if job.name in later and not is_queued_whole):
        message = (
            f"keeps these {job.pods} pods out of the gang, which is formed at the start; each is placed alone"
        )
        path = job.path / "dependsOn" if "dependsOn" in job.body else SPEC / "startupPolicy"
        report.warn(path, "no_gang", message)


def _check_set_on_pods(manifest: Json, report: Report) -> None:
    spec = manifest["spec"]
    _advise_on_annotations(manifest["metadata"], METADATA, report)
    for path, rule in entries(spec.get("failurePolicy", {}), "rules", FAILURE_POLICY):
        if rule.get("onJobFailureMessagePatterns"):
            message = f"{_NEEDS_CONTROLLER}; use onJobFailureReasons"
            report.error(path / "onJobFailureMessagePatterns", "not_honoured", message)
    if spec.get("volumeClaimPolicies") and "failurePolicy" in spec:
        message = (
            "are made anew for each restart on plain pods; for checkpoints, create a volume and mount it"
        )
        report.warn(SPEC / "volumeClaimPolicies", "not_honoured", message)
    for key in ("enableDNSHostnames", "publishNotReadyAddresses"):
        if spec.get("network", {}).get(key) is False:
            message = "has no effect on plain pods, whose names always resolve"
            report.warn(SPEC / "network" / key, "not_honoured", message)


def _advise_on_annotations(metadata: Json, path: FieldPath, report: Report) -> None:
    for key in metadata.get("annotations", ()):
        if key.startswith(_CONTROLLER_ANNOTATIONS):
            message = f"{_NEEDS_CONTROLLER}, which it does not place; give them an affinity"
            report.warn(path / "annotations" / key, "not_honoured", message)


def _check_job_on_pods(job: ReplicatedJob, report: Report) -> None:
    _advise_on_annotations(
        job.body["template"].get("metadata", {}), job.path / "template" / "metadata", report
    )
    if job.spec.get("completions", job.width) > job.width:
        message = f"is above parallelism, which {_NEEDS_CONTROLLER}; make the two equal"
        report.error(job.spec_path / "completions", "not_honoured", message)
    for key, remedy in (
        ("successPolicy", "use the JobSet's own successPolicy"),
        ("backoffLimitPerIndex", "use backoffLimit"),
        ("activeDeadlineSeconds", f"give the whole job the annotation {DEADLINE_ANNOTATION}"),
    ):
        if key in job.spec:
            report.error(job.spec_path / key, "not_honoured", f"{_NEEDS_CONTROLLER}; {remedy}")
    main = main_container_name(job)
    for path, rule in failure_rules(job.spec):
        at, codes = FieldPath((*job.spec_path.parts, *path.parts[1:])), rule.get("onExitCodes")
        if codes and codes.get("containerName", main) != main:
            message = f"{_NEEDS_CONTROLLER}, where only the exit code of {main} is read"
            report.error(at / "onExitCodes" / "containerName", "not_honoured", message)
        elif codes and rule["action"] == "Ignore":
            message = (
                "Ignore replaces a plain pod, but still counts against backoffLimit; raise that to match"
            )
            report.warn(at / "action", "not_honoured", message)
        elif not codes and not policies.is_about_disruption(rule):
            message = f"{_NEEDS_CONTROLLER}, where only DisruptionTarget is read"
            report.warn(at / "onPodConditions", "not_honoured", message)
