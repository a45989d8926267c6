"""From a submission to a plan: expand, check the shape, default, validate, plan and advise."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

from jobsvc.specs import gang, metadata, names
from jobsvc.specs.advice import advise
from jobsvc.specs.code import check_room_for_code
from jobsvc.specs.config_maps import check_config_maps
from jobsvc.specs.cron_jobs import is_cron_job, read_cron_job, trace_job
from jobsvc.specs.dependencies import Dependency, read_dependencies
from jobsvc.specs.findings import ROOT, SPEC, Finding, Json
from jobsvc.specs.forms.common import JOB_ANNOTATIONS
from jobsvc.specs.forms.wording import Wording
from jobsvc.specs.identity import DEPENDS_ON_ANNOTATION, PRIORITY_ANNOTATION
from jobsvc.specs.kinds import Kind, accepted_resources, all_forms, find_kind, kind_of
from jobsvc.specs.objects.checking import Brought, advise_on_claims, check_objects, plan_services
from jobsvc.specs.parameters import PARAMETERS_ANNOTATION, apply_parameters
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods.repeats import check_repeats
from jobsvc.specs.pods.rules import check_template
from jobsvc.specs.policy import (
    Policy,
    check_manifest,
    check_on_target,
    check_plan,
    complete_manifest,
    replace_host_shared_memory,
)
from jobsvc.specs.report import Report, TooManyErrorsError, did_you_mean, show
from jobsvc.specs.schemas import MAX_PODS, TEXT, kubernetes, record
from jobsvc.specs.shape import Shape
from jobsvc.specs.submissions import Submission
from jobsvc.specs.supplies import Supplies
from jobsvc.specs.target import Target
from jobsvc.specs.trees import clone, json_size

# Kubernetes stores no object above 1.5 MiB, and defaults and labels are still to be added.
MAX_JOB_BYTES = 1024 * 1024
# Of all a job's pods. etcd holds 2 GiB by default, and a copy of a pod for each recent change of its status.
MAX_PODS_BYTES = 128 * 1024 * 1024
# Beyond this many pods that have ended, Kubernetes deletes the oldest.
_ENDED_PODS_KEPT = 12_500


@dataclass
class Checked:
    errors: list[Finding]
    warnings: list[Finding]
    changes: list[Finding]
    # With errors, this is only as far as the pipeline got, and may lack the values that were refused.
    manifest: Json = field(default_factory=dict)
    config_maps: tuple[Json, ...] = ()
    brought: Brought = field(default_factory=Brought)
    plan: Plan | None = None
    kind: str = ""
    priority: int = 0
    depends_on: list[Dependency] = field(default_factory=list)


def check_job(
    submission: Submission, target: Target, *, policy: Policy | None = None, definitions: Sequence[Json] = ()
) -> Checked:
    """Never raises, and leaves the submission as it is. There is a plan exactly when there are no errors.

    `definitions` are the cluster's, which yield to those in the job's file.
    """
    report = Report()
    checked = Checked(report.errors, report.warnings, report.changes)
    with suppress(TooManyErrorsError):
        manifest = _expand(submission, report)
        if manifest is not None and (kind := _recognise(manifest, report)):
            checked.manifest, checked.kind = manifest, kind.name
            _default_and_validate(checked, kind, target, (*submission.definitions, *definitions), report)
            checked.config_maps = check_config_maps(submission.config_maps, manifest, report)
            checked.brought = check_objects(submission.objects, manifest, report)
            can_be_planned = not report.errors
            if policy:
                for template in kind.templates(manifest):
                    replace_host_shared_memory(template, policy, report)
                check_manifest(manifest, kind.templates(manifest), checked.priority, policy, report)
            if can_be_planned:
                _plan(checked, kind, target, policy, report)
    if "form" in submission.document:
        wording = Wording.of_document(submission.document)
        checked.warnings = [replace(each, message=wording.reword(each.message)) for each in checked.warnings]
    return checked


def recheck_job(
    manifest: Json, config_maps: Sequence[Json], target: Target, *, policy: Policy | None = None
) -> list[Finding]:
    """What keeps a manifest that `check_job` passed from running under another target.

    Of `policy`, it applies only the rules that depend on the target. Never raises, and leaves the manifest as
    it is.
    """
    report, manifest = Report(), clone(manifest)
    with suppress(TooManyErrorsError):
        if kind := _recognise(manifest, report):
            kind.validate(manifest, target, report)
            gang.read_intent(manifest["metadata"], kind.templates(manifest), target.gang_scheduler, report)
        if kind and not report.errors:
            plan = plan_job(manifest, config_maps, target)
            _check_backend_and_scheduler(manifest, kind, plan, report)
            if policy:
                check_on_target(plan, policy, report)
    return report.errors


def plan_job(manifest: Json, config_maps: Sequence[Json], target: Target) -> Plan:
    """The plan of a manifest that `check_job` returned without errors."""
    return gang.plan_gang(replace(kind_of(manifest).plan(manifest, target), config_maps=tuple(config_maps)))


def _expand(submission: Submission, report: Report) -> Json | None:
    document = submission.document
    if json_size(document) > MAX_JOB_BYTES:
        message = f"a job must be at most {MAX_JOB_BYTES >> 20} MiB as JSON; move scripts and data out of it"
        report.error(ROOT, "too_large", message)
        return None
    if is_cron_job(document):
        _, job = read_cron_job(document, report)
        trace_job(report)
        return None if report.errors else job
    if "form" not in document or "kind" in document:
        return clone(document)
    forms, name = all_forms(), str(document["form"])
    if name in forms:
        return forms[name].expand(document, report, submission.config_maps)
    message = (
        f"must be one of {', '.join(sorted(forms))}, not {show(document['form'])}{did_you_mean(name, forms)}"
    )
    report.error(ROOT / "form", "unsupported_form", message)
    return None


def _recognise(manifest: Json, report: Report) -> Kind | None:
    if kind := find_kind(manifest):
        return kind
    versions: dict[str, list[str]] = {}
    for resource in accepted_resources():
        versions.setdefault(resource.kind, []).append(resource.api_version)
    supported = "; ".join(f"{name} ({', '.join(versions[name])})" for name in sorted(versions))
    written = manifest.get("kind")
    if written is None:
        message = (
            f"is required, unless this is a short form with a form key. The supported kinds are {supported}"
        )
        report.error(ROOT / "kind", "required", message)
    elif str(written) in versions:
        message = (
            f"must be {' or '.join(versions[written])} for a {written}, not "
            f"{show(manifest.get('apiVersion'))}"
        )
        report.error(ROOT / "apiVersion", "unsupported_kind", message)
    else:
        hint = did_you_mean(written, versions) if str(written).lower() in map(str.lower, versions) else "."
        message = f"{show(written)} is not supported{hint} The supported kinds are {supported}"
        report.error(ROOT / "kind", "unsupported_kind", message)
    return None


@cache
def _shape(api_version: str, kind_name: str) -> Shape:
    kind = kind_of({"apiVersion": api_version, "kind": kind_name})
    fields = {"apiVersion": TEXT, "kind": TEXT, "metadata": kubernetes("ObjectMeta")}
    return Shape(record(fields | {"spec": kind.spec_schema(api_version)}, required=["spec"]))


def _default_and_validate(
    checked: Checked, kind: Kind, target: Target, definitions: Sequence[Json], report: Report
) -> None:
    manifest = checked.manifest
    exported = metadata.drop_server_fields(manifest, report)
    _shape(manifest["apiVersion"], manifest["kind"]).conform(manifest, report)
    own = manifest.setdefault("metadata", {})
    names.resolve_name(own, report)
    metadata.set_namespace(own, target.namespace, metadata.METADATA, report)
    kind.expand(manifest, definitions, report)
    kind.default(manifest, target, report)
    apply_parameters(manifest, kind, report)

    kind.validate(manifest, target, report)
    names.check_object_name(own["name"], report)
    annotations = [PRIORITY_ANNOTATION, DEPENDS_ON_ANNOTATION, PARAMETERS_ANNOTATION, *kind.annotations]
    annotations += (each.key for each in JOB_ANNOTATIONS)
    metadata.check_metadata(own, metadata.METADATA, report, exported=exported, own_annotations=annotations)
    for each in JOB_ANNOTATIONS:
        each.check(own, report)
    checked.priority = metadata.read_priority(own, report)
    checked.depends_on = read_dependencies(own, report)
    for template in kind.templates(manifest):
        check_template(template, report, exported=exported)
    check_room_for_code(own, kind.templates(manifest), report)
    gang.read_intent(own, kind.templates(manifest), target.gang_scheduler, report)


def _plan(checked: Checked, kind: Kind, target: Target, policy: Policy | None, report: Report) -> None:
    plan = plan_job(checked.manifest, checked.config_maps, target)
    if (pods := sum(role.most_replicas for role in plan.roles)) > MAX_PODS:
        report.error(SPEC, "too_large", f"must have at most {MAX_PODS} pods at a time, not {pods}")
        return
    size = sum(json_size(role.template) * min(role.most_pods, _ENDED_PODS_KEPT) for role in plan.roles)
    if size > MAX_PODS_BYTES:
        message = (
            f"its pods must be at most {MAX_PODS_BYTES >> 20} MiB together as JSON, not {(size >> 20) + 1}, "
            "as the cluster stores each one whole; move long scripts and variables into a ConfigMap"
        )
        report.error(SPEC, "too_large", message)
        return
    if services := plan_services(checked.brought, plan, report):
        plan = replace(plan, supplies=Supplies(services=services))
    advise_on_claims(checked.brought, checked.manifest, plan, report)
    _check_backend_and_scheduler(checked.manifest, kind, plan, report)
    gang.check_group_sizes(plan, report)
    if policy:
        check_plan(checked.manifest, plan, policy, report)
        # After the advice and the checks, which are about what the user wrote.
        templates = kind.templates(checked.manifest)
        complete_manifest(checked.manifest, templates, checked.config_maps, policy, report)
        plan = replace(plan_job(checked.manifest, checked.config_maps, target), supplies=plan.supplies)
    if not report.errors:
        checked.plan = plan


def _check_backend_and_scheduler(manifest: Json, kind: Kind, plan: Plan, report: Report) -> None:
    if "." in plan.owner.api_version:  # A custom resource, as the built-in kinds of job have no domain.
        for template in kind.templates(kind.operator_object(clone(manifest), plan)):
            check_repeats(template, report)
    kind.advise(manifest, plan, report)
    advise(plan, report)
    gang.check_gang(plan, report)
