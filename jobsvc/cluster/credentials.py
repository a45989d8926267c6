"""A cluster's address and credentials, as they were when their files were last read."""

import os
import time
from contextlib import suppress
from pathlib import Path

import yaml
from kubernetes import client, config

from jobsvc.cluster.errors import UnreachableError

# Connections kept for reuse. More threads than that open their own, and close them afterwards.
POOL_SIZE = 32
# The library renews a token minutes before it expires, but reads the whole environment each time it is asked.
TOKEN_SECONDS = 5
# Where a kubeconfig names other files.
FILE_KEYS = {"user": ("tokenFile", "client-certificate", "client-key"), "cluster": ("certificate-authority",)}


class Credentials:
    def __init__(self, kubeconfig: str, context: str) -> None:
        """With no `kubeconfig`: the file that $KUBECONFIG names, or else the pod's service account."""
        paths = kubeconfig or os.environ.get("KUBECONFIG", "")
        configuration = client.Configuration()
        try:
            # Each file is stamped before it is read, so that a change in between shows next time.
            self._stamps = {file: _stamp(file) for file in _kubeconfigs(paths)}
            self._stamps |= {file: _stamp(file) for each in self._stamps for file in _named_in(each)}
            if paths:
                config.load_kube_config(paths, context or None, configuration, persist_config=False)
            else:
                config.load_incluster_config(configuration)
        except (config.ConfigException, OSError) as error:
            raise UnreachableError(f"cannot load the cluster's credentials: {error}") from None
        except (yaml.YAMLError, TypeError, ValueError, LookupError, AttributeError):
            # The loader checks no shapes, and these errors may quote the file, which holds credentials.
            raise UnreachableError(
                "cannot load the cluster's credentials: the file is not a kubeconfig"
            ) from None
        configuration.retries = False
        configuration.keep_alive = True
        configuration.connection_pool_maxsize = POOL_SIZE
        self.api = client.ApiClient(configuration)
        self._known_headers: dict[str, str] = {}
        self._known_until = float("-inf")

    def are_outdated(self) -> bool:
        return any(_stamp(file) != stamp for file, stamp in self._stamps.items())

    def headers(self) -> dict[str, str]:
        if time.monotonic() > self._known_until:
            ways = self.api.configuration.auth_settings().values()
            # A token's file may end in a newline.
            credentials = {way["key"]: way["value"].strip() for way in ways if way["value"]}
            self._known_headers = self.api.default_headers | {"Accept-Encoding": "gzip"} | credentials
            self._known_until = time.monotonic() + TOKEN_SECONDS
        return self._known_headers


def _kubeconfigs(paths: str) -> list[Path]:
    # Path.expanduser would raise for an unknown user.
    return [Path(os.path.expanduser(path)) for path in paths.split(os.pathsep) if path]  # noqa: PTH111


def _named_in(kubeconfig: Path) -> list[Path]:
    if not kubeconfig.exists():
        return []
    document = yaml.safe_load(kubeconfig.read_bytes()) or {}
    return [
        kubeconfig.parent / name
        for section, keys in FILE_KEYS.items()
        for entry in document.get(f"{section}s") or ()
        for name in filter(None, map((entry.get(section) or {}).get, keys))
    ]


def _stamp(file: Path) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = file.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None
