from urllib.parse import unquote_to_bytes

from django.core.exceptions import BadRequest
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from api.problems import DATABASE_UNAVAILABLE, handle_exception, problem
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


def refuse_unreadable_requests(get_response: Handler) -> Handler:
    """PostgreSQL stores no NUL, and Django would replace bytes that are not UTF-8 without a word."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not (refusal := _refusal(request)):
            return get_response(request)
        if not request.path_info.startswith("/api/"):
            raise BadRequest(refusal[-1])
        return problem(*refusal)

    return middleware


def _refusal(request: HttpRequest) -> tuple[int, str, str] | None:
    # WSGI hands over the query's bytes as Latin-1, and Django quotes again a path that it cannot decode.
    query = request.META.get("QUERY_STRING", "").encode("latin-1")
    for part, written in (("path", request.path.encode()), ("query", query)):
        data = unquote_to_bytes(written)
        if b"\0" in data or data.decode(errors="ignore").encode() != data:
            return 400, "invalid_character", f"The {part} has a NUL or is not UTF-8."
    for name, value in request.headers.items():
        if "\0" in value:
            return 400, "invalid_character", f"The header {name} has a NUL."
    if "Transfer-Encoding" in request.headers and not request.META.get("CONTENT_LENGTH"):
        # Django would take such a body to be empty.
        return 411, "length_required", "Send the body with a Content-Length, not in chunks."
    return None
