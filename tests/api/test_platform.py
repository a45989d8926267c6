"""What platform admins do across tenants."""

import pytest

from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.tenants.models import Tenant
from jobsvc.tenants.tokens import create_service_token
from tests.manifests import pytorch_job

GPU = "nvidia.com/gpu"
ROBOTICS = {
    "name": "robotics",
    "clusters": [{"cluster": "default", "quota": {GPU: 4}, "borrow_up_to": {GPU: 8}}],
    "members": {"owner": "admin"},
    "approval_rules": [{"name": "large", "gpus_above": 2}],
    "policy": {"max_priority": 5},
}


def changed(response):
    assert response.status_code == 200, response.content
    return {each["field"]: (each["before"], each["after"]) for each in response.json()["results"]}


def test_a_tenants_settings_are_applied_once_and_read_back(platform_admin, owner):
    planned = changed(platform_admin.post("/api/v1/apply?dry_run=true", ROBOTICS))
    assert not Tenant.objects.filter(name="robotics").exists()

    assert changed(platform_admin.post("/api/v1/apply", ROBOTICS)) == planned
    assert (planned["name"], planned["policy.max_priority"]) == ((None, "robotics"), (1000, 5))
    assert planned[f"clusters.default.borrow_up_to.{GPU}"] == (None, "8")

    exported = platform_admin.get("/api/v1/tenants/robotics/settings").json()
    entries = len(platform_admin.get("/api/v1/audit").json()["results"])
    assert changed(platform_admin.post("/api/v1/apply", exported)) == {}
    assert changed(platform_admin.post("/api/v1/apply", ROBOTICS)) == {}
    assert len(platform_admin.get("/api/v1/audit").json()["results"]) == entries
    assert changed(platform_admin.post("/api/v1/apply", {"name": "robotics", "members": {}})) == {
        "members.owner": ("admin", None)
    }


@pytest.mark.parametrize(
    ("wrong", "field"),
    [
        ({"members": {"nobody": "admin"}}, "members.nobody"),
        ({"clusters": [{"cluster": "default"}, {"cluster": "west"}]}, "clusters[1].cluster"),
        ({"clusters": [{"cluster": "default", "quota": {"cpu": "lots"}}]}, "clusters[0].quota.cpu"),
        ({"approval_rules": [{"name": "a", "kinds": ["Nope"]}]}, "approval_rules[0].kinds"),
        ({"polcy": {}}, "polcy"),
        ({"name": "Not A Name"}, "name"),
    ],
)
def test_settings_with_a_mistake_name_it_and_change_nothing(platform_admin, owner, wrong, field):
    answer = platform_admin.post("/api/v1/apply", ROBOTICS | wrong).json()

    assert [error["field"] for error in answer["errors"]] == [field]
    assert [tenant.name for tenant in Tenant.objects.all()] == ["vision"]


def test_archiving_ends_access_and_jobs_and_keeps_the_records(platform_admin, owner):
    job = owner.submit(pytorch_job())
    service = owner.with_token(create_service_token(platform_admin.access, "ci", "submitter")[1])

    assert [each["id"] for each in platform_admin.post("archive").json()["results"]] == [job["id"]]

    assert [person.get("jobs").status_code for person in (owner, service)] == [404, 404]
    assert platform_admin.job(job)["state"] == "cancelled"
    assert platform_admin.post("jobs", pytorch_job()).json()["code"] == "tenant_archived"
    assert [platform_admin.get(path).status_code for path in ("usage", "audit")] == [200, 200]
    platform_admin.post("restore")
    assert [person.get("jobs").status_code for person in (owner, service)] == [200, 200]


def test_jobs_are_listed_across_tenants(platform_admin, owner, outsider):
    owner.submit(pytorch_job("ours"))
    outsider.submit(pytorch_job("theirs"))

    def found(query=""):
        return [
            (job["tenant"], job["name"])
            for job in platform_admin.get(f"/api/v1/jobs{query}").json()["results"]
        ]

    assert found() == [("speech", "theirs"), ("vision", "ours")]
    assert (found("?owner=owner"), found("?cluster=default")) == ([("vision", "ours")], [])


def test_a_user_is_switched_off_and_a_token_is_revoked(platform_admin, owner, teammate):
    shown = platform_admin.request("PATCH", "/api/v1/users/owner", {"active": False}).json()
    (token,) = platform_admin.get("/api/v1/all-tokens?user=teammate").json()["results"]
    platform_admin.request("DELETE", f"/api/v1/all-tokens/{token['id']}")

    assert (shown["active"], shown["tenants"]) == (False, {"vision": "submitter"})
    assert [person.get("jobs").status_code for person in (owner, teammate)] == [401, 401]


def test_a_clusters_settings_are_checked(platform_admin, cluster):
    def refused(method, path, body):
        answer = platform_admin.request(method, f"/api/v1/clusters{path}", body).json()
        return [error["field"] for error in answer["errors"]] or answer["code"]

    assert refused("POST", "", {"name": "default"}) == "cluster_exists"
    assert refused("POST", "", {}) == ["name"]
    assert refused("PATCH", "/default", {"capacity": {"cpu": "many"}}) == ["capacity.cpu"]
    assert refused("POST", "/default/pause", {"message": "x" * 501}) == ["message"]
    assert platform_admin.post("/api/v1/clusters", {"name": "east", "is_default": True}).json()["is_default"]


@pytest.mark.parametrize(("cancel_running", "fate"), [(False, "job.keep"), (True, "job.cancel")])
def test_offboarding_does_what_its_dry_run_lists(
    platform_admin, owner, teammate, tenant, cancel_running, fate
):
    owner.submit(pytorch_job("running"))
    admit_jobs(tenant.id)
    owner.submit(pytorch_job("waiting"))
    owner.request("PUT", "secrets/key", {"data": {"KEY": "value"}})
    owner.post("schedules", {"name": "nightly", "cron": "0 3 * * *", "job": pytorch_job("nightly")})
    tenant.webhooks.create(url="https://hooks.invalid/", made_by=owner.user)

    def offboard(query=""):
        answer = platform_admin.post(
            f"/api/v1/users/owner/offboard{query}", {"cancel_running": cancel_running}
        )
        return {(each["action"], each["subject"]) for each in answer.json()["results"]}

    planned = offboard("?dry_run=true")
    assert [len(owner.get(path).json()["results"]) for path in ("jobs?state=queued,starting", "secrets")] == [
        2,
        1,
    ]

    assert planned == {
        *((fate, "running"), ("job.cancel", "waiting"), ("token.revoke", "tests"), ("secret.delete", "key")),
        *(("schedule.stop", "nightly"), ("webhook.delete", "hooks.invalid")),
        *(("user.change", "owner"), ("member.remove", "owner")),
    }
    assert offboard() == planned
    assert (owner.get("jobs").status_code, teammate.get("jobs").status_code) == (401, 200)


def test_a_platform_admin_cannot_offboard_themselves(platform_admin):
    assert platform_admin.post("/api/v1/users/root/offboard").status_code == 400
    assert platform_admin.get("/api/v1/me").status_code == 200
