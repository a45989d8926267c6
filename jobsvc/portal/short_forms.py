"""A short form as inputs on a page: from what is typed to its document, and back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from jobsvc.specs.findings import ROOT, Finding, InvalidJobError, Json
from jobsvc.specs.forms import FieldType, Form, FormField
from jobsvc.specs.reading import read_documents
from jobsvc.specs.yaml_text import dump_yaml

# The types that are typed on several lines, and how.
LAYOUTS = {
    FieldType.COMMAND: "",
    FieldType.TEXT_LIST: "One on each line.",
    FieldType.TEXT_MAP: "One name=value on each line.",
    FieldType.OBJECT_LIST: "A list in YAML.",
}
# A form's rarely used fields begin with the first of these types.
RARE = (FieldType.TEXT_MAP, FieldType.OBJECT_LIST)


@dataclass(frozen=True)
class Input:
    field: FormField
    text: str

    @property
    def is_multiline(self) -> bool:
        return self.field.type in LAYOUTS

    @property
    def is_wide(self) -> bool:
        return self.is_multiline or self.field.required

    @property
    def help(self) -> str:
        # Only the shell command can be typed here.
        own = self.field.help.replace(", or a list of arguments", "")
        return f"{own} {LAYOUTS.get(self.field.type, '')}".strip()

    @property
    def placeholder(self) -> str:
        return _text_of(self.field, self.field.default)


def inputs_of(form: Form, typed: Mapping[str, str]) -> tuple[list[Input], list[Input]]:
    """The common ones, and the rest."""
    inputs = [Input(field, typed.get(field.name, "")) for field in form.fields]
    common = list(takewhile(lambda each: each.field.type not in RARE, inputs))
    return common, inputs[len(common) :]


def read_inputs(form: Form, typed: Mapping[str, str]) -> tuple[Json, list[Finding]]:
    """The document, less the inputs that cannot be read. The pipeline refuses values of the wrong type."""
    document: Json = {"form": form.name}
    errors = []
    for field in form.fields:
        try:
            if text := typed.get(field.name, "").replace("\r\n", "\n").strip():
                document[field.name] = _value_of(field, text)
            elif field.type == FieldType.BOOLEAN and field.default:
                document[field.name] = False
        except InvalidJobError as invalid:
            errors += [Finding(ROOT / field.name, error.code, error.message) for error in invalid.errors]
    return document, errors


def as_typed(form: Form, document: Json) -> dict[str, str] | None:
    """None if the inputs cannot hold the document exactly, as with a command that is a list."""
    typed = {field.name: _text_of(field, document.get(field.name, _ticked(field))) for field in form.fields}
    is_cut = any("\n" in typed[field.name] for field in form.fields if field.type not in LAYOUTS)
    is_offered = all(typed[field.name] in ("", *field.choices) for field in form.fields if field.choices)
    is_same = _loosely(read_inputs(form, typed)[0]) == _loosely(document)
    return typed if is_same and is_offered and not is_cut else None


def blank(form: Form) -> dict[str, str]:
    return as_typed(form, {"form": form.name}) or {}


def _ticked(field: FormField) -> bool | None:
    return field.default if field.type == FieldType.BOOLEAN else None


def _loosely(value: Any) -> Any:
    """Without the differences that no field heeds: 4 is "4", and false is the same as not given."""
    if isinstance(value, dict):
        return {key: _loosely(item) for key, item in value.items() if item is not False}
    return str(value) if type(value) in (int, float) else value


def _value_of(field: FormField, text: str) -> Any:
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    match field.type:
        case FieldType.INTEGER if re.fullmatch(r"[-+]?[0-9]{1,18}", text):
            return int(text)
        case FieldType.BOOLEAN:
            return True
        case FieldType.TEXT_LIST:
            return lines
        case FieldType.TEXT_MAP:
            return _mapping_of(lines)
        case FieldType.OBJECT_LIST:
            return [document.value for document in read_documents(text)]
    return text


def _mapping_of(lines: list[str]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for line in lines:
        name, has_value, value = (part.strip() for part in line.partition("="))
        if not (name and has_value):
            raise InvalidJobError(
                [Finding(ROOT, "invalid", f"must have name=value on each line, not {line[:80]}")]
            )
        if name in mapping:
            raise InvalidJobError([Finding(ROOT, "duplicate", f"has {name[:80]} twice; keep one")])
        mapping[name] = value
    return mapping


def _text_of(field: FormField, value: Any) -> str:
    if value is None or value is False:
        return ""
    if field.type == FieldType.OBJECT_LIST:
        return dump_yaml([value])
    if isinstance(value, dict):
        return "\n".join(f"{name}={item}" for name, item in value.items())
    return "\n".join(map(str, value)) if isinstance(value, list) else str(value)
