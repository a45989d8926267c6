"""Taking away what came of someone's access. Callers hold the lock on that user's row."""

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db.models.functions import Now
from django.dispatch import Signal

from jobsvc.tenants.access import Caller
from jobsvc.tenants.models import Role, Tenant

# With `caller`, `user` and `tenant`, within the transaction. The apps above this one end what is theirs.
access_ended = Signal()


def end_access(caller: Caller, user: User, tenant: Tenant) -> int:
    """Returns how many service tokens it revoked. None of it comes back if they join again."""
    revoked = tenant.tokens.filter(user=user, revoked_at=None).update(revoked_at=Now())
    # A platform admin is still an admin of the tenant.
    if not (user.is_superuser and user.is_active):
        access_ended.send(Tenant, caller=caller, user=user, tenant=tenant)
    return revoked


def lower_tokens(user: User, tenant: Tenant, role: Role) -> None:
    """Their service tokens lose for good whatever role they have lost themselves."""
    if not user.is_superuser:
        higher = [each for each in Role if each.rank > role.rank]
        tenant.tokens.filter(user=user, role__in=higher, revoked_at=None).update(role=role)


def end_logins(user: User) -> None:
    user.tokens.filter(revoked_at=None).update(revoked_at=Now())
    # A session names its user only inside its signed data.
    for session in Session.objects.filter(expire_date__gt=Now()).iterator():
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()


def keep_to_memberships(caller: Caller, user: User) -> None:
    """For someone who is no longer a platform admin, or who has been switched off."""
    roles = dict(user.memberships.values_list("tenant", "role")) if user.is_active else {}
    for tenant in Tenant.objects.all():
        if tenant.pk in roles:
            lower_tokens(user, tenant, Role(roles[tenant.pk]))
        else:
            end_access(caller, user, tenant)
