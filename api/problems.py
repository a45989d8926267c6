"""Every error of the API, as an RFC 9457 problem."""

import logging
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, JsonResponse, UnreadablePostError
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions

from jobsvc.cluster.errors import ClusterError
from jobsvc.specs.findings import ROOT, FieldPath, Finding, InvalidJobError
from jobsvc.tenants.errors import InvalidError, LimitError, ServiceError

logger = logging.getLogger(__name__)

CONTENT_TYPE = "application/problem+json"
DATABASE_UNAVAILABLE = "The database did not answer; try again shortly."


def problem(
    status: int, code: str, detail: str, errors: Iterable[Finding] = (), wait: int = 0
) -> JsonResponse:
    body = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": code,
        "detail": detail,
        "errors": [error.as_json() for error in errors],
    }
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else {}
    headers |= {"Retry-After": str(wait)} if wait else {}
    return JsonResponse(body, status=status, content_type=CONTENT_TYPE, headers=headers)


def handle_exception(error: Exception, context: dict[str, Any]) -> JsonResponse:
    if isinstance(error, InvalidJobError):
        error = InvalidError(error.errors)
    elif isinstance(error, exceptions.ValidationError):
        error = InvalidError(_findings(error.detail, ROOT))

    match error:
        case ServiceError():
            wait = error.retry_after if isinstance(error, LimitError) else 0
            return problem(error.status, error.code, error.message, error.errors, wait)
        case exceptions.NotAuthenticated():
            return problem(401, "not_authenticated", "Send a token as `Authorization: Bearer TOKEN`.")
        case exceptions.APIException():
            return problem(error.status_code, str(error.get_codes()), str(error.detail))
        case SuspiciousOperation() | UnreadablePostError():
            return problem(400, "invalid", f"The request cannot be read: {error}")
        case ClusterError():
            logger.warning("A request could not be answered by the cluster: %s", error)
            return problem(
                503, "cluster_unreachable", "The cluster did not answer; try again shortly.", wait=5
            )
        case OperationalError() | InterfaceError():
            logger.warning("The database is unavailable: %s", error)
            return problem(503, "database_unavailable", DATABASE_UNAVAILABLE, wait=5)
    logger.error("A request failed", exc_info=error)
    return problem(500, "internal_error", "The service failed; tell its admin.")


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    return problem(404, "not_found", "There is no such route, or its id is not a UUID; see /api/v1/docs.")


def _findings(detail: Any, path: FieldPath) -> Iterator[Finding]:
    if isinstance(detail, dict):
        for key, inner in detail.items():
            yield from _findings(inner, path if key == "non_field_errors" else path / key)
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _findings(inner, path / index if isinstance(inner, dict) else path)
    else:
        yield Finding(path, detail.code, str(detail))
