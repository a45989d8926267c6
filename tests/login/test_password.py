import pytest
from django.test import Client

from jobsvc.tenants.models import AuditEntry

THROTTLED = "Too many failed login attempts"


def log_in(username, password, client=None, path="/accounts/login/", **request):
    return (client or Client()).post(path, {"login": username, "password": password}, **request)


def test_login_and_logout(client, owner):
    assert log_in("owner", "owner", client).url == "/"
    client.get("/accounts/logout/")
    assert "_auth_user_id" in client.session
    assert client.post("/accounts/logout/").url == "/accounts/login/"
    assert "_auth_user_id" not in client.session


def test_a_user_who_is_switched_off_cannot_log_in(client, owner):
    owner.user.is_active = False
    owner.user.save()
    assert log_in("owner", "owner", client).status_code == 200
    assert "_auth_user_id" not in client.session


def test_login_leads_only_to_our_own_pages(owner):
    assert log_in("owner", "owner", path="/accounts/login/?next=https://elsewhere.invalid/").url == "/"


@pytest.mark.parametrize(
    "path", ["signup/", "email/", "password/reset/", "password/set/", "3rdparty/", "oidc/login/"]
)
def test_routes_that_we_do_not_use_are_absent(client, db, path):
    assert client.get(f"/accounts/{path}").status_code == 404


def test_five_failures_stop_a_username_whatever_the_address_or_host(owner, teammate):
    for n in range(5):
        failed = log_in("owner", "wrong", REMOTE_ADDR=f"192.0.2.{n}", HTTP_HOST=f"localhost:{8000 + n}")
        assert THROTTLED not in failed.text
    assert THROTTLED in log_in("owner", "owner").text
    assert log_in("teammate", "teammate").status_code == 302


@pytest.mark.parametrize(
    ("proxies", "neighbour_is_stopped"), [(0, True), (1, False)], ids=["no proxy", "behind a proxy"]
)
def test_twenty_failures_stop_an_address(owner, settings, proxies, neighbour_is_stopped):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = proxies
    for n in range(20):
        # The proxy adds the last address; the client wrote the first.
        log_in(f"user{n}", "wrong", HTTP_X_FORWARDED_FOR=f"198.51.100.{n}, 192.0.2.1")
    assert THROTTLED in log_in("owner", "owner", HTTP_X_FORWARDED_FOR="192.0.2.1").text
    neighbour = log_in("owner", "owner", HTTP_X_FORWARDED_FOR="192.0.2.2")
    assert (THROTTLED in neighbour.text) == neighbour_is_stopped


def test_changing_a_password(client, owner):
    elsewhere = Client()
    for each in (client, elsewhere):
        each.force_login(owner.user)

    def change(old, new):
        form = {"oldpassword": old, "password1": new, "password2": new}
        return client.post("/accounts/password/change/", form)

    assert "oldpassword" in change("wrong", "plum-kettle-orbit").context["form"].errors
    assert "password1" in change("owner", "short").context["form"].errors
    assert change("owner", "plum-kettle-orbit").status_code == 302
    assert log_in("owner", "plum-kettle-orbit").status_code == 302
    assert elsewhere.get("/accounts/password/change/").url.startswith("/accounts/login/")
    assert AuditEntry.objects.get(action="user.password").subject == "owner"


def test_a_user_without_a_password_cannot_give_themselves_one(client, owner):
    owner.user.set_unusable_password()
    owner.user.save()
    client.force_login(owner.user)
    assert client.get("/accounts/password/change/").url == "/"


def test_the_admin_uses_the_same_login(client, platform_admin):
    page, _ = client.get("/admin/?a=b", follow=True).redirect_chain[-1]
    assert page.startswith("/accounts/login/")
    client.post("/admin/login/", {"username": "root", "password": "root"})
    assert "_auth_user_id" not in client.session
    assert log_in("root", "root", client, page).url == "/admin/?a=b"
