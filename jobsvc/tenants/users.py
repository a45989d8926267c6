"""The platform's people and how they log in, which only platform admins set."""

from collections.abc import Mapping
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from jobsvc.specs.findings import ROOT, Finding
from jobsvc.tenants.access import Caller
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import ConflictError, InvalidError, NotFoundError
from jobsvc.tenants.lookalikes import lookalike_of
from jobsvc.tenants.validation import problems_with
from jobsvc.tenants.withdrawal import end_logins, keep_to_memberships


def all_users(caller: Caller) -> QuerySet[User]:
    caller.require_platform_admin()
    return User.objects.prefetch_related("memberships__tenant")


def find_user(caller: Caller, username: str) -> User:
    if user := all_users(caller).filter(username=username).first():
        return user
    raise NotFoundError("user_not_found", f"There is no user {username!r}.")


def create_user(
    caller: Caller, *, username: str, email: str = "", password: str | None = None, oidc_subject: str = ""
) -> User:
    """They belong to no tenant yet. Without a password, they can sign in only through OIDC."""
    caller.require_platform_admin()
    user = User(username=User.normalize_username(username), email=email)
    user.set_password(password)
    if errors := problems_with(user) + problems_with_password(user, password):
        raise InvalidError(errors)
    if twin := user_like(user.username):
        remedy = (
            "" if twin == user.username else f", for whom {username!r} could be taken; choose another name"
        )
        raise ConflictError("user_exists", f"There is already a user {twin!r}{remedy}.")
    try:
        with transaction.atomic():
            caller.hold().require_platform_admin()
            user.save()
            audit(caller, None, "user.create", user.username)
            if oidc_subject:
                link_oidc(caller, user, oidc_subject)
    except IntegrityError:
        raise ConflictError("user_exists", f"There is already a user {username!r}.") from None
    return user


def user_like(username: str) -> str | None:
    """The name of a user for whom someone of this name could pass."""
    return lookalike_of(username, User.objects.values_list("username", flat=True))


@transaction.atomic
def change_user(caller: Caller, user: User, changes: Mapping[str, Any]) -> None:
    """Changes `email`, `is_active` or `is_superuser`. A name stays, as jobs and audit entries hold it."""
    caller.require_platform_admin()
    for name in ("is_active", "is_superuser"):
        if user.pk == caller.user.pk and changes.get(name) is False:
            raise InvalidError.at(name, "own_account", "You would lock yourself out; ask another admin.")
    caller.hold(along_with=user.username).require_platform_admin()
    before = User.objects.get(pk=user.pk)
    for name, value in changes.items():
        setattr(user, name, value)
    if errors := problems_with(user):
        raise InvalidError(errors)
    user.save(update_fields=changes)
    after = User.objects.get(pk=user.pk)
    # On switching on too, for whatever reached the database while they were being switched off.
    if after.is_active != before.is_active:
        end_logins(after)
    if before.is_active > after.is_active or before.is_superuser > after.is_superuser:
        keep_to_memberships(caller, after)
    if changes:
        audit(caller, None, "user.change", user.username, **changes)


@transaction.atomic
def set_password(caller: Caller, user: User, password: str | None) -> None:
    """Ends their sessions. With None, they can sign in only through OIDC."""
    caller.require_platform_admin()
    if errors := problems_with_password(user, password):
        raise InvalidError(errors)
    user.set_password(password)
    user.save(update_fields=["password"])
    audit(caller, None, "user.password", user.username, removed=password is None)


def oidc_subject_of(user: User) -> str:
    accounts = SocialAccount.objects.filter(user=user, provider=settings.OIDC_ISSUER)
    return accounts.values_list("uid", flat=True).first() or ""


@transaction.atomic
def link_oidc(caller: Caller, user: User, subject: str) -> None:
    """Replaces the user's link to the provider. A blank subject removes it."""
    caller.require_platform_admin()
    if not settings.OIDC_ISSUER:
        raise InvalidError.at("oidc_subject", "no_provider", "Set JOBSVC_OIDC_ISSUER first.")
    accounts = SocialAccount.objects.filter(provider=settings.OIDC_ISSUER)
    accounts.filter(user=user).delete()
    if subject:
        if len(subject) > (longest := SocialAccount.uid.field.max_length):
            raise InvalidError.at("oidc_subject", "too_long", f"Use at most {longest} characters.")
        link, is_new = accounts.get_or_create(
            provider=settings.OIDC_ISSUER, uid=subject, defaults={"user": user}
        )
        if not is_new:
            raise InvalidError.at(
                "oidc_subject", "taken", f"It is linked to {link.user}; remove that link first."
            )
    audit(caller, None, "user.oidc", user.username, oidc_subject=subject)


def problems_with_password(user: User, password: str | None) -> list[Finding]:
    try:
        if password is not None:
            validate_password(password, user)
    except ValidationError as weak:
        return [Finding(ROOT / "password", "invalid", message) for message in weak.messages]
    return []
