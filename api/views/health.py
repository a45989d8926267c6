from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse

from jobsvc.tenants.models import Installation


def healthz(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok\n", content_type="text/plain")


def readyz(request: HttpRequest) -> HttpResponse:
    """Needs only the database: jobs are accepted while Redis or a cluster is down."""
    try:
        Installation.objects.exists()
    except DatabaseError:
        return HttpResponse("the database is unavailable or not migrated\n", "text/plain", status=503)
    return healthz(request)
