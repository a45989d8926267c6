"""The audit record. Write to it in the transaction that makes the change."""

from datetime import date, datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from jobsvc.tenants.access import Access, Caller
from jobsvc.tenants.models import AuditEntry, Role, Tenant

# Begins the name under which a service token acts.
TOKEN = "token:"


def audit_entry(
    caller: Caller, tenant: Tenant | None, action: str, subject: str, **detail: object
) -> AuditEntry:
    if caller.token:
        detail["token"] = str(caller.token.id)
    return AuditEntry(
        tenant=tenant,
        actor=caller.name,
        user=caller.user.username,
        via=caller.via,
        action=action,
        subject=subject,
        detail=detail,
    )


def audit(caller: Caller, tenant: Tenant | None, action: str, subject: str, **detail: object) -> None:
    audit_entry(caller, tenant, action, subject, **detail).save()


def tenant_audit(access: Access) -> QuerySet[AuditEntry]:
    access.require(Role.ADMIN)
    return access.tenant.audit.all()


def platform_audit(caller: Caller) -> QuerySet[AuditEntry]:
    caller.require_platform_admin()
    return AuditEntry.objects.select_related("tenant")


def matching_entries(
    entries: QuerySet[AuditEntry],
    *,
    user: str = "",
    token: str = "",
    action: str = "",
    subject: str = "",
    after: datetime | None = None,
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[AuditEntry]:
    """Those that meet every filter that is given. docs/tenancy.md says what each takes."""
    filters = [
        (user, Q(actor=user) if user.startswith(TOKEN) else Q(user=user)),
        (token, Q(actor=TOKEN + token.removeprefix(TOKEN)) | _has_id("token", token)),
        (action, _is_action(action.lower())),
        (subject, Q(subject=subject) | _has_id("id", subject)),
        (after, Q(at__gt=after)),
        (since, Q(at__date__gte=since)),
        (until, Q(at__date__lte=until)),
    ]
    return entries.filter(*(condition for given, condition in filters if given))


def _is_action(word: str) -> Q:
    """A whole action, or either half of one."""
    return (
        Q(action=word) if "." in word else Q(action__startswith=f"{word}.") | Q(action__endswith=f".{word}")
    )


def _has_id(key: str, text: str) -> Q:
    try:
        return Q(detail__contains={key: str(UUID(text))})
    except ValueError:
        return Q()
