import pytest

from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.tenants.models import ApprovalRule, AuditEntry
from tests.manifests import gpu_job, pytorch_job


@pytest.fixture
def held(tenant, owner):
    ApprovalRule.objects.create(tenant=tenant, name="large jobs", gpus_above=2)
    return owner.submit(gpu_job("big", 4))


def states(person, job):
    return [event["state"] for event in person.get(f"jobs/{job['id']}/events").json()["results"]]


def test_a_queued_job_is_suspended_resumed_and_cancelled_at_once(owner):
    job = owner.submit(pytorch_job())

    for action in ("suspend", "resume", "cancel"):
        assert owner.act(job, action).status_code == 200

    assert states(owner, job) == ["queued", "suspended", "queued", "cancelled"]
    assert [owner.act(job, action).status_code for action in ("suspend", "resume", "cancel")] == [409] * 3
    actions = (
        AuditEntry.objects.filter(action__startswith="job.").order_by("id").values_list("action", flat=True)
    )
    assert list(actions) == ["job.submit", "job.suspend", "job.resume", "job.cancel"]


def test_a_launched_job_stops_first_and_a_cancel_overtakes_a_suspend(tenant, owner):
    job = owner.submit(pytorch_job())
    admit_jobs(tenant.id)

    assert owner.act(job, "suspend").json()["state"] == "stopping"
    assert owner.act(job, "cancel").json()["reason"] == "cancelled"
    assert owner.act(job, "suspend").status_code == 409


def test_only_its_owner_or_an_admin_controls_a_job(owner, teammate, member):
    job = owner.submit(pytorch_job())

    assert teammate.act(job, "cancel").status_code == 403
    assert member("approver").act(job, "cancel").status_code == 403
    assert member("admin").act(job, "cancel").status_code == 200


def test_only_a_finished_job_that_nothing_waits_for_can_be_deleted(owner):
    job = owner.submit(pytorch_job())
    dependent = owner.submit(pytorch_job("next", annotations={"jobsvc/depends-on": job["id"]}))
    path = f"jobs/{job['id']}"

    assert owner.request("DELETE", path).json()["code"] == "wrong_state"
    owner.act(job, "cancel")
    assert owner.request("DELETE", path).json()["code"] == "has_dependents"
    owner.act(dependent, "cancel")
    assert owner.request("DELETE", path).status_code == 204
    assert owner.get(path).status_code == 404


def test_a_rule_holds_only_the_jobs_that_meet_it(owner, held):
    assert (held["state"], held["reason"]) == ("awaiting_approval", "approval_required")
    assert "large jobs" in held["message"]
    assert owner.submit(gpu_job("small", 2))["state"] == "queued"
    assert owner.post("jobs?dry_run=true", gpu_job("trial", 3)).json()["state"] == "awaiting_approval"


@pytest.mark.parametrize(("action", "state"), [("approve", "queued"), ("reject", "rejected")])
def test_an_approver_decides_once_and_says_why(member, held, action, state):
    approver = member("approver")

    decided = approver.act(held, action, {"reason": "as agreed"}).json()

    assert decided["state"] == state
    assert decided["message"].endswith("by approver: as agreed")
    assert approver.act(held, "approve").status_code == 409


def test_nobody_approves_their_own_job_even_through_tokens(member, held):
    admin = member("admin")
    submitter, approver = (
        admin.with_token(admin.post("tokens", {"name": role, "role": role}).json()["token"])
        for role in ("submitter", "approver")
    )
    own, by_token = admin.submit(gpu_job("own", 4)), submitter.submit(gpu_job("by-token", 4))

    for person in (admin, approver):
        assert [person.act(job, "approve").json()["code"] for job in (own, by_token)] == ["own_job"] * 2
    assert approver.act(held, "approve").status_code == 200


def test_a_job_submitted_suspended_stays_so_after_approval(owner, member, held):
    job = owner.submit(gpu_job("later", 4, run_policy={"suspend": True}))

    member("approver").act(job, "approve")

    assert states(owner, job) == ["awaiting_approval", "suspended"]


def test_a_resubmitted_job_is_new_and_meets_todays_rules(tenant, owner, teammate):
    job = owner.submit(gpu_job("big", 4))
    assert teammate.act(job, "resubmit").status_code == 409
    owner.act(job, "cancel")
    ApprovalRule.objects.create(tenant=tenant, name="everything")

    response = teammate.act(job, "resubmit")

    again = response.json()
    assert (response.status_code, again["state"], again["owner"]) == (201, "awaiting_approval", "teammate")
    assert (again["id"] != job["id"], again["manifest"]) == (True, job["manifest"])
