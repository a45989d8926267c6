"""A tenant's settings as one document, which can live in git. Only platform admins apply one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction

from jobsvc.specs.findings import ROOT, FieldPath, Finding, Json
from jobsvc.tenants.access import Access, Caller, access_to
from jobsvc.tenants.errors import InvalidError, NotFoundError
from jobsvc.tenants.members import remove_member, set_member
from jobsvc.tenants.models import POLICY_FIELDS, Role, Tenant
from jobsvc.tenants.placements import set_placement
from jobsvc.tenants.policy import set_approval_rules, set_policy
from jobsvc.tenants.provisioning import create_tenant

RULE_FIELDS = ("name", "gpus_above", "run_seconds_above", "priority_above", "kinds")


@dataclass(frozen=True)
class Change:
    field: str
    before: Any
    after: Any


def settings_of(access: Access) -> Json:
    access.caller.require_platform_admin()
    tenant = access.tenant
    members = tenant.memberships.order_by("user__username").values_list("user__username", "role")
    return {
        "name": tenant.name,
        "clusters": [
            {"cluster": each.cluster.name, "namespace": each.namespace}
            | {"quota": each.quota, "borrow_up_to": each.borrow_up_to}
            for each in tenant.all_placements
        ],
        "members": dict(members),
        "approval_rules": list(tenant.approval_rules.values(*RULE_FIELDS)),
        "policy": {name: getattr(tenant, name) for name in POLICY_FIELDS},
    }


@transaction.atomic
def apply_settings(caller: Caller, wanted: Json, *, dry_run: bool = False) -> list[Change]:
    """All of it or none, making the tenant if it is new. What the document leaves out stays as it is."""
    caller.require_platform_admin()
    name = wanted["name"]
    is_new = not Tenant.objects.filter(name=name).exists()
    if is_new:
        first: Json = next(iter(wanted.get("clusters", ())), {})
        with _errors_under(ROOT / "clusters" / 0, apart_from="name"):
            create_tenant(
                caller, name=name, cluster=first.get("cluster", ""), namespace=first.get("namespace", "")
            )
    before = settings_of(access_to(caller, name))
    _apply(access_to(caller, name), before, wanted)
    changes = list(_differences("", _by_name(before), _by_name(settings_of(access_to(caller, name)))))
    transaction.set_rollback(dry_run)
    return [Change("name", None, name), *changes] if is_new else changes


def _apply(access: Access, present: Json, wanted: Json) -> None:
    stored = {each["cluster"]: each for each in present["clusters"]}
    for index, placement in enumerate(wanted.get("clusters", ())):
        known = stored.get(placement["cluster"], {})
        if changed := {
            key: value for key, value in placement.items() if _text(value) != _text(known.get(key))
        }:
            with _errors_under(ROOT / "clusters" / index, missing="cluster"):
                set_placement(access, **changed | {"cluster": placement["cluster"]})
    with _errors_under(ROOT / "policy"):
        if policy := {
            key: new for key, new in wanted.get("policy", {}).items() if new != present["policy"][key]
        }:
            set_policy(access, policy)
    if "approval_rules" in wanted:
        rules: list[Json] = [
            dict.fromkeys(RULE_FIELDS) | {"kinds": []} | dict(rule) for rule in wanted["approval_rules"]
        ]
        with _errors_under(ROOT / "approval_rules", skip=1):
            if rules != present["approval_rules"]:
                set_approval_rules(access, rules)
    members: Json = (present | wanted)["members"]
    for username, role in members.items():
        if role != present["members"].get(username):
            with _errors_under(ROOT / "members", missing=username):
                set_member(access, username, Role(role))
    for username in present["members"].keys() - members.keys():
        remove_member(access, username)


def _text(value: object) -> object:
    """A file may have 8 where "8" is stored."""
    return {key: str(each) for key, each in value.items()} if isinstance(value, dict) else value


@contextmanager
def _errors_under(
    path: FieldPath, *, missing: str = "", apart_from: str = "", skip: int = 0
) -> Iterator[None]:
    """Names each field as the document has it."""
    try:
        yield
    except NotFoundError as error:
        raise InvalidError([Finding(path / missing, error.code, error.message)]) from None
    except InvalidError as invalid:
        raise InvalidError(
            each
            if each.path.parts == (apart_from,)
            else replace(each, path=FieldPath(path.parts + each.path.parts[skip:]))
            for each in invalid.errors
        ) from None


def _by_name(settings: Json) -> Json:
    clusters = {
        each["cluster"]: {key: each[key] for key in each if key != "cluster"} for each in settings["clusters"]
    }
    rules = {each["name"]: {key: each[key] for key in RULE_FIELDS[1:]} for each in settings["approval_rules"]}
    return settings | {"clusters": clusters, "approval_rules": rules}


def _differences(field: str, before: Any, after: Any) -> Iterator[Change]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _differences(f"{field}.{key}".removeprefix("."), before.get(key), after.get(key))
    elif before != after:
        yield Change(field, before, after)
