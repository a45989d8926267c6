"""Process 1 of the real node. When it ends, the kernel removes the node's processes, mounts and links.

Arguments: the node's folder, the control plane's folder, the API server's port, a static busybox.
"""

import ctypes
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sandbox import cgroups, programs
from sandbox.control_plane import API_SERVICE_IP, NODE_SOCKET
from sandbox.nodes import tunnel
from sandbox.nodes.real_config import CACHE, CONTROL_PLANE, HOME, NAME, NODE_IP
from sandbox.programs import run
from sandbox.waiting import wait_for

CLONE_NEWCGROUP, CLONE_NEWNET = 0x02000000, 0x40000000

# The kubelet writes these machine-wide settings unless it finds them so. It is shown private files instead.
KERNEL_SETTINGS = {
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
}

DAEMONS = {
    "containerd": ["--config=containerd.toml"],
    "coredns": ["-conf=Corefile"],
    "kubelet": [
        "--config=kubelet.json",
        "--kubeconfig=kubeconfig",
        f"--node-ip={NODE_IP}",
        f"--hostname-override={NAME}",
        "--housekeeping-interval=60s",
    ],
}


def unshare(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(namespace):
        raise OSError(ctypes.get_errno(), "Cannot create the node's namespaces")


def isolate_network(api_port: int, busybox: str) -> None:
    """Give the node a network with no link to the machine's, and one way out: to the API server."""
    # A network namespace belongs to a thread. This one stays behind, to open sockets on the machine.
    outside = ThreadPoolExecutor(1)
    outside.submit(int).result()
    unshare(CLONE_NEWNET)
    run(busybox, "ip", "link", "set", "lo", "up")
    for address in (NODE_IP, API_SERVICE_IP):
        run(busybox, "ip", "address", "add", f"{address}/32", "dev", "lo")
    tunnel.serve(
        socket.create_server((API_SERVICE_IP, 443)),
        lambda client: tunnel.relay(client, outside.submit(socket.socket).result(), ("127.0.0.1", api_port)),
    )


def isolate_files(folder: Path, control_plane: Path) -> None:
    """Cover the folders that Kubernetes writes to by fixed names."""
    run("mount", "-t", "tmpfs", "tmpfs", "/run")
    for source, target in ((folder, HOME), (control_plane, CONTROL_PLANE), (programs.cache(), CACHE)):
        target.mkdir()
        run("mount", "--bind", source, target)
    for covered in ("/var/lib", "/var/log"):
        run("mount", "-t", "tmpfs", "tmpfs", covered)
    for setting, value in KERNEL_SETTINGS.items():
        file = Path("/run", setting.replace("/", "."))
        file.write_text(f"{value}\n")
        run("mount", "--bind", file, f"/proc/sys/{setting}")
    run("mount", "--make-rshared", "/")


def start(daemon: str) -> subprocess.Popen[bytes]:
    with (HOME / f"{daemon}.log").open("ab") as log:
        return subprocess.Popen([daemon, *DAEMONS[daemon]], cwd=HOME, stdout=log, stderr=log)


def main(folder: str, control_plane: str, api_port: str, busybox: str) -> None:
    cgroups.enter(Path(folder))
    unshare(CLONE_NEWCGROUP)
    cgroups.remount()
    isolate_network(int(api_port), busybox)
    isolate_files(Path(folder), Path(control_plane))
    tunnel.serve_api_server(
        CONTROL_PLANE / NODE_SOCKET, lambda client, address: tunnel.relay(client, socket.socket(), address)
    )
    daemons = {name: start(name) for name in ("containerd", "coredns")}
    # Pods left from the last start must not be tried before their images are there.
    wait_for(lambda: (HOME / "images-loaded").exists() or daemons["containerd"].poll() is not None, 300)
    daemons["kubelet"] = start("kubelet")
    names = {daemon.pid: name for name, daemon in daemons.items()}
    # Process 1 also inherits every orphan in the node.
    while (pid := os.wait()[0]) not in names:
        pass
    last_lines = (HOME / f"{names[pid]}.log").read_text(errors="replace").splitlines()[-15:]
    sys.exit("\n".join([f"{names[pid]} has stopped:", *last_lines]))


if __name__ == "__main__":
    main(*sys.argv[1:])
