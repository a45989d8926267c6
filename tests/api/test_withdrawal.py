"""Access that is taken away is gone, with all that came of it."""

from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

import pytest
from django.db import connection, transaction
from django.test import Client

from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.models import Delivery, Job, Webhook
from jobsvc.jobs.webhooks.managing import create_webhook
from jobsvc.tenants import tokens
from jobsvc.tenants.access import Caller, access_to
from jobsvc.tenants.errors import ForbiddenError
from jobsvc.tenants.members import remove_member, set_member
from jobsvc.tenants.models import AuditEntry, Role, Token
from jobsvc.tenants.users import change_user
from sandbox.waiting import wait_for
from tests.manifests import gpu_job, pytorch_job

# Never called: no worker runs here.
URL = "http://127.0.0.1/hook"


@pytest.fixture
def admin(member, settings):
    settings.WEBHOOK_NETWORKS = [ip_network("127.0.0.1/32")]
    return member("admin")


@pytest.fixture
def root(platform_admin):
    return Caller(platform_admin.user, "admin")


def bot_of(maker, name):
    return maker.with_token(maker.post("tokens", {"name": name, "role": "admin"}).json()["token"])


def revoke(root, person):
    token = Token.objects.get(digest=tokens.digest_of(person.token))
    tokens.revoke_token(root, tokens.all_tokens(root), token.id)


def test_revoking_a_token_revokes_its_descendants_and_no_others(admin, root):
    leaked = admin.with_token(admin.post("/api/v1/tokens", {"name": "laptop"}).json()["token"])
    child, cousin = bot_of(leaked, "child"), bot_of(admin, "cousin")
    grandchild = bot_of(child, "grandchild")

    revoke(root, leaked)

    assert [each.get("").status_code for each in (leaked, child, grandchild)] == [401] * 3
    assert [each.get("").status_code for each in (admin, cousin)] == [200] * 2
    audited = AuditEntry.objects.filter(action="token.revoke").values_list("subject", flat=True)
    assert set(audited) == {"laptop", "child", "grandchild"}


@pytest.mark.parametrize(
    "give",
    [
        lambda access: tokens.create_personal_token(access.caller, "late"),
        lambda access: tokens.create_service_token(access, "late", Role.ADMIN),
        lambda access: set_member(access, "root", Role.ADMIN),
        lambda access: create_webhook(access, URL),
    ],
    ids=["personal token", "service token", "member", "webhook"],
)
def test_a_request_that_outlasts_its_token_gives_no_access(admin, root, give):
    begun = access_to(tokens.authenticate(admin.token), "vision")
    revoke(root, admin)

    with pytest.raises(ForbiddenError, match="no longer valid"):
        give(begun)


def test_a_revocation_waits_for_a_token_that_is_being_made(transactional_db, admin, root):
    def revoke_elsewhere():
        try:
            revoke(root, admin)
        finally:
            connection.close()

    def someone_waits():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]

    caller = tokens.authenticate(admin.token)
    with ThreadPoolExecutor() as pool, transaction.atomic():
        _, secret = tokens.create_personal_token(caller, "just in time")
        revoking = pool.submit(revoke_elsewhere)
        wait_for(someone_waits, 60, "the revocation to wait")
    revoking.result()

    assert tokens.authenticate(secret) is None


@pytest.mark.parametrize("how", ["removed", "switched off", "no longer a platform admin"])
def test_their_webhooks_and_waiting_jobs_go_with_them(admin, member, platform_admin, tenant, root, how):
    if how == "no longer a platform admin":
        change_user(root, admin.user, {"is_superuser": True})
        admin.user.memberships.all().delete()
    tenant.approval_rules.create(name="large", gpus_above=2)
    bot, other = bot_of(admin, "ci"), member("admin", "other")
    admin.submit(pytorch_job("launched"))
    admit_jobs(tenant.id)
    kept = other.post("webhooks", {"url": URL}).json()["id"]
    for maker in (admin, bot):
        assert maker.post("webhooks", {"url": URL}).status_code == 201
    admin.submit(gpu_job("held", 4))
    admin.submit(pytorch_job("suspended", run_policy={"suspend": True}))
    bot.submit(pytorch_job("queued"))
    other.submit(pytorch_job("others"))

    if how == "removed":
        remove_member(platform_admin.access, "admin")
    else:
        change_user(root, admin.user, {"is_active" if how == "switched off" else "is_superuser": False})

    cancelled = dict.fromkeys(("held", "suspended", "queued"), "cancelled")
    assert dict(Job.objects.values_list("name", "state")) == cancelled | {
        "launched": "starting",
        "others": "queued",
    }
    assert [str(webhook.id) for webhook in Webhook.objects.all()] == [kept]
    assert Delivery.objects.filter(payload__type="job.cancelled").count() == 3
    assert bot.get("").status_code == 401


def test_switching_a_user_on_again_brings_back_no_session_or_token(admin, owner, root):
    bot, theirs, others = bot_of(admin, "ci"), Client(), Client()
    theirs.force_login(admin.user)
    others.force_login(owner.user)

    for is_active in (False, True):
        change_user(root, admin.user, {"is_active": is_active})

    assert [each.get("").status_code for each in (admin, bot, owner)] == [401, 401, 200]
    assert [each.get("/t/vision/").status_code for each in (theirs, others)] == [302, 200]
