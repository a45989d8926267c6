from django.conf import settings
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from api.authentication import bearer_token
from api.problems import problem
from jobsvc.tenants.models import Installation
from jobsvc.tenants.tokens import authenticate
from jobsvc.utilisation.metrics import ServiceCollector


@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok\n", content_type="text/plain")


@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    """Needs only the database: jobs are accepted while Redis or a cluster is down."""
    try:
        Installation.objects.exists()
    except DatabaseError:
        return HttpResponse("the database is unavailable or not migrated\n", "text/plain", status=503)
    return healthz(request)


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    """For a platform admin, or a scraper with JOBSVC_METRICS_TOKEN, which opens nothing else."""
    secret = bearer_token(request.headers)
    if not (settings.METRICS_TOKEN and constant_time_compare(secret, settings.METRICS_TOKEN)):
        caller = authenticate(secret)
        if caller is None or not caller.is_platform_admin:
            detail = "Send JOBSVC_METRICS_TOKEN, or a platform admin's token, as a bearer token."
            return problem(403 if caller else 401, "platform_admin_required", detail)
    return HttpResponse(generate_latest(ServiceCollector()), CONTENT_TYPE_PLAIN_0_0_4)
