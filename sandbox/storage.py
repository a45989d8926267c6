"""The sandbox's default storage class. Each volume is a folder beside the control plane's files.

Arguments: the control plane's folder, the API server's address. Sizes are recorded, but not enforced.
"""

import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx

from sandbox import REPOSITORY
from sandbox.control_plane import ControlPlane
from sandbox.kube import Kube, KubeError, Object
from sandbox.nodes.real_config import CONTROL_PLANE
from sandbox.process import Process

CLASS, PROVISIONER = "standard", "sandbox.local/folder"
CLAIMS, VOLUMES = "/api/v1/persistentvolumeclaims", "/api/v1/persistentvolumes"
STORAGE_CLASS = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {
        "name": CLASS,
        "annotations": {
            "storageclass.kubernetes.io/is-default-class": "true",
            "jobsvc/access-mode": "ReadWriteMany",
        },
    },
    "provisioner": PROVISIONER,
    "allowVolumeExpansion": True,
}


class Provisioner(Process):
    def __init__(self, control_plane: ControlPlane) -> None:
        self._kube = control_plane.kube
        super().__init__(
            [sys.executable, "-m", "sandbox.storage", str(control_plane.folder), control_plane.url],
            log=control_plane.folder / "provisioner.log",
            cwd=REPOSITORY,
        )

    def start(self) -> None:
        if not self.running:
            self._kube.apply(STORAGE_CLASS)
            self.launch()


def provide(kube: Kube, folder: Path) -> str:
    """Makes, grows and removes volumes as the claims ask. Returns the version of the list of claims."""
    claims = kube.get(CLAIMS)
    wanted = {
        f"pvc-{claim['metadata']['uid']}": claim
        for claim in claims["items"]
        if claim["spec"].get("storageClassName") == CLASS
    }
    for name, claim in wanted.items():
        size = claim["spec"]["resources"]["requests"]
        if not claim["spec"].get("volumeName"):
            (folder / name).mkdir(parents=True, exist_ok=True)
            (folder / name).chmod(0o777)
            kube.apply(_volume(name, claim))
        elif claim["spec"]["volumeName"] == name and claim["status"].get("capacity", size) != size:
            kube.patch(f"{VOLUMES}/{name}", {"spec": {"capacity": size}})
            path = kube.path(claim | {"apiVersion": "v1", "kind": "PersistentVolumeClaim"})
            kube.patch(f"{path}/status", {"status": {"capacity": size}})
    for unwanted in (each for each in folder.glob("pvc-*") if each.name not in wanted):
        kube.delete(f"{VOLUMES}/{unwanted.name}")
        shutil.rmtree(unwanted, ignore_errors=True)
    return str(claims["metadata"]["resourceVersion"])


def _volume(name: str, claim: Object) -> Object:
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name},
        "spec": {
            "capacity": claim["spec"]["resources"]["requests"],
            "accessModes": claim["spec"]["accessModes"],
            "storageClassName": CLASS,
            "claimRef": {key: claim["metadata"][key] for key in ("namespace", "name", "uid")},
            "hostPath": {"path": str(CONTROL_PLANE / "volumes" / name), "type": "Directory"},
        },
    }


def main(folder: Path, url: str) -> None:
    kube = Kube(url, (folder / "token").read_text().strip(), folder / "tls.crt")
    while True:
        with suppress(httpx.TransportError, KubeError):
            next(kube.watch(CLAIMS, provide(kube, folder / "volumes")), None)
            continue
        time.sleep(0.5)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
