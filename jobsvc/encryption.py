"""Secrets that the service has to read back, stored so that a copy of the database does not show them."""

import base64
from collections.abc import Iterator
from functools import cache
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.apps import apps
from django.conf import settings
from django.db import models


class EncryptedField(models.TextField[str, str | None]):
    """Reads as None if no key opens it, so that its row can still be listed and deleted."""

    def get_prep_value(self, value: str | None) -> str | None:
        return None if value is None else _cipher().encrypt(value.encode()).decode()

    def from_db_value(self, value: str, *_: Any) -> str | None:
        try:
            return _cipher().decrypt(value).decode()
        except InvalidToken:
            return None


def encrypted_fields() -> Iterator[tuple[type[models.Model], str]]:
    for model in apps.get_models():
        yield from ((model, field.name) for field in model._meta.fields if isinstance(field, EncryptedField))


def _cipher() -> MultiFernet:
    """Writes with the first key, and reads with any."""
    return MultiFernet(map(_fernet, [settings.SECRET_KEY, *settings.OLD_SECRET_KEYS]))


@cache
def _fernet(secret: str) -> Fernet:
    key = HKDF(SHA256(), length=32, salt=None, info=b"jobsvc stored secrets").derive(secret.encode())
    return Fernet(base64.urlsafe_b64encode(key))
