"""Bearer tokens: making, checking and revoking them."""

import hashlib
import secrets
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from jobsvc.database.compiled import compiled
from jobsvc.tenants.access import Access, Caller
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import ForbiddenError, InvalidError, NotFoundError
from jobsvc.tenants.models import Role, Tenant, Token

# Lets secret scanners and people tell what a leaked string is.
PREFIX = "jobsvc_"
DEFAULT_DAYS = 90
MAX_DAYS = 730
# Finer than this would make every request a write.
LAST_USE_PRECISION = timedelta(minutes=1)


def digest_of(secret: str) -> str:
    # A slow hash adds nothing for 256 random bits.
    return hashlib.sha256(secret.encode()).hexdigest()


@compiled
def _tokens_with(digest: str) -> QuerySet[Token]:
    return Token.objects.select_related("user").filter(digest=digest).order_by()


def authenticate(secret: str) -> Caller | None:
    token = next(iter(_tokens_with(digest_of(secret))), None)
    if token is None or not token.is_valid or not token.user.is_active:
        return None
    now = timezone.now()
    if not token.last_used_at or now - token.last_used_at > LAST_USE_PRECISION:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return Caller(token.user, "api", token)


def service_tokens(access: Access) -> QuerySet[Token]:
    access.require(Role.ADMIN)
    return access.tenant.tokens.select_related("user")


def personal_tokens(caller: Caller) -> QuerySet[Token]:
    _require_person(caller)
    return caller.user.tokens.filter(tenant=None).select_related("user")


def all_tokens(caller: Caller) -> QuerySet[Token]:
    caller.require_platform_admin()
    return Token.objects.select_related("user", "tenant")


@transaction.atomic
def create_service_token(
    access: Access, name: str, role: Role, days: int = DEFAULT_DAYS
) -> tuple[Token, str]:
    """The token and its secret, which cannot be had again."""
    access.hold(Role.ADMIN)
    return _create(access.caller, access.tenant, name, role, days)


@transaction.atomic
def create_personal_token(caller: Caller, name: str, days: int = DEFAULT_DAYS) -> tuple[Token, str]:
    _require_person(caller)
    return _create(caller.hold(), None, name, "", days)


@transaction.atomic
def revoke_token(caller: Caller, among: QuerySet[Token], token_id: UUID) -> None:
    """Also all that it made, and that those made.

    `among` is what the caller may manage: `service_tokens`, `personal_tokens` or `all_tokens`.
    """
    token = among.filter(pk=token_id).first()
    if token is None:
        raise NotFoundError("token_not_found", "There is no such token.")
    caller.hold(along_with=token.user.username)
    tokens, generation = Token.objects.select_related("tenant"), [token.pk]
    while generation:
        for each in tokens.filter(pk__in=generation, revoked_at=None):
            tokens.filter(pk=each.pk).update(revoked_at=timezone.now())
            audit(caller, each.tenant, "token.revoke", each.name, id=str(each.id))
        generation = list(tokens.filter(parent__in=generation).values_list("id", flat=True))


def _require_person(caller: Caller) -> None:
    if caller.service_token:
        raise ForbiddenError("person_required", "A service token cannot manage personal tokens.")


def _create(caller: Caller, tenant: Tenant | None, name: str, role: str, days: int) -> tuple[Token, str]:
    if not name.isprintable():
        raise InvalidError.at(
            "name", "invalid", "Leave out line breaks and other characters that do not print."
        )
    secret = PREFIX + secrets.token_urlsafe(32)
    expires_at = timezone.now() + timedelta(days=days)
    # Otherwise a token could keep itself alive for ever through its offspring.
    if caller.token and caller.token.expires_at:
        expires_at = min(expires_at, caller.token.expires_at)
    token = Token.objects.create(
        name=name,
        digest=digest_of(secret),
        user=caller.user,
        tenant=tenant,
        role=role,
        expires_at=expires_at,
        parent=caller.token,
    )
    audit(caller, tenant, "token.create", name, id=str(token.id), role=role)
    return token, secret
