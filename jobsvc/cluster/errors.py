"""What can go wrong in a call to a Kubernetes API server."""


class ClusterError(Exception):
    """The text is the server's own message, where it gave one."""


class UnreachableError(ClusterError):
    """No usable answer. A write may or may not have happened."""


class BusyError(ClusterError):
    """The server asks for patience (429), or failed on this one request (5xx)."""

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class MissingError(ClusterError):
    """No such object, namespace or resource."""


class ConflictError(ClusterError):
    """The name is taken, or a precondition does not hold."""


class ExpiredError(ClusterError):
    """A watch or a paged list is too old to go on with."""


class RefusedError(ClusterError):
    """Forbidden by RBAC, quota or admission. The same request may pass later."""


class InvalidError(RefusedError):
    """The request itself is wrong, and will stay so."""


BY_STATUS: dict[int, type[ClusterError]] = {
    400: InvalidError,
    401: UnreachableError,
    404: MissingError,
    409: ConflictError,
    410: ExpiredError,
    413: InvalidError,
    422: InvalidError,
}


def error_for(status: int, message: str, retry_after: str = "") -> ClusterError:
    if status == 429 or status >= 500:
        return BusyError(message, float(retry_after) if retry_after.isdecimal() else 1.0)
    return BY_STATUS.get(status, RefusedError)(message)
