"""The images of the real node, each a root file system in the cache. The node has no route to a registry."""

import os
import shutil
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sandbox import programs, say
from sandbox.programs import run

PAUSE = "sandbox.local/pause:1"
BUSYBOX = "sandbox.local/busybox:1"
ML = "sandbox.local/ml:1"
JAX_XGBOOST = "sandbox.local/jax-xgboost:1"

ML_DEBIAN = (
    "python3",
    "python-is-python3",
    "python3-mpi4py",
    "openmpi-bin",
    "openssh-client",
    "openssh-server",
)
ML_PYPI = ("torch==2.13.0", "numpy==2.*")
JAX_XGBOOST_PYPI = ("jax==0.7.*", "xgboost-cpu==3.1.*")
# The Debian release decides the images' Python.
DEBIAN_RELEASE, DEBIAN_PYTHON = "bookworm", "3.11"
_PACKAGES = f"usr/local/lib/python{DEBIAN_PYTHON}/dist-packages"


@dataclass(frozen=True)
class Image:
    name: str
    files: Path
    command: tuple[str, ...]


def pause() -> Image:
    return Image(PAUSE, busybox().files, ("sleep", "2147483647"))


def busybox() -> Image:
    return Image(BUSYBOX, programs.cached("busybox", 1, _build_busybox), ("sh",))


def ml() -> Image:
    recipe = (DEBIAN_RELEASE, ML_DEBIAN, ML_PYPI)
    return Image(ML, programs.cached("ml", recipe, _build_ml), ("bash",))


def jax_xgboost() -> Image:
    base = ml().files
    files = programs.cached("jax-xgboost", (base.name, JAX_XGBOOST_PYPI), partial(_build_jax_xgboost, base))
    return Image(JAX_XGBOOST, files, ("bash",))


def _build_busybox(root: Path) -> None:
    for folder in ("bin", "etc", "root", "tmp", "usr/bin"):
        (root / folder).mkdir(parents=True)
    program = Path(shutil.copy(programs.static_busybox(), root / "bin/busybox"))
    for applet in set(run(program, "--list").split()) - {"busybox"}:
        (root / "bin" / applet).symlink_to("busybox")
    (root / "usr/bin/env").symlink_to("/bin/busybox")
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")
    (root / "etc/group").write_text("root:x:0:\nnogroup:x:65534:\n")
    run("chmod", "-R", "a+rX", root)
    (root / "tmp").chmod(0o1777)


def debootstrap(packages: tuple[str, ...], root: Path) -> None:
    """Fill `root` with the smallest Debian that has these packages."""
    tool = programs.debian("debootstrap")
    root.chmod(0o755)
    # In namespaces of its own, debootstrap's mounts and processes end with it.
    run(
        *("unshare", "--mount", "--pid", "--fork", "--kill-child", tool / "usr/sbin/debootstrap"),
        *("--variant=minbase", f"--include={','.join(packages)}", DEBIAN_RELEASE, root),
        env=os.environ | {"DEBOOTSTRAP_DIR": str(tool / "usr/share/debootstrap")},
        umask=0o022,
    )
    shutil.rmtree(root / "var/cache/apt/archives")


def _build_ml(root: Path) -> None:
    say(f"Building {ML} (PyTorch and Open MPI); this takes a few minutes, once")
    debootstrap(ML_DEBIAN, root)
    run("chroot", root, "/usr/sbin/useradd", "--create-home", "--uid=1000", "--shell=/bin/bash", "mpiuser")
    _install(ML_PYPI, root)
    # The launcher that pip wrote names this machine's Python.
    torchrun = root / "usr/local/bin/torchrun"
    torchrun.write_text('#!/bin/sh\nexec python3 -m torch.distributed.run "$@"\n')
    torchrun.chmod(0o755)


def _build_jax_xgboost(base: Path, root: Path) -> None:
    """Hard links to the other image's system, with other Python packages."""
    say(f"Building {JAX_XGBOOST}")
    run("cp", "--archive", "--link", f"{base}/.", root)
    shutil.rmtree(root / _PACKAGES)
    (root / "usr/local/bin/torchrun").unlink()
    _install(JAX_XGBOOST_PYPI, root)


def _install(packages: tuple[str, ...], root: Path) -> None:
    pip("install", "--target", root / _PACKAGES, *packages)


def pip(action: str, *arguments: str | Path) -> None:
    """Run this machine's pip, with its mirrors, for the images' Python."""
    for_images = ("--only-binary=:all:", f"--python-version={DEBIAN_PYTHON}")
    run(sys.executable, "-m", "pip", action, *for_images, *arguments, umask=0o022)
