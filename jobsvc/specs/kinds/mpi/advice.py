"""Warnings about MPIJobs that are legal but will hang, fail or leave GPUs idle."""

import re

from jobsvc.specs.advice.addresses import advise_on_default_sshd
from jobsvc.specs.advice.launch import Launch, read_launch
from jobsvc.specs.advice.process import Process
from jobsvc.specs.findings import ROOT, SPEC, FieldPath
from jobsvc.specs.kinds import kubeflow
from jobsvc.specs.kinds.mpi import ssh_setup
from jobsvc.specs.kinds.mpi.dialects import (
    CONFIG_FOLDER,
    CONFIG_VOLUME,
    KEYS_VOLUME,
    KUBEDL,
    LAUNCHER,
    ROOT_KEYS,
    SPECS,
    V2BETA1,
    WORKER,
)
from jobsvc.specs.kinds.mpi.job import MpiJob
from jobsvc.specs.kinds.mpi.rank_advice import advise_on_hostfile, advise_on_ranks
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import command_line, entries, main_container
from jobsvc.specs.report import Report
from jobsvc.specs.resources import container_gpus

_NOT_A_SERVER = re.compile(r"(^|-c |/)(sleep|tail|python[0-9.]*|torchrun|mpirun|mpiexec|horovodrun)\b")
_DAEMONISES = re.compile(r"(\S*sh -c )?\S*sshd( (?!-\w*[Dd])[^\s;&|]+)*")
# Variables that mean something only to the ranks.
_FOR_RANKS = ("NCCL_", "UCX_", "FI_", "HOROVOD_")
_SET_BY_OPERATOR = re.compile(
    "K_MPI_JOB_ROLE|OMPI_MCA_(plm_rsh_args|orte_(default_hostfile|keep_fqdn_hostnames|set_default_slots))"
    "|I_MPI_(PERHOST|HYDRA_(HOST_FILE|BOOTSTRAP_EXEC_EXTRA_ARGS))|HYDRA_(HOST_FILE|LAUNCH_EXTRA_ARGS)"
)

Paths = dict[str, FieldPath]  # Of each role's main container.


def advise(job: MpiJob, plan: Plan, report: Report) -> None:
    paths = {role.name.title(): main_container(role)[0] for role in plan.roles}
    launcher, *workers = (Process.main_of(plan, role) for role in plan.roles)
    launches = _mpi_launches(launcher)
    command = paths[LAUNCHER] / ("command" if "command" in job.container(LAUNCHER) else "args")
    for role in plan.roles:
        kubeflow.advise_on_restart_policy(job.roles[role.name.title()], SPECS / role.name.title(), report)
        kubeflow.advise_on_labels(role, report)
    advise_on_ranks(job, launches, command, report)
    advise_on_hostfile(job, launcher, report)
    _advise_on_launcher(job, paths[LAUNCHER], report)
    _advise_on_policy(job, report)
    if job.uses_ssh:
        _check_room_for_ssh(job, paths, report)
    if not job.workers:
        if not job.launcher_works:
            message = "there are no workers, so everything runs on the launcher; set a number of at least 1"
            report.warn(SPECS / WORKER / "replicas", "no_workers", message)
    elif job.uses_ssh:
        _advise_on_worker_command(job, workers[0], report)
        _advise_on_environment(job, launches, paths, report)
        _advise_on_dialect(job, report)
        _advise_on_users(job, paths[WORKER], report)
        if not job.we_set_up_ssh:
            _advise_on_keys(job, report)


def _mpi_launches(process: Process) -> list[Launch]:
    launches = (read_launch([process.resolve(word) for word in words]) for words in process.commands)
    return [launch for launch in launches if launch and launch.is_mpi]


def _advise_on_launcher(job: MpiJob, path: FieldPath, report: Report) -> None:
    if not job.workers:
        return
    own, workers = container_gpus(job.container(LAUNCHER)), container_gpus(job.container(WORKER))
    if own and not job.launcher_works:
        remedy = "remove them, or set runLauncherAsWorker" if job.dialect is V2BETA1 else "remove them"
        message = f"gives {own} GPU(s) to the launcher, where no rank runs; {remedy}"
        report.warn(path / "resources" / "limits", "idle_gpus", message)
    elif job.launcher_works and own != workers:
        message = f"gives {own} GPU(s) to the launcher, which runs as many ranks as a worker with {workers}"
        remedy = "pass --nolocal to mpirun" if job.operator is KUBEDL and not own else "give both the same"
        report.warn(path / "resources" / "limits", "uneven_gpus", f"{message}; {remedy}")
    if job.operator is None and "discover_hosts.sh" in command_line(job.container(LAUNCHER)):
        message = (
            "is not elastic on this cluster: the list of hosts is fixed, and a lost worker restarts the job"
        )
        report.warn(path / "command", "not_elastic", message)


def _advise_on_policy(job: MpiJob, report: Report) -> None:
    scheduling, path = job.spec["runPolicy"].get("schedulingPolicy", {}), kubeflow.SCHEDULING_POLICY
    elastic = "discover_hosts.sh" in command_line(job.container(LAUNCHER))
    if scheduling.get("minAvailable", job.workers) < job.workers and not elastic:
        message = f"lets some workers hold their GPUs while mpirun waits for all {job.workers}; remove it"
        report.warn(path / "minAvailable", "partial_gang", message)
    elif scheduling.get("minAvailable", 0) > job.workers and job.launcher_waits and job.operator:
        message = (
            f"is lowered to {job.workers}, as WaitForWorkersReady holds the launcher back until they run"
        )
        report.warn(path / "minAvailable", "overridden", message)
    if "priority" in scheduling and job.operator is not KUBEDL:
        report.warn(path / "priority", "ignored", "is read only by KubeDL; use priorityClassName")
    if job.spec.get("launcherCreationPolicy") == "AtStartup" and job.launcher_waits:
        message = "has no effect on this cluster, where the launcher starts once the workers are ready"
        report.warn(SPEC / "launcherCreationPolicy", "overridden", message)


def _check_room_for_ssh(job: MpiJob, paths: Paths, report: Report) -> None:
    for role, replica in job.roles.items():
        added = [KEYS_VOLUME, ssh_setup.VOLUME, *[CONFIG_VOLUME] * (role == LAUNCHER)]
        for path, volume in entries(
            replica["template"]["spec"], "volumes", SPECS / role / "template" / "spec"
        ):
            if volume["name"] in added:
                report.error(
                    path / "name", "reserved", "is the name of a volume that the job gets; rename it"
                )
        folders = {job.keys_path.rstrip("/"): "ssh keys", ssh_setup.FOLDER: "ssh settings"}
        if role == LAUNCHER:
            folders[CONFIG_FOLDER] = "hostfile"
        for path, mount in entries(job.container(role), "volumeMounts", paths[role]):
            if held := folders.get(mount["mountPath"].rstrip("/")):
                message = f"is where the job's own {held} must go; remove this mount, or move it"
                report.error(path / "mountPath", "reserved", message)


def _advise_on_worker_command(job: MpiJob, process: Process, report: Report) -> None:
    worker, path = process.container, process.path
    line, field = command_line(worker), path / ("command" if "command" in worker else "args")
    if _mpi_launches(process):
        report.warn(field, "worker_launches", "runs mpirun on every worker; only the Launcher should")
    elif ssh_setup.runs_our_sshd(job):
        if line and "command" not in worker:
            report.warn(
                field, "overridden", "is replaced by sshd; to run something beside it, give a command"
            )
    elif not line:
        advise_on_default_sshd(process, process.role.path / "spec" / "hostNetwork", report)
    elif _DAEMONISES.fullmatch(line):
        report.warn(field, "sshd_exits", "lets sshd go into the background, which ends the pod; add -D")
    elif not ssh_setup.starts_sshd(worker) and _NOT_A_SERVER.search(line):
        message = (
            "replaces sshd, so the launcher cannot reach the workers; remove it, or start sshd -De in it"
        )
        report.warn(field, "no_sshd", message)


def _advise_on_environment(job: MpiJob, launches: list[Launch], paths: Paths, report: Report) -> None:
    launcher, worker = job.container(LAUNCHER), job.container(WORKER)
    for path, variable in entries(launcher, "env", paths[LAUNCHER]):
        if _SET_BY_OPERATOR.fullmatch(variable["name"]):
            message = f"{variable['name']} is set for every launcher; pass the setting as an option of mpirun"
            report.warn(path, "overridden", message)
    if not launches:
        return
    on_launcher, on_worker = ({each["name"] for each in one.get("env", ())} for one in (launcher, worker))
    passed = set(re.findall(r"\w+", command_line(launcher)))
    # Hydra and horovodrun pass on the launcher's whole environment; Open MPI only what it is told to.
    if job.implementation != "OpenMPI" or launches[0].launcher == "horovodrun":
        passed |= on_launcher
    for variable in launcher.get("env", ()):
        if variable["name"] == "OMPI_MCA_mca_base_env_list":
            passed.update(re.findall(r"\w+", variable.get("value", "")))
    if ssh_setup.runs_our_sshd(job):
        passed |= on_worker
    for role in (WORKER, LAUNCHER):
        for path, variable in entries(job.container(role), "env", paths[role]):
            if (name := variable["name"]).startswith(_FOR_RANKS) and name not in passed:
                option = f"-x {name}=VALUE" if job.implementation == "OpenMPI" else f"-genv {name} VALUE"
                message = f"{name} does not reach the ranks, which start over ssh; give mpirun {option}"
                report.warn(path, "env_not_passed", message)


def _advise_on_dialect(job: MpiJob, report: Report) -> None:
    # With no cluster in view, a job is judged as its own operator would run it.
    if job.dialect is V2BETA1 or (job.operator and job.target.served is None):
        return
    how = "converted to kubeflow.org/v2beta1" if job.operator else "run as plain pods"
    message = (
        f"{job.dialect.resource.api_version} is {how} on this cluster, so the launcher reaches the workers "
        "by ssh instead of kubectl exec; the image needs sshd and ssh"
    )
    report.warn(ROOT / "apiVersion", "needs_sshd", message)
    for role, replica in job.roles.items():
        if job.operator and replica["restartPolicy"] == "ExitCode":
            message = "ExitCode is replaced by Never, as kubeflow.org/v2beta1 does not have it"
            report.warn(SPECS / role / "restartPolicy", "overridden", message)


def _advise_on_users(job: MpiJob, path: FieldPath, report: Report) -> None:
    launcher, worker = (job.security(role).get("runAsUser") for role in (LAUNCHER, WORKER))
    if launcher is not None and worker and launcher != worker:
        message = f"is {worker}, so sshd lets in no other user, and the launcher is {launcher}; use one"
        own = "runAsUser" in job.container(WORKER).get("securityContext", ())
        holder = path if own else SPECS / WORKER / "template" / "spec"
        report.warn(holder / "securityContext" / "runAsUser", "different_users", message)


def _advise_on_keys(job: MpiJob, report: Report) -> None:
    """For a job whose image is left to use the keys as the operator mounts them."""
    root, in_roots_home = job.is_root(LAUNCHER), job.keys_path == ROOT_KEYS
    if in_roots_home and False in (root, job.is_root(WORKER)):
        message = f"is {ROOT_KEYS}, which only root can read; set it to .ssh in the home of the pods' user"
        report.warn(SPEC / "sshAuthMountPath", "unusable_keys", message)
    elif root and not in_roots_home:
        message = f"must be {ROOT_KEYS} for root: elsewhere others may read the key, and ssh refuses it"
        report.warn(SPEC / "sshAuthMountPath", "unusable_keys", message)
    elif in_roots_home and "fsGroup" in job.security(LAUNCHER):
        message = "lets the group read root's ssh key, so ssh refuses it; remove it, or run as another user"
        path = SPECS / LAUNCHER / "template" / "spec" / "securityContext" / "fsGroup"
        report.warn(path, "unusable_keys", message)
