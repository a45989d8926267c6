"""A real node: kubelet, containerd and cluster DNS, in namespaces of their own. It needs root."""

import hashlib
import io
import json
import os
import shutil
import signal
import sys
import tarfile
from pathlib import Path

from sandbox import REPOSITORY, SandboxError, cgroups, images, programs
from sandbox.control_plane import API_SERVICE_IP, ControlPlane
from sandbox.images import Image
from sandbox.nodes import GPU, GPUS_PER_NODE, real_config
from sandbox.process import Process
from sandbox.state import private_folder

NAMESPACES = ("unshare", "--mount", "--pid", "--ipc", "--uts", "--fork", "--kill-child", "--mount-proc")
IMAGE_PATH = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
WITHOUT_IT = "`make run NODE=simulated` needs no real node."


def why_no_real_node() -> str | None:
    """What keeps this process from running a real node, if anything."""
    if os.geteuid() != 0:
        return "a real node needs root"
    try:
        programs.run(*NAMESPACES, "--net", "--cgroup", "true")
    except SandboxError:
        return "a real node needs namespaces, which root may not create here"
    if not cgroups.writable():
        return "a real node needs control groups, which are read-only here"
    return cgroups.why_no_controllers()


def require_real_node() -> None:
    if reason := why_no_real_node():
        raise SandboxError(f"Cannot start: {reason}. {WITHOUT_IT}")


class RealNode(Process):
    """Stopping it is like cutting a machine's power: its containers are gone at the next start."""

    node_name = real_config.NAME

    def __init__(self, control_plane: ControlPlane) -> None:
        require_real_node()
        self.control_plane = control_plane
        self.folder = control_plane.folder / "node"
        self._images = {image.name: image for image in (images.pause(), images.busybox())}
        self._runtime = programs.container_runtime()
        self._tools = _seen_from_node(programs.conda(programs.NODE))
        path = [self._tools / "bin", *map(_seen_from_node, self._runtime), "/usr/sbin:/usr/bin:/sbin:/bin"]
        arguments = [self.folder, control_plane.folder, control_plane.port, programs.static_busybox()]
        super().__init__(
            [*NAMESPACES, sys.executable, "-m", "sandbox.nodes.real_init", *map(str, arguments)],
            log=control_plane.folder / "node.log",
            cwd=REPOSITORY,
            # Nothing else of the machine's environment, such as a proxy, applies inside the node.
            env={"PATH": ":".join(map(str, path)), "JOBSVC_SANDBOX_CACHE": str(programs.cache())},
            stop_signal=signal.SIGKILL,
        )

    def start(self) -> None:
        self.control_plane.scheduler.launch()
        if self.running:
            return
        try:
            self._boot()
        except SandboxError as error:
            logs = f"Its programs' logs are in {self.folder}."
            raise SandboxError(f"{error}\nThe real node could not start. {logs} {WITHOUT_IT}") from None

    def _boot(self) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
        real_config.write(private_folder(self.folder), self._tools)
        self.control_plane.write_kubeconfig(self.folder / "kubeconfig", url=f"https://{API_SERVICE_IP}")
        # Its old record would say Ready before the new kubelet is.
        self.control_plane.keep_only_nodes([])
        self.launch()
        self.wait_until((self.folder / "containerd.sock").exists, "containerd")
        for image in self._images.values():
            self._import(image)
        (self.folder / "images-loaded").touch()
        kube, node = self.control_plane.kube, f"/api/v1/nodes/{self.node_name}"
        self.wait_until(lambda: kube.find(node), "the node to register")
        gpus = {GPU: str(GPUS_PER_NODE)}
        kube.patch(f"{node}/status", {"status": {"capacity": gpus, "allocatable": gpus}})
        self.wait_until(lambda: not kube.get(node)["spec"].get("taints"), "the node to be ready")

    def _end_with(self, first_signal: signal.Signals) -> None:
        super()._end_with(first_signal)
        cgroups.remove(self.folder)

    def add_image(self, image: Image) -> None:
        if image.name not in self._images:
            self._import(image)
            self._images[image.name] = image

    def load(self, archive: Path) -> None:
        """Import an image as `docker save` writes it. The node has it until it stops."""
        # A socket's path is limited to 108 bytes, which the folder's own may exceed.
        programs.run(
            *("ctr", "--address=/proc/self/cwd/containerd.sock", "--namespace=k8s.io"),
            *("images", "import", archive),
            cwd=self.folder,
            env={"PATH": ":".join(map(str, self._runtime))},
        )

    def _import(self, image: Image) -> None:
        """Import a one-file layer and link its snapshot to the cached files, so that nothing is copied."""
        marker = hashlib.sha256(image.name.encode()).hexdigest()
        layer = _tar({marker: b""})
        config = {
            "architecture": "amd64",
            "os": "linux",
            "config": {"Env": [IMAGE_PATH], "Cmd": image.command},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
        }
        manifest = [{"Config": "config.json", "RepoTags": [image.name], "Layers": ["layer.tar"]}]
        documents = {
            "config.json": json.dumps(config).encode(),
            "manifest.json": json.dumps(manifest).encode(),
        }
        (self.folder / "image.tar").write_bytes(_tar(documents | {"layer.tar": layer}))
        self.load(self.folder / "image.tar")
        snapshot = next(self.folder.glob(f"containerd/*.overlayfs/snapshots/*/fs/{marker}")).parent
        shutil.rmtree(snapshot)
        snapshot.symlink_to(_seen_from_node(image.files))


def _seen_from_node(path: Path) -> Path:
    cache = programs.cache()
    return real_config.CACHE / path.relative_to(cache) if path.is_relative_to(cache) else path


def _tar(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()
