from django.http import HttpRequest, HttpResponseBase

from jobsvc.logging import Handler


def ignore_trailing_slash(get_response: Handler) -> Handler:
    """A redirect would lose the body of a POST."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith("/api/"):
            request.path_info = request.path_info.rstrip("/")
        return get_response(request)

    return middleware
