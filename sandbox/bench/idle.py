"""The memory of a service that has a tenant and a cluster, but no job."""

import time
from collections.abc import Iterator

from sandbox.bench.figures import Figure
from sandbox.bench.site import new_site

# By then every periodic task has run.
IDLE_SECONDS = 65


def idle(runs: int) -> Iterator[Figure]:
    with new_site() as site:
        site.new_team()
        time.sleep(IDLE_SECONDS)
        # A page that processes share is divided among them.
        megabytes = sum(process.memory_full_info().pss for process in site.processes()) / 1e6
    yield Figure("Memory of an idle service", "MB", [megabytes], None, 600)
