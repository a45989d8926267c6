"""What Volcano's controller and plugins add to a job, for the `pods` backend."""

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds.volcano.flags import given_arguments, plugin_settings
from jobsvc.specs.kinds.volcano.tasks import awaited, find_task, hosts
from jobsvc.specs.pods import add_env, containers_of
from jobsvc.specs.pods.network import job_domain, wait_for_host
from jobsvc.specs.ssh import new_key_pair
from jobsvc.specs.target import Target
from jobsvc.specs.trees import section

PREFIX = "volcano.sh/"
HOSTS_FOLDER = "/etc/volcano"
PORT_NAMES = {"pytorch": "pytorchjob-port", "mpi": "mpijob-port"}
_SSH_FILES = ("id_rsa", "id_rsa.pub", "authorized_keys", "config")


def host_file(task: Json) -> str:
    return f"{task['name'].replace('-', '_')}.host"


def host_variables(task: Json) -> tuple[str, str]:
    stem = f"VC_{task['name'].replace('-', '_').upper()}"
    return f"{stem}_HOSTS", f"{stem}_NUM"


def framework_variables(manifest: Json, task: Json, index: int) -> dict[str, str]:
    """Those of the pytorch and mpi plugins."""
    name, spec = manifest["metadata"]["name"], manifest["spec"]
    variables: dict[str, str] = {}
    pytorch, mpi = plugin_settings(spec, "pytorch"), plugin_settings(spec, "mpi")
    if pytorch and find_task(spec, pytorch["master"]):
        ranks = {pytorch["master"]: 0, pytorch["worker"]: index + 1}
        variables |= {
            "MASTER_ADDR": f"{name}-{pytorch['master']}-0.{name}",
            "MASTER_PORT": str(pytorch["port"]),
            "WORLD_SIZE": str(sum(each["replicas"] for each in spec["tasks"] if each["name"] in ranks)),
        }
        if task["name"] in ranks:
            variables["RANK"] = str(ranks[task["name"]])
    if mpi and task["name"] == mpi["master"]:
        worker = find_task(spec, mpi["worker"])
        variables["MPI_HOST"] = ",".join(hosts(name, worker)) if worker else ""
    return variables


def complete_pod(manifest: Json, task: Json, target: Target, pod: Json, index: int) -> None:
    name, spec = manifest["metadata"]["name"], manifest["spec"]
    plugins = spec.get("plugins", {})
    marks = {
        f"{PREFIX}job-name": name,
        f"{PREFIX}task-spec": task["name"],
        f"{PREFIX}task-index": str(index),
    }
    section(pod, "metadata", "annotations").update(marks)
    section(pod, "metadata", "labels").update(marks | _selector(name, target))
    containers = containers_of(pod["spec"])
    if "svc" in plugins:
        _add_hosts(pod, containers, name, spec)
    if "ssh" in plugins:
        _add_keys(pod, containers, name, plugin_settings(spec, "ssh")["ssh-key-file-path"])
    variables = dict.fromkeys(("VK_TASK_INDEX", "VC_TASK_INDEX"), str(index)) if "env" in plugins else {}
    variables |= framework_variables(manifest, task, index)
    for container in containers if variables else ():
        add_env(container, variables)
    for plugin, port_name in PORT_NAMES.items():
        if plugin in plugins:
            _add_port(pod["spec"]["containers"], port_name, plugin_settings(spec, plugin)["port"])
    _wait_for_master(pod, manifest, task, target)


def companions(manifest: Json, target: Target) -> list[Json]:
    name, spec = manifest["metadata"]["name"], manifest["spec"]
    objects = []
    if svc := plugin_settings(spec, "svc"):
        objects.append(_host_lists(name, spec))
        if not svc["disable-network-policy"]:
            objects.append(_network_policy(name, target))
    if ssh := plugin_settings(spec, "ssh"):
        objects.append(_keys(name, ssh))
    return objects


def _selector(name: str, target: Target) -> dict[str, str]:
    return {f"{PREFIX}job-name": name, f"{PREFIX}job-namespace": target.namespace}


def _add_hosts(pod: Json, containers: list[Json], name: str, spec: Json) -> None:
    source = f"{name}-svc"
    pod["spec"].setdefault("volumes", []).append({"name": source, "configMap": {"name": source}})
    for container in containers:
        container.setdefault("volumeMounts", []).append({"name": source, "mountPath": HOSTS_FOLDER})
        container.setdefault("env", []).extend(
            {"name": key, "valueFrom": {"configMapKeyRef": {"name": source, "key": key}}}
            for task in spec["tasks"]
            for key in host_variables(task)
        )


def _add_keys(pod: Json, containers: list[Json], name: str, folder: str) -> None:
    source = f"{name}-ssh"
    secret = {
        "secretName": source,
        # sshd distrusts a volume's own folder, which anyone may write to, so the files go one level down.
        "items": [{"key": file, "path": f".ssh/{file}"} for file in _SSH_FILES],
        # The files are root's. Another user must be able to read them; root's ssh refuses them if so.
        "defaultMode": 0o600 if folder.startswith("/root/") else 0o644,
    }
    pod["spec"].setdefault("volumes", []).append({"name": source, "secret": secret})
    for container in containers:
        container.setdefault("volumeMounts", []).append(
            {"name": source, "mountPath": folder, "subPath": ".ssh"}
        )


def _add_port(containers: list[Json], name: str, number: int) -> None:
    """To one container only: on the host's network, a port that is listed twice is refused."""
    if all(port["containerPort"] != number for each in containers for port in each.get("ports", ())):
        containers[0].setdefault("ports", []).append({"name": name, "containerPort": number})


def _wait_for_master(pod: Json, manifest: Json, task: Json, target: Target) -> None:
    """Unless told not to: the master's name resolves only a moment after it starts."""
    name, spec = manifest["metadata"]["name"], manifest["spec"]
    settings = plugin_settings(spec, "pytorch")
    if task["name"] != settings.get("worker") or task["name"] == settings["master"]:
        return
    master = find_task(spec, settings["master"])
    declined = (
        "wait-master-enabled" in given_arguments(spec, "pytorch") and not settings["wait-master-enabled"]
    )
    # A master that is held back may be waiting for this very pod.
    if master and master["replicas"] and not awaited(spec, master) and not declined:
        host = f"{name}-{master['name']}-0.{job_domain(name, target)}"
        like = pod["spec"]["containers"][0]["name"]
        wait_for_host(pod, host, "wait-for-master", like=like, seconds=settings["wait-master-timeout"])


def _host_lists(name: str, spec: Json) -> Json:
    data: dict[str, str] = {}
    for task in spec["tasks"]:
        names, (hosts_key, count_key) = hosts(name, task), host_variables(task)
        data |= {host_file(task): "\n".join(names), hosts_key: ",".join(names), count_key: str(len(names))}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"{name}-svc"}, "data": data}


def _network_policy(name: str, target: Target) -> Json:
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": name},
        "spec": {
            "podSelector": {"matchLabels": _selector(name, target)},
            "ingress": [{"from": [{"podSelector": {"matchLabels": _selector(name, target)}}]}],
            "policyTypes": ["Ingress"],
        },
    }


def _keys(name: str, settings: Json) -> Json:
    private, public = settings["ssh-private-key"], settings["ssh-public-key"]
    if not (private and public):
        private, public = new_key_pair()
    config = f"StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nPort {settings['ssh-port']}\n"
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": f"{name}-ssh"},
        "stringData": dict(zip(_SSH_FILES, (private, public, public, config), strict=True)),
    }
