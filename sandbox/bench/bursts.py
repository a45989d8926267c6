"""From the first request until every pod exists. There is no node, so the pods stay unscheduled."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from sandbox.bench.figures import Figure
from sandbox.bench.load import encoded, in_parallel, seconds_for, until, until_counted
from sandbox.bench.site import Site, Team, new_site
from sandbox.bench.workload import create_directly, objects_of, pytorch_job, pytorch_jobs
from sandbox.kube import Object

JOBS, WARM_UP_JOBS, GROWTH = 200, 50, 10
WIDE_JOB_PODS = 100

Way = Callable[[Site, Team, list[Object]], Callable[[], object]]


def directly(site: Site, team: Team, jobs: list[Object]) -> Callable[[], object]:
    return partial(in_parallel, partial(create_directly, site, team), objects_of(team, jobs))


def in_bulk(site: Site, team: Team, jobs: list[Object]) -> Callable[[], object]:
    return partial(team.api.send, "POST", f"{team.jobs}/bulk", encoded(jobs))


def one_by_one(site: Site, team: Team, jobs: list[Object]) -> Callable[[], object]:
    return partial(in_parallel, partial(team.api.send, "POST", team.jobs), [encoded(job) for job in jobs])


def burst(runs: int) -> Iterator[Figure]:
    seconds: defaultdict[Way, list[float]] = defaultdict(list)
    with new_site() as site:
        team = site.new_team()
        _warm_up(site, team)
        # A burst takes only seconds, so the machine's moods show in it more than in the other figures.
        for _ in range(2 * runs + 1):
            for way in (directly, in_bulk, one_by_one):
                seconds[way].append(_launch(site, team, way, pytorch_jobs("burst", JOBS)))
                site.clear(team)
    yield Figure("Burst of 200 jobs, by bulk submit", "s", seconds[in_bulk], seconds[directly], 1.7)
    yield Figure("Burst of 200 jobs, by single submits", "s", seconds[one_by_one], seconds[directly], 2.3)


def growth(runs: int) -> Iterator[Figure]:
    found: defaultdict[str, list[float]] = defaultdict(list)
    for _ in range(runs):
        # Starting afresh is quicker than deleting 8,000 pods.
        with new_site() as site:
            team, other = site.new_team(), site.new_team()
            _warm_up(site, team)
            for name, jobs in {
                "narrow": [pytorch_job("narrow", WIDE_JOB_PODS)],
                "wide": [pytorch_job("wide", WIDE_JOB_PODS * GROWTH)],
                "few": pytorch_jobs("few", JOBS),
            }.items():
                found[name].append(_launch(site, team, in_bulk, jobs))
                site.clear(team)
            with ThreadPoolExecutor(1) as beside:
                latecomer = beside.submit(_latecomer, site, team, other)
                found["many"].append(_launch(site, team, in_bulk, pytorch_jobs("many", JOBS * GROWTH)))
                found["latecomer"].append(latecomer.result())
            found["memory"].append(site.peak_megabytes())
    yield Figure("Growth: 2,000 jobs against 200", "s", found["many"], found["few"], 12)
    yield Figure("Growth: a job of 1,000 pods against 100", "s", found["wide"], found["narrow"], 12)
    yield Figure("Growth: the largest process", "MB", found["memory"], None, 300)
    yield Figure(
        "Fairness: another tenant's job against that burst", "s", found["latecomer"], found["many"], 0.1
    )


def _latecomer(site: Site, busy: Team, other: Team) -> float:
    """Submits when the burst has only begun to launch, so that all of it is ahead."""
    until(lambda: site.pod_count(busy), "the burst to begin", 0.2)
    return _launch(site, other, one_by_one, [pytorch_job("latecomer")])


def _warm_up(site: Site, team: Team) -> None:
    for way in (directly, in_bulk, one_by_one):
        _launch(site, team, way, pytorch_jobs("warm", WARM_UP_JOBS))
        site.clear(team)


def _launch(site: Site, team: Team, way: Way, jobs: list[Object]) -> float:
    pods = sum(role["replicas"] for job in jobs for role in job["spec"]["pytorchReplicaSpecs"].values())
    send = way(site, team, jobs)

    def launch() -> None:
        send()
        until_counted(partial(site.pod_count, team), pods, "pods")

    return seconds_for(launch)
