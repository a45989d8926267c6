"""One short job on the real node, from its submission until its success can be read."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from jobsvc.client import Client
from jobsvc.specs.code import CODE
from sandbox.bench import SkippedError
from sandbox.bench.figures import Figure
from sandbox.bench.load import seconds_for, until
from sandbox.bench.site import Site, Team, new_site
from sandbox.bench.workload import create_directly, objects_of, pytorch_job
from sandbox.kube import Object
from sandbox.nodes.real import why_no_real_node

# The kubelet looks at its containers once a second, so single runs differ by that much.
KUBELET_SECONDS, LEAST_RUNS = 1, 15
CODE_FILES, CODE_BYTES = 64, 1024 * 1024


def one_job(runs: int) -> Iterator[Figure]:
    if reason := why_no_real_node():
        raise SkippedError(reason)
    baseline, ours = [], []
    with new_site("real") as site:
        team = site.new_team()
        for run, pause in enumerate(_pauses(runs)):
            (objects,) = objects_of(team, [pytorch_job(f"direct-{run}")])
            baseline.append(_timed_after(pause, _run_directly, site, team, objects))
            ours.append(_timed_after(pause, _run_job, team, pytorch_job(f"served-{run}")))
    # The first run warms up.
    yield Figure("One job of 4 pods, until it has succeeded", "s", ours[1:], baseline[1:], 1.2)


def with_code(runs: int) -> Iterator[Figure]:
    """Each run packs and sends a folder that the service has not seen, and that does not compress."""
    if reason := why_no_real_node():
        raise SkippedError(reason)
    plain, direct, ours = [], [], []
    with new_site("real") as site, tempfile.TemporaryDirectory() as folder:
        team = site.new_team()
        with Client(site.stack.url, site.stack.admin_token, team.name) as client:
            for run, pause in enumerate(_pauses(runs)):
                for number in range(CODE_FILES):
                    Path(folder, f"{number}.bin").write_bytes(os.urandom(CODE_BYTES // CODE_FILES))
                plain.append(_timed_after(pause, _run_job, team, pytorch_job(f"plain-{run}", 1)))
                manifest = pytorch_job(f"code-{run}", 1)
                ours.append(_timed_after(pause, _run_folder, team, client, folder, manifest))
                # It mounts the copy that the service has just made.
                manifest["metadata"]["name"] = f"direct-{run}"
                (objects,) = objects_of(team, [manifest])
                direct.append(_timed_after(pause, _run_directly, site, team, objects))
    work = "A job of one pod with 1 MiB of new code"
    yield Figure(f"{work}, against one with none", "s", ours[1:], plain[1:], 1.5)
    yield Figure(f"{work}, against creating its pod directly", "s", ours[1:], direct[1:], 1.2)


def _pauses(runs: int) -> list[float]:
    """A run ends just after one of the kubelet's looks, so with no pause all would begin at the same point of
    its second. People submit at any point, and these pauses cover them evenly. The first is for warming up.
    """
    count = max(runs, LEAST_RUNS)
    return [0, *(KUBELET_SECONDS * number / count for number in range(count))]


def _timed_after(pause: float, work: Callable[..., object], *arguments: object) -> float:
    time.sleep(pause)
    return seconds_for(work, *arguments)


def _run_folder(team: Team, client: Client, folder: str, manifest: Object) -> None:
    manifest["metadata"]["annotations"] = {CODE.key: client.code.upload(folder).id}
    _run_job(team, manifest)


def _run_directly(site: Site, team: Team, objects: list[Object]) -> None:
    path = f"/api/v1/namespaces/{team.namespace}/pods"
    version = site.cluster.get(f"{path}?limit=1")["metadata"]["resourceVersion"]
    create_directly(site, team, objects)
    unfinished = {pod["metadata"]["name"] for pod in objects[1:]}
    for event in site.stack.kube.watch(path, version):
        if event["object"]["status"]["phase"] == "Succeeded":
            unfinished.discard(event["object"]["metadata"]["name"])
        if not unfinished:
            return


def _run_job(team: Team, manifest: Object) -> None:
    path = f"{team.jobs}/{team.api.post(team.jobs, manifest)['id']}"
    until(lambda: team.api.get(path)["state"] == "succeeded", "the job to succeed", 0.05)
