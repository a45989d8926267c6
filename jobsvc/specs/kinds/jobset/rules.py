"""A JobSet's fields, and the defaults and rules of its webhook. Each Job in it follows a batch Job's."""

import re
from collections.abc import Iterable

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.gang.keys import statements_in
from jobsvc.specs.identity import PREFIX
from jobsvc.specs.kinds import check_managed_by
from jobsvc.specs.kinds.batch import rules as batch
from jobsvc.specs.kinds.jobset.jobs import (
    JOBS,
    ReplicatedJob,
    claim_templates,
    coordinator_address,
    replicated_jobs,
)
from jobsvc.specs.kinds.jobset.mpi import check_hosts
from jobsvc.specs.metadata import ANNOTATIONS, check_metadata
from jobsvc.specs.names import MAX_NAME, check_host_names
from jobsvc.specs.pods import containers_of, entries
from jobsvc.specs.pods.rules import check_unique
from jobsvc.specs.report import Report, did_you_mean, show
from jobsvc.specs.schemas import (
    DNS_LABEL,
    LABEL_PATTERN,
    MAX_PODS,
    TEXT,
    Schema,
    choice,
    integer,
    kubernetes,
    list_of,
    matching,
    record,
)
from jobsvc.specs.schemas.crds import load_spec
from jobsvc.specs.target import Resource, Target

RESOURCE = Resource("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets")
CONTROLLER = "jobset.sigs.k8s.io/jobset-controller"
# A JobSet has no field for it, and a TrainJob has.
DEADLINE_ANNOTATION = PREFIX + "deadline-seconds"
FAILURE_POLICY = SPEC / "failurePolicy"
# Of replicated jobs, and of failure rules.
MAX_ENTRIES = 100

_SERVICE_NAME = matching(
    f"(?=[a-z]){LABEL_PATTERN}", "up to 63 lower-case letters, digits and '-', starting with a letter", 63
)
_FAILURE_REASONS = (
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "FailedIndexes",
    "MaxFailedIndexesExceeded",
    "PodFailurePolicy",
)
_RULE_NAME = matching(
    "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?", "letters, digits, '_', ',' and ':', starting with a letter", 128
)


def schema() -> Schema:
    """The values that JobSet keeps behind a feature gate are left out."""
    job = record({"metadata": kubernetes("ObjectMeta"), "spec": batch.SCHEMA}, required=["spec"])
    spec = load_spec(
        __file__,
        RESOURCE.kind,
        {
            "failurePolicy.restartStrategy": choice("Recreate", "BlockingRecreate"),
            "failurePolicy.rules.action": choice(
                "FailJobSet", "RestartJobSet", "RestartJobSetAndIgnoreMaxRestarts"
            ),
            "failurePolicy.rules.name": _RULE_NAME,
            "failurePolicy.rules.onJobFailureReasons": list_of(choice(*_FAILURE_REASONS)),
            "network.subdomain": _SERVICE_NAME,
            "replicatedJobs.groupName": _SERVICE_NAME,
            "replicatedJobs.name": DNS_LABEL,
            "replicatedJobs.replicas": integer(0, MAX_PODS),
            "replicatedJobs.template": job,
            "volumeClaimPolicies.templates": list_of(_claim_schema()),
        },
    )
    rules = spec["properties"]["failurePolicy"]["properties"]["rules"]
    rules["items"]["required"].remove("name")  # The webhook names those that have no name.
    rules["maxItems"] = spec["properties"]["replicatedJobs"]["maxItems"] = MAX_ENTRIES
    return spec | {"required": ["replicatedJobs"]}


def _claim_schema() -> Schema:
    fields = {"metadata": kubernetes("ObjectMeta"), "spec": kubernetes("PersistentVolumeClaimSpec")}
    return record(fields | {"apiVersion": TEXT, "kind": TEXT}, required=fields)


def default(manifest: Json, target: Target, report: Report) -> None:
    for job in replicated_jobs(manifest):
        report.default(job.body, job.path / "replicas", 1)
        report.default(job.spec, job.spec_path / "completionMode", "Indexed")
        report.default(job.pod["spec"], job.pod_path / "spec" / "restartPolicy", "OnFailure")
        batch.default(job.body["template"], target, report.within(job.path / "template"))
    for path, rule in entries(manifest["spec"].get("failurePolicy", {}), "rules", FAILURE_POLICY):
        report.default(rule, path / "name", f"failurePolicyRule{path.parts[-1]}")


def validate(manifest: Json, report: Report) -> None:
    spec, jobs = manifest["spec"], replicated_jobs(manifest)
    if not any(job.copies for job in jobs) and report.intact(JOBS):
        report.error(JOBS, "required", "needs at least one job with replicas")
    check_unique(jobs, "name", report)
    check_managed_by(spec, SPEC, CONTROLLER, report)
    for job in jobs:
        _check_job_template(job, report)
    _check_name(manifest["metadata"]["name"], jobs, report)
    if report.intact(*(job.path / "name" for job in jobs)):
        _check_order(spec, jobs, report)
        _check_policies(spec, [job.name for job in jobs], report)
        _check_coordinator(manifest, jobs, report)
        check_hosts(manifest, report)
    _check_claims(manifest, jobs, report)
    deadline = manifest["metadata"].get("annotations", {}).get(DEADLINE_ANNOTATION, "1")
    if not re.fullmatch("[1-9][0-9]{0,8}", deadline):
        message = f"must be a whole number of seconds from 1, not {show(deadline)}"
        report.error(ANNOTATIONS / DEADLINE_ANNOTATION, "invalid_value", message)


def _check_job_template(job: ReplicatedJob, report: Report) -> None:
    # The names are checked with the JobSet's.
    batch.validate({"metadata": {"name": "job"}, "spec": job.spec}, report.within(job.path / "template"))
    metadata, path = job.body["template"].get("metadata", {}), job.path / "template" / "metadata"
    for key in [key for key in metadata if key not in ("labels", "annotations")]:
        del metadata[key]
        report.warn(
            path / key, "ignored", "is left out: Jobs take only labels and annotations from a template"
        )
    check_metadata(metadata, path, report, exported=False)
    for statement in statements_in(metadata, path):
        if "/" in statement.key:
            message = (
                "is for a scheduler, which takes the JobSet as a whole; move it to the JobSet's own metadata"
            )
            report.error(statement.path, "misplaced", message)


def _check_name(name: str, jobs: Iterable[ReplicatedJob], report: Report) -> None:
    """The Job controller adds a dash and five characters to a pod's name."""
    suffixes = [
        f"-{job.name}-{max(job.copies - 1, 0)}"
        + (f"-{job.spec.get('completions', 1) - 1}-xxxxx" if batch.is_indexed(job.spec) else "")
        for job in jobs
    ]
    check_host_names(name, max(suffixes, key=len, default=""), report)


def _check_reference(name: str, names: list[str], path: FieldPath, report: Report) -> None:
    if name not in names:
        hint = did_you_mean(name, names) or f"; they are {', '.join(names[:20])}"
        report.error(path, "unknown_reference", f"no replicated job is named {show(name)}{hint}")


def _check_order(spec: Json, jobs: list[ReplicatedJob], report: Report) -> None:
    names = [job.name for job in jobs]
    positions = {name: index for index, name in enumerate(names)}
    for index, job in enumerate(jobs):
        dependencies = list(entries(job.body, "dependsOn", job.path))
        check_unique(dependencies, "name", report)
        if dependencies and is_in_order(spec):
            message = "cannot be given together with startupPolicyOrder: InOrder; keep one"
            report.error(job.path / "dependsOn", "conflict", message)
        for path, dependency in dependencies:
            if dependency["name"] not in positions:
                _check_reference(dependency["name"], names, path / "name", report)
            elif positions[dependency["name"]] >= index:
                report.error(path / "name", "invalid_value", "must name a job that is listed before this one")


def is_in_order(spec: Json) -> bool:
    return bool(spec.get("startupPolicy", {}).get("startupPolicyOrder") == "InOrder")


def _check_policies(spec: Json, names: list[str], report: Report) -> None:
    failure_rules = list(entries(spec.get("failurePolicy", {}), "rules", FAILURE_POLICY))
    check_unique(failure_rules, "name", report)
    for path, holder in [(SPEC / "successPolicy", spec.get("successPolicy", {})), *failure_rules]:
        for index, name in enumerate(holder.get("targetReplicatedJobs", ())):
            _check_reference(name, names, path / "targetReplicatedJobs" / index, report)
    targets = set(spec.get("successPolicy", {}).get("targetReplicatedJobs", ()))
    named = [job for job in spec["replicatedJobs"] if job["name"] in targets]
    if named and not any(job["replicas"] for job in named):
        message = "must name a job that has replicas, or nothing decides the result"
        report.error(SPEC / "successPolicy" / "targetReplicatedJobs", "invalid_value", message)


def _check_coordinator(manifest: Json, jobs: list[ReplicatedJob], report: Report) -> None:
    chosen, path = manifest["spec"].get("coordinator"), SPEC / "coordinator"
    if not chosen:
        return
    _check_reference(chosen["replicatedJob"], [job.name for job in jobs], path / "replicatedJob", report)
    for job in (job for job in jobs if job.name == chosen["replicatedJob"] and report.intact(job.path)):
        if not batch.is_indexed(job.spec):
            report.error(
                path / "replicatedJob", "conflict", "must name a job whose completionMode is Indexed"
            )
        for key, count in (("jobIndex", job.copies), ("podIndex", job.spec.get("completions", 1))):
            if chosen.get(key, 0) >= count:
                report.error(path / key, "too_large", f"must be below {count}")
    if len(address := coordinator_address(manifest) or "") > MAX_NAME:
        message = (
            f"has the address {address}, but a label holds {MAX_NAME} characters; shorten the job's name"
        )
        report.error(path, "too_large", message)


def _check_claims(manifest: Json, jobs: list[ReplicatedJob], report: Report) -> None:
    for path, policy in entries(manifest["spec"], "volumeClaimPolicies", SPEC):
        if policy.get("retentionPolicy", {}).get("whenDeleted") == "Retain":
            message = (
                "must be Delete, as no quota would count a claim that outlives its job; to keep data, create "
                "a volume and mount it"
            )
            report.error(path / "retentionPolicy" / "whenDeleted", "unsupported", message)
    claims, pods = list(claim_templates(manifest)), [job.pod["spec"] for job in jobs]
    check_unique([(path / "metadata", claim["metadata"]) for path, _, claim in claims], "name", report)
    mounted = {
        mount["name"] for pod in pods for each in containers_of(pod) for mount in each.get("volumeMounts", ())
    }
    volumes = {volume["name"] for pod in pods for volume in pod.get("volumes", ())}
    room = MAX_NAME - len(manifest["metadata"]["name"]) - 1
    for path, name, claim in claims:
        at = path / "metadata" / "name"
        if len(name) > room or not re.fullmatch(LABEL_PATTERN, name):
            report.error(at, "invalid_name", f"must be up to {room} lower-case letters, digits and '-'")
        elif name in volumes:
            report.error(
                at, "duplicate", "is also the name of a pod's volume; remove that, as the claim is added"
            )
        elif name not in mounted and report.intact(JOBS):
            report.error(at, "unknown_reference", "must be mounted by some container, under this name")
        if claim["metadata"].keys() - {"name", "labels", "annotations"}:
            report.error(path / "metadata", "forbidden", "may have only a name, labels and annotations")
        if not claim["spec"].get("accessModes"):
            report.error(path / "spec" / "accessModes", "required", "is required, such as [ReadWriteMany]")
        if "storage" not in claim["spec"].get("resources", {}).get("requests", {}):
            report.error(path / "spec" / "resources" / "requests" / "storage", "required", "is required")
