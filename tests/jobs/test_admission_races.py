"""Admission while another transaction changes the queue."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import pytest
from django.db import connection, transaction

from jobsvc.jobs.admission import admit, holds
from jobsvc.jobs.admission.admit import admit_jobs, placements_with_changes
from jobsvc.tenants.provisioning import set_quota
from sandbox.waiting import wait_for
from tests.jobs.queues import GPU, after, finish
from tests.manifests import gpu_job


def elsewhere(work):
    """Starts it on another connection, and gives its future."""

    def run():
        try:
            return work()
        finally:
            connection.close()

    pool = ThreadPoolExecutor(1)
    future = pool.submit(run)
    pool.shutdown(wait=False)
    return future


@contextmanager
def just_before(module, name, work):
    """Does the work as this thread first calls that function, in the middle of a pass."""
    real, thread, pending = getattr(module, name), threading.current_thread(), [work]

    def interrupted(*arguments):
        if threading.current_thread() is thread and pending:
            pending.pop()()
        return real(*arguments)

    with mock.patch.object(module, name, interrupted):
        yield
    assert not pending


@pytest.mark.parametrize("arrival", ["submit", "approve", "resume"])
def test_a_dependency_that_ends_as_its_dependent_is_being_held_releases_it(
    transactional_db, tenant, owner, member, admitted, arrival
):
    first = owner.submit(gpu_job("first", 1))
    admitted()
    if arrival == "approve":
        tenant.approval_rules.create(name="all")
    second = owner.submit(gpu_job("second", 1, run_policy={"suspend": arrival == "resume"}, **after(first)))
    if arrival != "submit":
        assert member("admin").act(second, arrival).status_code == 200

    def end_first():
        elsewhere(lambda: transaction.atomic(finish)(first)).result(60)

    with just_before(holds, "record", end_first):
        assert admitted() == set()

    assert owner.job(second)["reason"] == "dependency"
    assert placements_with_changes().exists()
    assert admitted() == {"second"}


def test_a_worker_that_finds_the_lock_taken_leaves_and_its_holder_calls_again(
    transactional_db, tenant, owner, admitted
):
    owner.submit(gpu_job("first", 1))

    def submit_and_try():
        owner.submit(gpu_job("second", 1))
        admit_jobs(tenant.id)

    with (
        mock.patch.object(admit, "wake") as woken,
        just_before(admit, "record", lambda: elsewhere(submit_and_try).result(60)),
    ):
        assert admitted() == {"first"}
        assert woken.call_args_list == [mock.call("admit", tenant.id)]
        assert admitted() == {"first", "second"}
        assert woken.call_count == 1


def test_a_change_of_quota_waits_for_a_pass_and_is_seen_by_the_next(
    transactional_db, owner, platform_admin, admitted
):
    owner.submit(gpu_job("first", 4))
    owner.submit(gpu_job("second", 4))
    changing = []

    def is_blocked():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()

    def raise_quota():
        changing.append(elsewhere(lambda: set_quota(platform_admin.access, {GPU: 8})))
        wait_for(is_blocked, 60, "the change to wait")

    with just_before(admit, "record", raise_quota):
        assert admitted() == {"first"}
    changing[0].result(60)

    assert placements_with_changes().exists()
    assert admitted() == {"first", "second"}


def test_a_job_that_goes_to_the_back_during_a_pass_is_not_admitted_by_it(owner, admitted):
    first = owner.submit(gpu_job("first", 4))
    owner.submit(gpu_job("second", 4))

    with just_before(admit, "record", lambda: [owner.act(first, each) for each in ("suspend", "resume")]):
        assert admitted() == set()

    assert admitted() == {"second"}
