"""Programs that the sandbox runs, installed into a cache that several checkouts can share."""

import asyncio
import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sandbox import REPOSITORY, SandboxError, say

KUBERNETES = "1.34.3"
SERVERS = (
    "postgresql==18.6",
    "redis-server==8.8.0",
    "etcd==3.4.16",
    f"kubernetes-server=={KUBERNETES}",
    f"kubernetes-client=={KUBERNETES}",
)
NODE = (f"kubernetes-node=={KUBERNETES}", "cni-plugins==1.3.0", "coredns==1.8.4")
HELM = ("kubernetes-helm==4.2.0",)
COMPOSE = ("docker-compose==5.5.1",)


def cache() -> Path:
    return Path(os.environ.get("JOBSVC_SANDBOX_CACHE") or REPOSITORY / ".sandbox/cache").resolve()


def cached(name: str, recipe: object, build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills, built once for each `recipe` however many processes ask."""
    key = f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]}"
    folder, finished = cache() / key, cache() / f"{key}.done"
    # Conda writes the folder's path into its programs, so a cache that was moved is built again.
    if finished.exists() and finished.read_text() == str(folder):
        return folder
    cache().mkdir(parents=True, exist_ok=True)
    with (cache() / f"{key}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists() or finished.read_text() != str(folder):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            finished.write_text(str(folder))
    return folder


def run(*command: str | Path, **options: Any) -> str:
    """Run a command to its end and return its output, which is also the error's text if it fails."""
    tied_to_us = [shutil.which("setpriv") or "setpriv", "--pdeathsig=KILL", *map(str, command)]
    done = subprocess.run(tied_to_us, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    if done.returncode:
        raise SandboxError(f"`{' '.join(map(str, command))}` failed:\n{done.stdout[-4000:]}")
    return str(done.stdout)


def conda(specs: tuple[str, ...]) -> Path:
    """A prefix that holds these conda-forge packages."""

    async def install(prefix: Path) -> None:
        import rattler  # Slow to import, and needed only once.

        say(f"Installing {', '.join(specs)} from conda-forge")
        with tempfile.TemporaryDirectory(dir=cache()) as downloads:
            records = await rattler.solve(
                ["conda-forge"],
                specs,
                gateway=rattler.Gateway(cache_dir=Path(downloads)),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            await rattler.install(records, prefix, cache_dir=Path(downloads), show_progress=False)

    return cached("conda", specs, lambda prefix: asyncio.run(install(prefix)))


def server(program: str) -> Path:
    return conda(SERVERS) / "bin" / program


def debian(*packages: str) -> Path:
    """A folder with these Debian packages unpacked in it. The machine's own packages stay as they are."""
    if not shutil.which("apt-get"):
        raise SandboxError(
            f"The real node needs {', '.join(packages)}, and there is no apt-get to fetch them with. "
            "Install them, or use `make run NODE=simulated`."
        )

    def unpack(folder: Path) -> None:
        say(f"Unpacking Debian's {', '.join(packages)}")
        with tempfile.TemporaryDirectory(dir=cache()) as downloads:
            Path(downloads, "lists/partial").mkdir(parents=True)
            options = [
                f"Dir::State::Lists={downloads}/lists",
                f"Dir::Cache={downloads}",
                "APT::Sandbox::User=",
            ]
            apt = ["apt-get", *(f"-o{option}" for option in options)]
            run(*apt, "update")
            run(*apt, "download", *packages, cwd=downloads)
            for package in Path(downloads).glob("*.deb"):
                run("dpkg", "--extract", package, folder)

    return cached("debian", packages, unpack)


def _node_packages() -> Path:
    return debian("containerd", "runc", "busybox-static")


def container_runtime() -> list[Path]:
    """The folders that hold containerd, its shim, ctr and runc: the machine's own if it has them all."""
    found = [shutil.which(name) for name in ("containerd", "containerd-shim-runc-v2", "ctr", "runc")]
    if all(found):
        return [Path(str(program)).parent for program in found]
    return [_node_packages() / "usr/bin", _node_packages() / "usr/sbin"]


def static_busybox() -> Path:
    found = shutil.which("busybox")
    # ldd fails on a static program, the only kind that runs in an image with no libraries.
    if found and subprocess.run(["ldd", found], capture_output=True).returncode:
        return Path(found)
    return next(_node_packages().glob("**/bin/busybox"))
