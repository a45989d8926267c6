"""Short forms: flat documents with a `form` key that expand to a manifest. A kind lists its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from jobsvc.specs.findings import Json
from jobsvc.specs.forms.nesting import keys_of
from jobsvc.specs.report import Report
from jobsvc.specs.schemas import (
    BOOLEAN,
    INT32_MAX,
    QUANTITY,
    TEXT,
    Schema,
    choice,
    integer,
    list_of,
    map_of,
    record,
)
from jobsvc.specs.shape import Shape
from jobsvc.specs.trees import clone

# Among the values that a form is built from: the keys of the ConfigMaps that came with it.
SENT_KEYS = "sent keys"


class FieldType(StrEnum):
    """What the command line and the portal need to know to offer a field."""

    TEXT = "text"
    INTEGER = "integer"
    BOOLEAN = "boolean"
    QUANTITY = "quantity"
    COMMAND = "command"  # A string for `sh -c`, or a list of arguments.
    TEXT_LIST = "text_list"
    TEXT_MAP = "text_map"
    OBJECT_LIST = "object_list"


_SCHEMAS: dict[FieldType, Schema] = {
    FieldType.TEXT: TEXT,
    FieldType.INTEGER: integer(-INT32_MAX),
    FieldType.BOOLEAN: BOOLEAN,
    FieldType.QUANTITY: QUANTITY,
    FieldType.COMMAND: {"type": ["string", "array"], "items": TEXT},
    FieldType.TEXT_LIST: list_of(TEXT),
    FieldType.TEXT_MAP: map_of(TEXT),
    FieldType.OBJECT_LIST: list_of({"type": "object"}),
}


@dataclass(frozen=True)
class FormField:
    name: str
    type: FieldType
    help: str
    default: Any = None
    required: bool = False
    choices: tuple[str, ...] = ()
    # Where the type's own schema is too wide or too narrow.
    schema: Schema | None = None


@dataclass(frozen=True)
class Form:
    name: str
    help: str
    fields: tuple[FormField, ...]
    # Gets every field's value: its default or None if it was left out or refused. It calls `report.trace`
    # for each value that it places, so that the manifest's errors are reported at the form's own fields.
    build: Callable[[Json, Report], Json]
    # Its name as a heading, where a capital letter is not enough.
    title: str = ""
    # It joins a command's words with spaces for the shell, so they must be quoted to stay as they were typed.
    joins_command: bool = False

    @cached_property
    def _shape(self) -> Shape:
        schemas = {
            field.name: field.schema or (choice(*field.choices) if field.choices else _SCHEMAS[field.type])
            for field in self.fields
        }
        return Shape(
            record({"form": TEXT} | schemas, [field.name for field in self.fields if field.required])
        )

    def expand(self, document: Json, report: Report, config_maps: Sequence[Json] = ()) -> Json:
        # A blank input in a web form, or an unset variable in a script, means "not given".
        values = {key: clone(value) for key, value in document.items() if value != ""}
        self._shape.conform(values, report)
        values = {field.name: values.get(field.name, clone(field.default)) for field in self.fields}
        return self.build(values | {SENT_KEYS: keys_of(config_maps)}, report)
