"""Checks a document against a schema, and mends it so that the rules which follow can trust its shape."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from ipaddress import ip_address
from typing import Any, NamedTuple

import jsonschema_rs

from jobsvc.specs.findings import ROOT, FieldPath, Json
from jobsvc.specs.placeholders import placeholder_hint
from jobsvc.specs.quantities import parse_quantity
from jobsvc.specs.report import Report, closest, did_you_mean, show
from jobsvc.specs.schemas import INT32_MAX, Schema
from jobsvc.specs.schemas.pod_types import definitions

_TYPE_NAMES = {
    "string": "a string",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
}
_CODES = {
    "type": "wrong_type",
    "minimum": "too_small",
    "maximum": "too_large",
    "maxItems": "too_large",
    "minItems": "required",
}
_NESTING = {"properties", "additionalProperties", "required", "items"}


def _parses(parse: Callable[[str], object]) -> Callable[[str], bool]:
    def accepts(text: str) -> bool:
        try:
            parse(text)
        except ValueError:
            return False
        return True

    return accepts


_FORMATS: dict[str, Callable[[str], bool]] = {
    "quantity": _parses(parse_quantity),
    "ip": _parses(ip_address),
    "inner-path": lambda path: not path.startswith("/") and ".." not in path.split("/"),
}


class Shape:
    """A schema made of the blocks in `schemas`. Compiling takes milliseconds, so keep the instance."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._part_validators: dict[int, Any] = {}

    @cached_property
    def _validator(self) -> Any:
        return _compile(self._schema | {"$defs": definitions()})

    def conform(self, document: Json, report: Report, at: FieldPath = ROOT) -> None:
        """Afterwards every value has its type and every required field exists.

        A refused value is dropped or, where something must stand in its place, replaced by an empty one;
        either way the report marks it as broken. Null means "not set", as it does to Kubernetes.
        """
        if not self._validator.is_valid(document):
            self._mend_inside(_Place(document, _resolve(self._schema), at), report)

    def _fault(self, value: Any, schema: Schema) -> str | None:
        """The keyword that the value itself breaks, whatever it holds.

        We walk the document ourselves, as the library's paths lose empty keys and read "01" as 1.
        """
        if id(schema) not in self._part_validators:
            self._part_validators[id(schema)] = _compile(
                {k: v for k, v in schema.items() if k not in _NESTING}
            )
        validator = self._part_validators[id(schema)]
        if validator.is_valid(value):
            return None
        keywords = [error.kind.name for error in validator.iter_errors(value)]
        return "type" if "type" in keywords else str(keywords[0])

    def _mend_inside(self, place: "_Place", report: Report) -> None:
        value, schema = place.value, place.schema
        if "properties" in schema:
            # First, since a misspelt key explains a missing one.
            for key in [key for key in value if key not in schema["properties"]]:
                del value[key]
                _refuse_unknown(key, place, report)
        elif not schema.keys() & {"items", "additionalProperties"}:
            return
        for step in list(value) if isinstance(value, dict) else range(len(value)):
            child = _Place(value[step], _child(schema, step), place.path / step, place)
            if keyword := self._fault(child.value, child.schema):
                _replace(child, place, keyword, report)
            elif isinstance(child.value, dict | list):
                self._mend_inside(child, report)
        for key in schema.get("required", ()):
            if key not in value:
                _refuse_missing(place.path / key, _child(schema, key), report)
                value[key] = _empty(_child(schema, key))


class _Place(NamedTuple):
    value: Any
    schema: Schema
    path: FieldPath
    parent: Any = None


def _compile(schema: Schema) -> Any:
    return jsonschema_rs.Draft202012Validator(schema, formats=_FORMATS, validate_formats=True)


def _refuse_unknown(key: str, place: _Place, report: Report) -> None:
    fields = place.schema["properties"]
    meant = closest(key, [name for name in fields if name not in place.value])
    home = next(_homes(key, place), None)
    if home and not (meant and meant.lower().rstrip("s") == key.lower().rstrip("s")):
        message = f"is not a field here; it belongs at {home}"
    elif meant:
        home, message = place.path / meant, f"is not a known field; did you mean {meant}?"
    else:
        hint = (
            f"; the fields here are {', '.join(fields)}" if len(fields) <= 12 else did_you_mean(key, fields)
        )
        message = f"is not a known field{hint}"
    report.error(place.path / key, "unknown_field", message)
    report.mark_broken(place.path / key)
    if home:
        report.mark_broken(home)


def _homes(key: str, place: _Place) -> Iterator[FieldPath]:
    """Vacant places nearby that take this key: it may be indented wrongly, or lack a level."""
    inside = [
        _Place(place.value.get(name), _resolve(field), place.path / name)
        for name, field in place.schema["properties"].items()
        if key in _resolve(field).get("properties", ())
    ]
    # A volume's many sources share field names, so only a single match is a hint.
    nearby = inside if len(inside) == 1 else []
    while place.parent and len(nearby) < 4:
        nearby.append(place := place.parent)
    for value, schema, path, _ in nearby:
        if key in schema.get("properties", ()) and not (isinstance(value, dict) and key in value):
            yield path / key


def _refuse_missing(path: FieldPath, schema: Schema, report: Report) -> None:
    """Names the innermost field, as "containers is required" says more than "spec is required"."""
    inner = path
    while len(schema.get("required", ())) == 1:
        inner, schema = inner / schema["required"][0], _child(schema, schema["required"][0])
    if report.intact(path):
        report.error(inner, "required", f"is required: {_expected(schema)}")
    report.mark_broken(path)


def _replace(place: _Place, parent: _Place, keyword: str, report: Report) -> None:
    value, schema, path, _ = place
    key, is_quantity = path.parts[-1], schema.get("format") == "quantity"
    in_record = "properties" in parent.schema
    in_map = not in_record and isinstance(key, str)
    optional = in_record and key not in parent.schema["required"]
    blank = value == "" and in_record and schema["type"] == "string"
    unset = value is None or (blank and not (optional and "minLength" in schema))
    if is_quantity and isinstance(value, float) and _FORMATS["quantity"](str(value)):
        parent.value[key] = str(value)  # The operators' CRDs take a fraction only as a string.
        return
    if not unset:
        report.error(path, _CODES.get(keyword, "invalid_value"), _complaint(value, schema, keyword))
        report.mark_broken(path)
    elif not optional and not (in_map and schema["type"] in ("string", "array")):
        _refuse_missing(path, schema, report)
    if optional or (in_map and is_quantity):
        del parent.value[key]
    else:
        parent.value[key] = _empty(schema)


def _resolve(schema: Schema) -> Schema:
    return definitions()[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _child(schema: Schema, key: str | int) -> Schema:
    if isinstance(key, int):
        return _resolve(schema["items"])
    return _resolve(schema["properties"][key] if "properties" in schema else schema["additionalProperties"])


def _empty(schema: Schema) -> Any:
    if schema["type"] == "object":
        return {key: _empty(_child(schema, key)) for key in schema.get("required", ())}
    if schema.get("format") == "quantity":
        return 0
    blanks: Json = {
        "string": "",
        "integer": max(schema.get("minimum", 0), 0),
        "number": 0,
        "boolean": False,
        "array": [],
    }
    return blanks[_types(schema)[0]]


def _types(schema: Schema) -> list[str]:
    return [schema["type"]] if isinstance(schema["type"], str) else schema["type"]


def _expected(schema: Schema) -> str:
    if "description" in schema:
        return str(schema["description"])
    if "enum" in schema:
        return "one of " + ", ".join(schema["enum"])
    if schema.get("minItems"):
        return "a list with at least one entry"
    return " or ".join(_TYPE_NAMES[name] for name in _types(schema))


def _complaint(value: Any, schema: Schema, keyword: str) -> str:
    found = "a mapping" if isinstance(value, dict) else "a list" if isinstance(value, list) else show(value)
    if keyword == "type" and schema["type"] == "string" and isinstance(value, bool | int | float):
        return f"must be a string, but it reads as {found}; put it in quotes"
    if keyword == "minItems":
        return "must have at least one entry"
    if keyword == "maxItems":
        return f"must have at most {schema[keyword]} entries"
    if keyword in ("minimum", "maximum") and "description" not in schema:
        if schema.get("maximum", INT32_MAX) < INT32_MAX:
            return f"must be from {schema['minimum']} to {schema['maximum']}, not {found}"
        return f"must be at {'least' if keyword == 'minimum' else 'most'} {schema[keyword]}, not {found}"
    hint = _hint(value, schema) if isinstance(value, str) else ""
    return f"must be {_expected(schema)}, not {found}{hint}"


def _hint(text: str, schema: Schema) -> str:
    if hint := placeholder_hint(text):
        return hint
    if schema.get("format") == "quantity":
        sized = re.fullmatch(r"([0-9.]+) ?([KMGT])i?B?", text.strip(), re.IGNORECASE)
        return f"; did you mean {sized[1]}{sized[2].upper()}i?" if sized else ""
    if schema["type"] in ("integer", "boolean") and re.fullmatch("-?[0-9]+|true|false", text):
        return "; remove the quotes"
    return did_you_mean(text, schema.get("enum", ()))
