"""Accepting a large sweep, against the API server storing its jobs; and its page, against a small one's."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sandbox.bench import SkippedError
from sandbox.bench.figures import Figure
from sandbox.bench.history import REQUESTS_PER_RUN, WARM_UP, logged_in
from sandbox.bench.load import encoded, in_parallel, seconds_for, until
from sandbox.bench.site import Site, Team, new_site
from sandbox.bench.submitting import CRD
from sandbox.bench.workload import pytorch_job, pytorch_jobs
from sandbox.kube import Object

SMALL, LARGE = 100, 10_000
# Every trial has succeeded, as at a sweep's end, when its page has the most to count and to sort.
# The ten that were made have their jobs, and full curves. They are the best, so the chart draws them.
FINISH = """
    WITH curves AS (
        UPDATE metrics_series SET count = 500, last = 0, finite = 0, points = (
            SELECT jsonb_agg(jsonb_build_array(1, n, 0, n, n, 1.0 / n)) FROM generate_series(1, 500) n
        )
    ), results AS (SELECT id, random() + (job_id IS NULL)::int AS loss FROM sweeps_trial)
    UPDATE sweeps_trial SET state = 'succeeded', value = loss, metrics = jsonb_build_object('loss', loss)
    FROM results WHERE results.id = sweeps_trial.id
"""


def sweeps(runs: int) -> Iterator[Figure]:
    with new_site() as site:
        yield _page(site, site.new_team(), runs)
    if not os.environ.get("JOBSVC_SHARED"):
        raise SkippedError(f"JOBSVC_SHARED must name a folder that has {CRD}")
    ours, baseline = zip(*(_accept() for _ in range(runs)), strict=True)
    yield Figure(f"Accept a sweep of {LARGE:,} trials", "trials/s", ours, baseline, 10, higher_is_better=True)


def _submit(team: Team, name: str, trials: int) -> Object:
    grid = {"LR": [0.001 * (n + 1) for n in range(trials // 10)], "SEED": list(range(10))}
    metric = {"name": "loss", "goal": "minimize"}
    body = {"job": pytorch_job(name), "parameters": grid, "metric": metric}
    return dict(team.api.post(f"/api/v1/tenants/{team.name}/sweeps", body))


def _accept() -> tuple[float, float]:
    """On a new site each time, or the API server would be slowed by the jobs of the run before."""
    with new_site() as site:
        team = site.new_team()
        site.pause_workers()
        site.stack.kube.install_crd(Path(os.environ["JOBSVC_SHARED"], CRD))
        path = f"/apis/kubeflow.org/v1/namespaces/{team.namespace}/pytorchjobs"
        store = partial(in_parallel, partial(site.cluster.send, "POST", path))
        store([encoded(job) for job in pytorch_jobs("warm", SMALL)])
        _submit(team, "warm", SMALL)
        ours = seconds_for(_submit, team, "large", LARGE)
        return LARGE / ours, LARGE / seconds_for(store, [encoded(job) for job in pytorch_jobs("job", LARGE)])


def _page(site: Site, team: Team, runs: int) -> Figure:
    made = {size: _submit(team, f"of-{size}", size) for size in (SMALL, LARGE)}
    first_trials = sum(sweep["max_parallel"] for sweep in made.values())
    until(lambda: site.sql("SELECT count(*) FROM jobs_job")[0][0] == first_trials, "the first trials", 0.2)
    site.pause_workers()
    site.sql(FINISH)
    site.sql("VACUUM ANALYZE sweeps_trial")
    browser = logged_in(site)
    times: dict[int, list[float]] = {size: [] for size in made}
    for _ in range(WARM_UP + runs * REQUESTS_PER_RUN):
        for size, sweep in made.items():
            times[size].append(
                1000 * seconds_for(browser.send, "GET", f"/t/{team.name}/sweeps/{sweep['id']}")
            )
    work = f"The page of a sweep of {LARGE:,}, against one of {SMALL}"
    return Figure(work, "ms", times[LARGE][WARM_UP:], times[SMALL][WARM_UP:], 2)
