"""Building blocks for the JSON schemas of manifests. `description` completes the sentence "must be ..."."""

from collections.abc import Iterable

from jobsvc.specs.findings import Json

Schema = Json

# Of one job, over all its roles.
MAX_PODS = 5000
INT32_MAX = 2**31 - 1


def record(fields: dict[str, Schema], required: Iterable[str] = ()) -> Schema:
    return {"type": "object", "properties": fields, "required": list(required), "additionalProperties": False}


def map_of(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}


def list_of(items: Schema, *, at_least: int = 0) -> Schema:
    return {"type": "array", "items": items, "minItems": at_least}


def integer(minimum: int = 0, maximum: int = INT32_MAX) -> Schema:
    return {"type": "integer", "minimum": minimum, "maximum": maximum}


def choice(*values: str) -> Schema:
    return {"type": "string", "enum": list(values)}


def matching(pattern: str, description: str, max_length: int = 253) -> Schema:
    return {
        "type": "string",
        "pattern": f"^(?:{pattern})$",
        "maxLength": max_length,
        "description": description,
    }


def kubernetes(definition: str) -> Schema:
    """One of the types in kubernetes.json, such as `PersistentVolumeClaimSpec`."""
    return {"$ref": f"#/$defs/{definition}"}


LABEL_PATTERN = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
SUBDOMAIN_PATTERN = rf"{LABEL_PATTERN}(\.{LABEL_PATTERN})*"
WORD_PATTERN = "[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?"
_ENDS = "starting and ending with a letter or digit"

TEXT: Schema = {"type": "string"}
BOOLEAN: Schema = {"type": "boolean"}
PORT = integer(1, 65535)
DNS_LABEL = matching(LABEL_PATTERN, f"up to 63 lower-case letters, digits and '-', {_ENDS}", 63)
DNS_SUBDOMAIN = matching(SUBDOMAIN_PATTERN, f"up to 253 lower-case letters, digits, '-' and '.', {_ENDS}")
LABEL_VALUE = matching(f"({WORD_PATTERN})?", f"up to 63 letters, digits, '-', '_' and '.', {_ENDS}", 63)
QUANTITY = kubernetes("Quantity")
POD_TEMPLATE = kubernetes("PodTemplateSpec")
