"""Whether the launcher's command, the slots and the GPUs agree."""

import re

from jobsvc.specs.advice.launch import HOSTFILES, OWN_HOSTS, Launch
from jobsvc.specs.advice.process import Process
from jobsvc.specs.findings import SPEC, FieldPath
from jobsvc.specs.kinds.mpi.dialects import CONFIG_FOLDER, HOSTFILE, KUBEDL, LAUNCHER, SLOTS, V2BETA1, WORKER
from jobsvc.specs.kinds.mpi.job import MpiJob
from jobsvc.specs.pods import command_line
from jobsvc.specs.report import Report
from jobsvc.specs.resources import container_gpus

# Programs of which one rank drives all the GPUs of its node.
_FANS_OUT = re.compile(
    r"torchrun|torch\.distributed\.(run|launch)|accelerate launch|_perf\b.* -g ?([2-9]|1[0-9])"
)
_ONLY_OPEN_MPI = ("mca", "x", "allow-run-as-root", "npernode", "oversubscribe", "tag-output")
_ONLY_HYDRA = ("genv", "genvall", "genvlist", "ppn", "perhost")
_PYTHON = re.compile(r"(\S*/)?(python[0-9.]*|torchrun) ")
_ONLY_HERE = re.compile(r"(localhost|127\.0\.0\.1)(:[0-9]+)?")
_MAY_LAUNCH = re.compile("mpi|horovod|deepspeed|launch|host|ssh", re.IGNORECASE)


def advise_on_ranks(job: MpiJob, launches: list[Launch], command: FieldPath, report: Report) -> None:
    if not job.slots:
        report.warn(SLOTS, "no_slots", "is 0, so mpirun has nowhere to start a rank; set it to at least 1")
        return
    if not job.workers:
        return
    placed = []
    for launch in launches:
        _advise_on_flags(job, launch, command, report)
        if launch.launcher == "horovodrun" and not launch.names_hosts:
            message = (
                f"horovodrun starts every rank on the launcher, unless it is given --hostfile {HOSTFILE}"
            )
            report.warn(command, "workers_unused", message)
        elif (hosts := launch.values("H", "host", "hosts")) and all(map(_ONLY_HERE.fullmatch, hosts)):
            if len(launches) == 1:
                message = f"starts every rank on the launcher, as its hosts are {hosts[0]}; remove that"
                report.warn(command, "workers_unused", message)
        elif not _has_own_hosts(launch) and not launch.places_by_hardware:
            placed.append(launch)
            _advise_on_too_many(job, launch, report)
    line = command_line(job.container(LAUNCHER))
    if not launches and _PYTHON.match(line) and not _MAY_LAUNCH.search(line):
        message = "does not run mpirun, so the workers sit idle unless the program itself starts ranks there"
        report.warn(command, "workers_unused", message)
    if len(placed) == len(launches):
        _advise_on_use(job, placed, report)


def _has_own_hosts(launch: Launch) -> bool:
    return bool(launch.values(*OWN_HOSTS)) or any(file != HOSTFILE for file in launch.values(*HOSTFILES))


def advise_on_hostfile(job: MpiJob, launcher: Process, report: Report) -> None:
    for launch in launcher.launches:
        hostfile = launcher.resolve(launch.hostfile)
        if hostfile.startswith(f"{CONFIG_FOLDER}/") and hostfile != HOSTFILE and "$" not in hostfile:
            message = f"reads {hostfile}, but the job's hostfile is {HOSTFILE}"
            report.warn(launcher.command_path, "missing_file", message)
        elif hostfile == HOSTFILE and launch.launcher == "deepspeed" and job.implementation != "OpenMPI":
            message = f"deepspeed reads only Open MPI's hostfile, and this one is for {job.implementation}"
            report.warn(launcher.command_path, "wrong_hostfile", f"{message}; choose OpenMPI")


def _advise_on_too_many(job: MpiJob, launch: Launch, report: Report) -> None:
    hosts, per_node = len(job.hosts), launch.ranks_per_node
    if launch.oversubscribes or any("oversubscribe" in name.lower() for name in _variables(job)):
        return
    refuses = job.implementation == "OpenMPI" or launch.launcher == "horovodrun"
    outcome = "it will refuse to start" if refuses else "ranks will share slots"
    if not refuses and per_node:
        return  # Hydra then goes by the option, not by the hostfile.
    if launch.ranks and launch.ranks > hosts * job.slots:
        message = (
            f"{launch.launcher} asks for {launch.ranks} ranks, but {hosts} host(s) with {job.slots} slot(s) "
            f"each offer {hosts * job.slots}, so {outcome}; add slots or workers, or ask for fewer ranks"
        )
    elif per_node and per_node > job.slots:
        message = (
            f"{launch.launcher} asks for {per_node} ranks on each host, which has {job.slots} slot(s), so "
            f"{outcome}; make the two agree"
        )
    elif per_node and launch.ranks and launch.ranks > per_node * hosts:
        message = (
            f"{launch.launcher} asks for {launch.ranks} ranks, but {hosts} host(s) with {per_node} each "
            f"take {per_node * hosts}, so {outcome}; make the numbers agree"
        )
    else:
        return
    report.warn(SLOTS, "too_many_ranks", message)


def _variables(job: MpiJob) -> list[str]:
    return [each["name"] for each in job.container(LAUNCHER).get("env", ())]


def _advise_on_use(job: MpiJob, launches: list[Launch], report: Report) -> None:
    """Goes by the largest launch, as a script may try a small one first."""
    hosts, gpus = len(job.hosts), container_gpus(job.container(WORKER))
    per_node = max((each.ranks_per_node or job.slots for each in launches), default=job.slots)
    ranks = max((each.ranks or hosts * per_node for each in launches), default=hosts * per_node)
    # KubeDL lists the launcher whether or not the job counts on it.
    expected = (job.workers if job.operator is KUBEDL else hosts) * per_node
    if _FANS_OUT.search(command_line(job.container(LAUNCHER))):
        return
    if gpus and ranks < min(expected, hosts * gpus):
        message = (
            f"gives {expected} slots, but the launcher starts only {ranks} rank(s), so GPUs sit idle; ask "
            "for more ranks, or for fewer workers"
        )
        report.warn(SLOTS, "idle_gpus", message)
    elif ranks <= per_node * (job.workers - 1) and ranks < job.workers:
        message = f"leaves some of the {job.workers} workers idle, as the launcher starts {ranks} rank(s)"
        report.warn(SLOTS, "workers_unused", message)
    elif gpus > per_node and ranks <= hosts * per_node:
        message = (
            f"each worker has {gpus} GPUs but runs {per_node} rank(s); unless a rank drives several, set "
            f"{gpus} slots and start {gpus * hosts} ranks"
        )
        report.warn(SLOTS, "idle_gpus", message)
    elif gpus and per_node > gpus and ranks > gpus:
        message = (
            f"each worker runs up to {per_node} ranks on {gpus} GPU(s), and NCCL refuses two ranks on one "
            f"GPU; set {gpus} slot(s), or ask for more GPUs"
        )
        report.warn(SLOTS, "shared_gpus", message)


def _advise_on_flags(job: MpiJob, launch: Launch, command: FieldPath, report: Report) -> None:
    if launch.launcher == "horovodrun":
        return
    open_mpi = job.implementation == "OpenMPI"
    foreign = [name for name, _ in launch.options if name in (_ONLY_HYDRA if open_mpi else _ONLY_OPEN_MPI)]
    if foreign and not _has_own_hosts(launch):
        field = "mpiImplementation" if job.dialect is V2BETA1 else "mpiDistribution"
        message = (
            f"the hostfile is written for {job.implementation}, but -{foreign[0]} is an option of "
            f"{'Intel MPI and MPICH' if open_mpi else 'Open MPI'}; name the MPI that the image has"
        )
        known = field in job.dialect.schema["properties"]
        report.warn(SPEC / field if known else command, "wrong_mpi", message)
    allowed = launch.values("allow-run-as-root") or "OMPI_ALLOW_RUN_AS_ROOT" in _variables(job)
    if open_mpi and job.is_root(LAUNCHER) and not allowed and not foreign:
        message = "Open MPI refuses to run as root; add --allow-run-as-root, or run as another user"
        report.warn(command, "runs_as_root", message)
