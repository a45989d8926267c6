"""Who is calling, and what they may do in a tenant. Every way into the service starts here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from django.contrib.auth.models import User
from django.db.models import OuterRef, QuerySet, Subquery

from jobsvc.tenants.errors import ForbiddenError, NotFoundError
from jobsvc.tenants.models import Membership, Role, Tenant, Token


@dataclass(frozen=True)
class Caller:
    user: User
    via: Literal["api", "portal", "admin", "command"]
    token: Token | None = None

    @property
    def service_token(self) -> Token | None:
        return self.token if self.token and self.token.tenant_id else None

    @property
    def name(self) -> str:
        return f"token:{self.service_token.name}" if self.service_token else self.user.username

    @property
    def is_platform_admin(self) -> bool:
        return self.user.is_superuser and not self.service_token

    def require_platform_admin(self) -> None:
        if not self.is_platform_admin:
            raise ForbiddenError("platform_admin_required", "Only a platform admin can do this.")


@dataclass(frozen=True)
class Access:
    """A caller's standing in one tenant."""

    caller: Caller
    tenant: Tenant
    role: Role

    def has(self, role: Role) -> bool:
        return self.role.rank >= role.rank

    def require(self, role: Role) -> None:
        if not self.has(role):
            message = f"This needs the {role.value} role in {self.tenant.name}; you have {self.role.value}."
            raise ForbiddenError("role_required", message)

    def confirm(self) -> None:
        """For a response that goes on for hours: refuses once the caller could no longer ask for it."""
        user = User.objects.filter(pk=self.caller.user.pk, is_active=True).first()
        token = self.caller.token and Token.objects.filter(pk=self.caller.token.pk).first()
        if not user or (self.caller.token and not (token and token.is_valid)):
            raise ForbiddenError("access_ended", "Your token or your account is no longer valid.")
        access_to(replace(self.caller, user=user), self.tenant.name)


def visible_tenants(caller: Caller) -> QuerySet[Tenant]:
    tenants = Tenant.objects.select_related("cluster")
    if caller.service_token:
        tenants = tenants.filter(tokens=caller.service_token)
    return tenants if caller.user.is_superuser else tenants.filter(memberships__user=caller.user)


def access_to(caller: Caller, tenant_name: str) -> Access:
    """Read anew on every request, so that leaving a tenant or losing a role takes effect at once."""
    for access in _access_among(caller, visible_tenants(caller).filter(name=tenant_name)):
        return access
    raise NotFoundError("tenant_not_found", f"You have no tenant named {tenant_name!r}.")


def all_access(caller: Caller) -> list[Access]:
    return list(_access_among(caller, visible_tenants(caller)))


def _access_among(caller: Caller, tenants: QuerySet[Tenant]) -> Iterator[Access]:
    member_role = Membership.objects.filter(tenant=OuterRef("pk"), user=caller.user).values("role")
    for tenant in tenants.annotate(member_role=Subquery(member_role)):
        role = Role.ADMIN if caller.user.is_superuser else Role(tenant.member_role)
        if caller.service_token:
            role = min(role, Role(caller.service_token.role), key=lambda role: role.rank)
        yield Access(caller, tenant, role)
