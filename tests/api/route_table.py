"""Who may use each route. A new route needs a line here, or test_routes.py fails.

A key is a method and the route as the URL configuration spells it, less the converters. A method that has no
line must work for nobody.
"""

import json
from dataclasses import dataclass

from tests.manifests import pytorch_job

# Who is let in. The submitter owns the job, the teammate is another submitter, and the outsider is an admin
# of another tenant.
PLATFORM_ADMINS = frozenset({"platform_admin"})
ADMINS = PLATFORM_ADMINS | {"admin"}
APPROVERS = ADMINS | {"approver"}
OWNER = ADMINS | {"submitter"}
SUBMITTERS = APPROVERS | {"submitter", "teammate"}
MEMBERS = SUBMITTERS | {"viewer"}
SIGNED_IN = MEMBERS | {"outsider"}
EVERYONE = SIGNED_IN | {"nobody"}


@dataclass(frozen=True)
class Open:
    to: frozenset[str]
    # JSON for the API, and a form for a page.
    body: object = None
    # What `<id>` is the id of: see `Things` in test_routes.py.
    id: str = "queued_job"
    # What those who are let in get, where that is not a success.
    status: int | None = None


T = "api/v1/tenants/<tenant>"
P = "t/<tenant>"
ROUTES = {
    "GET healthz": Open(EVERYONE),
    "GET readyz": Open(EVERYONE),
    "GET metrics": Open(PLATFORM_ADMINS),
    "GET api/v1/schema": Open(EVERYONE),
    "GET api/v1/docs": Open(EVERYONE),
    "GET ^api(?:/|$)": Open(EVERYONE, status=404),
    "GET api/v1/me": Open(SIGNED_IN),
    "GET api/v1/tokens": Open(SIGNED_IN),
    "POST api/v1/tokens": Open(SIGNED_IN, {"name": "laptop"}),
    "DELETE api/v1/tokens/<id>": Open(SIGNED_IN, id="own_token"),
    "POST api/v1/users": Open(PLATFORM_ADMINS, {"username": "newcomer"}),
    "GET api/v1/users": Open(PLATFORM_ADMINS),
    "GET api/v1/users/<username>": Open(PLATFORM_ADMINS),
    "PATCH api/v1/users/<username>": Open(PLATFORM_ADMINS, {"email": ""}),
    "GET api/v1/all-tokens": Open(PLATFORM_ADMINS),
    "DELETE api/v1/all-tokens/<id>": Open(PLATFORM_ADMINS, id="service_token"),
    "GET api/v1/jobs": Open(PLATFORM_ADMINS),
    "POST api/v1/apply": Open(PLATFORM_ADMINS, {"name": "robotics"}),
    "GET api/v1/clusters": Open(PLATFORM_ADMINS),
    "POST api/v1/clusters": Open(PLATFORM_ADMINS, {"name": "east"}),
    "GET api/v1/clusters/<cluster>": Open(PLATFORM_ADMINS),
    "PATCH api/v1/clusters/<cluster>": Open(PLATFORM_ADMINS, {"spill_seconds": 60}),
    "DELETE api/v1/clusters/<cluster>": Open(PLATFORM_ADMINS, status=409),
    "POST api/v1/clusters/<cluster>/check": Open(PLATFORM_ADMINS, status=503),
    "POST api/v1/clusters/<cluster>/pause": Open(PLATFORM_ADMINS),
    "POST api/v1/clusters/<cluster>/drain": Open(PLATFORM_ADMINS),
    "POST api/v1/clusters/<cluster>/resume": Open(PLATFORM_ADMINS),
    "GET api/v1/nodes": Open(PLATFORM_ADMINS),
    "GET api/v1/clusters/<cluster>/nodes/<node>": Open(PLATFORM_ADMINS, status=404),
    "POST api/v1/clusters/<cluster>/nodes/<node>/set-aside": Open(PLATFORM_ADMINS, {}),
    "POST api/v1/clusters/<cluster>/nodes/<node>/clear": Open(PLATFORM_ADMINS, status=404),
    "GET api/v1/audit": Open(PLATFORM_ADMINS),
    "GET api/v1/usage": Open(PLATFORM_ADMINS),
    "GET api/v1/tenants": Open(SIGNED_IN),
    "POST api/v1/tenants": Open(PLATFORM_ADMINS, {"name": "robotics"}),
    f"GET {T}": Open(MEMBERS),
    f"PATCH {T}": Open(PLATFORM_ADMINS, {"quota": {}}),
    f"GET {T}/queue": Open(MEMBERS),
    f"GET {T}/capacity": Open(MEMBERS),
    f"GET {T}/clusters": Open(MEMBERS),
    f"GET {T}/clusters/<cluster>": Open(MEMBERS),
    f"PUT {T}/clusters/<cluster>": Open(PLATFORM_ADMINS, {"quota": {}}),
    f"DELETE {T}/clusters/<cluster>": Open(PLATFORM_ADMINS, status=409),
    f"GET {T}/settings": Open(PLATFORM_ADMINS),
    f"POST {T}/archive": Open(PLATFORM_ADMINS),
    f"POST {T}/restore": Open(PLATFORM_ADMINS),
    f"GET {T}/objects": Open(PLATFORM_ADMINS),
    f"GET {T}/policy": Open(MEMBERS),
    f"PATCH {T}/policy": Open(PLATFORM_ADMINS, {"allow_tokens": True}),
    f"GET {T}/approval-rules": Open(MEMBERS),
    f"PUT {T}/approval-rules": Open(PLATFORM_ADMINS, {"rules": []}),
    f"GET {T}/audit": Open(ADMINS),
    f"GET {T}/usage": Open(MEMBERS),
    f"GET {T}/utilisation": Open(MEMBERS),
    f"GET {T}/jobs/<id>/utilisation": Open(MEMBERS),
    f"GET {T}/members": Open(ADMINS),
    f"PUT {T}/members/<username>": Open(ADMINS, {"role": "admin"}),
    f"DELETE {T}/members/<username>": Open(ADMINS),
    f"GET {T}/tokens": Open(ADMINS),
    f"POST {T}/tokens": Open(ADMINS, {"name": "ci", "role": "viewer"}),
    f"DELETE {T}/tokens/<id>": Open(ADMINS, id="service_token"),
    f"GET {T}/webhooks": Open(ADMINS),
    f"POST {T}/webhooks": Open(ADMINS, {"url": "http://127.0.0.1/hook"}),
    f"DELETE {T}/webhooks/<id>": Open(ADMINS, id="webhook"),
    f"GET {T}/webhooks/<id>/deliveries": Open(ADMINS, id="webhook"),
    f"POST {T}/webhooks/<id>/test": Open(ADMINS, id="webhook"),
    f"POST {T}/webhooks/deliveries/<id>/resend": Open(ADMINS, id="delivery"),
    f"GET {T}/code": Open(MEMBERS),
    f"POST {T}/code": Open(SUBMITTERS, status=400),
    f"GET {T}/code/<id>": Open(MEMBERS, id="snapshot"),
    f"GET {T}/code/<id>/archive": Open(MEMBERS, id="snapshot", status=410),
    f"GET {P}/code": Open(MEMBERS),
    f"POST {P}/code": Open(SUBMITTERS),
    f"GET {P}/code/<id>/archive": Open(MEMBERS, id="snapshot", status=410),
    f"GET {T}/secrets": Open(MEMBERS),
    f"PUT {T}/secrets/<name>": Open(SUBMITTERS, {"data": {"KEY": "value"}}),
    f"PATCH {T}/secrets/<name>": Open(SUBMITTERS, {"data": {"KEY": "value"}}),
    f"DELETE {T}/secrets/<name>": Open(SUBMITTERS, status=404),
    f"GET {P}/secrets": Open(SUBMITTERS),
    f"POST {P}/secrets": Open(SUBMITTERS, {"name": "wandb", "key": "KEY", "value": "value"}),
    f"POST {P}/secrets/<name>/delete": Open(SUBMITTERS, status=404),
    f"GET {T}/jobs": Open(MEMBERS),
    f"POST {T}/jobs": Open(SUBMITTERS, pytorch_job("new")),
    f"POST {T}/jobs/bulk": Open(SUBMITTERS, [pytorch_job("new")]),
    f"GET {T}/jobs/<id>": Open(MEMBERS),
    f"PATCH {T}/jobs/<id>": Open(OWNER, {"priority": 1}),
    f"DELETE {T}/jobs/<id>": Open(OWNER, id="finished_job"),
    f"POST {T}/jobs/<id>/cancel": Open(OWNER),
    f"POST {T}/jobs/<id>/suspend": Open(OWNER),
    f"POST {T}/jobs/<id>/resume": Open(OWNER, id="suspended_job"),
    f"POST {T}/jobs/<id>/abandon": Open(PLATFORM_ADMINS, status=409),
    f"POST {T}/jobs/<id>/approve": Open(APPROVERS, id="held_job"),
    f"POST {T}/jobs/<id>/reject": Open(APPROVERS, id="held_job"),
    f"POST {T}/jobs/<id>/resubmit": Open(SUBMITTERS, id="finished_job"),
    f"POST {T}/jobs/<id>/resubmit-downstream": Open(SUBMITTERS, id="finished_job"),
    f"GET {T}/jobs/<id>/pipeline": Open(MEMBERS),
    f"GET {T}/jobs/<id>/events": Open(MEMBERS),
    f"GET {T}/jobs/<id>/metrics": Open(MEMBERS),
    f"POST {T}/jobs/cancel": Open(SUBMITTERS, {"selector": "run=1"}),
    f"POST {T}/jobs/suspend": Open(SUBMITTERS, {"selector": "run=1"}),
    f"POST {T}/jobs/resume": Open(SUBMITTERS, {"selector": "run=1"}),
    f"GET {T}/sweeps": Open(MEMBERS),
    f"POST {T}/sweeps": Open(SUBMITTERS, {"job": pytorch_job("new"), "indexes": "0-1"}),
    f"GET {T}/sweeps/<id>": Open(MEMBERS, id="sweep"),
    f"PATCH {T}/sweeps/<id>": Open(OWNER, {"max_parallel": 1}, id="sweep"),
    f"DELETE {T}/sweeps/<id>": Open(OWNER, id="failed_sweep"),
    f"GET {T}/sweeps/<id>/trials": Open(MEMBERS, id="sweep"),
    f"GET {T}/sweeps/<id>/curves": Open(MEMBERS, id="sweep"),
    f"POST {T}/sweeps/<id>/cancel": Open(OWNER, id="sweep"),
    f"POST {T}/sweeps/<id>/rerun": Open(OWNER, id="failed_sweep"),
    f"POST {T}/sweeps/<id>/approve": Open(APPROVERS, id="held_sweep"),
    f"POST {T}/sweeps/<id>/reject": Open(APPROVERS, id="held_sweep"),
    f"GET {T}/jobs/<id>/pods": Open(MEMBERS),
    f"GET {T}/jobs/<id>/logs": Open(MEMBERS),
    f"GET {T}/jobs/<id>/logs/runs": Open(MEMBERS),
    "GET ": Open(SIGNED_IN),
    "GET tenants": Open(SIGNED_IN),
    f"GET {P}/": Open(MEMBERS),
    "GET tokens": Open(SIGNED_IN),
    "POST tokens": Open(SIGNED_IN, {"name": "laptop", "days": 1}),
    "POST tokens/<id>/revoke": Open(SIGNED_IN, id="own_token"),
    f"GET {P}/submit": Open(SUBMITTERS),
    f"POST {P}/submit": Open(SUBMITTERS, {"text": json.dumps(pytorch_job("new"))}),
    f"GET {P}/jobs/<id>/resources": Open(MEMBERS),
    f"GET {P}/usage": Open(MEMBERS),
    f"GET {P}/usage.csv": Open(MEMBERS),
    f"GET {P}/audit": Open(ADMINS),
    f"GET {P}/members": Open(ADMINS),
    f"POST {P}/members": Open(ADMINS, {"username": "teammate", "role": "admin"}),
    f"POST {P}/members/role": Open(ADMINS, {"username": "teammate", "role": "admin"}),
    f"POST {P}/members/remove": Open(ADMINS, {"username": "teammate"}),
    f"GET {P}/tokens": Open(ADMINS),
    f"POST {P}/tokens": Open(ADMINS, {"name": "ci", "role": "viewer", "days": 1}),
    f"POST {P}/tokens/<id>/revoke": Open(ADMINS, id="service_token"),
    f"GET {P}/webhooks": Open(ADMINS),
    f"POST {P}/webhooks": Open(ADMINS, {"url": "no address"}),
    f"GET {P}/webhooks/<id>": Open(ADMINS, id="webhook"),
    f"POST {P}/webhooks/<id>/delete": Open(ADMINS, id="webhook"),
    f"POST {P}/webhooks/<id>/test": Open(ADMINS, id="webhook"),
    f"POST {P}/webhooks/deliveries/<id>/resend": Open(ADMINS, id="delivery"),
    f"GET {P}/navigation": Open(MEMBERS),
    f"GET {P}/approvals": Open(APPROVERS),
    f"GET {P}/jobs": Open(MEMBERS),
    f"POST {P}/jobs/cancel": Open(SUBMITTERS),
    f"POST {P}/jobs/suspend": Open(SUBMITTERS),
    f"POST {P}/jobs/resume": Open(SUBMITTERS),
    f"GET {P}/sweeps": Open(MEMBERS),
    f"GET {P}/sweeps/new": Open(SUBMITTERS),
    f"POST {P}/sweeps/new": Open(SUBMITTERS),
    f"GET {P}/sweeps/<id>": Open(MEMBERS, id="sweep"),
    f"GET {P}/sweeps/<id>/trials.csv": Open(MEMBERS, id="sweep"),
    f"POST {P}/sweeps/<id>/change": Open(OWNER, {"max_parallel": 1}, id="sweep"),
    f"POST {P}/sweeps/<id>/cancel": Open(OWNER, id="sweep"),
    f"POST {P}/sweeps/<id>/rerun": Open(OWNER, id="failed_sweep"),
    f"POST {P}/sweeps/<id>/delete": Open(OWNER, id="failed_sweep"),
    f"POST {P}/sweeps/<id>/approve": Open(APPROVERS, id="held_sweep"),
    f"POST {P}/sweeps/<id>/reject": Open(APPROVERS, id="held_sweep"),
    f"GET {P}/jobs/<id>": Open(MEMBERS),
    f"GET {P}/jobs/<id>/logs": Open(MEMBERS),
    f"GET {P}/jobs/<id>/logs/text": Open(MEMBERS),
    f"GET {P}/jobs/<id>/manifests": Open(MEMBERS),
    f"POST {P}/jobs/<id>/cancel": Open(OWNER),
    f"POST {P}/jobs/<id>/prioritise": Open(OWNER, {"priority": 1}),
    f"POST {P}/jobs/<id>/suspend": Open(OWNER),
    f"POST {P}/jobs/<id>/resume": Open(OWNER, id="suspended_job"),
    f"POST {P}/jobs/<id>/abandon": Open(PLATFORM_ADMINS),
    f"POST {P}/jobs/<id>/approve": Open(APPROVERS, id="held_job"),
    f"POST {P}/jobs/<id>/reject": Open(APPROVERS, id="held_job"),
    f"POST {P}/jobs/<id>/resubmit": Open(SUBMITTERS, id="finished_job"),
    f"POST {P}/jobs/<id>/resubmit-downstream": Open(SUBMITTERS, id="finished_job"),
    f"POST {P}/jobs/<id>/delete": Open(OWNER, id="finished_job"),
}

# One rule for all the routes that a library brings. Only those who are kept out are tried.
PREFIXES = {
    # tests/login tries each of these.
    "accounts/": EVERYONE,
    "admin/login/": EVERYONE,
    "admin/": PLATFORM_ADMINS,
}
