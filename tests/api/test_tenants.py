import pytest
from django.db import DatabaseError, transaction
from django.utils import timezone

from jobsvc.tenants.models import AuditEntry, Membership, Token
from tests.manifests import pytorch_job

TENANTS = "/api/v1/tenants"


def service_token(admin, role="submitter", **body):
    return admin.post("tokens", {"name": "ci", "role": role, **body}).json()


def test_a_tenant_gets_the_default_cluster_and_a_namespace_of_its_own(cluster, platform_admin):
    quota = {"cpu": "8", "nvidia.com/gpu": "4", "jobs": 10}

    response = platform_admin.post(TENANTS, {"name": "kube-system", "quota": quota})

    assert response.status_code == 201
    assert {
        "cluster": "default",
        "namespace": "jobsvc-kube-system",
        "quota": quota,
    }.items() <= response.json().items()
    assert platform_admin.post(TENANTS, {"name": "kube-system"}).status_code == 409


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"name": "Vision"}, "name"),
        ({"name": "a" * 57}, "name"),
        ({"cluster": "mars"}, "cluster"),
        ({"namespace": "kube-system"}, "namespace"),
        ({"namespace": "jobsvc-speech"}, "namespace"),
        ({"namespace": "jobsvc"}, "namespace"),
        ({"quota": {"gpus": 4}}, "quota.gpus"),
        ({"quota": {"memory": "8GB"}}, "quota.memory"),
        ({"quota": {"jobs": -1}}, "quota.jobs"),
        ({"quotas": {"jobs": 1}}, "quotas"),
    ],
    ids=str,
)
def test_a_bad_tenant_is_refused_by_field(cluster, platform_admin, body, field):
    response = platform_admin.post(TENANTS, {"name": "audio"} | body)

    assert [error["field"] for error in response.json()["errors"]] == [field]


def test_a_token_is_shown_once_and_stored_as_a_hash(member):
    admin = member("admin")

    issued = service_token(admin)

    assert issued["token"] not in str(list(Token.objects.values())) + str(list(AuditEntry.objects.values()))
    assert admin.with_token(issued["token"]).submit(pytorch_job())["owner"] == "token:ci"
    (listed,) = admin.get("tokens").json()["results"]
    assert "token" not in listed
    assert listed["last_used_at"]


@pytest.mark.parametrize("ending", ["revoked", "expired", "maker left", "maker deactivated"])
def test_a_token_stops_working_at_once(member, platform_admin, ending):
    admin = member("admin")
    issued = service_token(admin)
    bot = admin.with_token(issued["token"])
    assert bot.get("jobs").status_code == 200

    if ending == "revoked":
        admin.request("DELETE", f"tokens/{issued['id']}")
    elif ending == "expired":
        Token.objects.filter(pk=issued["id"]).update(expires_at=timezone.now())
    elif ending == "maker left":
        platform_admin.request("DELETE", "members/admin")
    else:
        admin.user.is_active = False
        admin.user.save()

    assert bot.get("jobs").status_code == 401


def test_a_token_never_outranks_its_maker(member):
    admin = member("admin")
    bot = admin.with_token(service_token(admin, "admin")["token"])

    Membership.objects.filter(user=admin.user).update(role="viewer")

    assert bot.post("jobs", pytorch_job()).status_code == 403


def test_a_platform_admins_service_token_reaches_one_tenant_only(platform_admin, outsider):
    bot = platform_admin.with_token(service_token(platform_admin, "admin")["token"])

    assert [tenant["name"] for tenant in bot.get(TENANTS).json()["results"]] == ["vision"]
    assert bot.get(f"{TENANTS}/speech/jobs").status_code == 404
    assert bot.post(TENANTS, {"name": "audio"}).status_code == 403
    assert bot.post("/api/v1/tokens", {"name": "escape"}).status_code == 403


def test_a_token_cannot_make_one_that_outlives_it(member):
    admin = member("admin")
    parent = service_token(admin, "admin", expires_in_days=1)

    child = service_token(admin.with_token(parent["token"]), expires_in_days=365)

    assert child["expires_at"] == parent["expires_at"]


def test_a_token_controls_the_jobs_that_are_listed_under_its_name(member):
    admin = member("admin")
    old, new, other = (service_token(admin, name=name) for name in ("ci", "ci", "cd"))
    job = admin.with_token(old["token"]).submit(pytorch_job())
    admin.request("DELETE", f"tokens/{old['id']}")

    answers = [admin.with_token(bot["token"]).act(job, "cancel").status_code for bot in (other, new)]

    assert answers == [403, 200]


@pytest.mark.parametrize("change", [lambda rows: rows.delete(), lambda rows: rows.update(actor="nobody")])
def test_the_database_refuses_to_rewrite_the_audit_record(tenant, change):
    with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
        change(AuditEntry.objects.all())
