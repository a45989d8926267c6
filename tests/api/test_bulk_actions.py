import uuid

import pytest

from jobsvc.jobs.models import Job
from tests.manifests import pytorch_job
from tests.queries import queries_of


def states(response):
    assert response.status_code == 200, response.content
    return {job["name"]: job["state"] for job in response.json()["results"]}


def test_by_ids_each_refusal_is_told_and_spares_no_other(owner, teammate, outsider, tenant):
    mine, ended = owner.submit(pytorch_job("mine")), owner.submit(pytorch_job("ended"))
    theirs, foreign = teammate.submit(pytorch_job("theirs")), outsider.submit(pytorch_job("foreign"))
    owner.act(ended, "cancel")

    response = owner.post("jobs/cancel", {"ids": [job["id"] for job in (theirs, foreign, ended, mine, mine)]})

    assert states(response) == {"mine": "cancelled"}
    refused = {each["name"]: each["code"] for each in response.json()["refused"]}
    assert refused == {"theirs": "not_owner", "ended": "wrong_state", "": "job_not_found"}
    assert outsider.job(foreign)["state"] == "queued"
    assert tenant.audit.filter(action="job.cancel", subject="mine").count() == 1


def test_a_selector_passes_over_other_labels_and_other_states(owner, tenant):
    for name, run in {"a": "1", "b": "1", "c": "2"}.items():
        owner.submit(pytorch_job(name, labels={"run": run}))
    Job.objects.filter(name="b").update(state="running", placement=tenant.placement)
    chosen = {"selector": "run=1"}

    assert states(owner.post("jobs/suspend", chosen)) == {"a": "suspended", "b": "stopping"}
    assert owner.post("jobs/suspend", chosen).json() == {"results": [], "next": None, "refused": []}
    assert states(owner.post("jobs/resume", chosen)) == {"a": "queued"}
    assert states(owner.post("jobs/cancel", {"selector": "run"})).keys() == {"a", "b", "c"}


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"selector": " "},
        {"selector": "a", "ids": []},
        {"ids": ["a"]},
        {"ids": [str(uuid.uuid4())] * 2001},
    ],
    ids=["neither", "blank", "both", "a name", "too many"],
)
def test_an_unclear_choice_changes_nothing(owner, body):
    job = owner.submit(pytorch_job(labels={"a": "1"}))

    assert (owner.post("jobs/cancel", body).status_code, owner.job(job)["state"]) == (400, "queued")


def test_many_waiting_jobs_take_the_statements_of_two(owner):
    def cost(run, count):
        owner.post("jobs/bulk", [pytorch_job(f"{run}-{n}", labels={"run": run}) for n in range(count)])
        return len(queries_of(owner.post, "jobs/cancel", {"selector": f"run={run}"}))

    assert cost("few", 2) == cost("many", 100)
    assert Job.objects.filter(state="cancelled").count() == 102
