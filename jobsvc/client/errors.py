"""What the client raises."""

from collections.abc import Sequence

from jobsvc.client.models import Finding, JobSummary


class JobsvcError(Exception):
    """The root of them all."""


class ConfigError(JobsvcError):
    """The address, the token or the tenant is missing or unusable."""


class UnreachableError(JobsvcError):
    """No answer came."""

    def __init__(self, message: str, ever_connected: bool = True) -> None:
        super().__init__(message)
        # If not, the address may simply be wrong.
        self.ever_connected = ever_connected


class CopyError(JobsvcError):
    """A copy of files could not be finished. No file is left half written under its name."""


class WaitTimeoutError(JobsvcError, TimeoutError):
    """The wait is over, but not the jobs, which go on. `jobs` are those, as last seen."""

    def __init__(self, message: str, jobs: Sequence[JobSummary] = ()) -> None:
        super().__init__(message)
        self.jobs = list(jobs)


class ApiError(JobsvcError):
    """A refusal. `code` is stable, and `errors` has every problem with its field."""

    def __init__(
        self, status: int, code: str, detail: str, errors: Sequence[Finding] = (), retry_after: float = 0
    ) -> None:
        super().__init__(status, code, detail)
        self.status, self.code, self.detail = status, code, detail
        self.errors, self.retry_after = list(errors), retry_after
        # An earlier try of this request lost its reply, and may have taken effect.
        self.after_lost_reply = False

    def __str__(self) -> str:
        return "\n".join(map(str, self.errors)) or self.detail


class InvalidError(ApiError):
    """400, 413 or 422: the request is at fault."""


class AccessError(ApiError):
    """401 or 403: the token is not valid, or its role is too low."""


class NotFoundError(ApiError):
    """404."""


class ConflictError(ApiError):
    """409: the job's state forbids it, or its name is in use."""


BY_STATUS: dict[int, type[ApiError]] = {
    400: InvalidError,
    401: AccessError,
    403: AccessError,
    404: NotFoundError,
    409: ConflictError,
    413: InvalidError,
    422: InvalidError,
}
