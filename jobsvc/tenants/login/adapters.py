"""Where our login differs from django-allauth's. docs/login.md gives the rules."""

import logging
from typing import Any, NoReturn

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount, SocialLogin
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import redirect

from jobsvc.tenants.access import Caller
from jobsvc.tenants.audit import audit
from jobsvc.tenants.users import user_like

logger = logging.getLogger(__name__)


def refuse_login(request: HttpRequest, message: str) -> NoReturn:
    messages.error(request, message)
    raise ImmediateHttpResponse(redirect("account_login"))


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        # allauth adds the Host header, whose port the client is free to vary.
        return str(credentials["username"])

    def respond_user_inactive(self, request: HttpRequest, user: User) -> NoReturn:
        refuse_login(request, "Your account is switched off. A platform admin can switch it on.")

    @transaction.atomic
    def set_password(self, user: User, password: str) -> None:
        super().set_password(user, password)
        audit(Caller(user, "portal"), None, "user.password", user.username)


class OidcAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """allauth has looked the issuer and `sub` up. No other claim ever leads to an existing user."""
        if sociallogin.state.get("process") != "login":
            refuse_login(request, "Only a platform admin can link an account to single sign-on.")
        if sociallogin.is_existing:
            return
        if not (settings.OIDC_CREATE_USERS and _create_user(sociallogin.user, sociallogin.account)):
            refuse_login(
                request,
                "No account is linked to your sign-on. "
                f"Ask a platform admin for one, and give them this subject: {sociallogin.account.uid}",
            )

    def on_authentication_error(self, request: HttpRequest, provider: object, **cause: Any) -> NoReturn:
        logger.warning("Single sign-on failed: %s", cause.get("exception") or cause.get("error"))
        refuse_login(request, "Single sign-on did not finish. Try again, or ask a platform admin.")


@transaction.atomic
def _create_user(user: User, account: SocialAccount) -> bool:
    """With no password and no tenant. Not if the name is taken, or could pass for another's."""
    # allauth reads only the userinfo, and Entra has this claim only in the ID token.
    in_token = account.extra_data.get("id_token", {}).get("preferred_username")
    user.username = user.username or in_token or user.email
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError:
        return False
    if not user.username.isascii() or user_like(user.username):
        return False
    user.save()
    account.user = user
    account.save()
    audit(Caller(user, "portal"), None, "user.create", user.username, oidc_subject=account.uid)
    return True
