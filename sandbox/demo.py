"""The demo tenant and its first job, made through the public API as a user would."""

from pathlib import Path
from typing import Any

import httpx

from jobsvc.client.models import FINAL_STATES
from sandbox import REPOSITORY, SandboxError, images, say
from sandbox.stack import Stack
from sandbox.waiting import wait_for

TENANT = "demo"
TENANT_PATH = f"/api/v1/tenants/{TENANT}"
EXAMPLE = REPOSITORY / "examples/pytorch.yaml"
PUBLIC_BUSYBOX = "busybox:1.37"
EXAMPLE_SECONDS = 180


def tenant_token(stack: Stack, file: Path) -> str:
    """Create the tenant unless it exists, and return an admin token of it: the one in `file` if it works."""
    if file.exists():
        with stack.client(file.read_text()) as client:
            if client.get(f"{TENANT_PATH}/jobs").is_success:
                return file.read_text()
    with stack.client() as admin:
        created = admin.post("/api/v1/tenants", json={"name": TENANT})
        if created.status_code != httpx.codes.CONFLICT:
            _checked(created)
        token = _json(admin.post(f"{TENANT_PATH}/tokens", json={"name": "sandbox", "role": "admin"}))["token"]
    file.write_text(token)
    return str(token)


def run_example(stack: Stack, token: str) -> None:
    """Submit the example, report its states as they come, and show its log."""
    manifest = EXAMPLE.read_text()
    if stack.control_plane is None:
        manifest = manifest.replace(images.BUSYBOX, PUBLIC_BUSYBOX)
    with stack.client(token) as client:
        headers = {"Content-Type": "application/yaml"}
        job = _json(client.post(f"{TENANT_PATH}/jobs", content=manifest, headers=headers))
        say(f"Submitted {EXAMPLE.relative_to(REPOSITORY)} as {job['name']}")
        path, states = f"{TENANT_PATH}/jobs/{job['id']}", [""]

        def finished() -> bool:
            job.update(_json(client.get(path)))
            if job["state"] != states[-1]:
                states.append(job["state"])
                say(f"  {job['state']}: {job['message']}")
            return job["state"] in FINAL_STATES

        try:
            wait_for(finished, EXAMPLE_SECONDS)
        except TimeoutError:
            raise SandboxError(f"It is still {job['state']}: {job['message']}") from None
        log = _checked(client.get(f"{path}/logs")).text
        say("Its log:")
        for line in log.splitlines():
            say(f"  | {line}")
    if job["state"] != "succeeded":
        raise SandboxError(f"It ended as {job['state']}: {job['message']}")


def _checked(response: httpx.Response) -> httpx.Response:
    if response.is_error:
        request = response.request
        raise SandboxError(
            f"{request.method} {request.url.path} gave {response.status_code}: {response.text}"
        )
    return response


def _json(response: httpx.Response) -> Any:
    return _checked(response).json()
