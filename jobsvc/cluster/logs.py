"""A container's log, as the kubelet sends it."""

from collections.abc import Iterator
from contextlib import contextmanager

from urllib3 import BaseHTTPResponse
from urllib3.exceptions import ReadTimeoutError

from jobsvc.cluster.client import ClusterClient, Resource, path_of
from jobsvc.cluster.errors import ClusterError

CHUNK_BYTES = 64 * 1024
# Shorter than for other calls: the usual cause of silence here is one dead node.
READ_SECONDS = 8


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
    follow_seconds: float = 0,
) -> Iterator[Iterator[bytes]]:
    """Chunks of lines that begin with their time. They come from whichever pod has that name now.

    With `follow_seconds`, they go on until the container ends or has been silent for that long.
    """
    query = {"container": container, "timestamps": "true"}
    query |= {name: "true" for name, wanted in (("previous", previous), ("follow", follow_seconds)) if wanted}
    query |= {"sinceTime": since} if since else {}
    path = f"{path_of(pods, namespace, pod)}/log"
    with client.connection.open("GET", path, query, read_seconds=follow_seconds or READ_SECONDS) as response:
        yield _chunks(response, bool(follow_seconds))


def _chunks(response: BaseHTTPResponse, follow: bool) -> Iterator[bytes]:
    try:
        while chunk := response.read1(CHUNK_BYTES, decode_content=True):
            yield chunk
    except ReadTimeoutError:
        if follow:
            raise QuietError from None
        raise
