"""An MPIJob's defaults and rules. Afterwards every dialect has roles, slots and a run policy."""

from jobsvc.specs.findings import SPEC, Json
from jobsvc.specs.kinds import kubeflow
from jobsvc.specs.kinds.kubeflow import RUN_POLICY
from jobsvc.specs.kinds.mpi import legacy
from jobsvc.specs.kinds.mpi.dialects import (
    CONFIG_VOLUME,
    KEYS_VOLUME,
    LAUNCHER,
    ROLES,
    ROOT_KEYS,
    SLOTS,
    SPECS,
    SPECS_KEY,
    SSH_ANNOTATION,
    V1,
    V2BETA1,
    WORKER,
    Dialect,
    dialect_of,
)
from jobsvc.specs.metadata import check_switch
from jobsvc.specs.names import check_host_names
from jobsvc.specs.pods import Template, entries
from jobsvc.specs.report import Report, did_you_mean, show
from jobsvc.specs.target import Target


def default(manifest: Json, target: Target, report: Report) -> None:
    spec, dialect = manifest["spec"], dialect_of(manifest)
    specs = spec.setdefault(SPECS_KEY, {})
    kubeflow.fold_role_names(specs, ROLES, SPECS, report)
    _drop_unsupported(spec, report)
    legacy.convert_run_policy(spec, dialect, report)
    legacy.convert_sizing(spec, report)
    if spec.get("runPolicy", {}).get("cleanPodPolicy") == "None" and WORKER in specs:
        message = (
            "None would let the workers, which never end, hold their resources after the job, so they are "
            "stopped all the same; write Running"
        )
        report.warn(RUN_POLICY / "cleanPodPolicy", "overridden", message)
    kubeflow.default_run_policy(spec, target, report, dialect.clean_pods)
    report.default(spec, SLOTS, 1)
    if LAUNCHER in specs:
        report.default(specs[LAUNCHER], SPECS / LAUNCHER / "replicas", 1)
        report.default(specs[LAUNCHER], SPECS / LAUNCHER / "restartPolicy", dialect.launcher_restart)
    if WORKER in specs:
        if dialect is V1:
            report.default(specs[WORKER], SPECS / WORKER / "replicas", 0)
        report.default(specs[WORKER], SPECS / WORKER / "restartPolicy", dialect.worker_restart)
    if dialect is V2BETA1:
        report.default(spec, SPEC / "mpiImplementation", "OpenMPI")
        report.default(spec, SPEC / "sshAuthMountPath", ROOT_KEYS)


def _drop_unsupported(spec: Json, report: Report) -> None:
    """These would place pods in ways that a tenant's policy cannot see."""
    if spec.pop("launcherOnMaster", False):
        message = "is left out: jobs do not run on the control plane; place the Launcher with a nodeSelector"
        report.warn(SPEC / "launcherOnMaster", "ignored", message)
    for role, replica in spec[SPECS_KEY].items():
        if replica.pop("spotReplicaSpec", None):
            message = "is left out, so all the role's pods are alike; set priorityClassName in the template"
            report.warn(SPECS / role / "spotReplicaSpec", "ignored", message)


def templates(manifest: Json) -> list[Template]:
    found = kubeflow.replica_templates(manifest["spec"][SPECS_KEY], SPECS)
    if dialect_of(manifest) is not V2BETA1:
        return found
    added = {"launcher": (KEYS_VOLUME, CONFIG_VOLUME), "worker": (KEYS_VOLUME,)}
    return [each._replace(added_volumes=added.get(each.role, ())) for each in found]


def validate(manifest: Json, report: Report) -> None:
    spec, dialect = manifest["spec"], dialect_of(manifest)
    specs = spec[SPECS_KEY]
    kubeflow.check_role_names(specs, ROLES, SPECS, report)
    controller = "kubeflow.org/training-operator" if dialect is V1 else "kubeflow.org/mpi-operator"
    kubeflow.check_run_policy(spec, SPECS_KEY, controller, report)
    if "cronPolicy" in spec["runPolicy"]:
        message = "is not supported: a job runs once; remove it, and submit the job on a schedule"
        report.error(RUN_POLICY / "cronPolicy", "unsupported", message)
    if LAUNCHER in specs:
        _check_launcher(specs[LAUNCHER], report)
    elif specs.keys() <= {WORKER} and report.intact(SPECS / LAUNCHER, legacy.TEMPLATE):
        if "template" in dialect.schema["properties"] and not specs:
            report.error(legacy.TEMPLATE, "required", f"is required, unless {SPECS_KEY} has the roles")
        else:
            report.error(SPECS / LAUNCHER, "required", "is required: the pod that runs mpirun")
    if WORKER in specs:
        _check_worker(spec, dialect, report)
    for role, replica in specs.items():
        if dialect is V2BETA1 and replica.get("restartPolicy") in ("Always", "ExitCode"):
            message = f"must be Never or OnFailure, not {replica['restartPolicy']}"
            report.error(SPECS / role / "restartPolicy", "invalid_value", message)
    workers = specs.get(WORKER, {}).get("replicas", 0)
    check_host_names(
        manifest["metadata"]["name"], f"-worker-{workers - 1}" if workers else "-launcher", report
    )
    check_switch(manifest["metadata"], SSH_ANNOTATION, report)
    kubeflow.check_restart_all(manifest, SPECS_KEY, report)


def _check_launcher(launcher: Json, report: Report) -> None:
    if launcher["replicas"] != 1:
        report.error(SPECS / LAUNCHER / "replicas", "invalid_value", "must be 1; further nodes are Workers")
    if launcher["restartPolicy"] == "Always":
        message = "must be Never or OnFailure: under Always, the job would start again whenever it finished"
        report.error(SPECS / LAUNCHER / "restartPolicy", "invalid_value", message)


def _check_worker(spec: Json, dialect: Dialect, report: Report) -> None:
    worker, path = spec[SPECS_KEY][WORKER], SPECS / WORKER
    if "replicas" not in worker:
        report.error(path / "replicas", "required", "is required: the number of workers")
    elif worker["replicas"] < 1 and dialect is V2BETA1:
        report.error(path / "replicas", "too_small", "must be at least 1; for none, leave the role out")
    pod = path / "template" / "spec"
    names = {at / "name": each["name"] for at, each in entries(worker["template"]["spec"], "containers", pod)}
    main = spec.get("mainContainer")
    if main and names and main not in names.values() and report.intact(*names):
        hint = did_you_mean(main, names.values())
        message = f"must name one of the Worker's containers, not {show(main)}{hint}"
        report.error(SPEC / "mainContainer", "unknown_reference", message)
