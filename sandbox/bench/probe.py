"""Times what a worker does, which cannot be seen from outside. Run with the service's environment."""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any
from unittest import mock

import django

django.setup()

from django.contrib.auth.models import User  # noqa: E402
from django.db import connection, transaction  # noqa: E402

from jobsvc.cluster.client import PAGE_SIZE  # noqa: E402
from jobsvc.cluster.connection import Connection  # noqa: E402
from jobsvc.jobs.admission.admit import admit_jobs  # noqa: E402
from jobsvc.jobs.states import State  # noqa: E402
from jobsvc.jobs.submitting import submit_job  # noqa: E402
from jobsvc.jobs.transitions import change_state  # noqa: E402
from jobsvc.specs.status.reasons import Reason  # noqa: E402
from jobsvc.tenants.access import Caller, access_to  # noqa: E402
from jobsvc.tenants.models import Cluster, Placement, Tenant  # noqa: E402
from sandbox.bench.load import seconds_for  # noqa: E402
from sandbox.bench.workload import pytorch_job  # noqa: E402
from workers.observe.poll import our_selector, poll_cluster  # noqa: E402


def poll(runs: str) -> dict[str, list[float]]:
    cluster, selector = Cluster.objects.get(), our_selector()
    found: defaultdict[str, list[float]] = defaultdict(list)
    counts: Counter[str] = Counter()

    def count_rows(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        result = execute(sql, *rest)
        if not sql.lstrip().startswith("SELECT"):
            counts["rows"] += max(rest[-1]["cursor"].rowcount, 0)
        return result

    def only_list() -> None:
        for plural in ("services", "pods"):
            query: dict[str, str | int] = {"labelSelector": selector, "limit": PAGE_SIZE, "continue": ""}
            while True:
                page = cluster.connect().connection.call("GET", f"/api/v1/{plural}", query)
                query["continue"] = page["metadata"].get("continue", "")
                if not query["continue"]:
                    break

    poll_cluster(cluster.id)
    for _ in range(int(runs)):
        found["listing"].append(seconds_for(only_list))
        counts.clear()
        with (
            connection.execute_wrapper(count_rows),
            mock.patch.object(Connection, "open", autospec=True, side_effect=Connection.open) as requests,
        ):
            found["seconds"].append(seconds_for(poll_cluster, cluster.id))
        found["rows"].append(counts["rows"])
        found["requests"].append(requests.call_count)
    return found


def admit(tenant_id: str, runs: str) -> dict[str, list[float]]:
    return {"seconds": [_admission(int(tenant_id), lambda tenant: None)[0] for _ in range(int(runs))]}


def admit_one(tenant_id: str, runs: str) -> dict[str, list[float]]:
    """Admissions that each let one job start, after each kind of change."""
    found: defaultdict[str, list[float]] = defaultdict(list)
    for _ in range(int(runs)):
        for name, change in {"next": _end_a_job, "passer": _submit_without_gpus}.items():
            seconds, admitted = _admission(int(tenant_id), change)
            assert admitted == 1, f"{admitted} jobs were admitted"
            found[name].append(seconds)
    return found


def _admission(tenant_id: int, change: Callable[[Tenant], object]) -> tuple[float, int]:
    """Its seconds, and how many jobs it admitted. It is undone, so that the next finds the same queue."""
    with transaction.atomic():
        # With a worker holding this lock, the admission would return at once.
        tenant = Placement.objects.select_for_update(no_key=True).get(tenant=tenant_id).tenant
        change(tenant)
        starting = tenant.jobs.filter(state=State.STARTING)
        before = starting.count()
        seconds = seconds_for(admit_jobs, tenant_id)
        admitted = starting.count() - before
        transaction.set_rollback(True)
    return seconds, admitted


def _end_a_job(tenant: Tenant) -> None:
    job = tenant.jobs.select_for_update(no_key=True).get(state=State.STARTING)
    for state in (State.STOPPING, State.SUCCEEDED):
        change_state([job], state, Reason.COMPLETED, "Ended by the benchmark.")


def _submit_without_gpus(tenant: Tenant) -> None:
    admin = Caller(User.objects.get(is_superuser=True), "api")
    submit_job(access_to(admin, tenant.name), json.dumps(pytorch_job("passer")))


if __name__ == "__main__":
    probes: dict[str, Callable[..., object]] = {"poll": poll, "admit": admit, "admit-one": admit_one}
    print(json.dumps(probes[sys.argv[1]](*sys.argv[2:])))
