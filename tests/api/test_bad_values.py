"""Values that cannot be stored or counted are a 400, wherever in a request they stand."""

import base64
import json
from pathlib import Path
from urllib.parse import quote

import pytest
import yaml
from django.test import Client

from tests.api.route_table import SCHEDULE
from tests.manifests import pytorch_job

ROOT = Path(__file__).parents[2]
PATHS = yaml.load((ROOT / "docs" / "openapi.yaml").read_text(), yaml.CSafeLoader)["paths"]
OPERATIONS = [(method.upper(), path, each) for path in PATHS for method, each in PATHS[path].items()]
UNSTORABLE = ["a%00", "%ED%A0%80"]
NOT_COUNTABLE = ["NaN", "1e999", "9" * 30, "9" * 5000]


@pytest.fixture
def url(platform_admin, owner):
    job = owner.act(owner.submit(pytorch_job()), "cancel").json()
    values = {"tenant": "vision", "id": job["id"], "username": "owner"}
    values |= {"cluster": "default", "node": "a", "name": "key"}
    values["volume"] = owner.access.tenant.placement.volumes.create(name="data", size=2**30).name
    webhook = owner.access.tenant.webhooks.create(url="https://unused.invalid", states=[], secret="none")
    ids = {
        "webhooks": webhook.id,
        "schedules": owner.post("schedules", SCHEDULE).json()["id"],
        "sweeps": owner.post("sweeps", {"job": pytorch_job(), "indexes": "0-1"}).json()["id"],
        "notifications": owner.access.tenant.webhooks.create(
            url="https://unused.invalid", made_by=platform_admin.user, owner="root"
        ).id,
    }

    def fill(path, **spoilt):
        own_id = next(({"id": each} for route, each in ids.items() if f"/{route}/" in path), {})
        return path.format(**values | own_id | spoilt)

    return fill


def assert_all_refused(replies):
    assert replies
    answers = {what: (reply.status_code, reply["Content-Type"]) for what, reply in replies.items()}
    assert {what: got for what, got in answers.items() if got != (400, "application/problem+json")} == {}


def parameters(place):
    for method, path, operation in OPERATIONS:
        for parameter in operation.get("parameters", ()):
            if parameter["in"] == place:
                yield method, path, parameter["name"], parameter["schema"]


def test_in_a_path(platform_admin, url):
    assert_all_refused(
        {
            (method, path, name, bad): platform_admin.request(method, url(path, **{name: bad}))
            for method, path, name, _ in parameters("path")
            for bad in UNSTORABLE
        }
    )


def test_in_a_query(platform_admin, url):
    def spoilt(schema):
        is_text = schema["type"] == "string" and not schema.keys() & {"format", "enum"}
        return UNSTORABLE if is_text else UNSTORABLE + NOT_COUNTABLE

    assert_all_refused(
        {
            (method, path, name, bad[:30]): platform_admin.request(
                method, f"{url(path)}?{name}={bad}", pytorch_job()
            )
            for method, path, name, schema in parameters("query")
            for bad in spoilt(schema)
        }
    )


def test_in_a_header(platform_admin, url):
    keyed = {
        (path, bad[:9]): platform_admin.post(url(path), pytorch_job(), **{name: bad})
        for _, path, name, _ in parameters("header")
        for bad in ("a\0", "\xed\xa0\x80", "9" * 300)
    }
    others = {
        name: platform_admin.request("GET", "jobs", **{name: "Bearer a\0"})
        for name in ("Authorization", "Accept", "X-Request-ID")
    }
    assert_all_refused(keyed | others)


def test_in_a_body(platform_admin, url):
    values = ['"\\u0000"', '"\0"', '"\\ud800"', "NaN", "-Infinity", "1e999", "9" * 30, "9" * 5000]
    replies = {
        (method, path, bad[:30]): platform_admin.request(method, url(path), f'{{"name": {bad}}}')
        for method, path, operation in OPERATIONS
        if "application/json" in operation.get("requestBody", {}).get("content", ())
        for bad in values
    }
    assert_all_refused(replies)
    codes = {reply.json()["errors"][0]["code"] for reply in replies.values()}
    assert codes == {"invalid_character", "invalid_number"}


def test_in_a_cursor(platform_admin, url):
    inside = ["p=x", "p=%00", "p=NaN", "o=x", "p=0000-00-00T00:00:00"]
    cursors = ["x", "é", *(base64.b64encode(text.encode()).decode() for text in inside)]
    platform_admin.post("tokens", {"name": "ci", "role": "viewer"})
    assert_all_refused(
        {
            (path, cursor): platform_admin.get(f"{url(path)}?cursor={quote(cursor)}")
            for _, path, name, _ in parameters("query")
            if name == "cursor" and not path.endswith("/files")  # There it is any file's name.
            for cursor in cursors
        }
    )


@pytest.mark.parametrize(
    "moment", ["0001-01-01T00:00:00%2B23:59", "9999-12-31T23:59:59-23:59", "2026-01-01T00:00-23:59"]
)
@pytest.mark.parametrize("query", ["jobs?created_after=", "audit?after="])
def test_a_time_at_the_edge_of_the_calendar_is_no_failure(platform_admin, tenant, query, moment):
    assert platform_admin.get(query + moment).status_code in (200, 400)


@pytest.mark.parametrize("amount", ["NaN", "Infinity", "1e999", "9" * 40])
def test_in_a_quota(platform_admin, tenant, amount):
    reply = platform_admin.request(
        "PATCH", "/api/v1/tenants/vision", {"quota": {"cpu": amount, "jobs": amount}}
    )
    assert [error["field"] for error in reply.json()["errors"]] == ["quota.cpu", "quota.jobs"]


def test_a_query_of_too_many_fields(owner):
    assert_all_refused({"many": owner.get("jobs?" + "a=1&" * 2000)})


@pytest.mark.parametrize("bad", UNSTORABLE)
def test_on_a_page(db, bad):
    assert [Client().get(page + bad).status_code for page in ("/admin/", "/admin/login/?next=")] == [400, 400]


@pytest.mark.parametrize("name", ["dryRun", "dry-run", "dryrun"])
def test_a_misspelt_dry_run_does_not_submit(owner, name):
    assert "the fields are dry_run" in owner.post(f"jobs?{name}=true", pytorch_job()).json()["detail"]
    assert owner.get("jobs").json()["results"] == []


def test_a_body_in_chunks_is_not_taken_for_an_empty_one(owner):
    headers = {"Authorization": f"Bearer {owner.token}", "Transfer-Encoding": "chunked"}
    body = json.dumps(pytorch_job())
    reply = Client().generic("POST", "/api/v1/tenants/vision/jobs", body, headers=headers, CONTENT_LENGTH="")
    assert (reply.status_code, reply.json()["code"]) == (411, "length_required")
