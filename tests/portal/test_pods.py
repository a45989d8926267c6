from datetime import UTC, datetime

import pytest

from jobsvc.jobs.submitting import dry_run
from jobsvc.portal.pods import PODS_SHOWN, by_role
from jobsvc.specs.status.pods import Container, Pod, Run


@pytest.fixture
def plan(owner):
    ((job, _),) = dry_run(owner.access, "{form: pytorch, name: a, image: b, command: c, workers: 30}")
    return job.spec.plan()


def ended(container_id, reason):
    return (Container("main", run=Run(container_id, exit_code=137, reason=reason)),)


def test_a_pods_status_says_what_became_of_it(plan):
    cases = [
        ({"phase": "Running"}, "Running", ""),
        ({"unscheduled_reason": "Unschedulable"}, "Pending", "Unschedulable"),
        ({"containers": (Container("main", waiting_reason="ErrImagePull"),)}, "Pending", "ErrImagePull"),
        ({"phase": "Failed", "containers": ended("c", "OOMKilled")}, "Failed", "OOMKilled, exit code 137"),
        ({"phase": "Failed", "containers": ended("c", "Error"), "halted": True}, "Stopped", ""),
        ({"phase": "Failed", "containers": ended("", "Unknown"), "deleting": True}, "Never started", ""),
        ({"phase": "Running", "gone_at": datetime(2026, 1, 1, tzinfo=UTC)}, "Gone", ""),
    ]

    _, workers = by_role(plan, [Pod("p", "u", "worker", **fields) for fields, *_ in cases])

    assert [(row.status, row.detail) for row in workers.rows] == [case[1:] for case in cases]


def test_a_large_role_shows_its_failed_pods_and_counts_the_rest(plan):
    pods = [Pod(f"p{n}", "u", "worker", "Failed" if n == 28 else "Running") for n in range(29)]

    _, workers = by_role(plan, pods)

    assert (workers.rows[0].pod.name, workers.others) == ("p28", {"Running": 29 - PODS_SHOWN})
