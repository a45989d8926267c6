from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.admission.order import Turnstile, lacking
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import IllegalMoveError, begin_stopping, change_state
from jobsvc.specs.resources import add_up
from jobsvc.tenants.provisioning import set_quota
from tests.manifests import gpu_job, pytorch_job

GPU = "nvidia.com/gpu"


def finish(job, outcome=State.SUCCEEDED):
    row = Job.objects.get(pk=job["id"])
    begin_stopping(row, outcome, "test", "Ended by the test.")
    change_state([row], outcome, "test", "Ended by the test.")


@pytest.fixture
def admitted(tenant, platform_admin):
    """Gives the tenant 4 GPUs. Calling it admits what it can, and tells which jobs are starting."""
    set_quota(platform_admin.access, {GPU: 4})

    def admit():
        admit_jobs(tenant.id)
        return set(Job.objects.filter(state="starting").values_list("name", flat=True))

    return admit


@pytest.mark.parametrize(
    ("used", "queue", "passes"),
    [
        pytest.param({}, [{"gpu": 2}, {"gpu": 2}, {"gpu": 1}], [True, True, False], id="until full"),
        pytest.param(
            {"gpu": 2}, [{"gpu": 4}, {"gpu": 1}], [False, False], id="a small job does not overtake"
        ),
        pytest.param({"gpu": 2}, [{"gpu": 4}, {"cpu": 8}], [False, True], id="one that needs no GPU does"),
        pytest.param(
            {"gpu": 2},
            [{"gpu": 4, "cpu": 6}, {"cpu": 4}],
            [False, False],
            id="unless it takes the first's CPUs",
        ),
        pytest.param({}, [{"tpu": 99}], [True], id="what the quota does not name is not limited"),
    ],
)
def test_turnstile(used, queue, passes):
    turnstile = Turnstile({"gpu": 4, "cpu": 8}, used)

    assert [not turnstile.offer(needs) for needs in queue] == passes


AMOUNTS = st.dictionaries(st.sampled_from(["gpu", "cpu", "jobs"]), st.integers(0, 8).map(Decimal))


@settings(derandomize=True)
@given(AMOUNTS, st.lists(AMOUNTS, max_size=12))
def test_what_passes_never_exceeds_the_quota(quota, queue):
    turnstile = Turnstile(quota, {})

    assert not lacking(add_up(*(needs for needs in queue if not turnstile.offer(needs))), quota)


def test_jobs_wait_by_priority_and_then_age_and_say_their_position(owner, admitted):
    running = owner.submit(gpu_job("running", 3))
    admitted()
    old, young = owner.submit(gpu_job("old", 2)), owner.submit(gpu_job("young", 1))
    urgent = owner.submit(gpu_job("urgent", 2, annotations={"jobsvc/priority": "5"}))

    assert admitted() == {"running"}
    assert [owner.job(job)["queue_position"] for job in (urgent, old, young)] == [1, 2, 3]
    assert owner.job(old)["message"] == (
        f"Waiting for quota at position 2: it needs 2 {GPU}, and the tenant is using 3 {GPU} of 4 {GPU}."
    )
    assert owner.job(young)["message"].endswith("the jobs ahead of it go first.")
    assert owner.post("jobs?dry_run=true", gpu_job("trial", 1)).json()["reason"] == "quota"
    finish(running)
    assert admitted() == {"urgent", "old"}


def test_a_stopping_job_still_holds_its_quota(owner, admitted):
    first = owner.submit(gpu_job("first", 4))
    admitted()
    owner.submit(gpu_job("second", 4))

    owner.act(first, "cancel")

    assert admitted() == set()


def test_a_job_that_a_lowered_quota_cannot_hold_is_passed_over(owner, platform_admin, admitted):
    large = owner.submit(gpu_job("large", 4))
    owner.submit(gpu_job("small", 1))

    set_quota(platform_admin.access, {GPU: 2})

    assert admitted() == {"small"}
    assert owner.job(large)["reason"] == "exceeds_quota"


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [(State.SUCCEEDED, ("starting", "admitted")), (State.FAILED, ("failed", "dependency_failed"))],
)
def test_a_dependent_job_waits_without_blocking_others(owner, admitted, outcome, expected):
    first = owner.submit(gpu_job("first", 1))
    second = owner.submit(gpu_job("second", 3, annotations={"jobsvc/depends-on": first["id"]}))
    owner.submit(gpu_job("other", 1))
    assert admitted() == {"first", "other"}
    assert owner.job(second)["reason"] == "dependency"

    finish(first, outcome)
    admitted()

    assert (owner.job(second)["state"], owner.job(second)["reason"]) == expected


def test_a_final_state_never_changes(owner):
    job = owner.submit(pytorch_job())
    owner.act(job, "cancel")

    with pytest.raises(IllegalMoveError):
        change_state([Job.objects.get()], State.QUEUED, "test", "Back from the dead.")
