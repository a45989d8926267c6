"""A log as an HTTP response, for the API and the portal."""

import socket
from functools import partial

from django.http import HttpRequest, StreamingHttpResponse

from jobsvc.jobs.logs.choosing import LogQuery
from jobsvc.jobs.logs.reading import read_log
from jobsvc.jobs.models import Job
from jobsvc.tenants.access import Access

HEADERS = {
    # A log is its user's text, and must never be taken for a page.
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "X-Accel-Buffering": "no",
}


def log_response(request: HttpRequest, job: Job, query: LogQuery, access: Access) -> StreamingHttpResponse:
    log = read_log(job, query, partial(client_has_left, request), access)
    return StreamingHttpResponse(log, content_type="text/plain; charset=utf-8", headers=HEADERS)


def client_has_left(request: HttpRequest) -> bool:
    """WSGI tells of that only at the next write, and a quiet job gives us nothing to write."""
    client: socket.socket | None = request.META.get("gunicorn.socket")
    try:
        return client is not None and not socket.socket.recv(client, 1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
    except BlockingIOError:
        return False
    except OSError:
        return True
