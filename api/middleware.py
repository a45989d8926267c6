from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from api.problems import DATABASE_UNAVAILABLE, handle_exception
from jobsvc.logging import Handler


def ignore_trailing_slash(get_response: Handler) -> Handler:
    """A redirect would lose the body of a POST."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith("/api/"):
            request.path_info = request.path_info.rstrip("/")
        return get_response(request)

    return middleware


class DatabaseOutage(MiddlewareMixin):
    """For pages and metrics. The API's own handler gives the same answer as a problem."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError | InterfaceError):
            return None
        answer = handle_exception(error, {})
        return HttpResponse(
            f"{DATABASE_UNAVAILABLE}\n",
            "text/plain",
            answer.status_code,
            headers={"Retry-After": answer["Retry-After"]},
        )
