import json

import pytest
from django.db import transaction

from jobsvc.tenants.models import AuditEntry
from tests.api.route_table import ROUTES
from tests.api.test_routes import Things, address, call, people
from tests.manifests import pytorch_job

__all__ = ["people"]

ON_MANY_JOBS = ("jobs/cancel", "jobs/suspend", "jobs/resume")
DOES_SEVERAL_THINGS = ("offboard", "drain", "schedules/<id>/run")
# It changes nothing without a cluster.
GROW_VOLUME = "PATCH api/v1/tenants/<tenant>/volumes/<volume>"


def entries(person, query=""):
    return person.get(f"audit?{query}").json()["results"]


def test_every_change_through_the_api_is_recorded(people):
    admin, unrecorded = people["platform_admin"], []
    for key, rule in ROUTES.items():
        method, route = key.split(" ", 1)
        if method == "GET" or rule.status or not route.startswith("api/") or key == GROW_VOLUME:
            continue
        with transaction.atomic():
            values = Things(people).values_for(route, rule, "platform_admin")
            if route.endswith(ON_MANY_JOBS):
                job = pytorch_job(labels={"run": "1"}, run_policy={"suspend": route.endswith("resume")})
                people["submitter"].submit(job)
            before = AuditEntry.objects.latest("id").id
            call(admin, method, address(route, **values), rule.body)
            made = list(AuditEntry.objects.filter(id__gt=before).values_list("user", "via"))
            if ("root", "api") not in made or (len(made) > 1 and not route.endswith(DOES_SEVERAL_THINGS)):
                unrecorded.append(key)
            transaction.set_rollback(True)

    assert unrecorded == []


def test_an_entry_names_the_token_and_the_person_behind_it_and_outlives_the_job(member):
    admin = member("admin")
    token = admin.post("tokens", {"name": "ci", "role": "submitter"}).json()
    bot = admin.with_token(token["token"])
    job = bot.submit(pytorch_job())
    bot.act(job, "cancel")
    bot.request("DELETE", f"jobs/{job['id']}")

    found = entries(admin, "user=admin&subject=train")

    assert [entry["action"] for entry in found] == ["job.delete", "job.cancel", "job.submit"]
    assert {"actor": "token:ci", "detail": {"id": job["id"], "token": token["id"]}}.items() <= found[
        0
    ].items()
    assert entries(admin, f"after={found[1]['at']}") == found[:1]


@pytest.mark.parametrize(
    ("role", "job", "code", "errors"),
    [
        ("submitter", pytorch_job(hostPID=True), "invalid", ["pod_security"]),
        ("submitter", pytorch_job("taken"), "name_in_use", ["name_in_use"]),
        ("submitter", pytorch_job(), "too_many_waiting_jobs", []),
        ("viewer", pytorch_job(), "role_required", []),
    ],
    ids=["policy", "name", "cap", "role"],
)
def test_a_refused_submission_is_recorded(member, owner, platform_admin, settings, role, job, code, errors):
    settings.MAX_WAITING_JOBS = 1
    owner.submit(pytorch_job("taken"))

    member(role).post("jobs", job)

    (entry,) = entries(platform_admin, f"user={role}&action=job.refuse")
    assert (entry["detail"]["code"], [error["code"] for error in entry["detail"]["errors"]]) == (code, errors)


def test_a_refusal_cannot_fill_the_record(owner, platform_admin):
    owner.post("jobs", pytorch_job(annotations={f"{index}{'x' * 5000}": "" for index in range(20)}))

    (entry,) = entries(platform_admin, "action=job.refuse")
    assert len(json.dumps(entry)) < 5000


def test_a_change_of_limits_shows_what_they_were(tenant, platform_admin):
    for gpus in ("4", "8"):
        platform_admin.request("PATCH", "/api/v1/tenants/vision", {"quota": {"nvidia.com/gpu": gpus}})
    platform_admin.request("PATCH", "policy", {"allow_tokens": True, "pod_security": "baseline"})

    policy, quota, *_ = (entry["detail"] for entry in entries(platform_admin))

    assert (policy["before"], policy["after"]) == ({"allow_tokens": False}, {"allow_tokens": True})
    assert (quota["before"], quota["quota"]) == ({"nvidia.com/gpu": "4"}, {"nvidia.com/gpu": "8"})


def test_a_tenants_admin_sees_that_tenant_alone(owner, outsider, platform_admin):
    owner.submit(pytorch_job())

    assert {entry["tenant"] for entry in entries(outsider)} == {"speech"}
    everything = platform_admin.get("/api/v1/audit").json()["results"]
    assert {entry["tenant"] for entry in everything} == {"vision", "speech", None}
