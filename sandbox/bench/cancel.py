"""From the request to cancel a wide job until it is cancelled. There is no node, so no pod has started."""

from collections.abc import Iterator

from sandbox import SandboxError
from sandbox.bench.figures import Figure
from sandbox.bench.load import seconds_for, until
from sandbox.bench.site import Site, Team, new_site
from sandbox.bench.workload import pytorch_job

FEW_PODS, GROWTH = 500, 10


def cancel(runs: int) -> Iterator[Figure]:
    with new_site() as site:
        team = site.new_team()
        _launch_and_cancel(site, team, FEW_PODS // GROWTH)
        few = [_launch_and_cancel(site, team, FEW_PODS) for _ in range(runs)]
        # Once, as it takes minutes. The machine's speed drifts meanwhile, so the baseline runs on both sides.
        many = [_launch_and_cancel(site, team, FEW_PODS * GROWTH)]
        few += [_launch_and_cancel(site, team, FEW_PODS) for _ in range(runs)]
    yield Figure(f"Cancel: a job of {FEW_PODS * GROWTH:,} pods against {FEW_PODS:,}", "s", many, few, 12)


def _launch_and_cancel(site: Site, team: Team, pods: int) -> float:
    job_id = team.api.post(team.jobs, pytorch_job("wide", pods))["id"]
    until(lambda: site.pod_count(team) == pods, f"{pods} pods", 0.5)
    site.settle()

    def cancel_and_wait() -> None:
        team.api.send("POST", f"{team.jobs}/{job_id}/cancel")
        cancelled = "SELECT 1 FROM jobs_job WHERE id = %s AND state = 'cancelled'"
        with site.connect() as connection:
            until(lambda: connection.execute(cancelled, [job_id]).fetchone(), "the job to be cancelled", 0.05)

    seconds = seconds_for(cancel_and_wait)
    if left := site.pod_count(team):
        raise SandboxError(f"A cancelled job left {left} pods")
    site.settle()
    return seconds
