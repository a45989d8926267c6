"""Requests that Schemathesis makes up from our OpenAPI schema: none fails, and each reply is in the schema.

They go to Django's WSGI application and a real PostgreSQL. Each is rolled back, and no worker runs.
"""

import os
import re
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path

import pytest
import schemathesis
from django.core import signals
from django.core.handlers.wsgi import WSGIHandler
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from jobsvc.jobs.webhooks import targets
from tests.api.route_table import ROUTES
from tests.api.test_routes import Things
from tests.manifests import pytorch_job

EXAMPLES = int(os.environ.get("JOBSVC_FUZZ_EXAMPLES", "10"))
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
SCHEMA = schemathesis.openapi.from_path(Path(__file__).parents[2] / "docs" / "openapi.yaml")
schemathesis.serializer.alias("application/gzip", "application/octet-stream")
OPERATIONS = [found.ok() for found in SCHEMA.get_all_operations()]


@pytest.fixture
def app(monkeypatch):
    # A webhook's invented host is not even looked up, and there is no cluster to find.
    monkeypatch.setattr(targets, "resolve", lambda host: [ip_address("127.0.0.1")])
    monkeypatch.setattr(targets, "is_allowed", lambda address: True)
    for variable in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(variable, raising=False)
    return WSGIHandler()


@contextmanager
def rolled_back():
    """As Django's test client does, keeps the connection and with it the test's transaction."""
    with ExitStack() as undo, transaction.atomic():
        for signal in (signals.request_started, signals.request_finished):
            signal.disconnect(close_old_connections)
            undo.callback(signal.connect, close_old_connections)
        yield
        transaction.set_rollback(True)


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_no_request_fails_and_every_reply_is_in_the_schema(operation, app, platform_admin, owner, teammate):
    route = operation.label.replace(" /", " ").translate(str.maketrans("{}", "<>"))
    # Following the log of a job that has not ended would never return.
    rule = replace(ROUTES[route], id="finished_job") if route.endswith("/logs") else ROUTES[route]
    things = Things({"submitter": owner, "admin": platform_admin, "platform_admin": platform_admin})
    real = things.values_for(route, rule, "platform_admin")
    real = {name: value for name, value in real.items() if f"<{name}>" in route}

    def send(case):
        case.headers["Authorization"] = f"Bearer {platform_admin.token}"
        with rolled_back():
            response = case.call(app=app)
        case.validate_response(response, checks=CHECKS)
        return response.status_code

    @settings(
        derandomize=True,
        deadline=None,
        max_examples=EXAMPLES,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(
        st.one_of(operation.as_strategy(generation_mode=mode) for mode in modes(operation)), st.integers(0, 3)
    )
    def fuzz(case, stray):
        # An invented tenant or id is only ever a 404.
        if stray < 3:
            case.path_parameters = real
        send(case)

    good = (
        {"url": "https://unused.invalid"}
        if operation.label.endswith("/webhooks") and rule.body
        else rule.body
    )
    body = {"body": good, "media_type": "application/json"} if good else {}
    status = send(operation.Case(path_parameters=real, **body))
    assert status == rule.status if rule.status else status < 300
    fuzz()


def test_the_replies_about_a_job_that_ran_are_in_the_schema(bench, app, platform_admin):
    """Invented requests meet only empty lists of pods, failures, usage and deliveries."""
    webhook = bench.tenant.webhooks.create(url="https://unused.invalid", states=[], secret="none")
    job = bench.launch(pytorch_job(workers=1))
    unfilled = {
        "/api/v1/tenants/{tenant}/jobs/{id}/pods",
        "/api/v1/tenants/{tenant}/webhooks/{id}/deliveries",
    }

    def read_everything():
        for operation in OPERATIONS:
            is_json = not operation.path.endswith(("/logs", "/exec", "/port-forward", "/files", "/content"))
            is_known = "{" not in re.sub(r"tenants/{tenant}|(jobs|webhooks)/{id}", "", operation.path)
            if operation.method == "get" and is_json and is_known:
                real = {"tenant": "vision", "id": str(webhook.id if "webhooks" in operation.path else job.id)}
                case = operation.Case(path_parameters=real)
                case.headers["Authorization"] = f"Bearer {platform_admin.token}"
                response = case.call(app=app)
                case.validate_response(response, checks=CHECKS)
                assert response.status_code == 200, operation.label
                if response.json().get("results"):
                    unfilled.discard(operation.path)

    read_everything()
    bench.end_pod("train-worker-0")
    bench.end_pod("train-master-0", exit_code=137)
    bench.until(job, state="failed")
    read_everything()
    assert not unfilled
    assert platform_admin.get(f"jobs/{job.id}").json()["failure"]["exit_code"] == 137


def modes(operation):
    can_be_wrong = operation.query or operation.body or "{id}" in operation.path
    return list(GenerationMode) if can_be_wrong else [GenerationMode.POSITIVE]
