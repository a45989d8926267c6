"""An MPIJob as a plan, with the objects that mpi-operator would have made and what it does to each pod."""

from base64 import b64encode
from dataclasses import replace
from functools import partial

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds import kubeflow
from jobsvc.specs.kinds.mpi.dialects import (
    CONFIG_FOLDER,
    CONFIG_VOLUME,
    HOSTFILE,
    KEYS_VOLUME,
    KUBEDL,
    LAUNCHER,
    ROOT_KEYS,
    SPECS,
    V1,
    V2BETA1,
    WORKER,
)
from jobsvc.specs.kinds.mpi.job import MpiJob
from jobsvc.specs.kinds.mpi.ssh_setup import add_volume, client_config, mount, secret_name, set_up_ssh
from jobsvc.specs.metadata import own_metadata
from jobsvc.specs.plan import GangFields, Plan, Prerequisite, Quorum, Reaction, Role
from jobsvc.specs.pods import add_env, command_line, find_container
from jobsvc.specs.resources import container_gpus
from jobsvc.specs.ssh import new_key_pair
from jobsvc.specs.target import SERVICE, Backend

_SSH_ARGUMENTS = "-o ConnectionAttempts=10"


def plan(job: MpiJob) -> Plan:
    in_kubeflows_terms = job.manifest | {"spec": {"runPolicy": job.run_policy}}
    gang = kubeflow.plan_gang(in_kubeflows_terms, job.workers + (not job.launcher_waits))
    if job.dialect is KUBEDL:
        priority_class = kubeflow.SCHEDULING_POLICY / "priorityClassName"
        gang = replace(gang, fields=replace(gang.fields, priority_class=priority_class))
    if job.operator not in (None, V1, V2BETA1):
        # These operators lack the fields for a gang, so we make its group ourselves.
        gang = replace(gang, owner_fields=GangFields(), controller_groups=())
    return Plan(
        name=job.name,
        metadata=own_metadata(job.manifest),
        target=job.target,
        backend=Backend.OPERATOR if job.operator else Backend.PODS,
        owner=job.operator.resource if job.operator else SERVICE,
        roles=tuple(_role(job, role) for role in job.roles),
        run=kubeflow.plan_run_policy(in_kubeflows_terms),
        gang=gang,
        pods_work_together=True,
        succeeds_when=Quorum(1, LAUNCHER.lower()),
        companions=list if job.operator else partial(_companions, job),
    )


def _role(job: MpiJob, role: str) -> Role:
    waits = role == LAUNCHER and job.launcher_waits
    return Role(
        name=role.lower(),
        path=SPECS / role / "template",
        template=job.roles[role]["template"],
        replicas=job.roles[role]["replicas"],
        main_container=job.container(role)["name"],
        serves_others=role == WORKER,
        starts_after=Prerequisite((Quorum(job.workers, WORKER.lower()),)) if waits else None,
        pod_name=(lambda index: f"{job.name}-launcher") if role == LAUNCHER else None,
        complete_pod=partial(_complete_pod, job, role),
        reactions=_reactions(job, role),
    )


def _reactions(job: MpiJob, role: str) -> tuple[Reaction, ...]:
    policy = job.roles[role]["restartPolicy"]
    as_batch_job = (
        role == LAUNCHER and job.dialect.launcher_is_job and not kubeflow.restarts_all(job.manifest)
    )
    if policy == "Never" and as_batch_job and job.run_policy["backoffLimit"]:
        policy = "OnFailure"
    return tuple(kubeflow.failure_reactions(policy))


def _complete_pod(job: MpiJob, role: str, pod: Json, index: int) -> None:
    labels = {"job-name": job.name, "job-role": role.lower(), "operator-name": "mpi-operator"}
    if role == WORKER or job.launcher_works:
        labels["replica-index"] = str(index + (role == WORKER and job.launcher_works))
    kubeflow.complete_pod(pod, labels, job.roles[role]["restartPolicy"])
    _, container = find_container(pod, job.container(role)["name"])
    add_env(container, {"K_MPI_JOB_ROLE": role.lower()})
    add_volume(pod, _keys_volume(job))
    mount(container, KEYS_VOLUME, job.keys_path)
    if role == LAUNCHER:
        add_env(container, _launcher_environment(job))
        add_volume(pod, _config_volume(job))
        mount(container, CONFIG_VOLUME, CONFIG_FOLDER)
    if job.we_set_up_ssh:
        set_up_ssh(job, role, pod)
    elif role == WORKER and not command_line(container):
        container["command"] = ["/usr/sbin/sshd", "-De"]


def _launcher_environment(job: MpiJob) -> dict[str, str]:
    variables = {
        "OpenMPI": {
            "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
            "OMPI_MCA_orte_default_hostfile": HOSTFILE,
            "OMPI_MCA_plm_rsh_args": _SSH_ARGUMENTS,
            "OMPI_MCA_orte_set_default_slots": str(job.slots),
            # Open MPI 5 reads these instead. Without them it runs every rank on the launcher.
            "PRTE_MCA_prte_default_hostfile": HOSTFILE,
            "PRTE_MCA_plm_ssh_args": _SSH_ARGUMENTS,
        },
        "Intel": {
            "I_MPI_HYDRA_HOST_FILE": HOSTFILE,
            "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS": _SSH_ARGUMENTS,
            "I_MPI_PERHOST": str(job.slots),
        },
        "MPICH": {"HYDRA_HOST_FILE": HOSTFILE, "HYDRA_LAUNCH_EXTRA_ARGS": _SSH_ARGUMENTS},
    }[job.implementation]
    if not job.launcher_works and not container_gpus(job.container(LAUNCHER)):
        # A CUDA image would otherwise see every GPU of its node.
        variables |= {"NVIDIA_VISIBLE_DEVICES": "", "NVIDIA_DRIVER_CAPABILITIES": ""}
    return variables


def _keys_volume(job: MpiJob) -> Json:
    items: list[Json] = [
        {"key": "ssh-privatekey", "path": "id_rsa"},
        {"key": "ssh-publickey", "path": "id_rsa.pub"},
        {"key": "ssh-publickey", "path": "authorized_keys"},
    ]
    if job.we_set_up_ssh:
        # For an image whose ssh_config does not read /etc/ssh/ssh_config.d.
        items.append({"key": "ssh-config", "path": "config", "mode": 0o444})
    secret: Json = {"secretName": secret_name(job), "items": items}
    if job.keys_path == ROOT_KEYS:
        secret["defaultMode"] = 0o600
    return {"name": KEYS_VOLUME, "secret": secret}


def _config_volume(job: MpiJob) -> Json:
    modes = {"hostfile": 0o444, "discover_hosts.sh": 0o555}
    items = [{"key": name, "path": name, "mode": mode} for name, mode in modes.items()]
    return {"name": CONFIG_VOLUME, "configMap": {"name": f"{job.name}-config", "items": items}}


def _companions(job: MpiJob) -> list[Json]:
    keys = new_key_pair()
    secrets = {"ssh-privatekey": keys.private, "ssh-publickey": keys.public, "ssh-config": client_config(job)}
    separator = " slots=" if job.implementation == "OpenMPI" else ":"
    return [
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": secret_name(job), "labels": {"app": job.name}},
            "type": "kubernetes.io/ssh-auth",
            "data": {name: b64encode(text.encode()).decode() for name, text in secrets.items()},
        },
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": f"{job.name}-config", "labels": {"app": job.name}},
            "data": {
                "hostfile": "".join(f"{host}{separator}{job.slots}\n" for host in job.hosts),
                "discover_hosts.sh": "#!/bin/sh\n" + "".join(f"echo {host}\n" for host in job.hosts),
            },
        },
    ]
