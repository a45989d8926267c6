"""More of what the API server refuses in a pod: rules that span containers, and those of rarer fields."""

import re

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.placeholders import placeholder_hint
from jobsvc.specs.pods import all_containers, entries
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.report import Report, show
from jobsvc.specs.schemas import SUBDOMAIN_PATTERN, WORD_PATTERN
from jobsvc.specs.trees import find_keys

_DIVISORS = {"cpu": ("1m", "1")}
_BYTE_DIVISORS = ("1", *(f"1{unit}" for unit in "kMGTPE"), *(f"1{unit}i" for unit in "KMGTPE"))
_SYSCTL = re.compile(r"([a-z0-9]([-_a-z0-9]*[a-z0-9])?[./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?")
_MIN_TOKEN_SECONDS = 600


def check_rarer_fields(spec: Json, path: FieldPath, report: Report) -> None:
    if not report.intact(path):
        return
    _check_host_ports(spec, path, report)
    volumes = {volume["name"]: volume for volume in spec.get("volumes", ())}
    for at, container in all_containers(spec, path):
        _check_huge_pages(container.get("resources", {}), at / "resources", report)
        _check_container(container, at, spec, volumes, report)
    for at, volume in entries(spec, "volumes", path):
        _check_volume(volume, at, report)
    _check_pod(spec, path, report)
    _check_spreading(spec, path, report)
    if node_affinity := spec.get("affinity", {}).get("nodeAffinity"):
        _check_node_affinity(node_affinity, path / "affinity" / "nodeAffinity", report)


def _check_huge_pages(resources: Json, path: FieldPath, report: Report) -> None:
    for side in ("limits", "requests"):
        for name, written in resources.get(side, {}).items():
            if not name.startswith("hugepages-"):
                continue
            size = name.removeprefix("hugepages-")
            try:
                page = int(parse_quantity(size))
            except ValueError:
                page = 0
            if not page:
                message = "must end in a page size, as in hugepages-2Mi or hugepages-1Gi"
                report.error(path / side / name, "unknown_resource", message)
            elif parse_quantity(written) % page:
                message = f"counts bytes, not pages, so it must be a multiple of {size}, not {written}"
                report.error(path / side / name, "invalid_value", message)


def _check_host_ports(spec: Json, path: FieldPath, report: Report) -> None:
    taken = set()
    for container_path, container in entries(spec, "containers", path):
        for at, port in entries(container, "ports", container_path):
            key = "containerPort" if spec.get("hostNetwork") else "hostPort"
            place = (port.get(key), port.get("protocol", "TCP"), port.get("hostIP", ""))
            if place[0] and place in taken:
                report.error(
                    at / key, "duplicate", f"takes the node's port {place[0]} a second time; keep one"
                )
            taken.add(place)


def _check_container(container: Json, path: FieldPath, spec: Json, volumes: Json, report: Report) -> None:
    for at, variable in entries(container, "env", path):
        if reference := variable.get("valueFrom", {}).get("resourceFieldRef"):
            allowed = _DIVISORS.get(reference["resource"].partition(".")[2], _BYTE_DIVISORS)
            if parse_quantity(reference.get("divisor", 0)) not in (0, *map(parse_quantity, allowed)):
                message = f"must be one of {', '.join(allowed)}"
                report.error(at / "valueFrom" / "resourceFieldRef" / "divisor", "invalid_value", message)
    for at, device in entries(container, "volumeDevices", path):
        if device["name"] in volumes and not volumes[device["name"]].keys() & {
            "persistentVolumeClaim",
            "ephemeral",
        }:
            report.error(at / "name", "invalid_value", "must be a claim; other volumes go in volumeMounts")
    for at, mount in entries(container, "volumeMounts", path):
        if mount.get("recursiveReadOnly", "Disabled") != "Disabled" and not mount.get("readOnly"):
            report.error(at / "recursiveReadOnly", "conflict", "needs readOnly: true")
    if "terminationGracePeriodSeconds" in container.get("readinessProbe", ()):
        message = "is only for a liveness or a startup probe; remove it"
        report.error(path / "readinessProbe" / "terminationGracePeriodSeconds", "forbidden", message)
    security = container.get("securityContext", {})
    adds = security.get("capabilities", {}).get("add", ())
    if "CAP_SYS_ADMIN" in adds and security.get("allowPrivilegeEscalation") is False:
        message = "cannot be false in a container that adds CAP_SYS_ADMIN"
        report.error(path / "securityContext" / "allowPrivilegeEscalation", "conflict", message)
    if security.get("procMount") == "Unmasked" and spec.get("hostUsers", True):
        report.error(path / "securityContext" / "procMount", "conflict", "needs hostUsers: false in the pod")


def _check_volume(volume: Json, path: FieldPath, report: Report) -> None:
    if "ephemeral" in volume:
        at = path / "ephemeral" / "volumeClaimTemplate" / "spec"
        claim = volume["ephemeral"].get("volumeClaimTemplate", {}).get("spec", {})
        if not claim.get("accessModes"):
            report.error(at / "accessModes", "required", "is required, as in [ReadWriteOnce]")
        if not parse_quantity(claim.get("resources", {}).get("requests", {}).get("storage", 0)):
            report.error(at / "resources" / "requests" / "storage", "required", "is required, as in 10Gi")
    elif volume.keys() & {"projected", "downwardAPI"}:
        _check_projections(volume, path, report)


def _check_projections(volume: Json, path: FieldPath, report: Report) -> None:
    for at, reference in find_keys(volume, ("fieldRef",), path):
        if not reference["fieldPath"].startswith("metadata."):
            message = "must be a field of metadata in a volume; the others can only be variables"
            report.error(at / "fieldPath", "invalid_value", message)
    for at, reference in find_keys(volume, ("resourceFieldRef",), path):
        if not reference.get("containerName"):
            report.error(at / "containerName", "required", "is required in a volume")
    names = set()
    for source_path, source in entries(volume.get("projected", {}), "sources", path / "projected"):
        if (
            source.get("serviceAccountToken", {}).get("expirationSeconds", _MIN_TOKEN_SECONDS)
            < _MIN_TOKEN_SECONDS
        ):
            at = source_path / "serviceAccountToken" / "expirationSeconds"
            report.error(at, "too_small", f"must be at least {_MIN_TOKEN_SECONDS}")
        for key, part in source.items():
            for at, item in entries(part, "items", source_path / key):
                if item["path"] in names:
                    report.error(at / "path", "duplicate", "is the name of another file of the volume")
                names.add(item["path"])


def _check_pod(spec: Json, path: FieldPath, report: Report) -> None:
    if spec.get("hostUsers") is False:
        for key in ("hostPID", "hostIPC"):
            if spec.get(key):
                report.error(path / key, "conflict", "cannot be true when hostUsers is false")
    if spec.get("nodeName") and spec.get("schedulingGates"):
        report.error(path / "nodeName", "conflict", "cannot be set in a pod with schedulingGates")
    for at, sysctl in entries(spec.get("securityContext", {}), "sysctls", path / "securityContext"):
        if len(sysctl["name"]) > 253 or not _SYSCTL.fullmatch(sysctl["name"]):
            report.error(at / "name", "invalid_value", "must be a name such as net.core.somaxconn")
        elif sysctl["name"].startswith("net.") and spec.get("hostNetwork"):
            report.error(
                at / "name", "conflict", "cannot be set with hostNetwork, as it would change the node"
            )
    for index, domain in enumerate(spec.get("dnsConfig", {}).get("searches", ())):
        plain = domain.replace("_", "a").removesuffix(".")
        if plain and (len(plain) > 253 or not re.fullmatch(SUBDOMAIN_PATTERN, plain)):
            message = f"must be a domain in lower case, not {show(domain)}"
            report.error(path / "dnsConfig" / "searches" / index, "invalid_value", message)


def _check_spreading(spec: Json, path: FieldPath, report: Report) -> None:
    seen = set()
    for at, constraint in entries(spec, "topologySpreadConstraints", path):
        if (pair := (constraint["topologyKey"], constraint["whenUnsatisfiable"])) in seen:
            report.error(at / "topologyKey", "duplicate", f"has another constraint with {pair[1]}; keep one")
        seen.add(pair)
        if "minDomains" in constraint and pair[1] != "DoNotSchedule":
            report.error(at / "minDomains", "conflict", "needs whenUnsatisfiable: DoNotSchedule")
        if constraint.get("matchLabelKeys") and "labelSelector" not in constraint:
            report.error(at / "labelSelector", "required", "is required by matchLabelKeys")


def _check_node_affinity(affinity: Json, path: FieldPath, report: Report) -> None:
    for fields_path, fields in find_keys(affinity, ("matchFields",), path):
        for index, field in enumerate(fields):
            if field["key"] != "metadata.name":
                message = "must be metadata.name; a node's labels go in matchExpressions"
                report.error(fields_path / index / "key", "invalid_value", message)
            elif len(field.get("values", ())) != 1:
                message = "must be one node's name; for several, match the label kubernetes.io/hostname"
                report.error(fields_path / index / "values", "invalid_value", message)
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    for values_path, values in find_keys(
        affinity.get(required, {}), ("values",), path / required, passing_over=("matchFields",)
    ):
        for index, value in enumerate(values):
            if value and (len(value) > 63 or not re.fullmatch(WORD_PATTERN, value)):
                message = (
                    f"must be a label's value: up to 63 letters, digits, '-', '_' and '.', not {show(value)}"
                    f"{placeholder_hint(value)}"
                )
                report.error(values_path / index, "invalid_value", message)
