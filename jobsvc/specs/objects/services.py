"""A Service that comes with a job. It is created with each attempt, headless, and selects only its pods."""

import re
from collections.abc import Iterable

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.kinds import job_name_labels
from jobsvc.specs.metadata import check_key
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import entries
from jobsvc.specs.pods.network import headless_service
from jobsvc.specs.report import Report, show
from jobsvc.specs.schemas import LABEL_VALUE, PORT, TEXT, Schema, choice, list_of, map_of, matching, record
from jobsvc.specs.shape import Shape
from jobsvc.specs.target import Backend

_NAME = matching(
    "[a-z]([-a-z0-9]*[a-z0-9])?", "up to 63 lower-case letters, digits and '-', a letter first", 63
)
_PORT: Schema = record(
    {"port": PORT, "targetPort": {"type": ["integer", "string"]}, "protocol": choice("TCP", "UDP", "SCTP")},
    required=["port"],
)
_SHAPE = Shape(
    record(
        {
            "metadata": record({"name": _NAME}),
            "spec": record({"selector": map_of(LABEL_VALUE), "type": TEXT, "ports": list_of(_PORT)}),
        }
    )
)
# Of the labels that controllers put on pods.
_ADDED_LABEL = re.compile("job|replica|task|index|role")
_FORWARD = "to reach a port from outside, run `jobsvc port-forward`"


def selector_of(service: Json) -> dict[str, str]:
    """Of an object of any shape."""
    selector = service["spec"].get("selector") if isinstance(service.get("spec"), dict) else None
    return {key: str(value) for key, value in selector.items()} if isinstance(selector, dict) else {}


def check_service(service: Json, path: FieldPath, report: Report) -> Json:
    """The few fields of it that we read. The rest make no difference to a headless Service, or are unsafe."""
    spec = service["spec"] if isinstance(service.get("spec"), dict) else {}
    kept = _only(spec, ("selector", "type", "ports"))
    if isinstance(kept.get("ports"), list):
        kept["ports"] = [_only(port, _PORT["properties"]) for port in kept["ports"]]
    read = {"metadata": _only(service["metadata"], ["name"]), "spec": kept}
    _SHAPE.conform(read, report, path)
    for key in kept.get("selector", ()):
        check_key(key, path / "spec" / "selector" / key, report)
    return read


def _only(value: Json, keys: Iterable[str]) -> Json:
    return {key: value[key] for key in keys if key in value} if isinstance(value, dict) else value


def plan_service(service: Json, plan: Plan, path: FieldPath, report: Report) -> Json | None:
    """What is stored of one that `check_service` returned: its name and its selector. None leaves it out."""
    name, spec = service["metadata"]["name"], service["spec"]
    selector, at = spec.get("selector", {}), path / "spec"
    is_subdomain = any(role.template["spec"].get("subdomain") == name for role in plan.roles)
    selects = bool(selector) and _selects_pods(selector, plan)
    if spec.get("type", "ClusterIP") != "ClusterIP":
        message = f"leaves the Service {name} out, as only a platform admin can make a {spec['type']}"
        report.warn(at / "type", "left_out", f"{message}; {_FORWARD}")
    elif not selects and not is_subdomain:
        message = (
            f"matches no pod of this job, so the Service {name} is left out; correct it, or ask an admin"
        )
        report.warn(at / "selector", "left_out", message)
    elif _is_taken(name, plan):
        if not is_subdomain and name != plan.subdomain:
            message = (
                f"is kept for the job's own Service, so this one is left out; rename it from {show(name)}"
            )
            report.warn(path / "metadata" / "name", "left_out", message)
    else:
        if not selects:
            message = (
                "matches no pod of this job, though they have its name as their subdomain; it gets them all"
            )
            report.warn(at / "selector", "overridden", message)
        _advise_on_ports(spec, at, report)
        return {"name": name, "selector": selector if selects else {}}
    return None


def _selects_pods(selector: dict[str, str], plan: Plan) -> bool:
    def matches(labels: Json, key: str, value: str) -> bool:
        if key in job_name_labels():
            return value == plan.name
        return bool(labels[key] == value if key in labels else _ADDED_LABEL.search(key))

    all_labels = (role.template.get("metadata", {}).get("labels", {}) for role in plan.roles)
    return any(all(matches(labels, *pair) for pair in selector.items()) for labels in all_labels)


def _is_taken(name: str, plan: Plan) -> bool:
    """Operators name Services after the job or after its pods. The Job controller makes none."""
    if any(each["kind"] == "Service" and each["metadata"]["name"] == name for each in plan.companions()):
        return True
    if plan.backend is Backend.PODS:
        return name == plan.name
    pods = (f"{plan.name}-{role.name}-[0-9]+" for role in plan.roles)
    is_custom = "." in plan.owner.api_version
    return is_custom and (name in (plan.name, plan.subdomain) or bool(re.fullmatch("|".join(pods), name)))


def _advise_on_ports(spec: Json, path: FieldPath, report: Report) -> None:
    for at, port in entries(spec, "ports", path):
        if isinstance(target := port.get("targetPort"), int) and target not in (0, port["port"]):
            message = f"has no effect: a job's Service is headless and maps no ports, so call port {target}"
            report.warn(at / "port", "not_honoured", message)


def render_service(stored: Json, own_labels: Json) -> Json:
    return headless_service(stored["name"], stored["selector"] | own_labels)
