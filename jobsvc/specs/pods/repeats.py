"""Repeated entries that a Pod tolerates and an operator's CRD refuses."""

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.pods import Template, all_containers, containers_of, entries
from jobsvc.specs.pods.rules import check_unique
from jobsvc.specs.report import Report


def drop_overridden_env(template: Json) -> None:
    """Of two variables with one name the later counts, so the earlier can go if no value uses it."""
    for container in containers_of(template["spec"]):
        variables = container.get("env", ())
        last = {variable["name"]: variable for variable in variables}
        if len(last) < len(variables) and not _builds_on_others(container):
            container["env"] = [variable for variable in variables if last[variable["name"]] is variable]


def check_repeats(template: Template, report: Report) -> None:
    """Of a template in a custom resource: refuses the repeats that `drop_overridden_env` leaves."""
    spec, path = template.body["spec"], template.path / "spec"
    check_unique(entries(spec, "hostAliases", path), "ip", report)
    check_unique(entries(spec, "imagePullSecrets", path), "name", report)
    for container_path, container in all_containers(spec, path):
        if _builds_on_others(container):
            check_unique(entries(container, "env", container_path), "name", report)
        by_protocol: dict[str, list[tuple[FieldPath, Json]]] = {}
        for port_path, port in entries(container, "ports", container_path):
            by_protocol.setdefault(port.get("protocol", "TCP"), []).append((port_path, port))
        for ports in by_protocol.values():
            check_unique(ports, "containerPort", report)


def _builds_on_others(container: Json) -> bool:
    return any("$(" in variable.get("value", "") for variable in container.get("env", ()))
