"""Who belongs to a tenant."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from jobsvc.tenants.access import Access
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import ConflictError, NotFoundError
from jobsvc.tenants.models import Membership, Role
from jobsvc.tenants.withdrawal import end_access, lower_tokens


def members_of(access: Access) -> QuerySet[Membership]:
    access.require(Role.ADMIN)
    return access.tenant.memberships.select_related("user").order_by("user__username")


@transaction.atomic
def add_member(access: Access, username: str, role: Role) -> Membership:
    """Refuses someone who is a member already."""
    if present := _held_membership(access, username):
        message = f"{username} is already a member, as {present.role}; change their role instead."
        raise ConflictError("member_exists", message)
    return _give_role(access, _find_user(username), role)


@transaction.atomic
def change_role(access: Access, username: str, role: Role) -> Membership:
    """Refuses someone who is not a member."""
    return _give_role(access, _find_member(access, username).user, role)


@transaction.atomic
def set_member(access: Access, username: str, role: Role) -> Membership:
    """Adds them, or changes their role."""
    _held_membership(access, username)
    return _give_role(access, _find_user(username), role)


@transaction.atomic
def remove_member(access: Access, username: str) -> None:
    membership = _find_member(access, username)
    _keep_an_admin(access, membership.user)
    membership.delete()
    revoked = end_access(access.caller, membership.user, access.tenant)
    audit(access.caller, access.tenant, "member.remove", username, tokens=revoked)


def _held_membership(access: Access, username: str) -> Membership | None:
    """It stays as it is, and so does the caller's own access, until the transaction ends."""
    access.hold(Role.ADMIN, along_with=username)
    return members_of(access).filter(user__username=username).first()


def _find_member(access: Access, username: str) -> Membership:
    if membership := _held_membership(access, username):
        return membership
    raise NotFoundError("member_not_found", f"{username!r} is not a member of {access.tenant.name}.")


def _find_user(username: str) -> User:
    if user := User.objects.filter(username=username).first():
        return user
    similar = User.objects.filter(username__iexact=username).first()
    remedy = f"did you mean {similar.username!r}?" if similar else "a platform admin can add one."
    raise NotFoundError("user_not_found", f"There is no user {username!r}; {remedy}")


def _give_role(access: Access, user: User, role: Role) -> Membership:
    if role != Role.ADMIN:
        _keep_an_admin(access, user)
    membership, _ = access.tenant.memberships.update_or_create(user=user, defaults={"role": role})
    lower_tokens(user, access.tenant, Role(role))
    audit(access.caller, access.tenant, "member.set", user.username, role=role)
    return membership


def _keep_an_admin(access: Access, leaving: User) -> None:
    """A platform admin may leave a tenant without one, as they can give it another."""
    if leaving.pk != access.caller.user.pk or leaving.is_superuser:
        return
    # Locked, or two admins could step down at once, each counting on the other.
    admins = access.tenant.memberships.filter(role=Role.ADMIN, user__is_active=True).order_by("id")
    if [each.user_id for each in admins.select_for_update(of=["self"])] == [leaving.pk]:
        message = f"You are the only admin of {access.tenant.name}; make someone else an admin first."
        raise ConflictError("last_admin", message)
