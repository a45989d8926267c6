"""A job that is being written: in the inputs of a short form, or as text."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from jobsvc.portal.short_forms import as_typed, read_inputs
from jobsvc.specs.findings import Finding
from jobsvc.specs.forms import Form
from jobsvc.specs.kinds import all_forms
from jobsvc.specs.reading import read_documents
from jobsvc.specs.yaml_text import dump_yaml


@dataclass(frozen=True)
class Draft:
    # What is submitted.
    text: str = ""
    form: Form | None = None
    typed: Mapping[str, str] = field(default_factory=dict)
    # The inputs that `text` had to leave out.
    unreadable: list[Finding] = field(default_factory=list)

    @classmethod
    def of_inputs(cls, form: Form, typed: Mapping[str, str]) -> "Draft":
        document, unreadable = read_inputs(form, typed)
        return cls(dump_yaml([document]), form, typed, unreadable)

    @classmethod
    def of_source(cls, text: str) -> "Draft":
        """From an example or an earlier job: in its short form's inputs, if they can hold it."""
        document, *others = (each.value for each in read_documents(text))
        form = None if others else all_forms().get(str(document.get("form")))
        typed = form and as_typed(form, document)
        return cls.of_inputs(form, typed) if form and typed else cls(text)

    @property
    def is_blank(self) -> bool:
        return not (any(self.typed.values()) if self.form else self.text.strip())
