import secrets
import sys

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from jobsvc.tenants.lookalikes import lookalike_of
from jobsvc.tenants.management.commands import bootstrap
from jobsvc.tenants.models import AuditEntry
from sandbox import REPOSITORY, programs
from tests.settings import STAND_INS

CYRILLIC_A = "\N{CYRILLIC SMALL LETTER A}"
SHOW_HSTS = """
from django.test import Client
print(Client().get("/healthz", secure=True, headers={"Host": "localhost"})["Strict-Transport-Security"])
"""


def test_hsts_binds_no_other_host():
    env = STAND_INS | {"JOBSVC_HTTPS": "true"}

    shown = programs.run(
        sys.executable, "manage.py", "shell", "-v0", "-c", SHOW_HSTS, cwd=REPOSITORY, env=env
    )

    assert "max-age=31536000" in shown.splitlines()


def test_the_admin_runs_no_inline_script_and_none_from_elsewhere(client, platform_admin):
    client.force_login(platform_admin.user)

    policy = client.get("/admin/")["Content-Security-Policy"].split("; ")

    assert {"default-src 'self'", "script-src 'self' 'unsafe-eval'", "form-action 'self'"} <= set(policy)


def test_bootstrap_keeps_the_password_rules_and_the_audit_record(db, monkeypatch):
    monkeypatch.setattr(bootstrap, "discover_kinds", lambda cluster: None)
    monkeypatch.delenv("JOBSVC_ADMIN_USER", raising=False)
    monkeypatch.setenv("JOBSVC_ADMIN_TOKEN", secrets.token_hex(16))
    monkeypatch.setenv("JOBSVC_ADMIN_PASSWORD", "short")
    with pytest.raises(CommandError, match=r"JOBSVC_ADMIN_PASSWORD.*too short"):
        call_command("bootstrap")
    assert not User.objects.exists()

    monkeypatch.setenv("JOBSVC_ADMIN_PASSWORD", "plum-kettle-orbit")
    call_command("bootstrap")
    call_command("bootstrap")

    assert list(AuditEntry.objects.order_by("id").values_list("action", "subject", "via")) == [
        ("user.create", "admin", "command"),
        ("token.create", "bootstrap", "command"),
    ]


@pytest.mark.parametrize("name", ["a\nb", "a\rb", "a\tb", "\x1b[2J", "a\x85b", "a\u202eb"], ids=ascii)
def test_a_tokens_name_must_print(platform_admin, tenant, name):
    for path, body in (("/api/v1/tokens", {}), ("tokens", {"role": "viewer"})):
        refusal = platform_admin.post(path, body | {"name": name}).json()
        assert [error["field"] for error in refusal["errors"]] == ["name"]


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("ADA", "ada"),
        (f"{CYRILLIC_A}d{CYRILLIC_A}", "ada"),
        ("\N{GREEK CAPITAL LETTER ALPHA}da", "ada"),
        ("\N{FULLWIDTH LATIN SMALL LETTER A}da", "ada"),
        ("ada\N{HANGUL FILLER}", "ada"),
        ("Ieo", "leo"),
        ("1e0", "leo"),
        ("l\N{GREEK SMALL LETTER OMICRON}u", "lou"),
        ("lea", None),
        ("léo", None),
        ("名前", None),
    ],
    ids=ascii,
)
def test_names_that_look_alike(name, twin):
    assert lookalike_of(name, ["ada", "leo", "lou"]) == twin


def test_a_user_who_could_pass_for_another_is_refused(platform_admin):
    answers = [platform_admin.post("/api/v1/users", {"username": f"d{a}n"}) for a in ("a", CYRILLIC_A)]

    assert [answer.status_code for answer in answers] == [201, 409]
    assert "already a user 'dan'" in answers[1].json()["detail"]
