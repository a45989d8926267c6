"""Pod templates, whatever the kind of job: their rules, and ways to read them and to add to them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.plan import Role

NVIDIA_DEVICES = "NVIDIA_VISIBLE_DEVICES"
# The vendors' container runtimes hand out the GPUs that these name, and CUDA images set the first to `all`.
NO_GPUS = {NVIDIA_DEVICES: "void", "AMD_VISIBLE_DEVICES": "none"}


class Template(NamedTuple):
    """A pod template inside a manifest."""

    role: str  # `Role.name` in the plan.
    path: FieldPath
    body: Json  # The manifest's own mapping, not a copy.
    # Volumes that the kind adds to the pod, which the user's containers may mount.
    added_volumes: tuple[str, ...] = ()


def entries(parent: Json, key: str, path: FieldPath) -> Iterator[tuple[FieldPath, Json]]:
    """The items of the list `parent[key]`, if there is one, with their paths. `path` is the parent's."""
    for index, item in enumerate(parent.get(key, ())):
        yield FieldPath((*path.parts, key, index)), item


def all_containers(pod_spec: Json, path: FieldPath) -> Iterator[tuple[FieldPath, Json]]:
    yield from entries(pod_spec, "initContainers", path)
    yield from entries(pod_spec, "containers", path)


def containers_of(pod_spec: Json) -> list[Json]:
    """As `all_containers`, without the paths."""
    return [*pod_spec.get("initContainers", ()), *pod_spec.get("containers", ())]


def find_container(template: Json, name: str) -> tuple[int, Json]:
    """The container of this name, or else the first, with its index."""
    containers = template["spec"]["containers"]
    return next((found for found in enumerate(containers) if found[1]["name"] == name), (0, containers[0]))


def main_container(role: Role) -> tuple[FieldPath, Json]:
    index, container = find_container(role.template, role.main_container)
    return role.path / "spec" / "containers" / index, container


def command_line(container: Json) -> str:
    """For advice that looks for a program or a flag, which may sit inside a shell's argument."""
    return " ".join([*container.get("command", ()), *container.get("args", ())])


def command_path(container: Json, path: FieldPath) -> FieldPath:
    """Where most of what the container runs is written."""
    command, args = (" ".join(container.get(key, ())) for key in ("command", "args"))
    return path / ("args" if "--" in args or len(args) > len(command) else "command")


def add_env(container: Json, variables: Mapping[str, str | Json]) -> None:
    """Appends, as the operators do: of two entries with one name, the later one counts."""
    container.setdefault("env", []).extend(env_entries(variables))


def env_entries(variables: Mapping[str, str | Json]) -> list[Json]:
    """A mapping is the variable's `valueFrom`."""
    return [
        {"name": name, "value" if isinstance(value, str) else "valueFrom": value}
        for name, value in variables.items()
    ]
