"""Handing values to the page after a redirect, once: a new secret, or what was typed into a refused form.

The session holds them encrypted and a short-lived cookie holds the key, so neither the database nor the
browser has them in the clear.
"""

import json
from typing import Any
from urllib.parse import urlsplit

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.http import HttpRequest, HttpResponse

COOKIE = "carried"
SECONDS = 300


def carry(request: HttpRequest, redirect: HttpResponse, **values: object) -> HttpResponse:
    """Returns the redirect, whose page gets the values from `take_carried`. That page must not be cached."""
    key, path = Fernet.generate_key(), urlsplit(redirect["Location"]).path
    request.session[_slot(path)] = Fernet(key).encrypt(json.dumps(values).encode()).decode()
    redirect.set_cookie(
        COOKIE,
        key.decode(),
        max_age=SECONDS,
        path=path,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return redirect


def take_carried(request: HttpRequest) -> dict[str, Any]:
    """Empty from the second time on."""
    sealed = request.session.pop(_slot(request.path), "")
    try:
        return dict(json.loads(Fernet(request.COOKIES[COOKIE]).decrypt(sealed)))
    except (KeyError, ValueError, InvalidToken):
        return {}


def _slot(path: str) -> str:
    return f"{COOKIE} {path}"
