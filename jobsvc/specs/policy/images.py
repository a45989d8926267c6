"""Where images may come from."""

from collections.abc import Sequence

from jobsvc.specs.findings import FieldPath
from jobsvc.specs.pods import Template, all_containers, entries
from jobsvc.specs.policy.terms import ANY, Policy
from jobsvc.specs.report import Report, show

DOCKER_HUB = "docker.io"
_HUB_ALIASES = ("index.docker.io", "registry-1.docker.io")


def check_images(template: Template, policy: Policy, report: Report) -> None:
    spec, path = template.body["spec"], template.path / "spec"
    for at, container in all_containers(spec, path):
        check_image(container.get("image", ""), at / "image", policy, report)
    for at, volume in entries(spec, "volumes", path):
        check_image(volume.get("image", {}).get("reference", ""), at / "image" / "reference", policy, report)


def check_image(image: str, path: FieldPath, policy: Policy, report: Report) -> None:
    if image and not comes_from(image, policy.allowed_registries):
        message = (
            f"must come from {', '.join(policy.allowed_registries)}, "
            f"but is {show('/'.join(_repository(image)))}; push it there, or ask a platform admin"
        )
        report.error(path, "registry_not_allowed", message)


def comes_from(image: str, registries: Sequence[str]) -> bool:
    """An entry is a host with any leading part of a repository, and matches whole parts only."""
    if ANY in registries:
        return True
    parts = _repository(image)
    prefixes = (_with_usual_host(entry.split("/")) for entry in registries)
    return ".." not in parts and any(parts[: len(prefix)] == prefix for prefix in prefixes)


def _repository(image: str) -> list[str]:
    """The host and the path from which a container runtime would pull it."""
    *parts, last = image.partition("@")[0].split("/")
    if not parts or not _is_host(parts[0]):
        parts.insert(0, DOCKER_HUB)
    parts = _with_usual_host(parts)
    if parts == [DOCKER_HUB]:
        parts.append("library")
    return [*parts, last.partition(":")[0]]


def _is_host(part: str) -> bool:
    return "." in part or ":" in part or part == "localhost" or part != part.lower()


def _with_usual_host(parts: list[str]) -> list[str]:
    host = parts[0].lower()
    return [DOCKER_HUB if host in _HUB_ALIASES else host, *parts[1:]]
