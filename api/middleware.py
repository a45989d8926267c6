import json
from urllib.parse import unquote_to_bytes

from django.core.exceptions import BadRequest
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from api.problems import handle_exception, problem
from jobsvc.logging import Handler
from jobsvc.specs.findings import ROOT, Finding
from jobsvc.specs.reading import is_text

UNREADABLE = "has a NUL or is not UTF-8"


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
        return as_plain_text(handle_exception(error, {}))


def as_plain_text(answer: HttpResponse) -> HttpResponse:
    """Turns a problem into its sentence, with the same status and headers."""
    answer.content = json.loads(answer.content)["detail"] + "\n"
    answer["Content-Type"] = "text/plain"
    return answer


def refuse_unreadable_requests(get_response: Handler) -> Handler:
    """PostgreSQL stores no NUL, and Django would replace bytes that are not UTF-8 without a word."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not (refusal := _refusal(request)):
            return get_response(request)
        if not request.path_info.startswith("/api/"):
            raise BadRequest(refusal[2])
        return problem(*refusal)

    return middleware


def _refusal(request: HttpRequest) -> tuple[int, str, str, list[Finding]] | None:
    # WSGI hands over the query's bytes as Latin-1, and Django quotes again a path that it cannot decode.
    query = request.META.get("QUERY_STRING", "").encode("latin-1")
    if not _is_text(request.path.encode()):
        return 400, "invalid_character", f"The path {UNREADABLE}.", []
    if names := [
        pair.partition(b"=")[0].decode("latin-1") for pair in query.split(b"&") if not _is_text(pair)
    ]:
        errors = [Finding(ROOT / name, "invalid_character", UNREADABLE) for name in names]
        return 400, "invalid_character", f"{names[0]}: {UNREADABLE}", errors
    for name, value in request.headers.items():
        if "\0" in value:
            return 400, "invalid_character", f"The header {name} has a NUL.", []
    if "Transfer-Encoding" in request.headers and not request.META.get("CONTENT_LENGTH"):
        # Django would take such a body to be empty.
        return 411, "length_required", "Send the body with a Content-Length, not in chunks.", []
    return None


def _is_text(quoted: bytes) -> bool:
    return is_text(unquote_to_bytes(quoted))
