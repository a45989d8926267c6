import pytest

from jobsvc.tenants.models import Placement, Tenant
from jobsvc.tenants.policy import set_policy
from jobsvc.tenants.tokens import create_service_token
from tests.admin.pages import audited, rows_for
from tests.manifests import gpu_job

ADD = "tenants/tenant/add/"


@pytest.fixture
def page(tenant):
    return f"tenants/tenant/{tenant.pk}/change/"


def test_a_tenant_is_made_with_its_quota_policy_members_and_rules(admin, owner):
    admin.save(
        ADD,
        name="speech",
        quota_gpus="8",
        quota_jobs="3",
        quota_other=" amd.com/gpu = 2 \r\n\r\n",
        allowed_registries="sandbox.local,\n ghcr.io/acme docker.io/pytorch,",
        **rows_for("memberships", {"user": owner.user.pk, "role": "submitter"}),
        **rows_for("approval_rules", {"name": "large", "gpus_above": 2, "kinds": ["PyTorchJob"]}),
    )

    made = Tenant.objects.get(name="speech")
    assert (made.placement.namespace, made.placement.owns_namespace) == ("jobsvc-speech", True)
    assert made.placement.quota == {"nvidia.com/gpu": "8", "amd.com/gpu": "2", "jobs": 3}
    assert made.allowed_registries == ["sandbox.local", "ghcr.io/acme", "docker.io/pytorch"]
    owner.tenant = "speech"
    assert owner.submit(gpu_job("large", 4))["state"] == "awaiting_approval"
    assert [action for action, _ in audited()] == [
        *("tenant.create", "tenant.policy", "member.set", "tenant.approval_rules")
    ]


def test_saving_an_untouched_page_changes_nothing(admin, page, tenant, owner):
    Placement.objects.update(quota={"jobs": 0, "cpu": "8", "amd.com/gpu": "2", "ephemeral-storage": "1Ti"})
    tenant.approval_rules.create(name="large", gpus_above=0, kinds=["Job"])
    before = Tenant.objects.values().get()
    admin.save(page)
    assert (Tenant.objects.values().get(), audited()) == (before, [])


def test_a_page_that_stood_open_does_not_undo_a_change_by_someone_else(admin, page, tenant, platform_admin):
    form = admin.form(page)
    set_policy(platform_admin.access, {"pod_security": "restricted"})
    admin.save(page, form, max_priority="7", name="renamed", namespace="kube-system")
    tenant.refresh_from_db()
    assert (tenant.pod_security, tenant.max_priority) == ("restricted", 7)
    assert (tenant.name, tenant.placement.namespace) == ("vision", "jobsvc-vision")


@pytest.mark.parametrize(
    ("field", "value", "says"),
    [
        ("name", "vision", "already exists"),
        ("name", "Speech", "lower-case"),
        ("namespace", "kube-system", "reserved"),
        ("quota_memory", "64 GB", "64Gi"),
        ("quota_jobs", "1.5", "whole number"),
        ("quota_other", "gpus=4", "extended resource"),
        ("quota_other", "amd.com/gpu 4", "name=amount"),
        ("quota_other", "cpu=4", "give it once"),
        ("allowed_registries", "ghcr.io/*", "a host"),
    ],
)
def test_bad_input_is_refused_at_its_field(admin, tenant, field, value, says):
    assert says in admin.refused(ADD, **{"name": "speech", field: value})[field][0]
    assert audited() == []


def test_members_are_changed_and_removed_as_through_the_api(admin, page, member, teammate):
    leaver = member("admin", "leaver")
    token, _ = create_service_token(leaver.access, "ci", "viewer")

    admin.save(page, **{"memberships-0-DELETE": "on", "memberships-1-role": "approver"})

    token.refresh_from_db()
    assert token.revoked_at
    assert leaver.get("jobs").status_code == 404
    assert teammate.access.role == "approver"
    assert audited() == [("member.set", "teammate"), ("member.remove", "leaver")]


def test_rules_are_changed_and_removed(admin, page, tenant):
    for name in ("first", "second"):
        tenant.approval_rules.create(name=name)
    admin.save(page, **{"approval_rules-0-DELETE": "on", "approval_rules-1-gpus_above": "4"})
    assert list(tenant.approval_rules.values_list("name", "gpus_above")) == [("second", 4)]


def test_a_member_who_left_while_the_page_stood_open_is_not_brought_back(admin, page, tenant, owner):
    form = admin.form(page)
    tenant.memberships.all().delete()
    assert "Someone has changed this list" in admin.send(page, form).text
    assert not tenant.memberships.exists()


def test_a_stale_page_changes_only_the_limit_that_its_user_changed(admin, page, tenant, member):
    ada = member("admin", "ada")
    tenant.placements.update(quota={"cpu": "8", "amd.com/gpu": "2"})
    form = admin.form(page)
    tenant.placements.update(quota={"cpu": "4", "amd.com/gpu": "1"})
    tenant.memberships.update(role="viewer")

    admin.save(page, form, quota_jobs="3")

    assert tenant.placements.get().quota == {"cpu": "4", "amd.com/gpu": "1", "jobs": 3}
    assert ada.access.role == "viewer"


def test_a_rule_that_a_stale_page_lacks_is_not_dropped(admin, page, tenant):
    form = admin.form(page)
    tenant.approval_rules.create(name="theirs")

    answer = admin.send(page, form, **rows_for("approval_rules", {"name": "mine"}))

    assert "Someone has changed this list" in answer.text
    assert tenant.approval_rules.get().name == "theirs"
