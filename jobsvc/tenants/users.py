"""Adding people to the platform."""

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from jobsvc.specs.findings import ROOT, Finding
from jobsvc.tenants.access import Caller
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import ConflictError, InvalidError
from jobsvc.tenants.validation import problems_with


def create_user(caller: Caller, *, username: str, email: str = "", password: str | None = None) -> User:
    """They belong to no tenant yet. Without a password, they can sign in only through OIDC."""
    caller.require_platform_admin()
    user = User(username=User.normalize_username(username), email=email)
    user.set_password(password)
    errors = problems_with(user)
    try:
        if password is not None:
            validate_password(password, user)
    except ValidationError as weak:
        errors += [Finding(ROOT / "password", "invalid", message) for message in weak.messages]
    if errors:
        raise InvalidError(errors)
    taken = ConflictError("user_exists", f"There is already a user {username!r}.")
    # Two names that differ only in case would pass for each other in the audit record.
    if User.objects.filter(username__iexact=user.username).exists():
        raise taken
    try:
        with transaction.atomic():
            user.save()
            audit(caller, None, "user.create", user.username)
    except IntegrityError:
        raise taken from None
    return user
