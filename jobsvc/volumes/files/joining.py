"""Making one tar archive of the several in which a pod sends a folder."""

from collections.abc import Iterable, Iterator
from tarfile import BLOCKSIZE, HeaderError, TarInfo

from jobsvc.volumes.files.running import interrupted

BLANK = bytes(BLOCKSIZE)


def joined(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Drops the blank blocks that end each. Opening them with tarfile would hold a header of any size."""
    data, left = b"", 0
    for piece in pieces:
        data += piece
        at, end, kept = 0, len(data) - len(data) % BLOCKSIZE, []
        while at < end:
            left = left or _entry_bytes(data[at : at + BLOCKSIZE])
            taken = min(left, end - at)
            kept.append(data[at : at + taken])
            at, left = at + (taken or BLOCKSIZE), left - taken
        data = data[end:]
        yield b"".join(kept)
    if data or left:
        raise interrupted("the pod's tar stopped in the middle of a file")
    yield 2 * BLANK


def _entry_bytes(header: bytes) -> int:
    if header == BLANK:
        return 0
    try:
        size = TarInfo.frombuf(header, "utf-8", "surrogateescape").size
    except HeaderError:
        raise interrupted("the pod's tar wrote no archive") from None
    return BLOCKSIZE + abs(size) + -abs(size) % BLOCKSIZE
