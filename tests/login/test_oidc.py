"""Single sign-on, against a provider that runs in this process."""

import importlib
import os
import runpy
from unittest import mock
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.contrib.auth.models import User
from django.contrib.messages import get_messages
from django.urls import clear_url_caches
from oidc_provider_mock import run_server_in_thread

import jobsvc.settings
from jobsvc.tenants.access import Caller
from jobsvc.tenants.users import link_oidc
from tests.settings import STAND_INS


def load_routes():
    for module in ("jobsvc.tenants.login.urls", "jobsvc.urls"):
        importlib.reload(importlib.import_module(module))
    clear_url_caches()


@pytest.fixture(scope="module")
def provider():
    with (
        mock.patch.dict(os.environ, AUTHLIB_INSECURE_TRANSPORT="1"),
        run_server_in_thread() as server,
        httpx.Client(base_url=f"http://localhost:{server.server_port}", trust_env=False) as http,
    ):
        yield http
    load_routes()  # By now the settings are the usual ones again.


@pytest.fixture(autouse=True)
def configured(provider, settings, db):
    """As the service's own settings have it, given these variables."""
    given = {"ISSUER": str(provider.base_url), "CLIENT_ID": "jobsvc", "CLIENT_SECRET": "secret"}
    with mock.patch.dict(os.environ, STAND_INS | {f"JOBSVC_OIDC_{name}": given[name] for name in given}):
        loaded = runpy.run_path(jobsvc.settings.__file__)
    for name in ("OIDC_ISSUER", "SOCIALACCOUNT_PROVIDERS"):
        setattr(settings, name, loaded[name])
    load_routes()


@pytest.fixture
def sign_on(client, provider):
    """Returns who is then logged in, and what the page says."""

    def run(sub, *, start=None, choice=None, **claims):
        provider.put(f"/users/{sub}", json=claims).raise_for_status()
        at_provider = client.post("/accounts/oidc/login/", start or {}).url
        assert parse_qs(urlsplit(at_provider).query)["code_challenge_method"] == ["S256"]
        answer = client.get(provider.post(at_provider, data=choice or {"sub": sub}).headers["Location"])
        user = User.objects.filter(pk=client.session.get("_auth_user_id")).first()
        return user and user.username, " ".join(map(str, get_messages(answer.wsgi_request)))

    return run


@pytest.fixture
def linked(owner, platform_admin):
    link_oidc(Caller(platform_admin.user, "admin"), owner.user, "0042")
    return owner.user


def test_a_user_made_with_a_subject_logs_in(sign_on, platform_admin, client):
    assert "/accounts/oidc/login/" in client.get("/accounts/login/").text
    assert platform_admin.post("/api/v1/users", {"username": "ada", "oidc_subject": "7"}).status_code == 201
    assert sign_on("7", preferred_username="someone-else")[0] == "ada"


def test_a_stranger_is_told_their_subject_even_with_a_users_name_and_email(sign_on, linked):
    User.objects.filter(pk=linked.pk).update(email="owner@example.com")
    before = User.objects.count()
    who, said = sign_on("0043", preferred_username="owner", email="owner@example.com", email_verified=True)
    assert (who, User.objects.count()) == (None, before)
    assert said.endswith("this subject: 0043")


def test_a_link_holds_only_for_its_issuer(sign_on, linked):
    linked.socialaccount_set.update(provider="https://former.invalid")
    assert sign_on("0042")[0] is None


def test_a_user_who_is_switched_off_is_told_so(sign_on, linked):
    User.objects.filter(pk=linked.pk).update(is_active=False)
    assert sign_on("0042") == (None, "Your account is switched off. A platform admin can switch it on.")


def test_users_cannot_link_themselves(sign_on, owner, client):
    client.force_login(owner.user)
    assert "Only a platform admin" in sign_on("0042", start={"process": "connect"})[1]
    assert not owner.user.socialaccount_set.exists()


def test_declining_at_the_provider_leads_back_to_the_login_page(sign_on, linked):
    who, said = sign_on("0042", choice={"action": "deny"})
    assert who is None
    assert "did not finish" in said


def test_an_answer_that_this_browser_did_not_ask_for_is_refused(client):
    assert client.get("/accounts/oidc/callback/?code=a&state=b").url == "/accounts/login/"


def test_an_issuer_that_is_no_provider_is_reported(client, settings):
    settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APP"]["settings"]["server_url"] += "/misspelt"
    assert "did not finish" in client.post("/accounts/oidc/login/", follow=True).text


def test_users_can_be_made_at_their_first_login_but_never_under_a_taken_name(sign_on, settings, owner):
    settings.OIDC_CREATE_USERS = True
    assert sign_on("1", preferred_username="Owner")[0] is None
    assert sign_on("2", preferred_username="ada")[0] == "ada"
    ada = User.objects.get(username="ada")
    assert (ada.has_usable_password(), ada.is_superuser, ada.memberships.count()) == (False, False, 0)


def test_a_name_that_is_only_in_the_id_token_names_a_new_user(sign_on, settings):
    settings.OIDC_CREATE_USERS = True
    with mock.patch.object(OpenIDConnectOAuth2Adapter, "_fetch_user_info", return_value={"sub": "3"}):
        assert sign_on("3", preferred_username="ada@example.com")[0] == "ada@example.com"


def test_the_login_page_offers_single_sign_on_and_may_lead_to_the_provider(client):
    page = client.get("/accounts/login/")

    assert 'action="/accounts/oidc/login/"' in page.text
    assert "Continue with single sign-on" in page.text
    assert "form-action" not in page["Content-Security-Policy"]
