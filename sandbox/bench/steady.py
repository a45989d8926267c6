"""One poll of many running jobs in which nothing has changed."""

from collections.abc import Iterator

from sandbox.bench.figures import Figure
from sandbox.bench.load import until
from sandbox.bench.site import new_site
from sandbox.bench.workload import pytorch_job
from sandbox.nodes import PODS_PER_NODE

JOBS, BULK_SIZE = 5000, 1000
# Two lists in pages of 500, and a little discovery. A request for each job would be a hundred times this.
MOST_REQUESTS = 50


def steady_state(runs: int) -> Iterator[Figure]:
    with new_site("simulated", JOBS // PODS_PER_NODE + 1) as site:
        team = site.new_team()
        site.stack.services["archiver"].stop()
        for first in range(0, JOBS, BULK_SIZE):
            # One pod a job is the hard case: the least listing for the most jobs.
            for_ever = {"sandbox.local/run-seconds": "inf"}
            jobs = [pytorch_job(f"job-{first + n}", 1, for_ever) for n in range(BULK_SIZE)]
            team.api.post(f"{team.jobs}/bulk", jobs)
        running = "SELECT 1 FROM jobs_job WHERE reason = 'running' HAVING count(*) = %s"
        until(lambda: site.sql(running, JOBS), "every job to run", 1)
        site.settle()
        site.pause_workers()
        found = site.probe("poll", str(runs))
    yield Figure("Steady state: one poll of 5,000 jobs", "s", found["seconds"], found["listing"], 2)
    # The cluster's own row records when it was polled and when its kinds were discovered.
    yield Figure("Steady state: rows written", "", found["rows"], None, 2)
    yield Figure("Steady state: requests", "", found["requests"], None, MOST_REQUESTS)
