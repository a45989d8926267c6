"""A tenant's policy and approval rules. Members read them, and only platform admins set them."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction

from jobsvc.specs.findings import ROOT, Finding
from jobsvc.tenants.access import Access
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import InvalidError
from jobsvc.tenants.models import POLICY_FIELDS, ApprovalRule, Tenant
from jobsvc.tenants.namespaces import mark_outdated
from jobsvc.tenants.validation import problems_with


@transaction.atomic
def set_policy(access: Access, changes: Mapping[str, Any]) -> Tenant:
    """Changes some of `POLICY_FIELDS`. Jobs that were accepted before meet the change only if resumed."""
    access.caller.require_platform_admin()
    tenant = Tenant.objects.select_for_update(no_key=True).get(pk=access.tenant.pk)
    before = {name: getattr(tenant, name) for name in POLICY_FIELDS}
    changed = {name: value for name, value in changes.items() if value != before[name]}
    for name, value in changed.items():
        setattr(tenant, name, value)
    if errors := problems_with(tenant):
        raise InvalidError(errors)
    # A worker then brings the namespace's Pod Security label in step, or reads it anew if it is not ours.
    mark_outdated(tenant.placements.all())
    tenant.save(update_fields=changed)
    if changed:
        was = {name: before[name] for name in changed}
        audit(access.caller, tenant, "tenant.policy", tenant.name, before=was, after=changed)
    return tenant


@transaction.atomic
def set_approval_rules(access: Access, rules: Sequence[Mapping[str, Any]]) -> list[ApprovalRule]:
    """Replaces them all. Jobs that a rule already holds stay held."""
    access.caller.require_platform_admin()
    tenant = Tenant.objects.select_for_update(no_key=True).get(pk=access.tenant.pk)
    made = [ApprovalRule(tenant=tenant, **rule) for rule in rules]
    errors, names = [], set()
    for index, rule in enumerate(made):
        errors += problems_with(rule, ROOT / "rules" / index)
        if rule.name in names:
            errors.append(
                Finding(ROOT / "rules" / index / "name", "duplicate", "Give each rule its own name.")
            )
        names.add(rule.name)
    if errors:
        raise InvalidError(errors)
    tenant.approval_rules.all().delete()
    audit(access.caller, tenant, "tenant.approval_rules", tenant.name, rules=[dict(rule) for rule in rules])
    return ApprovalRule.objects.bulk_create(made)
