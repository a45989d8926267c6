"""What a container finds at a path, as far as the job's own file tells."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from jobsvc.specs.findings import FieldPath, Json

DEFAULT_MODE = 0o644
# Volumes that Kubernetes fills and mounts read-only.
_FILLED_BY_KUBERNETES = ("configMap", "secret", "projected", "downwardAPI")


@dataclass(frozen=True)
class File:
    mode: int
    text: str | None


@dataclass(frozen=True)
class Mount:
    path: FieldPath
    body: Json
    volume_path: FieldPath
    volume: Json
    config_maps: Mapping[str, Json]  # Those of the job's file, by name.

    @cached_property
    def folder(self) -> str:
        return posixpath.normpath(f"/{self.body['mountPath'].lstrip('/')}")

    @property
    def type(self) -> str:
        return next((key for key in self.volume if key != "name"), "emptyDir")

    @property
    def source(self) -> Json:
        source: Json = self.volume.get(self.type, {})
        return source

    @property
    def holds_keys(self) -> bool:
        return self.type in _FILLED_BY_KUBERNETES

    @property
    def is_read_only(self) -> bool:
        return bool(self.holds_keys or self.body.get("readOnly") or self.source.get("readOnly"))

    @property
    def default_mode(self) -> int:
        return int(self.source.get("defaultMode", DEFAULT_MODE))

    def holds(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.folder.rstrip('/')}/")

    def name_of(self, path: str) -> str:
        """Of a path that it holds, inside the volume."""
        return posixpath.normpath(f"./{self.body.get('subPath', '')}/{path.removeprefix(self.folder)}")

    @cached_property
    def files(self) -> dict[str, File] | None:
        """By their names inside the volume. None unless all are known."""
        if not self.holds_keys or "subPathExpr" in self.body:
            return None
        files = {}
        for part in self.source.get("sources", [{self.type: self.source}]):
            for type_, source in part.items():
                config_map = self.config_maps.get(source.get("name", "")) if type_ == "configMap" else None
                texts = config_map.get("data", {}) if config_map else {}
                keys = [*texts, *config_map.get("binaryData", ())] if config_map else None
                if keys is None and not source.get("items"):
                    return None
                for item in source.get("items") or [{"key": key, "path": key} for key in keys or ()]:
                    file = File(item.get("mode", self.default_mode), texts.get(item.get("key")))
                    files[posixpath.normpath(item["path"])] = file
        return files
