"""Writing the audit record. Call it in the transaction that makes the change."""

from jobsvc.tenants.access import Caller
from jobsvc.tenants.models import AuditEntry, Tenant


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
