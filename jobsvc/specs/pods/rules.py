"""What the API server would refuse in a pod, beyond what its schema can say. Operators find out too late."""

from collections.abc import Iterable, Sequence

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.metadata import check_key, check_metadata
from jobsvc.specs.pods import Template, all_containers, entries
from jobsvc.specs.pods.placement import check_placement
from jobsvc.specs.pods.rarer_rules import check_rarer_fields
from jobsvc.specs.pods.resource_rules import check_bytes, check_pod_resources, check_resources
from jobsvc.specs.report import Report, did_you_mean, show

_HANDLERS = ("exec", "httpGet", "tcpSocket", "grpc", "sleep")
PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_ENV_SOURCES = ("configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef")


def check_template(template: Template, report: Report, *, exported: bool) -> None:
    _check_template_metadata(template, report, exported)
    spec, path = template.body["spec"], template.path / "spec"
    containers = list(all_containers(spec, path))
    check_unique(containers, "name", report)
    volumes = _volume_names(template, report)
    for container_path, container in containers:
        _check_container(container, container_path, report)
        _check_mounts(container, container_path, volumes, report)
        _check_ports(container, container_path, spec, report)
    for container_path, container in entries(spec, "initContainers", path):
        for key in (*PROBES, "lifecycle"):
            if key in container and container.get("restartPolicy") != "Always":
                message = (
                    "is allowed in an init container only if it is a sidecar, with restartPolicy: Always"
                )
                report.error(container_path / key, "forbidden", message)
    _check_volumes(spec, path, report)
    _check_pod(spec, path, report)
    check_pod_resources(spec, path, report)
    check_placement(spec, path, report)
    check_rarer_fields(spec, path, report)


def check_unique(items: Iterable[tuple[FieldPath, Json]], key: str, report: Report) -> None:
    seen = set()
    for path, item in items:
        if (value := item.get(key)) in seen:
            report.error(path / key, "duplicate", f"{show(value)} is used twice; each must be different")
        elif value:
            seen.add(value)


def check_one_of(parent: Json, keys: Sequence[str], path: FieldPath, report: Report) -> None:
    given = [key for key in keys if key in parent]
    if len(given) > 1:
        report.error(path / given[1], "conflict", f"cannot be given together with {given[0]}; keep one")
    elif not given and report.intact(path):
        report.error(path, "required", f"needs one of {', '.join(keys)}")


def _check_template_metadata(template: Template, report: Report, exported: bool) -> None:
    metadata, path = template.body.get("metadata", {}), template.path / "metadata"
    for key in [key for key in metadata if key not in ("name", "labels", "annotations")]:
        del metadata[key]
        report.warn(
            path / key, "ignored", "is left out: pods take only labels and annotations from a template"
        )
    check_metadata(metadata, path, report, exported=exported)


def _check_container(container: Json, path: FieldPath, report: Report) -> None:
    check_resources(container.get("resources", {}), path / "resources", report)
    for env_path, variable in entries(container, "env", path):
        if "valueFrom" in variable:
            _check_env_source(variable, env_path, report)
    for source_path, source in entries(container, "envFrom", path):
        check_one_of(source, ("configMapRef", "secretRef"), source_path, report)
    for key in PROBES:
        if key in container:
            check_one_of(container[key], _HANDLERS[:-1], path / key, report)
            if key != "readinessProbe" and container[key].get("successThreshold", 1) > 1:
                report.error(path / key / "successThreshold", "invalid_value", "must be 1")
    for key in ("postStart", "preStop"):
        if key in container.get("lifecycle", ()):
            check_one_of(container["lifecycle"][key], _HANDLERS, path / "lifecycle" / key, report)
    security = container.get("securityContext", {})
    if security.get("privileged") and security.get("allowPrivilegeEscalation") is False:
        message = "cannot be false in a privileged container"
        report.error(path / "securityContext" / "allowPrivilegeEscalation", "conflict", message)
    _check_profiles(security, path / "securityContext", report)


def _check_env_source(variable: Json, path: FieldPath, report: Report) -> None:
    if variable.get("value"):
        report.error(path / "valueFrom", "conflict", "cannot be given together with value; keep one")
    check_one_of(variable["valueFrom"], _ENV_SOURCES, path / "valueFrom", report)
    field = variable["valueFrom"].get("fieldRef", {}).get("fieldPath")
    if field in ("metadata.labels", "metadata.annotations"):
        message = f"must name one key, as in {field}['key']"
        report.error(path / "valueFrom" / "fieldRef" / "fieldPath", "invalid_value", message)


def _check_profiles(security: Json, path: FieldPath, report: Report) -> None:
    for key in ("seccompProfile", "appArmorProfile"):
        profile = security.get(key)
        if (
            profile
            and (profile["type"] == "Localhost") != ("localhostProfile" in profile)
            and report.intact(path / key)
        ):
            message = "must be given when the type is Localhost, and only then"
            report.error(path / key / "localhostProfile", "conflict", message)


def _check_mounts(container: Json, path: FieldPath, names: set[str] | None, report: Report) -> None:
    mounts = list(entries(container, "volumeMounts", path))
    check_unique(mounts, "mountPath", report)
    for mount_path, mount in [*mounts, *entries(container, "volumeDevices", path)]:
        if names is not None and mount["name"] not in names:
            hint = did_you_mean(mount["name"], names) or "; add it to the pod's volumes"
            report.error(
                mount_path / "name", "unknown_reference", f"no volume is named {show(mount['name'])}{hint}"
            )
        if mount.get("subPath") and mount.get("subPathExpr"):
            report.error(
                mount_path / "subPathExpr", "conflict", "cannot be given together with subPath; keep one"
            )
        privileged = container.get("securityContext", {}).get("privileged")
        if mount.get("mountPropagation") == "Bidirectional" and not privileged:
            message = "can be Bidirectional only in a privileged container"
            report.error(mount_path / "mountPropagation", "forbidden", message)


def _volume_names(template: Template, report: Report) -> set[str] | None:
    """None if an error has left them unknown."""
    path = template.path / "spec"
    names = {at / "name": volume["name"] for at, volume in entries(template.body["spec"], "volumes", path)}
    return {*names.values(), *template.added_volumes} if report.intact(*names or [path / "volumes"]) else None


def _check_ports(container: Json, path: FieldPath, spec: Json, report: Report) -> None:
    ports = list(entries(container, "ports", path))
    check_unique(ports, "name", report)
    for port_path, port in ports:
        differs = port.get("hostPort") and port["hostPort"] != port["containerPort"]
        if spec.get("hostNetwork") and differs and report.intact(port_path):
            report.error(
                port_path / "hostPort", "conflict", "must equal containerPort when hostNetwork is true"
            )


def _check_volumes(spec: Json, path: FieldPath, report: Report) -> None:
    volumes = list(entries(spec, "volumes", path))
    check_unique(volumes, "name", report)
    for volume_path, volume in volumes:
        # With no source at all, Kubernetes makes it an emptyDir.
        if sources := sorted(key for key in volume if key != "name"):
            check_one_of(volume, sources, volume_path, report)
        if "sizeLimit" in volume.get("emptyDir", ()):
            check_bytes(volume["emptyDir"]["sizeLimit"], volume_path / "emptyDir" / "sizeLimit", report)
        if ".." in volume.get("hostPath", {}).get("path", "").split("/"):
            report.error(volume_path / "hostPath" / "path", "invalid_value", "must not contain '..'")


def _check_pod(spec: Json, path: FieldPath, report: Report) -> None:
    if spec.get("ephemeralContainers"):
        report.error(
            path / "ephemeralContainers", "forbidden", "can be added only to a running pod; remove it"
        )
    nameservers = spec.get("dnsConfig", {}).get("nameservers")
    if spec.get("dnsPolicy") == "None" and not nameservers and report.intact(path / "dnsConfig"):
        report.error(path / "dnsConfig" / "nameservers", "required", "is required when dnsPolicy is None")
    if spec.get("shareProcessNamespace") and spec.get("hostPID"):
        report.error(path / "shareProcessNamespace", "conflict", "cannot be true together with hostPID")
    for key in spec.get("nodeSelector", ()):
        check_key(key, path / "nodeSelector" / key, report)
    _check_profiles(spec.get("securityContext", {}), path / "securityContext", report)
    claims = {claim["name"] for claim in spec.get("resourceClaims", ())}
    for container_path, container in all_containers(spec, path):
        for claim_path, claim in entries(
            container.get("resources", {}), "claims", container_path / "resources"
        ):
            if claim["name"] not in claims and report.intact(path / "resourceClaims"):
                report.error(
                    claim_path / "name", "unknown_reference", "must be one of the pod's resourceClaims"
                )
