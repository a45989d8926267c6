from collections.abc import Mapping

from django.contrib.auth.models import User
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from jobsvc.tenants.access import Caller
from jobsvc.tenants.rate_limit import count_request
from jobsvc.tenants.tokens import authenticate


def bearer_token(headers: Mapping[str, str]) -> str:
    scheme, _, secret = headers.get("Authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Caller] | None:
        secret = bearer_token(request.headers)
        if not secret:
            return None
        caller = authenticate(secret)
        if caller is None:
            raise AuthenticationFailed("The token is unknown, expired or revoked.", "invalid_token")
        count_request(caller)
        return caller.user, caller

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
