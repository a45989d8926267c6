import re

import pytest
from django.contrib.auth.models import User

from jobsvc.tenants.models import AuditEntry
from jobsvc.tenants.users import oidc_subject_of
from tests.admin.pages import audited, rows_for

ADD = "auth/user/add/"
PASSWORD = "plum-kettle-orbit"


@pytest.fixture(autouse=True)
def issuer(settings):
    settings.OIDC_ISSUER = "https://login.invalid"


def page_of(person):
    return f"auth/user/{person.user.pk}/change/"


def test_a_user_is_made_with_a_password_a_subject_and_a_tenant(admin, tenant):
    assert f'href="/admin/{ADD}"' in admin.get("auth/user/").text
    assert admin.form(ADD)["is_active"] == ["on"]
    joins = rows_for("memberships", {"tenant": tenant.pk, "role": "viewer"})
    admin.save(ADD, username="ada", new_password=PASSWORD, oidc_subject=" 0042 ", is_superuser="on", **joins)

    ada = User.objects.get(username="ada")
    assert (ada.check_password(PASSWORD), ada.is_active, ada.is_superuser) == (True, True, True)
    assert (oidc_subject_of(ada), ada.memberships.get().role) == ("0042", "viewer")
    assert [action for action, _ in audited()] == ["user.create", "user.change", "user.oidc", "member.set"]
    assert PASSWORD not in str(list(AuditEntry.objects.values()))


def test_a_refusal_by_the_service_keeps_the_input_and_stores_nothing(admin, owner):
    admin.save(page_of(owner), oidc_subject="0042")

    answer = admin.send(ADD, admin.form(ADD), username="ada", new_password=PASSWORD, oidc_subject="0042")

    assert "linked to owner" in answer.context["adminform"].form.errors["oidc_subject"][0]
    assert 'value="ada"' in answer.text
    assert PASSWORD not in answer.text
    assert not User.objects.filter(username="ada").exists()
    assert "too short" in admin.refused(ADD, username="ada", new_password="plum")["new_password"][0]
    assert "already" in str(admin.refused(ADD, username="OWNER"))


def test_switching_a_user_off_stops_their_tokens(admin, owner):
    admin.save(page_of(owner), is_active=None)
    assert owner.get("jobs").status_code == 401
    assert audited() == [("user.change", "owner")]


def test_a_password_and_a_link_can_be_removed(admin, owner):
    admin.save(page_of(owner), oidc_subject="0042")
    admin.save(page_of(owner), oidc_subject="", remove_password="on")
    owner.user.refresh_from_db()
    assert (owner.user.has_usable_password(), oidc_subject_of(owner.user)) == (False, "")


def test_an_admin_cannot_lock_themselves_out(admin, platform_admin):
    for field in ("is_active", "is_superuser"):
        assert "lock yourself out" in admin.refused(page_of(platform_admin), **{field: None})[field][0]
    admin.save(page_of(platform_admin), new_password=PASSWORD)
    assert admin.rows("auth/user/") == ["root"]


def test_a_token_is_shown_once_and_can_be_revoked(admin, owner, tenant):
    add = "tenants/token/add/"
    assert "role" in admin.refused(add, name="ci", tenant=tenant.pk)

    made = admin.send(add, admin.form(add), name="ci", tenant=tenant.pk, role="viewer")

    answer = admin.client.get(made.url)
    secret, token = re.search(r'secret">(.*?)<', answer.text)[1], tenant.tokens.get()
    assert "no-store" in answer["Cache-Control"]
    assert owner.with_token(secret).get("").json()["role"] == "viewer"
    shown = admin.get(f"tenants/token/{token.pk}/change/").text
    assert secret not in shown
    assert token.digest not in shown

    assert admin.act("tenants/token/", "revoke", [token.pk]) == ["Revoked 1 token."]
    assert owner.with_token(secret).get("").status_code == 401
    assert admin.rows("tenants/token/", status="ended") == ["ci"]
    assert audited() == [("token.create", "ci"), ("token.revoke", "ci")]
