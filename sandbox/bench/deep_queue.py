"""The same work while a tenant has few jobs waiting for quota and while it has many, in turns."""

import itertools
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from jobsvc.specs.resources import GPU
from sandbox.bench.figures import Figure
from sandbox.bench.load import encoded, seconds_for, until
from sandbox.bench.site import QUOTA, Site, Team, new_site
from sandbox.bench.workload import pytorch_job, pytorch_jobs

SHALLOW, DEEP = 100, 10_000
PODS, DRY_RUN_JOBS, SUBMITS_PER_SECOND = 4, 100, 5
# In each run. One more of each comes first, to warm up.
ADMISSIONS, DRY_RUNS, LAUNCHES = 15, 4, 12
ROWS = {
    "next": ("an admission", 2),
    "passer": ("an admission that passes the whole queue", 2),
    "dry run": ("a dry run of 100 jobs", 2),
    "launch": ("another tenant's job", 1.3),
}
# Copies of a job that waits, each of another size.
DEEPEN = """
    INSERT INTO jobs_job
    SELECT job.* FROM (SELECT jobs_job AS model FROM jobs_job WHERE reason = 'quota' LIMIT 1) one,
        generate_series(1, %s) n,
        jsonb_populate_record(model, jsonb_build_object(
            'id', gen_random_uuid(),
            'name', 'extra-copy-' || n,
            'resources', (model).resources || jsonb_build_object('cpu', n::text),
            'amounts', (model).amounts || jsonb_build_object('cpu', n::text),
            'queued_at', now() - interval '1 second' + n * interval '1 microsecond'
        )) job
"""
FORGET_EXTRAS = """
    WITH gone AS (DELETE FROM jobs_job WHERE name LIKE 'extra-%' RETURNING id),
        specs AS (DELETE FROM jobs_jobspec WHERE job_id IN (SELECT id FROM gone))
    DELETE FROM jobs_event WHERE job_id IN (SELECT id FROM gone)
"""


def deep_queue(runs: int) -> Iterator[Figure]:
    found: defaultdict[tuple[str, int], list[float]] = defaultdict(list)
    with new_site() as site:
        busy, other = site.new_team(QUOTA | {GPU: PODS}), site.new_team()
        # The first takes all the GPUs, and keeps them, as there is no node.
        busy.api.post(f"{busy.jobs}/bulk", pytorch_jobs("gpu", 1 + SHALLOW, gpus=1))
        for run, depth in itertools.product(range(runs), (SHALLOW, DEEP)):
            _set_depth(site, depth)
            seconds = site.probe("admit-one", str(busy.id), str(1 + ADMISSIONS))
            seconds["dry run"] = [_dry_run(busy) for _ in range(1 + DRY_RUNS)]
            with _submitting(busy):
                seconds["launch"] = [
                    _launch(site, other, f"job-{run}-{depth}-{n}") for n in range(1 + LAUNCHES)
                ]
            for name, (_, *timed) in seconds.items():
                found[name, depth] += [1000 * each for each in timed]
    for name, (work, target) in ROWS.items():
        yield Figure(f"Deep queue: {work}", "ms", found[name, DEEP], found[name, SHALLOW], target)


def _set_depth(site: Site, depth: int) -> None:
    until(lambda: not site.sql("SELECT 1 FROM jobs_job WHERE reason = 'queued'"), "the admissions", 0.2)
    site.sql(FORGET_EXTRAS)
    site.sql(DEEPEN, depth - SHALLOW)
    site.sql("VACUUM ANALYZE jobs_job")
    assert site.sql("SELECT count(*) FROM jobs_job WHERE reason = 'quota'") == [(depth,)]
    site.settle()


def _dry_run(team: Team) -> float:
    body = encoded(pytorch_jobs("trial", DRY_RUN_JOBS, gpus=1))
    return seconds_for(team.api.send, "POST", f"{team.jobs}/bulk?dry_run=true", body)


def _launch(site: Site, team: Team, name: str) -> float:
    goal = site.pod_count(team) + PODS

    def launch() -> None:
        team.api.post(team.jobs, pytorch_job(name, PODS))
        until(lambda: site.pod_count(team) == goal, "the pods")

    seconds = seconds_for(launch)
    site.settle()
    return seconds


@contextmanager
def _submitting(team: Team) -> Iterator[None]:
    done, began = threading.Event(), time.monotonic()

    def submit() -> None:
        for number in itertools.count():
            if done.wait(began + number / SUBMITS_PER_SECOND - time.monotonic()):
                return
            team.api.post(team.jobs, pytorch_job(f"extra-{number}", PODS, gpus=1))

    with ThreadPoolExecutor(1) as beside:
        stream = beside.submit(submit)
        try:
            yield
        finally:
            done.set()
        stream.result()
