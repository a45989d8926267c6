"""A policy from a file, for checks with no server."""

from contextlib import suppress
from dataclasses import fields

from jobsvc.specs.findings import ROOT, InvalidJobError
from jobsvc.specs.policy.terms import DEVICE_CLAIM, PLACEMENT_FIELDS, Level, Policy
from jobsvc.specs.reading import read_documents
from jobsvc.specs.report import Report, TooManyErrorsError
from jobsvc.specs.schemas import BOOLEAN, QUANTITY, TEXT, Schema, choice, integer, list_of, matching, record
from jobsvc.specs.shape import Shape

_QUANTITIES = ("default_cpu", "default_memory")
_SPECIAL = dict.fromkeys(_QUANTITIES, QUANTITY) | {
    "pod_security": choice(*(level.value for level in Level)),
    "allowed_device_claims": list_of(matching(DEVICE_CLAIM, "NAME=RESOURCE:COUNT, NAME=none or *")),
}


def read_policy(text: str) -> Policy:
    """The API's fields, as YAML or JSON. Those left out have their defaults. Raises InvalidJobError."""
    documents, report = read_documents(text), Report()
    terms = dict(documents[0].value) if documents else {}
    # The API writes a default request that is switched off as empty text.
    blank = {name: terms.pop(name) for name in _QUANTITIES if terms.get(name) == ""}
    schema = {
        field.name: _SPECIAL.get(field.name) or _schema_like(field.default)
        for field in fields(Policy)
        if field.name not in PLACEMENT_FIELDS
    }
    with suppress(TooManyErrorsError):
        if len(documents) > 1:
            report.error(ROOT, "invalid_value", f"must hold one policy, not {len(documents)} documents")
        Shape(record(schema)).conform(terms, report)
    if report.errors:
        raise InvalidJobError(report.errors)
    return Policy(**terms, **blank)


def _schema_like(default: object) -> Schema:
    if isinstance(default, tuple):
        return list_of(TEXT)
    return BOOLEAN if isinstance(default, bool) else integer()
