"""Reading JSON that another version of the service may have written."""

from dataclasses import fields
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from jobsvc.specs.findings import Json

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Record = TypeVar("Record", bound="DataclassInstance")


def from_stored(record: type[Record], stored: Json) -> Record:
    """Leaves out the fields that a later version added, so that two versions can run side by side."""
    known = _field_names(record)
    return record(**{name: value for name, value in stored.items() if name in known})


@cache
def _field_names(record: "type[DataclassInstance]") -> frozenset[str]:
    return frozenset(field.name for field in fields(record))
