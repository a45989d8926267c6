"""Kubernetes' Pod Security Standards, as of 1.34. The API server would refuse only the pods, and later."""

import posixpath
from collections.abc import Iterator

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.pods import Template, all_containers, entries
from jobsvc.specs.pods.rules import PROBES
from jobsvc.specs.policy.terms import HOST_NAMESPACES, Level, Policy
from jobsvc.specs.report import Report

# A field, and what it must be.
Violations = Iterator[tuple[FieldPath, str]]

CAPABILITIES = (
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
)
SYSCTLS = (
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.tcp_wmem",
)
SELINUX_TYPES = ("container_t", "container_init_t", "container_kvm_t", "container_engine_t")
RESTRICTED_VOLUMES = (
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim"),
    *("projected", "secret"),
)
APP_ARMOR_ANNOTATION = "container.apparmor.security.beta.kubernetes.io/"
LEAVE_OUT = "must be left out"


def check_pod_security(template: Template, policy: Policy, report: Report) -> None:
    level, enforced = Level(policy.pod_security), Level(policy.namespace_security)
    excepted = set(_exceptions(template, policy))
    for path, rule in _violations(template, level):
        if path not in excepted:
            message = f"{rule} at this tenant's Pod Security level, {level}; a platform admin can change that"
            report.error(path, "pod_security", message)
    if enforced.rank > Level(policy.label_level).rank:
        # Only a warning, as the namespace's label may have changed since we read it.
        for path, rule in _violations(template, enforced):
            message = f"{rule}, or the namespace, which enforces the {enforced} level, will refuse the pod"
            report.warn(path, "pod_security", message)


def _exceptions(template: Template, policy: Policy) -> Iterator[FieldPath]:
    """The fields that the policy allows whatever its level."""
    spec, path = template.body["spec"], template.path / "spec"
    yield from (path / key for key in HOST_NAMESPACES if key in policy.allowed_host_namespaces)
    if spec.get("hostNetwork") and "hostNetwork" in policy.allowed_host_namespaces:
        # On the host's network every port is the host's, and Kubernetes fills this field in.
        for at, container in all_containers(spec, path):
            yield from (port / "hostPort" for port, _ in entries(container, "ports", at))
    for at, volume in entries(spec, "volumes", path):
        # Nothing below a path: a pod that can write there could leave a link that leads anywhere.
        if posixpath.normpath(volume.get("hostPath", {}).get("path", "")) in policy.allowed_host_paths:
            yield at / "hostPath"
    for at, context in _contexts(spec, path):
        for index, name in enumerate(context.get("capabilities", {}).get("add", ())):
            if name in policy.allowed_capabilities:
                yield at / "capabilities" / "add" / index


def _violations(template: Template, level: Level) -> Violations:
    if level is Level.RESTRICTED:
        yield from _restricted(template.body["spec"], template.path / "spec")
    if level is not Level.PRIVILEGED:
        yield from _baseline(template)


def _baseline(template: Template) -> Violations:
    spec, path = template.body["spec"], template.path / "spec"
    for key in HOST_NAMESPACES:
        if spec.get(key):
            yield path / key, "must be false"
    for at, volume in entries(spec, "volumes", path):
        if "hostPath" in volume:
            yield at / "hostPath", "must give way to a persistentVolumeClaim or an emptyDir"
    for at, sysctl in entries(spec.get("securityContext", {}), "sysctls", path / "securityContext"):
        if sysctl["name"] not in SYSCTLS:
            yield at / "name", f"must be one of {', '.join(SYSCTLS)}"
    for key, value in template.body.get("metadata", {}).get("annotations", {}).items():
        confined = value in ("", "runtime/default") or value.startswith("localhost/")
        if key.startswith(APP_ARMOR_ANNOTATION) and not confined:
            yield (
                template.path / "metadata" / "annotations" / key,
                "must be runtime/default or localhost/NAME",
            )
    for at, context in _contexts(spec, path):
        yield from _baseline_context(context, at)
    for at, container in all_containers(spec, path):
        yield from _reaching_the_host(container, at)


def _contexts(spec: Json, path: FieldPath) -> Iterator[tuple[FieldPath, Json]]:
    """The pod's security context and those of its containers."""
    for at, holder in [(path, spec), *all_containers(spec, path)]:
        if "securityContext" in holder:
            yield at / "securityContext", holder["securityContext"]


def _baseline_context(context: Json, path: FieldPath) -> Violations:
    if context.get("privileged"):
        yield path / "privileged", "must be false"
    if context.get("windowsOptions", {}).get("hostProcess"):
        yield path / "windowsOptions" / "hostProcess", "must be false"
    if context.get("procMount", "Default") != "Default":
        yield path / "procMount", "must be Default"
    for index, name in enumerate(context.get("capabilities", {}).get("add", ())):
        if name not in CAPABILITIES:
            yield path / "capabilities" / "add" / index, f"must be one of {', '.join(CAPABILITIES)}"
    for key in ("seccompProfile", "appArmorProfile"):
        if context.get(key, {}).get("type") == "Unconfined":
            yield path / key / "type", "must be RuntimeDefault or Localhost"
    selinux = context.get("seLinuxOptions", {})
    if selinux.get("type", "") not in ("", *SELINUX_TYPES):
        yield path / "seLinuxOptions" / "type", f"must be one of {', '.join(SELINUX_TYPES)}"
    for key in ("user", "role"):
        if selinux.get(key):
            yield path / "seLinuxOptions" / key, LEAVE_OUT


def _reaching_the_host(container: Json, path: FieldPath) -> Violations:
    for at, port in entries(container, "ports", path):
        if port.get("hostPort"):
            yield at / "hostPort", LEAVE_OUT
    # The kubelet makes these requests, from the node's own network.
    handlers = {path / key: container.get(key) for key in PROBES}
    handlers |= {
        path / "lifecycle" / key: container.get("lifecycle", {}).get(key) for key in ("postStart", "preStop")
    }
    for at, handler in handlers.items():
        for key in ("httpGet", "tcpSocket"):
            if handler and handler.get(key, {}).get("host"):
                yield at / key / "host", LEAVE_OUT


def _restricted(spec: Json, path: FieldPath) -> Violations:
    """What the level wants stated and the job leaves unset is no fault: `harden` states it."""
    for at, volume in entries(spec, "volumes", path):
        for source in sorted(volume.keys() - {"name", *RESTRICTED_VOLUMES}):
            yield at / source, f"must give way to one of {', '.join(RESTRICTED_VOLUMES)}"
    for at, context in _contexts(spec, path):
        if context.get("allowPrivilegeEscalation"):
            yield at / "allowPrivilegeEscalation", "must be false"
        if context.get("runAsNonRoot") is False:
            yield at / "runAsNonRoot", "must be true"
        if context.get("runAsUser") == 0:
            yield at / "runAsUser", "must not be 0"
        capabilities = context.get("capabilities", {})
        if "ALL" not in capabilities.get("drop", ["ALL"]):
            yield at / "capabilities" / "drop", "must include ALL"
        for index, name in enumerate(capabilities.get("add", ())):
            if name != "NET_BIND_SERVICE":
                yield at / "capabilities" / "add" / index, "can only be NET_BIND_SERVICE"


def harden(spec: Json, path: FieldPath, report: Report) -> None:
    """Sets what the restricted level wants stated, which a short form has no fields for."""
    own, at = spec.setdefault("securityContext", {}), path / "securityContext"
    report.default(own, at / "runAsNonRoot", True)
    report.default(own, at / "seccompProfile", {"type": "RuntimeDefault"})
    for container_path, container in all_containers(spec, path):
        context, at = container.setdefault("securityContext", {}), container_path / "securityContext"
        report.default(context, at / "allowPrivilegeEscalation", False)
        report.default(context.setdefault("capabilities", {}), at / "capabilities" / "drop", ["ALL"])
