"""Who is calling, and what they may do in a tenant. Every way into the service starts here."""

from dataclasses import dataclass, replace
from typing import Any, Literal
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import OuterRef, Q, QuerySet, Subquery, Value

from jobsvc.database.compiled import compiled
from jobsvc.tenants.errors import ForbiddenError, NotFoundError
from jobsvc.tenants.models import WITH_PLACEMENTS, Membership, Role, Tenant, Token


@dataclass(frozen=True)
class Caller:
    user: User
    via: Literal["api", "portal", "admin", "command", "schedule"]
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

    def confirmed(self) -> "Caller":
        """As they are now, which may be long after their request began."""
        user = User.objects.filter(pk=self.user.pk, is_active=True).first()
        token = self.token and Token.objects.filter(pk=self.token.pk).first()
        if not user or (self.token and not (token and token.is_valid)):
            raise ForbiddenError("access_ended", "Your token or your account is no longer valid.")
        return replace(self, user=user, token=token)

    def hold(self, along_with: str = "") -> "Caller":
        """Confirms them, in a transaction that gives access or takes it away.

        All such transactions lock the row of each user concerned, so none can miss what another adds.
        `along_with` names a second user.
        """
        users = User.objects.filter(Q(pk=self.user.pk) | Q(username=along_with)).order_by("id")
        list(users.select_for_update(no_key=True).values_list("id"))
        return self.confirmed()


@dataclass(frozen=True)
class Access:
    """What a caller may do in one tenant."""

    caller: Caller
    tenant: Tenant
    role: Role

    def has(self, role: Role) -> bool:
        return self.role.rank >= role.rank

    def require(self, role: Role) -> None:
        if not self.has(role):
            message = f"This needs the {role.value} role in {self.tenant.name}; you have {self.role.value}."
            raise ForbiddenError("role_required", message)
        # Only platform admins get here, who may still read its records.
        if self.tenant.archived_at and role is Role.SUBMITTER:
            raise ForbiddenError("tenant_archived", f"{self.tenant.name} is archived; restore it first.")

    def confirm(self) -> None:
        """For a response that goes on for hours: refuses once the caller could no longer ask for it."""
        access_to(self.caller.confirmed(), self.tenant.name)

    def hold(self, role: Role, along_with: str = "") -> None:
        """Like `Caller.hold`, and requires that they still have the role."""
        self.require(role)
        access_to(self.caller.hold(along_with), self.tenant.name).require(role)


def visible_tenants(caller: Caller) -> QuerySet[Tenant]:
    return _tenants_open_to(*_credentials(caller)).prefetch_related(WITH_PLACEMENTS)  # type: ignore[no-redef]


def access_to(caller: Caller, tenant_name: str) -> Access:
    """Read anew on every request, so that leaving a tenant or losing a role takes effect at once."""
    for tenant in _open_tenants_named(tenant_name, *_credentials(caller)):
        return _access(caller, tenant)
    raise NotFoundError("tenant_not_found", f"You have no tenant named {tenant_name!r}.")


def all_access(caller: Caller) -> list[Access]:
    return [_access(caller, tenant) for tenant in visible_tenants(caller)]


def _credentials(caller: Caller) -> tuple[int, bool, UUID | None]:
    return caller.user.pk, caller.user.is_superuser, caller.service_token.pk if caller.service_token else None


def _tenants_open_to(user: int, is_superuser: bool, service_token: UUID | None) -> QuerySet[Tenant]:
    """Each with the `user_role` of the user. Only a platform admin sees the archived ones."""
    tenants = Tenant.objects.all()
    if service_token is not None:
        tenants = tenants.filter(tokens=service_token, archived_at=None)
    if is_superuser:
        return tenants.annotate(user_role=Value(Role.ADMIN.value))
    role = Membership.objects.filter(tenant=OuterRef("pk"), user=user).order_by().values("role")
    return tenants.annotate(user_role=Subquery(role)).filter(user_role__isnull=False, archived_at=None)


@compiled
def _open_tenants_named(name: str, *credentials: Any) -> QuerySet[Tenant]:
    return _tenants_open_to(*credentials).filter(name=name).order_by()


def _access(caller: Caller, tenant: Tenant) -> Access:
    role = Role(vars(tenant)["user_role"])
    if caller.service_token:
        role = min(role, Role(caller.service_token.role), key=lambda role: role.rank)
    return Access(caller, tenant, role)
