"""Pods that will not start, end, find each other or fit on a node."""

import re

from jobsvc.specs.advice.sizing import IDLES
from jobsvc.specs.gang.keys import KUEUE
from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.pods import all_containers, command_line, containers_of, entries, main_container
from jobsvc.specs.report import Report
from jobsvc.specs.target import Backend

# The key that injects a sidecar, and the annotation that makes that sidecar end with the pod.
_INJECTORS = {
    "sidecar.istio.io/inject": "sidecar.istio.io/nativeSidecar",
    "linkerd.io/inject": "config.alpha.linkerd.io/proxy-enable-native-sidecar",
    "kuma.io/sidecar-injection": None,
    "consul.hashicorp.com/connect-inject": None,
    "dapr.io/enabled": None,
    "vault.hashicorp.com/agent-inject": "vault.hashicorp.com/agent-pre-populate-only",
}
_ON = ("true", "enabled", "yes", "y", "on", "ingress")
_SERVER = re.compile(
    "sidecar|tensorboard|jupyter|proxy|envoy|exporter|collector|fluent|filebeat|promtail|nginx|while true"
    r"|tail( -\S+| [0-9+]+)? -[fF]"
)
_SERVES_FOR_EVER = re.compile(r"(\S*sh -c )?(tensorboard --|jupyter[ -](lab|notebook)|sleep inf|tail -[fF])")
_DATA_SOURCES = {"persistentVolumeClaim", "nfs", "csi", "hostPath", "configMap", "secret"}


def advise_on_sidecars(role: Role, report: Report) -> None:
    metadata = role.template.get("metadata", {})
    for field in ("labels", "annotations"):
        for key, value in metadata.get(field, {}).items():
            if (
                key in _INJECTORS
                and value.lower() in _ON
                and metadata.get("annotations", {}).get(_INJECTORS[key]) != "true"
            ):
                message = (
                    "injects a sidecar, which keeps the pod running after the work ends and, if it is a "
                    "proxy, can break connections between pods; turn it off"
                )
                report.warn(role.path / "metadata" / field / key, "injected_sidecar", message)
    if role.serves_others:
        return
    _, main = main_container(role)
    for path, container in entries(role.template["spec"], "containers", role.path / "spec"):
        if container is main:
            continue
        clues = f"{container['name']} {container['image'].rpartition('/')[2]} {command_line(container)}"
        if _SERVER.search(clues) or IDLES.search(clues):
            message = (
                f"{container['name']} looks like a sidecar, and a pod ends only when all its containers "
                "have; move it to initContainers with restartPolicy: Always"
            )
            report.warn(path, "endless_sidecar", message)


def advise_on_starting(role: Role, report: Report) -> None:
    spec, path = role.template["spec"], role.path / "spec"
    for at, container in entries(spec, "initContainers", path):
        if container.get("restartPolicy") != "Always" and _SERVES_FOR_EVER.match(command_line(container)):
            message = "never ends, so the pod's containers never start; give it restartPolicy: Always"
            report.warn(at, "never_starts", message)
    for at, container in all_containers(spec, path):
        own = container.get("securityContext", {})
        security = spec.get("securityContext", {}) | own
        if security.get("runAsNonRoot") and security.get("runAsUser") == 0:
            field = (at if "runAsUser" in own else path) / "securityContext" / "runAsUser"
            report.warn(field, "never_starts", "is root, which runAsNonRoot forbids; change one of them")
    for at, gate in entries(spec, "schedulingGates", path):
        if not gate["name"].startswith(KUEUE):
            message = "keeps the pod Pending unless a controller removes it; to hold a job, suspend it"
            report.warn(at, "never_starts", message)


def advise_on_volumes(role: Role, report: Report) -> None:
    spec = role.template["spec"]
    used = {
        use["name"]
        for container in containers_of(spec)
        for use in (*container.get("volumeMounts", ()), *container.get("volumeDevices", ()))
    }
    for path, volume in entries(spec, "volumes", role.path / "spec"):
        if volume["name"] not in used and volume.keys() & _DATA_SOURCES:
            message = f"{volume['name']} is mounted by no container; add it to volumeMounts, or remove it"
            report.warn(path, "unused_volume", message)


def advise_on_network(role: Role, plan: Plan, report: Report) -> None:
    spec, path = role.template["spec"], role.path / "spec"
    if plan.backend is Backend.PODS:
        for key in ("hostname", "subdomain"):
            if key in spec:
                report.warn(
                    path / key, "overridden", "is replaced, so that the pods find each other by their names"
                )
    if "nodeName" in spec:
        message = (
            "bypasses the scheduler, so a pod that does not fit there fails instead of waiting; use "
            "nodeSelector"
        )
        report.warn(path / "nodeName", "pinned_node", message)
    if plan.replicas == 1:
        return
    if spec.get("dnsPolicy") == "Default" and (
        len(plan.roles) > 1 or "subdomain" in spec or plan.backend is Backend.PODS
    ):
        message = "Default uses the node's DNS, which does not know the job's other pods; remove it"
        report.warn(path / "dnsPolicy", "no_cluster_dns", message)
    if spec.get("setHostnameAsFQDN") and plan.backend is Backend.PODS:
        message = "stops a pod from starting if its full name has more than 64 characters; remove it"
        report.warn(path / "setHostnameAsFQDN", "long_host_name", message)
    _advise_on_interfaces(role, plan, report)


def _advise_on_interfaces(role: Role, plan: Plan, report: Report) -> None:
    spec, path = role.template["spec"], role.path / "spec"
    for container_path, container in entries(spec, "containers", path):
        for at, variable in entries(container, "env", container_path):
            only_loopback = variable["name"].endswith("_SOCKET_IFNAME") and variable.get("value") == "lo"
            if only_loopback and len(plan.roles) > 1:
                message = f"{variable['name']}=lo keeps the ranks of different pods apart; use eth0"
                report.warn(at, "no_rendezvous", message)
        for port_path, port in entries(container, "ports", container_path):
            if port.get("hostPort") and role.replicas > 1 and not spec.get("hostNetwork"):
                message = f"lets only one of the role's {role.replicas} pods run on each node; remove it"
                report.warn(port_path / "hostPort", "host_port", message)
