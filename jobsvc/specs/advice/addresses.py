"""Names that will not resolve, and ports that will clash or differ."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from jobsvc.specs.advice.launch import HOST_LISTS, count_of
from jobsvc.specs.advice.process import Process
from jobsvc.specs.findings import FieldPath
from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.pods import entries
from jobsvc.specs.pods.rules import PROBES
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import MAX_PODS
from jobsvc.specs.target import Backend

_HOST_VARIABLE = re.compile(r"(PET_)?MASTER_ADDR|MAIN_PROCESS_IP")
_ADDRESS_VARIABLE = re.compile(
    rf"{_HOST_VARIABLE.pattern}|\w*(RDZV_ENDPOINT|COORDINATOR_ADDRESS)|DMLC_\w+_URI"
)
_ADDRESS_OPTION = re.compile(
    r"--(master[-_]addr|main[-_]process[-_]ip|rdzv[-_]endpoint"
    r"|coordinator[-_]address|init[-_]method|dist[-_]url)"
    r"""[= ]+["']?([^\s"';]+)"""
)
_PORT_OPTION = re.compile(r"""--(?:master|main[-_]process)[-_]port[= ]+["']?([0-9]{1,9})\b""")
SSHD_PORT = re.compile(r"\bsshd\b[^;&|\n]{0,200}?\s(?:-[Ddeq]*p ?|-o ?Port[= ])([0-9]{1,5})\b")
_SSH_PORT = re.compile(r"""(?:rsh_args|ssh_args|EXTRA_ARGS|rsh_agent)\b[^;\n]{0,40}?-p ?([0-9]{1,5})\b""")
MAX_HOSTS = 20
_NODES_OWN = {22: "sshd", 10250: "kubelet", 10256: "kube-proxy"}


def addresses_of(process: Process) -> Iterator[tuple[FieldPath, str]]:
    """The hosts at which it expects to meet the job's other pods, each with where it is written."""
    for path, _, address in _written(process):
        yield path, address.rpartition("://")[2].partition(":")[0]
    for launch in process.launches:
        for hosts in launch.values(*HOST_LISTS) if launch.is_mpi else ():
            yield from ((process.command_path, each.partition(":")[0]) for each in hosts.split(",")[:500])


def _written(process: Process) -> Iterator[tuple[FieldPath, str, str]]:
    for path, variable in entries(process.container, "env", process.path):
        name, value = variable["name"], variable.get("value")
        # The kind may set the variable too, and then its value counts.
        if value and _ADDRESS_VARIABLE.fullmatch(name) and process.variables.get(name) == value:
            yield path, name, value
    for found in islice(_ADDRESS_OPTION.finditer(process.text), 20):
        yield process.command_path, found[1], found[2]


def advise_on_addresses(process: Process, report: Report) -> None:
    for path, name, address in _written(process):
        takes_host = _HOST_VARIABLE.fullmatch(name.upper().replace("-", "_"))
        if takes_host and re.fullmatch(r"\w+://.*|[-\w.]+:[0-9]+", address):
            message = f"{name} takes a host alone, so {address} does not resolve; give the port apart"
            report.warn(path, "no_rendezvous", message)
        elif (
            name == "MASTER_ADDR"
            and re.match(r"localhost|127\.|0\.0\.0\.0", address)
            and process.role.replicas > 1
            and (count_of(process.own_variables.get("WORLD_SIZE") or "") or 0) > 1
        ):
            report.warn(path, "no_rendezvous", f"{address} is each pod itself; name the first pod instead")
    for path, host in islice(addresses_of(process), MAX_HOSTS):
        if "$" not in host and (problem := _host_problem(process, host)):
            report.warn(path, "no_rendezvous", f"{host} does not resolve: {problem}")
    for port in _PORT_OPTION.findall(process.text):
        if int(port) > 65535:
            report.warn(process.command_path, "wrong_port", f"{port} is no port; the highest is 65535")


def _host_problem(process: Process, host: str) -> str | None:
    plan, labels = process.plan, host.split(".")
    if not f"{labels[0]}-".startswith(f"{plan.name}-"):
        pod = re.fullmatch(r"(?:[-a-z0-9]+-)?([a-z0-9]+)-([0-9]+)", labels[0])
        if pod and any(role.name == pod[1] for role in plan.roles if len(plan.roles) > 1):
            return f"this job's pod is {plan.name}-{pod[1]}-{pod[2]}"
        return None
    if "svc" in labels[2:] and (namespace := labels[labels.index("svc", 2) - 1]) != plan.target.namespace:
        return (
            f"the job runs in the namespace {plan.target.namespace}, not {namespace}; end the name before it"
        )
    if plan.subdomain:
        return _subdomain_problem(plan, labels)
    for role in plan.roles:
        index = count_of(labels[0].removeprefix(f"{plan.name}-{role.name}-"))
        if index is not None and index >= role.most_pods:
            return f"the {role.name} has {role.most_pods} pod(s), numbered from 0"
    return None


def _subdomain_problem(plan: Plan, labels: list[str]) -> str | None:
    """For a kind whose pods are reached as `<pod>.<subdomain>`."""
    for role in plan.roles:
        if role.pod_name and re.fullmatch(f"{re.escape(plan.name)}-{role.name}(-[0-9]+)+", labels[0]):
            first = f"{role.pod_name(0)}.{plan.subdomain}"
            if labels[0] not in map(role.pod_name, range(min(role.most_pods, MAX_PODS))):
                return f"the {role.name} has {role.most_pods} pod(s), of which the first is {first}"
            is_searched = plan.backend is Backend.PODS or "dnsConfig" in role.template["spec"]
            if labels[1:2] != [plan.subdomain] and (labels[1:] or not is_searched):
                return f"write {labels[0]}.{plan.subdomain}"
    return None


def advise_on_ports(role: Role, report: Report) -> None:
    """A pod's containers share one network."""
    spec, owners = role.template["spec"], dict[tuple[int, str], str]()
    for container_path, container in entries(spec, "containers", role.path / "spec"):
        if container.keys().isdisjoint(("ports", *PROBES)):
            continue
        for path, port in entries(container, "ports", container_path):
            number = port["containerPort"]
            owner = owners.setdefault((number, port.get("protocol", "TCP")), container["name"])
            if owner != container["name"]:
                message = f"is also a port of {owner}, and only one of a pod's containers can listen on it"
                report.warn(path / "containerPort", "port_clash", message)
            elif (on_node := number if spec.get("hostNetwork") else port.get("hostPort")) in _NODES_OWN:
                report.warn(path, "port_clash", _taken_by_node(on_node))
        names = {port.get("name") for port in container.get("ports", ())}
        for key in PROBES:
            for handler in container.get(key, {}).keys() & {"httpGet", "tcpSocket"}:
                if isinstance(name := container[key][handler]["port"], str) and name not in names:
                    message = (
                        f"names no port of the container, so the probe never passes; list {name} in ports"
                    )
                    report.warn(container_path / key / handler / "port", "wrong_port", message)


def _taken_by_node(port: int) -> str:
    return f"uses port {port} of the node, which the node's own {_NODES_OWN[port]} has; choose another"


def advise_on_agreement(mains: Sequence[Process], report: Report) -> None:
    """The ports at which the roles listen and call."""
    served = set()
    for process in mains:
        if "sshd" in process.text:
            port = int(named[1]) if (named := SSHD_PORT.search(process.text)) else None
            served.add(port)
            if port == 22 and process.pod.get("hostNetwork"):
                report.warn(process.command_path, "port_clash", f"{_taken_by_node(22)}, as in sshd -p 2222")
            elif port is None and not re.search(r"(?i)\bport|sshd_config|-[fp] ?[/$]", process.text):
                advise_on_default_sshd(process, process.command_path, report)
    for process in mains if len(served) == 1 and None not in served else ():
        called = [
            launch.value("p", "ssh-port") for launch in process.launches if launch.launcher[:3] != "mpi"
        ]
        for port in filter(None, map(count_of, called + _SSH_PORT.findall(process.text))):
            if port not in served:
                message = f"calls ssh on port {port}, but the workers listen on {min(filter(None, served))}"
                report.warn(process.command_path, "wrong_port", f"{message}; make the two agree")
    ports = {
        each.own_variables.get("MASTER_PORT"): each for each in mains if "MASTER_PORT" in each.own_variables
    }
    if len(ports) > 1 and all(port and port == each.variables["MASTER_PORT"] for port, each in ports.items()):
        message = f"the roles set MASTER_PORT to {' and '.join(map(str, ports))}, so they never meet; use one"
        report.warn(mains[-1].path / "env", "wrong_port", message)


def advise_on_default_sshd(process: Process, path: FieldPath, report: Report) -> None:
    """For an sshd that is told no port. mpi-operator's images set another, and so may a mounted file."""
    is_set = any(mount.folder.startswith("/etc/ssh") for mount in process.mounts)
    if process.pod.get("hostNetwork") and not is_set and "mpioperator/" not in process.container["image"]:
        message = f"unless the image moves sshd, it {_taken_by_node(22)}, as in sshd -p 2222"
        report.warn(path, "port_clash", message)
