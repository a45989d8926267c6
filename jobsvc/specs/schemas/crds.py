"""The schema of a custom resource's `spec`, taken from its CRD. See README.md here."""

import gzip
import json
import sys
from pathlib import Path

import yaml

from jobsvc.specs.findings import Json
from jobsvc.specs.schemas import Schema, kubernetes, list_of, map_of, record

# A CRD spells out Kubernetes' own types, which we know by the field's name and some of its keys.
_KUBERNETES_TYPES = {
    "affinity": ("Affinity", "nodeAffinity"),
    "env": ("EnvVar", "valueFrom"),
    "imagePullSecrets": ("LocalObjectReference", "name"),
    "metadata": ("ObjectMeta", "labels"),
    "metrics": ("MetricSpec", "external"),
    "resourcesPerNode": ("ResourceRequirements", "limits"),
    "tolerations": ("Toleration", "effect"),
    "volumeMounts": ("VolumeMount", "mountPath"),
    "volumes": ("Volume", "emptyDir"),
}
_BY_KEY = {
    "accessModes": "PersistentVolumeClaimSpec",
    "fsGroup": "PodSecurityContext",
    "parallelism": "JobSpec",
    "privileged": "SecurityContext",
    "restartPolicy dnsPolicy": "PodSpec",
}
_INTEGER_BITS = {"int32": 31, "int64": 63}


def load_spec(module: str, kind: str, narrowed: dict[str, Schema]) -> Schema:
    """Reads `<kind>.json` beside the file `module`.

    `narrowed` replaces the schemas of fields, by dotted paths that pass through lists.
    """
    spec: Schema = json.loads(Path(module).with_name(f"{kind}.json").read_bytes())
    for path, schema in narrowed.items():
        *parents, field = path.split(".")
        holder = spec
        for step in parents:
            holder = holder["properties"][step]
            holder = holder.get("items", holder)
        assert field in holder["properties"], f"a {kind} has no spec.{path}"
        holder["properties"][field] = schema
    return spec


def convert(node: Json, field: str = "") -> Schema:
    """Keeps names, types, choices and bounds. A field that the server defaults is not required."""
    if node.get("x-kubernetes-int-or-string"):
        return kubernetes("Quantity")
    if node["type"] == "array":
        return list_of(convert(node["items"], field)) | _keep(node, "maxItems")
    if node["type"] != "object":
        bits = _INTEGER_BITS.get(node.get("format", ""))
        bounds = {"minimum": 0, "maximum": 2**bits - 1} if bits else {}
        return bounds | _keep(node, "type", "enum", "minimum", "maximum", "maxLength")
    if "additionalProperties" in node:
        return map_of(convert(node["additionalProperties"]))
    fields = node.get("properties", {})
    if name := _kubernetes_type(field, fields):
        return kubernetes(name)
    required = [name for name in node.get("required", ()) if "default" not in fields[name]]
    return record({name: convert(each, name) for name, each in fields.items()}, required)


def _kubernetes_type(field: str, fields: Json) -> str | None:
    name, key = _KUBERNETES_TYPES.get(field, ("", ""))
    if key in fields:
        return name
    return next((name for keys, name in _BY_KEY.items() if fields.keys() >= set(keys.split())), None)


def _keep(node: Json, *keywords: str) -> Schema:
    return {keyword: node[keyword] for keyword in keywords if keyword in node}


def main(source: Path, folder: Path) -> None:
    text = gzip.decompress(source.read_bytes()) if source.suffix == ".gz" else source.read_bytes()
    crd = yaml.load(text, yaml.CSafeLoader)["spec"]
    (stored,) = (version for version in crd["versions"] if version["storage"])
    spec = convert(stored["schema"]["openAPIV3Schema"]["properties"]["spec"])
    lines = [f'  "{name}": {json.dumps(schema)}' for name, schema in spec.pop("properties").items()]
    document = json.dumps(spec)[:-1] + ', "properties": {\n' + ",\n".join(lines) + "\n}}\n"
    (folder / f"{crd['names']['kind']}.json").write_text(document)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
