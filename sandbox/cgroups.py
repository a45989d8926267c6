"""A control group for each real node, so that nodes neither see nor disturb each other's pods.

It is the only thing of a node's that the kernel does not remove by itself, so its paths are recorded.
"""

import os
import secrets
from pathlib import Path

from sandbox.programs import run
from sandbox.waiting import wait_for

ROOT = Path("/sys/fs/cgroup")
RECORD = "cgroups"
# A container cannot start without these.
CONTROLLERS = ("cpu", "memory", "pids")


def _hierarchies() -> dict[Path, tuple[str, str]]:
    """The type and options of each mounted hierarchy, by mount point."""
    mounts = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
    return {
        Path(point): (kind, options)
        for _, point, kind, options, *_ in mounts
        if kind in ("cgroup", "cgroup2") and Path(point).is_relative_to(ROOT)
    }


def writable() -> bool:
    points = _hierarchies()
    return bool(points) and all(os.access(point, os.W_OK) for point in points)


def why_no_controllers(root: Path = ROOT) -> str | None:
    """Version 2 gives a new group only the controllers that the top one hands down."""
    handed_down = root / "cgroup.subtree_control"
    if not handed_down.exists():
        return None
    if absent := _missing_from(root / "cgroup.controllers"):
        return f"a real node needs cgroup controllers that this machine does not offer: {', '.join(absent)}"
    if withheld := _missing_from(handed_down):
        remedy = f"echo {' '.join(f'+{name}' for name in withheld)} > {handed_down}"
        return f"a real node needs cgroup controllers that are switched off; `{remedy}` switches them on"
    return None


def _missing_from(file: Path) -> list[str]:
    return [name for name in CONTROLLERS if name not in file.read_text().split()]


def enter(folder: Path) -> None:
    """Move this process into a new group in every hierarchy."""
    name = f"jobsvc-sandbox-{secrets.token_hex(4)}"
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    current = {names.split(",")[0]: path.lstrip("/") for _, names, path in lines if names}
    groups = []
    for point, (_, options) in _hierarchies().items():
        # Version 1 nests under our own group, keeping its limits. Version 2 gives no controllers to the
        # children of a group that has processes, so there the new group goes at the top.
        parent = next((point / current[option] for option in options.split(",") if option in current), point)
        groups.append((parent if parent.is_dir() else point) / name)
    (folder / RECORD).write_text("".join(f"{group}\n" for group in groups))
    for group in groups:
        group.mkdir()
        if (group / "cpuset.effective_cpus").exists():  # Version 1 starts a group with no CPUs.
            for setting in ("cpuset.cpus", "cpuset.mems"):
                (group / setting).write_text((group.parent / setting).read_text())
        (group / "cgroup.procs").write_text(str(os.getpid()))


def remount() -> None:
    """In a new mount and cgroup namespace, show only the groups that `enter` made."""
    hierarchies = _hierarchies()
    for point, (kind, options) in hierarchies.items():
        run("umount", point)
        # Version 2's options are the whole machine's; from a namespace they cannot be set.
        run("mount", "-t", kind, "-o", options if kind == "cgroup" else "rw", kind, point)
    if ROOT in hierarchies:
        (ROOT / "init").mkdir()
        (ROOT / "init/cgroup.procs").write_text(str(os.getpid()))
        for controller in (ROOT / "cgroup.controllers").read_text().split():
            (ROOT / "cgroup.subtree_control").write_text(f"+{controller}")


def remove(folder: Path) -> None:
    """Remove the groups recorded in a node's folder, waiting for the last of its processes to go."""
    record = folder / RECORD
    if record.exists():
        groups = record.read_text().splitlines()
        wait_for(lambda: all(map(_remove_tree, groups)), 60, "the node's processes to end")
        record.unlink()


def _remove_tree(group: str) -> bool:
    try:
        for path, _, _ in os.walk(group, topdown=False):
            Path(path).rmdir()
    except OSError:
        return False
    return True
