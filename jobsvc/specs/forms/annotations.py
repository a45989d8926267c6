"""What a job tells the service itself: a field of every short form, and an annotation of a manifest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from jobsvc.specs.findings import Json
from jobsvc.specs.forms import FormField
from jobsvc.specs.metadata import ANNOTATIONS
from jobsvc.specs.report import Report, show

T = TypeVar("T")


def as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "true" if value else ""
    return ",".join(value) if isinstance(value, list) else str(value)


@dataclass(frozen=True)
class JobAnnotation(Generic[T]):
    key: str
    field: FormField
    # Raises ValueError with what the text must be, as in "must be a whole number".
    parse: Callable[[str], T]
    # From the field's value. An empty text leaves the annotation out.
    write: Callable[[Any], str] = as_text

    def read(self, metadata: Json) -> T | None:
        """From the metadata of a checked manifest, or of its plan. None if the job does not say."""
        text = metadata.get("annotations", {}).get(self.key)
        return None if text is None else self.parse(text)

    def check(self, metadata: Json, report: Report) -> None:
        try:
            self.read(metadata)
        except ValueError as error:
            text = metadata["annotations"][self.key]
            report.error(ANNOTATIONS / self.key, "invalid_value", f"{error}, not {show(text)}")
