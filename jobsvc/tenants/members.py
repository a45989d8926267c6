"""Who belongs to a tenant."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from jobsvc.tenants.access import Access
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import NotFoundError
from jobsvc.tenants.models import Membership, Role


def members_of(access: Access) -> QuerySet[Membership]:
    access.require(Role.ADMIN)
    return access.tenant.memberships.select_related("user").order_by("user__username")


@transaction.atomic
def set_member(access: Access, username: str, role: Role) -> Membership:
    access.require(Role.ADMIN)
    user = User.objects.filter(username=username).first()
    if user is None:
        raise NotFoundError("user_not_found", f"There is no user {username!r}; a platform admin can add one.")
    membership, _ = access.tenant.memberships.update_or_create(user=user, defaults={"role": role})
    audit(access.caller, access.tenant, "member.set", username, role=role)
    return membership


@transaction.atomic
def remove_member(access: Access, username: str) -> None:
    removed, _ = members_of(access).filter(user__username=username).delete()
    if not removed:
        raise NotFoundError("member_not_found", f"{username!r} is not a member of {access.tenant.name}.")
    # They would otherwise come back to life if their maker joined again.
    tokens = access.tenant.tokens.filter(user__username=username, revoked_at=None)
    audit(
        access.caller,
        access.tenant,
        "member.remove",
        username,
        tokens=tokens.update(revoked_at=timezone.now()),
    )
