"""A model's own validation, in the form that service functions refuse with."""

from collections.abc import Collection

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db.models import Model

from jobsvc.specs.findings import ROOT, FieldPath, Finding


def problems_with(row: Model, path: FieldPath = ROOT, exclude: Collection[str] = ()) -> list[Finding]:
    """Uniqueness is left to the database, which alone can decide it."""
    try:
        row.full_clean(exclude, validate_unique=False, validate_constraints=False)
    except ValidationError as invalid:
        return [
            Finding(path if field == NON_FIELD_ERRORS else path / field, "invalid", message)
            for field, messages in invalid.message_dict.items()
            for message in messages
        ]
    return []
