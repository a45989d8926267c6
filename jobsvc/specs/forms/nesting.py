"""Making one volume of a form's ConfigMaps that are mounted inside one another.

Kubernetes keeps a volume's files in a dated folder, and links to them. Python follows its script's link
and looks for modules beside the real file, where a volume that is mounted in a subfolder is not.
"""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from jobsvc.specs.findings import Json

# Of each ConfigMap that came with the job, by its name.
Keys = Mapping[str, Sequence[str]]


def keys_of(config_maps: Sequence[Json]) -> Keys:
    """They have names, and are otherwise not checked yet."""
    return {
        each["metadata"]["name"]: [
            key
            for field in ("data", "binaryData")
            if isinstance(each.get(field), dict)
            for key in each[field]
        ]
        for each in config_maps
    }


def config_map_volumes(mounts: Mapping[str, str], keys: Keys) -> dict[str, Json]:
    """The source of a volume for each ConfigMap that needs one of its own."""
    folders = {name: PurePosixPath(at) for name, at in mounts.items() if name in keys}
    by_folder = {folder: name for name, folder in folders.items()}
    sources: dict[str, list[Json]] = {name: [{"configMap": {"name": name}}] for name in sorted(mounts)}
    for name, folder in sorted(folders.items()):
        outer = next((each for each in reversed(folder.parents) if each in by_folder), None)
        if outer and keys[name]:
            items = [{"key": key, "path": f"{folder.relative_to(outer)}/{key}"} for key in keys[name]]
            sources[by_folder[outer]].append({"configMap": {"name": name, "items": items}})
            del sources[name]
    return {name: {"projected": {"sources": own}} if own[1:] else own[0] for name, own in sources.items()}
