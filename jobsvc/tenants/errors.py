"""Refusals by the service functions. The API, the portal and the admin each show them their own way."""

from collections.abc import Iterable

from jobsvc.specs.findings import ROOT, Finding


class ServiceError(Exception):
    status: int

    def __init__(self, code: str, message: str, errors: Iterable[Finding] = ()) -> None:
        super().__init__(message)
        self.code, self.message, self.errors = code, message, tuple(errors)


class InvalidError(ServiceError):
    status = 400

    def __init__(self, errors: Iterable[Finding]) -> None:
        first, *others = errors
        message = f"{first.path}: {first.message}".removeprefix(": ")
        super().__init__(
            "invalid", message + (f" (and {len(others)} more)" if others else ""), [first, *others]
        )

    @classmethod
    def at(cls, field: str, code: str, message: str) -> "InvalidError":
        return cls([Finding(ROOT / field, code, message)])


class ForbiddenError(ServiceError):
    status = 403


class NotFoundError(ServiceError):
    status = 404


class TooSlowError(ServiceError):
    status = 408


class ConflictError(ServiceError):
    status = 409


class GoneError(ServiceError):
    status = 410


class TooLargeError(ServiceError):
    status = 413


class MismatchError(ServiceError):
    status = 422


class LimitError(ServiceError):
    status = 429

    def __init__(self, code: str, message: str, retry_after: int) -> None:
        super().__init__(code, message)
        self.retry_after = retry_after


class UnavailableError(ServiceError):
    status = 503
