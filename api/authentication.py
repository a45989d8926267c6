from django.contrib.auth.models import User
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from jobsvc.tenants.access import Caller
from jobsvc.tenants.tokens import authenticate


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Caller] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        caller = authenticate(secret.strip())
        if caller is None:
            raise AuthenticationFailed("The token is unknown, expired or revoked.", "invalid_token")
        return caller.user, caller

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
