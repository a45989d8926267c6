"""Times what a worker does, which cannot be seen from outside. Run with the service's environment."""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any
from unittest import mock

import django

django.setup()

from django.db import connection, transaction  # noqa: E402

from jobsvc.cluster.client import PAGE_SIZE  # noqa: E402
from jobsvc.cluster.connection import Connection  # noqa: E402
from jobsvc.jobs.admission.admit import admit_jobs  # noqa: E402
from jobsvc.tenants.models import Cluster  # noqa: E402
from sandbox.bench.load import seconds_for  # noqa: E402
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
    """Each admission is undone, so that the next finds the same queue."""
    seconds = []
    for _ in range(int(runs)):
        with transaction.atomic():
            seconds.append(seconds_for(admit_jobs, int(tenant_id)))
            transaction.set_rollback(True)
    return {"seconds": seconds}


if __name__ == "__main__":
    probes: dict[str, Callable[..., object]] = {"poll": poll, "admit": admit}
    print(json.dumps(probes[sys.argv[1]](*sys.argv[2:])))
