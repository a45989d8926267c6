"""What a runtime's `mlPolicy` adds to the pods: the variables by which each framework finds its peers."""

import re
from collections.abc import Mapping
from math import ceil
from typing import NamedTuple

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds.jobset import mpi
from jobsvc.specs.kinds.jobset.jobs import ReplicatedJob, replicated_jobs, subdomain
from jobsvc.specs.kinds.jobset.pods import INDEX_KEY
from jobsvc.specs.kinds.trainjob.merging import put, set_entries
from jobsvc.specs.kinds.trainjob.runtimes import RUNTIME
from jobsvc.specs.pods import command_line, entries, env_entries
from jobsvc.specs.report import Report
from jobsvc.specs.resources import container_gpus, container_requests
from jobsvc.specs.trees import section

TRAINER = SPEC / "trainer"
POLICY = RUNTIME / "mlPolicy"
PORT = 29500
HOSTFILE_FOLDER = "/etc/mpi"

Variables = Mapping[str, str | Json]
_INDEX = {"fieldRef": {"fieldPath": f"metadata.annotations['{INDEX_KEY}']"}}
_PLAIN_SCRIPT = re.compile(r"(\S*/)?python[0-9.]* (-u )?\S+\.py\b")


class Node(NamedTuple):
    """A container of a replicated job."""

    job: ReplicatedJob
    path: FieldPath
    container: Json

    def resize(self, pods: int, report: Report) -> None:
        for key in ("parallelism", "completions"):
            self.job.spec[key] = pods
            report.trace(self.job.spec_path / key, TRAINER / "numNodes")

    def set_env(self, variables: Variables) -> None:
        set_entries(self.container, "env", env_entries(variables))

    def mount(self, volume: Json, path: str) -> None:
        set_entries(self.job.pod["spec"], "volumes", [volume])
        set_entries(self.container, "volumeMounts", [{"name": volume["name"], "mountPath": path}])


def find_node(job: ReplicatedJob, name: str) -> Node | None:
    containers = entries(job.pod["spec"], "containers", job.pod_path / "spec")
    return next((Node(job, path, each) for path, each in containers if each["name"] == name), None)


def apply_framework(manifest: Json, trainer: Node, settings: Json, policy: Json, report: Report) -> None:
    """`settings` is the TrainJob's `trainer`, which `trainer` already has."""
    chosen = sorted(policy.keys() - {"numNodes"})
    if "numProcPerNode" in settings and not {"torch", "mpi"} & set(chosen):
        report.warn(
            TRAINER / "numProcPerNode", "no_effect", "has no effect: only torch and MPI runtimes read it"
        )
    if len(chosen) > 1:
        report.error(POLICY / chosen[1], "conflict", f"cannot be given together with {chosen[0]}; keep one")
    elif chosen == ["flux"]:
        report.error(POLICY / "flux", "unsupported", "is not supported; use an MPI runtime, or an MPIJob")
    elif chosen == ["mpi"]:
        _apply_mpi(manifest, trainer, settings, policy["mpi"], report)
    elif chosen:
        host = f"{manifest['metadata']['name']}-{trainer.job.name}-0-0.{subdomain(manifest)}"
        variables = _variables(chosen[0], trainer, settings, host)
        if chosen == ["jax"]:
            # Only here may the TrainJob's own values stand.
            own = {variable["name"] for variable in settings.get("env", ())}
            variables = {name: value for name, value in variables.items() if name not in own}
        _refuse_own(settings, variables, report)
        trainer.set_env(variables)
        ports = trainer.container.setdefault("ports", [])
        if all(port["containerPort"] != PORT for port in ports):
            ports.append({"containerPort": PORT})
        if chosen == ["torch"]:
            _inject(manifest, policy["torch"], variables, report)
            _check_torch_command(trainer, report)


def _variables(framework: str, trainer: Node, settings: Json, host: str) -> Variables:
    nodes, gpus = trainer.job.spec["parallelism"], container_gpus(trainer.container)
    if framework == "jax":
        return {
            "JAX_NUM_PROCESSES": str(nodes),
            "JAX_PROCESS_ID": _INDEX,
            "JAX_COORDINATOR_ADDRESS": f"{host}:{PORT}",
        }
    if framework == "xgboost":
        return {
            "DMLC_TRACKER_URI": host,
            "DMLC_TRACKER_PORT": str(PORT),
            "DMLC_TASK_ID": _INDEX,
            "DMLC_NUM_WORKER": str(nodes * max(gpus, 1)),
        }
    by_cpus = max(ceil(container_requests(trainer.container).get("cpu", 1)), 1)
    has_devices = gpus or trainer.job.pod["spec"].get("resourceClaims")
    return {
        "PET_NNODES": str(nodes),
        "PET_NPROC_PER_NODE": str(settings.get("numProcPerNode", "auto" if has_devices else by_cpus)),
        "PET_NODE_RANK": _INDEX,
        "PET_MASTER_ADDR": host,
        "PET_MASTER_PORT": str(PORT),
    }


def _refuse_own(settings: Json, variables: Variables, report: Report) -> None:
    for path, variable in entries(settings, "env", TRAINER):
        if variable["name"] in variables:
            report.error(path / "name", "reserved", f"{variable['name']} is set by the runtime; remove it")


def _inject(manifest: Json, torch: Json, variables: Variables, report: Report) -> None:
    jobs = {job.name: job for job in replicated_jobs(manifest)}
    for path, target in entries(torch.get("envInjection", {}), "targets", POLICY / "torch" / "envInjection"):
        job = jobs.get(target["jobName"])
        spec = job.pod["spec"] if job else {}
        containers = {
            each["name"]: each for key in ("initContainers", "containers") for each in spec.get(key, ())
        }
        for name in target["containerNames"]:
            if job and name in containers:
                Node(job, path, containers[name]).set_env(variables)
            else:
                report.error(
                    path, "unknown_reference", f"the runtime has no container {name} in {target['jobName']}"
                )


def _check_torch_command(trainer: Node, report: Report) -> None:
    container, path = trainer.container, trainer.path / "command"
    if container.get("command") == ["tune", "run"]:
        message = "must be the whole command, with the recipe and its --config: we do not fill them in"
        report.error(path, "unsupported", message)
    has_own = any(variable["name"] == "MASTER_ADDR" for variable in container["env"])
    if trainer.job.spec["parallelism"] > 1 and not has_own and _PLAIN_SCRIPT.match(command_line(container)):
        message = (
            "runs the script without torchrun, so it gets no RANK, WORLD_SIZE or MASTER_ADDR and the pods "
            "cannot find each other; start it with torchrun"
        )
        report.warn(path, "no_rendezvous", message)


def _apply_mpi(manifest: Json, launcher: Node, settings: Json, policy: Json, report: Report) -> None:
    others = (job for job in replicated_jobs(manifest) if job.name == "node" != launcher.job.name)
    if not (worker := next((find_node(job, "node") for job in others), None)):
        message = "needs a job named node, with a container named node, beside the launcher"
        report.error(POLICY / "mpi", "missing_container", message)
        return
    name, as_node = manifest["metadata"]["name"], policy.get("runLauncherAsNode", False)
    if "numNodes" in settings or "parallelism" not in worker.job.spec:
        workers = settings.get("numNodes", launcher.job.spec["parallelism"]) - as_node
        worker.resize(max(workers, 1), report)
        worker.job.body["replicas"] = min(workers, 1)
    launcher.resize(1, report)
    for written, key in (("env", "env"), ("envFrom", "envFrom"), ("resourcesPerNode", "resources")):
        if written in settings:
            put(worker.container, worker.path / key, settings[written], TRAINER / written, report)
    if worker.job.copies and worker.container["image"] != launcher.container["image"] and "image" in settings:
        message = (
            f"reaches only the launcher; the other nodes run {worker.container['image']}, from the runtime"
        )
        report.warn(TRAINER / "image", "uneven_roles", message)

    slots = settings.get("numProcPerNode") or policy.get("numProcPerNode", 1)
    if slots == 1 and "numProcPerNode" not in settings:
        slots = max(container_gpus(worker.container), 1)
    hosts = (worker, launcher) if as_node else (worker,)
    section(manifest, "metadata", "annotations")[mpi.HOSTS_ANNOTATION] = ",".join(
        f"{each.job.name}={slots}" for each in hosts
    )
    for each in (worker, launcher):
        each.mount(_keys_volume(name), policy.get("sshAuthMountPath", "/root/.ssh"))
    launcher.mount({"name": "mpi-hostfile", "configMap": {"name": mpi.hostfile_name(name)}}, HOSTFILE_FOLDER)
    variables = {
        "OMPI_MCA_orte_default_hostfile": f"{HOSTFILE_FOLDER}/hostfile",
        "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
        "OMPI_MCA_orte_set_default_slots": str(slots),
        # Open MPI 5 reads this instead.
        "PRTE_MCA_prte_default_hostfile": f"{HOSTFILE_FOLDER}/hostfile",
    }
    _refuse_own(settings, variables, report)
    if all(each["name"] != "OMPI_MCA_plm_rsh_args" for each in launcher.container.get("env", ())):
        variables["OMPI_MCA_plm_rsh_args"] = "-o ConnectionAttempts=10"
    launcher.set_env(variables)


def _keys_volume(job_name: str) -> Json:
    items = [
        {"key": "ssh-privatekey", "path": "id_rsa", "mode": 0o600},
        {"key": "ssh-publickey", "path": "id_rsa.pub"},
        {"key": "ssh-publickey", "path": "authorized_keys"},
    ]
    return {"name": "mpi-ssh-auth", "secret": {"secretName": mpi.secret_name(job_name), "items": items}}
