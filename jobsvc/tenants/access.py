"""Who is calling, and what they may do in a tenant. Every way into the service starts here."""

from dataclasses import dataclass, replace
from typing import Literal

from django.contrib.auth.models import User
from django.db.models import BigIntegerField, CharField, Expression, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from jobsvc.sql import Prepared, Slot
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
    return _tenants_open_to(*map(Value, _credentials(caller)))


def access_to(caller: Caller, tenant_name: str) -> Access:
    """Read anew on every request, so that leaving a tenant or losing a role takes effect at once."""
    for tenant in _named(tenant_name, *_credentials(caller)):
        return _access(caller, tenant)
    raise NotFoundError("tenant_not_found", f"You have no tenant named {tenant_name!r}.")


def all_access(caller: Caller) -> list[Access]:
    return [_access(caller, tenant) for tenant in visible_tenants(caller)]


def _credentials(caller: Caller) -> tuple[int, str | None, int | None]:
    role_everywhere = Role.ADMIN.value if caller.user.is_superuser else None
    return caller.user.id, role_everywhere, caller.service_token.tenant_id if caller.service_token else None


def _tenants_open_to(user: Expression, role_everywhere: Expression, only: Expression) -> QuerySet[Tenant]:
    member_role = Membership.objects.filter(tenant=OuterRef("pk"), user=user).values("role")
    return (
        Tenant.objects.select_related("cluster")
        .annotate(user_role=Coalesce(role_everywhere, Subquery(member_role), output_field=CharField()))
        .filter(user_role__isnull=False, pk=Coalesce(only, "pk", output_field=BigIntegerField()))
    )


@Prepared
def _named(name: Slot, *credentials: Slot) -> QuerySet[Tenant]:
    return _tenants_open_to(*credentials).filter(name=name).order_by()


def _access(caller: Caller, tenant: Tenant) -> Access:
    role = Role(vars(tenant)["user_role"])
    if caller.service_token:
        role = min(role, Role(caller.service_token.role), key=lambda role: role.rank)
    return Access(caller, tenant, role)
