"""The audit record. Write to it in the transaction that makes the change."""

from django.db.models import QuerySet

from jobsvc.tenants.access import Access, Caller
from jobsvc.tenants.models import AuditEntry, Role, Tenant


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
