"""`make snapshot`: what this version stores and answers, kept so that every later one can be held to it."""

import gzip
import hashlib
import json
import shutil
import sys
from pathlib import Path

import httpx

from jobsvc.client import Client
from sandbox import REPOSITORY, images, programs, say
from sandbox.kube import Object
from sandbox.stack import Stack
from sandbox.state import scratch_folder
from sandbox.waiting import wait_for

RELEASES = REPOSITORY / "tests/releases"
TENANT = "/api/v1/tenants/vision"
# These are public. They open nothing but a database that was restored from a snapshot.
TOKEN = "only-for-the-snapshots-in-tests-releases"
KEY = {"JOBSVC_SECRET_KEY": "the-key-of-the-snapshots-in-tests-releases"}
THAT_RUN = ("pytorch.yaml", "volcano-form.yaml", "batch.yaml")
# The node lacks their image.
THAT_WAIT = ("mpi.yaml", "mpi-legacy.yaml", "pytorch-ddp.yaml", "volcano.yaml")


def take(folder: Path) -> None:
    folder.mkdir(parents=True)
    env = KEY | {"JOBSVC_ADMIN_TOKEN": TOKEN, "JOBSVC_WEBHOOK_NETWORKS": "127.0.0.1/32"}
    with scratch_folder() as scratch, Stack(scratch, env=env) as stack:
        api = stack.client(TOKEN)
        api.event_hooks["response"] = [httpx.Response.raise_for_status]
        jobs, paths = _make_history(api)
        for name in stack.services.keys() - {"web"}:
            stack.services[name].stop()
        answers = {path: answer_of(api, path) for path in [*paths, *_paths(api, jobs)]}
        (folder / "answers.json.gz").write_bytes(gzip.compress(json.dumps(answers, indent=1).encode()))
        # A password's hash has no place in a repository.
        stack.manage("shell", "-c", "User.objects.update(password='!')")
        options = ("--no-owner", "--no-privileges", "--format=custom", f"--file={folder / 'database.dump'}")
        programs.run(programs.server("pg_dump"), *options, stack.env["DATABASE_URL"])
        shutil.copytree(stack.env["JOBSVC_LOG_DIR"], folder / "job-logs")


def _make_history(api: httpx.Client) -> tuple[list[Object], list[str]]:
    """The jobs, and the paths of what else there is to read."""

    def submit(text: str) -> Object:
        return dict(api.post(f"{TENANT}/jobs", content=text).json())

    def reach(job: Object, state: str) -> None:
        wait_for(lambda: api.get(f"{TENANT}/jobs/{job['id']}").json()["state"] == state, 180, state)

    def form(name: str, command: str) -> str:
        return json.dumps(
            {"form": "pytorch", "name": name, "image": images.BUSYBOX, "workers": 2, "command": command}
        )

    api.post("/api/v1/tenants", json={"name": "vision", "quota": {"nvidia.com/gpu": "8", "jobs": 10}})
    api.post("/api/v1/users", json={"username": "approver"})
    api.put(f"{TENANT}/members/approver", json={"role": "approver"})
    api.post(f"{TENANT}/tokens", json={"name": "ci", "role": "submitter"})
    paths = _make_a_project(api)
    finished = [submit((REPOSITORY / "examples" / name).read_text()) for name in THAT_RUN]
    failed = submit(form("failed", "echo größe 名前; [ $RANK = 1 ] && exit 3; sleep 60"))
    suspended, running = (submit(form(name, "echo begun; sleep 3600")) for name in ("suspended", "running"))
    reach(suspended, "running")
    api.post(f"{TENANT}/jobs/{suspended['id']}/suspend")
    for job, state in [
        *((job, "succeeded") for job in finished),
        (failed, "failed"),
        (suspended, "suspended"),
    ]:
        reach(job, state)
    reach(running, "running")
    api.put(f"{TENANT}/approval-rules", json={"rules": [{"name": "everything"}]})
    held = [submit((REPOSITORY / "examples" / name).read_text()) for name in THAT_WAIT]
    # No job is rejected, so it is never called.
    api.post(f"{TENANT}/webhooks", json={"url": str(api.base_url), "states": ["rejected"]})
    return [*finished, failed, suspended, running, *held], paths


def _make_a_project(api: httpx.Client) -> list[str]:
    """A sweep and a schedule that have run, with code, a secret, a volume and a metric."""

    def create(part: str, **body: object) -> str:
        return f"{TENANT}/{part}/{api.post(f'{TENANT}/{part}', json=body).json()['id']}"

    with Client(str(api.base_url), TOKEN, "vision") as client:
        code = client.code.upload(REPOSITORY / "examples/classifier").id
    api.put(f"{TENANT}/secrets/wandb", json={"data": {"KEY": "größe"}})
    api.post(f"{TENANT}/volumes", json={"name": "ckpt", "size": "1Gi"})
    job: Object = {"form": "gang", "image": images.BUSYBOX, "command": "echo loss=$LR", "code": code}
    job |= {"secret_env": ["wandb"], "data": {"ckpt": "/ckpt"}}
    goal = {"name": "loss", "goal": "minimize"}
    sweep = create("sweeps", name="lr", parameters={"LR": [0.1, 0.01]}, metric=goal, job=job)
    schedule = create("schedules", name="yearly", cron="0 0 1 1 *", job=job | {"name": "yearly"})
    api.post(f"{schedule}/run")
    api.post(f"{schedule}/pause")
    # No job stalls, so it is never called.
    create("notifications", channel="webhook", target=str(api.base_url), events=["warning"])
    wait_for(lambda: api.get(sweep).json()["finished_at"], 180, "the sweep")
    return [
        *(f"{sweep}/{part}" for part in ("", "trials", "curves")),
        *(f"{schedule}/{part}" for part in ("", "runs")),
        *(f"{TENANT}/{part}" for part in ("code", f"code/{code}/archive", "secrets", "notifications")),
    ]


def _paths(api: httpx.Client, jobs: list[Object]) -> list[str]:
    usage = "usage?since=2000-01-01&until=2100-01-01"
    parts = ("", "jobs", "members", "tokens", "policy", "approval-rules", "webhooks", "audit", usage)
    paths = [f"{TENANT}/{part}" for part in parts]
    for job in jobs:
        path = f"{TENANT}/jobs/{job['id']}"
        paths += [path, f"{path}/events", f"{path}/pods"]
        # A running job's log comes from the cluster.
        if job["name"] != "running":
            paths += [f"{path}/logs?pod={pod['name']}" for pod in api.get(f"{path}/pods").json()["results"]]
    return paths


def answer_of(api: httpx.Client, path: str) -> object:
    response = api.get(path).raise_for_status()
    if path.endswith("/archive"):
        return hashlib.sha256(response.content).hexdigest()
    return response.text if "/logs?" in path else response.json()


if __name__ == "__main__":
    (name,) = sys.argv[1:]
    take(RELEASES / name)
    say(f"Wrote {(RELEASES / name).relative_to(REPOSITORY)}")
