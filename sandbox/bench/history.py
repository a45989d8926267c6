"""The same requests against a short history and a long one, in turns, so that both meet the same noise."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from sandbox.bench.figures import Figure
from sandbox.bench.load import Endpoint, encoded, seconds_for
from sandbox.bench.past import fill
from sandbox.bench.site import Site, Team, new_site
from sandbox.bench.workload import pytorch_job, pytorch_jobs

SHORT, LONG = 10_000, 1_000_000
TENANTS, QUEUED_JOBS = 5, 100
WARM_UP, REQUESTS_PER_RUN = 10, 15


def history(runs: int) -> Iterator[Figure]:
    with new_site() as short, new_site() as long:
        teams = {site: _prepare(site, jobs) for site, jobs in ((short, SHORT), (long, LONG))}
        count = WARM_UP + runs * REQUESTS_PER_RUN
        found: defaultdict[str, defaultdict[Site, list[float]]] = defaultdict(lambda: defaultdict(list))
        for site, team in teams.items():
            found["admit 100 jobs"][site] = site.probe("admit", str(team.id), str(count))["seconds"]
        requests = {site: _requests(site, team) for site, team in teams.items()}
        for work, _, site in itertools.product(requests[short], range(count), teams):
            found[work][site].append(seconds_for(requests[site][work]))
    for work, seconds in found.items():
        ours, baseline = ([1000 * each for each in seconds[site][WARM_UP:]] for site in (long, short))
        yield Figure(f"History: {work}", "ms", ours, baseline, 1.5)


def _prepare(site: Site, jobs: int) -> Team:
    team, *_ = [site.new_team() for _ in range(TENANTS)]
    site.pause_workers()
    team.api.post(f"{team.jobs}/bulk", pytorch_jobs("queued", QUEUED_JOBS))
    fill(site, jobs, TENANTS)
    return team


def _requests(site: Site, team: Team) -> dict[str, Callable[[], object]]:
    api, page = partial(partial, team.api.send, "GET"), partial(partial, logged_in(site).send, "GET")
    (old,) = team.api.get(f"{team.jobs}?name=run-5000")["results"]
    names = (f"new-{number}" for number in itertools.count())
    return {
        "list": api(team.jobs),
        "filter by state": api(f"{team.jobs}?state=failed"),
        "filter by owner": api(f"{team.jobs}?owner=user-1"),
        "filter by a kind that no job has": api(f"{team.jobs}?kind=MPIJob"),
        "filter by name": api(f"{team.jobs}?name=run-5000"),
        "filter by label": api(f"{team.jobs}?label=sweep=sweep-50"),
        "get": api(f"{team.jobs}/{old['id']}"),
        "portal overview": page(f"/t/{team.name}/"),
        "portal list": page(f"/t/{team.name}/jobs"),
        "portal search": page(f"/t/{team.name}/jobs?search=queued-7"),
        "admin dashboard": page("/admin/"),
        "admin list": page("/admin/jobs/job/"),
        "admin filter by state": page("/admin/jobs/job/?state__exact=failed"),
        "submit": lambda: team.api.send("POST", team.jobs, encoded(pytorch_job(next(names)))),
    }


def logged_in(site: Site) -> Endpoint:
    with site.stack.client() as browser:
        browser.get("/accounts/login/")
        form = {"login": "admin", "password": site.stack.admin_password}
        browser.post("/accounts/login/", data=form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})
        return Endpoint(site.stack.url, {"Cookie": f"sessionid={browser.cookies['sessionid']}"})
