"""The service's own log: one JSON object a line, with the id of the request or job in hand."""

import logging
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.http import HttpRequest, HttpResponseBase

logger = logging.getLogger("jobsvc.requests")

Handler = Callable[[HttpRequest], HttpResponseBase]

REQUEST_ID_HEADER = "X-Request-ID"
PROBES = ("/healthz", "/readyz")
_ids: ContextVar[dict[str, str]] = ContextVar("ids")


@contextmanager
def logged_with(**ids: str) -> Iterator[None]:
    token = _ids.set(_ids.get({}) | ids)
    try:
        yield
    finally:
        _ids.reset(token)


class AddIds(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        # Django attaches the request, whose text has the query, and Celery the task's arguments.
        for attached in ("request", "data"):
            vars(record).pop(attached, None)
        vars(record).update(_ids.get({}) | vars(record))
        return True


def log_requests(get_response: Handler) -> Handler:
    """Logs neither query, headers nor body, any of which can hold a secret."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        given, began = request.headers.get(REQUEST_ID_HEADER, ""), time.monotonic()
        request_id = given if re.fullmatch(r"[\w.-]{1,64}", given, re.ASCII) else uuid.uuid4().hex
        with logged_with(request_id=request_id):
            response = get_response(request)
            response[REQUEST_ID_HEADER] = request_id
            if request.path not in PROBES:
                extra = {"status": response.status_code, "ms": round((time.monotonic() - began) * 1000)}
                logger.info("%s %s", request.method, request.path, extra=extra)
        return response

    return middleware
