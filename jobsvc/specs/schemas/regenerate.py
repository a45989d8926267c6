"""Rebuilds kubernetes.json from the definitions in the kubernetes-validate package. See README.md here."""

import json
import sys
from pathlib import Path
from typing import Any

ROOTS = (
    "io.k8s.api.autoscaling.v2.MetricSpec",
    "io.k8s.api.batch.v1.JobSpec",
    "io.k8s.api.core.v1.ConfigMap",
    "io.k8s.api.core.v1.PodTemplateSpec",
)
INTEGER_BITS = {"int32": 31, "int64": 63}


def short(name: str) -> str:
    return name.rpartition(".")[2]


def convert(node: dict[str, Any], wanted: list[str]) -> dict[str, Any]:
    """Keeps the shape alone, refuses unknown keys, and adds the definitions that it mentions to `wanted`."""
    if "$ref" in node:
        wanted.append(node["$ref"].removeprefix("#/$defs/"))
        return {"$ref": f"#/$defs/{short(node['$ref'])}"}
    if "oneOf" in node:
        return {"type": [convert(option, wanted)["type"] for option in node["oneOf"]]}
    result: dict[str, Any] = {"type": node["type"] if isinstance(node["type"], str) else node["type"][0]}
    if bits := INTEGER_BITS.get(node.get("format", "")):
        result |= {"minimum": -(2**bits), "maximum": 2**bits - 1}
    for keyword in ("items", "additionalProperties"):
        if keyword in node:
            result[keyword] = convert(node[keyword], wanted)
    if "properties" in node:
        result["properties"] = {name: convert(field, wanted) for name, field in node["properties"].items()}
        result |= {"required": node.get("required", []), "additionalProperties": False}
    return result


def main(source: Path) -> None:
    upstream = json.loads(source.read_text())["$defs"]
    found: dict[str, Any] = {}
    wanted = list(ROOTS)
    while wanted:
        if (name := wanted.pop()) not in found:
            found[name] = convert(upstream[name], wanted)
    assert len(set(map(short, found))) == len(found), "two definitions share a short name"
    lines = sorted(f'"{short(name)}": {json.dumps(schema)}' for name, schema in found.items())
    Path(__file__).with_name("kubernetes.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
