"""A container's log, as the kubelet sends it."""

from collections.abc import Iterator
from contextlib import contextmanager

from urllib3 import BaseHTTPResponse
from urllib3.exceptions import ReadTimeoutError

from jobsvc.cluster.client import ClusterClient, Resource, path_of
from jobsvc.cluster.connection import READ_SECONDS
from jobsvc.cluster.errors import ClusterError

CHUNK_BYTES = 64 * 1024
# A followed log that is silent for this long is closed, so that its reader gets to look around.
QUIET_SECONDS = 5


class QuietError(ClusterError):
    """A followed container still runs, but writes nothing."""


@contextmanager
def open_log(
    client: ClusterClient,
    pods: Resource,
    namespace: str,
    pod: str,
    container: str,
    *,
    previous: bool = False,
    since: str = "",
    follow: bool = False,
) -> Iterator[Iterator[bytes]]:
    """Chunks of lines that begin with their time. They come from whichever pod has that name now."""
    query = {"container": container, "timestamps": "true"}
    query |= {name: "true" for name, wanted in (("previous", previous), ("follow", follow)) if wanted}
    query |= {"sinceTime": since} if since else {}
    path, patience = f"{path_of(pods, namespace, pod)}/log", QUIET_SECONDS if follow else READ_SECONDS
    with client.connection.open("GET", path, query, read_seconds=patience) as response:
        yield _chunks(response, follow)


def _chunks(response: BaseHTTPResponse, follow: bool) -> Iterator[bytes]:
    try:
        while chunk := response.read1(CHUNK_BYTES, decode_content=True):
            yield chunk
    except ReadTimeoutError:
        if follow:
            raise QuietError from None
        raise
