"""Running one of the scripts at a place, and saying what went wrong."""

import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import IO

from django.db import DatabaseError

from jobsvc.channels import PIECE_BYTES, Channel, ClosedError
from jobsvc.cluster import errors
from jobsvc.cluster.streams import open_command, outcome
from jobsvc.database import release_connection
from jobsvc.jobs.inside.entering import as_it_is_now
from jobsvc.tenants.errors import ConflictError, NotFoundError, ServiceError, UnavailableError
from jobsvc.tenants.slots import Slots
from jobsvc.volumes.files import scripts
from jobsvc.volumes.files.places import Place

SILENCE_SECONDS, CONFIRM_SECONDS = 120, 2
ERROR_BYTES = 2000

_transfers = Slots("too_many_transfers", "Too many files are being copied")


class Run:
    def __init__(self, place: Place, script: str, *arguments: object) -> None:
        self.place = place
        self.command = ["sh", "-c", script, "sh", place.root, place.path, *map(str, arguments)]
        self._errors = b""

    @property
    def errors(self) -> list[str]:
        """The last lines of its standard error."""
        return self._errors.decode(errors="replace").replace(f"{self.place.root}/", "/").splitlines()

    def output(self, source: IO[bytes] | None = None) -> Generator[bytes, None, None]:
        """It ends without an error only if the script has succeeded."""
        with _transfers.taken_by(self.place.access.tenant.name):
            container = self.place.container()
            release_connection()
            try:
                with open_command(container, self.command, stdin=source is not None) as pod:
                    with suppress(ClosedError):  # Its status may say why.
                        while source and (piece := source.read(PIECE_BYTES)):
                            pod.send(Channel.INPUT, piece, SILENCE_SECONDS)
                        if source:
                            pod.end_input()
                    confirmed_at = time.monotonic()
                    while (message := pod.receive(SILENCE_SECONDS))[0] != Channel.STATUS:
                        if message[0] == Channel.ERRORS:
                            self._errors = (self._errors + message[1])[-ERROR_BYTES:]
                        else:
                            confirmed_at = self._confirm(confirmed_at)
                            yield message[1]
            except (ClosedError, TimeoutError, errors.MissingError, errors.InvalidError):
                raise interrupted("the connection to the pod was lost") from None
            except errors.RefusedError as error:
                raise ConflictError("refused_by_cluster", f"The cluster refused: {error}") from None
        if (ending := outcome(message[1]))[0] != 0:
            raise self._failure(*ending)

    def _confirm(self, last: float) -> float:
        if time.monotonic() - last < CONFIRM_SECONDS:
            return last
        with suppress(DatabaseError):  # Nothing can be revoked while it is down.
            self.place.require(as_it_is_now(self.place.access))
        release_connection()
        return time.monotonic()

    def _failure(self, exit_code: int | None, reason: str) -> ServiceError:
        path, said = self.place.shown, (self.errors or [""])[-1]
        match exit_code:
            case scripts.MISSING:
                return NotFoundError("file_not_found", f"{self.place.subject} has nothing at {path!r}.")
            case scripts.OUTSIDE:
                message = (
                    f"{said or path!r} is a link that is not followed; name the place that it stands for."
                )
                return ConflictError("link_not_followed", message)
            case scripts.BEHIND_LINK:
                message = (
                    f"{path!r} goes through a link to {said!r}, which is not followed; name the place itself."
                )
                return ConflictError("link_not_followed", message)
            case scripts.IS_FOLDER | scripts.IS_FILE:
                kind, at = "file" if exit_code == scripts.IS_FILE else "folder", PurePosixPath(path, said)
                message = (
                    f"A {kind} is in the way at {str(at)!r}, so the copy stopped there; use another name."
                )
                return ConflictError(f"is_a_{kind}", message)
            case scripts.SPECIAL:
                return ConflictError("not_a_file", f"{path!r} is neither a file nor a folder.")
            case scripts.PARTS_LOST:
                return ConflictError("parts_lost", f"The earlier parts of {path!r} are gone; copy it again.")
            case scripts.DAMAGED:
                return interrupted("what was written does not match what was sent")
            case scripts.NO_TOOL | None if exit_code or "executable file not found" in reason:
                message = f"The job's image has no {said or 'sh'}, so only what is on a volume can be copied."
                return ConflictError("tool_missing", message)
            case int() if exit_code < 128:
                return ConflictError("copy_failed", f"{path!r} cannot be copied: {said or reason}")
        return interrupted("the pod has stopped")


def interrupted(cause: str) -> UnavailableError:
    return UnavailableError("copy_interrupted", f"The copy was interrupted: {cause}.")
