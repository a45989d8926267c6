"""Every route and method of the URL configuration, as each role, a platform admin, an outsider and nobody."""

import json
import re
from ipaddress import ip_network
from urllib.parse import urlsplit

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve
from django.utils.regex_helper import normalize

from jobsvc.jobs.models import Delivery
from jobsvc.sweeps.models import Trial
from jobsvc.sweeps.trials import advance_sweep
from jobsvc.tenants.tokens import create_service_token
from tests.api.route_table import EVERYONE, PREFIXES, ROUTES, SCHEDULE, SUBMITTERS, Open
from tests.manifests import pytorch_job

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


def walk(patterns, prefix=""):
    for entry in patterns:
        route = prefix + re.sub(r"(?<!\?P)<\w+:", "<", str(entry.pattern))
        if isinstance(entry, URLResolver):
            yield from walk(entry.url_patterns, route)
        else:
            yield route


def prefix_of(route):
    return next((prefix for prefix in PREFIXES if route.startswith(prefix)), None)


ALL_ROUTES = list(dict.fromkeys(walk(get_resolver().url_patterns)))
OWN_ROUTES = [route for route in ALL_ROUTES if not prefix_of(route)]


class Things:
    """What a route's `<id>` can stand for. Each is made when a route asks for it."""

    def __init__(self, people):
        self.people, self.submitter = people, people["submitter"]

    def values_for(self, route, rule, who):
        """Of the route's parameters."""
        values = {"tenant": "vision", "username": "teammate", "cluster": "default", "node": "a"}
        if "<id>" in route:
            values["id"] = str(getattr(self, rule.id)(who))
        if "<volume>" in route:
            values["volume"] = self.volume()
        if "secrets/<name>" in route:
            values["name"] = self.own_secret(who)
        return values

    def own_secret(self, who):
        maker = self.people[who] if who in SUBMITTERS else self.submitter
        return maker.request("PUT", "secrets/key", {"data": {"KEY": "value"}}).json()["name"]

    def queued_job(self, who):
        return self.submitter.submit(pytorch_job())["id"]

    def suspended_job(self, who):
        return self.submitter.submit(pytorch_job(run_policy={"suspend": True}))["id"]

    def held_job(self, who):
        self.submitter.access.tenant.approval_rules.create(name="all")
        return self.queued_job(who)

    def finished_job(self, who):
        return self.submitter.act({"id": self.queued_job(who)}, "cancel").json()["id"]

    def sweep(self, who):
        return self.submitter.post("sweeps", {"job": pytorch_job(), "indexes": "0-1"}).json()["id"]

    def held_sweep(self, who):
        self.submitter.access.tenant.approval_rules.create(name="all")
        return self.sweep(who)

    def failed_sweep(self, who):
        sweep_id = self.sweep(who)
        Trial.objects.update(state="failed")
        advance_sweep(sweep_id)
        return sweep_id

    def service_token(self, who):
        return create_service_token(self.people["admin"].access, "ci", "viewer")[0].id

    def webhook(self, who):
        return self.submitter.access.tenant.webhooks.create(url="https://hooks.invalid/").id

    def delivery(self, who):
        return Delivery.objects.create(webhook_id=self.webhook(who), payload={}).id

    def snapshot(self, who):
        snapshots = self.submitter.access.tenant.snapshots
        return snapshots.create(digest="c" * 64, file="code/lost.tar.gz", size=1, files=1).digest

    def schedule(self, who):
        return self.submitter.post("schedules", SCHEDULE).json()["id"]

    def own_schedule(self, who):
        maker = self.people[who] if who in SUBMITTERS else self.submitter
        return maker.post("schedules", SCHEDULE).json()["id"]

    def own_notification(self, who):
        user = self.people.get(who, self.submitter).user
        webhooks = self.submitter.access.tenant.webhooks
        return webhooks.create(url="https://hooks.invalid/", made_by=user, owner=user.username).id

    def volume(self):
        volumes = self.submitter.access.tenant.placement.volumes
        return volumes.create(name="data", size=2**30, made_by=self.submitter.user.username).name

    def own_token(self, who):
        return self.people.get(who, self.submitter).user.tokens.get().id


@pytest.fixture
def people(member, teammate, outsider, platform_admin, settings, monkeypatch):
    monkeypatch.delenv("KUBECONFIG", raising=False)
    settings.WEBHOOK_NETWORKS = [ip_network("127.0.0.1/32")]
    members = {role: member(role) for role in ("viewer", "submitter", "approver", "admin")}
    return members | {"teammate": teammate, "outsider": outsider, "platform_admin": platform_admin}


def address(route, **values):
    """The route with its parameters filled in."""
    if "(" in route:
        template, names = normalize(route.replace("(?:/|$)", "/"))[0]
        return "/" + template % {name: "auth" if name == "app_label" else "1" for name in names}
    values |= {"tenant": "vision", "username": "teammate", "cluster": "default"}
    return "/" + re.sub(r"<(\w+)>", lambda found: str(values.get(found[1], 1)), route)


def call(person, method, url, body=None):
    """The API is called with the person's token, and a page in their session."""
    client, is_api = Client(), url.startswith(("/api/", "/metrics"))
    headers = {"Authorization": f"Bearer {person.token}"} if person and is_api else {}
    if person and not is_api:
        client.force_login(person.user)
    if method == "POST" and not is_api:
        return client.post(url, body or {})
    return client.generic(method, url, "" if body is None else json.dumps(body), headers=headers)


def outcome(response):
    """The status, with a redirect to a login page taken as 401."""
    sent_to_login = response.status_code == 302 and "login" in urlsplit(response["Location"]).path
    return 401 if sent_to_login else response.status_code


def attempt(people, who, method, route, rule, values=None):
    with transaction.atomic():
        values = values or Things(people).values_for(route, rule, who)
        status = outcome(call(people.get(who), method, address(route, **values), rule.body))
        transaction.set_rollback(True)
    return "let in" if (status == rule.status if rule.status else status < 400) else status


def expected(who, route, rule):
    if who in rule.to:
        return "let in"
    if who == "nobody":
        return 401
    return 404 if who == "outsider" and "<tenant>" in route else 403


def test_the_table_and_the_url_configuration_have_the_same_routes():
    assert set(OWN_ROUTES) == {key.split(" ", 1)[1] for key in ROUTES}, "see tests/api/route_table.py"


@pytest.mark.parametrize("key", ROUTES)
def test_a_route_lets_in_those_it_should_and_nobody_else(key, people):
    (method, route), rule = key.split(" ", 1), ROUTES[key]
    is_personal = rule.id.startswith("own_") or "secrets/" in route
    values = None if is_personal else Things(people).values_for(route, rule, "submitter")

    got = {who: attempt(people, who, method, route, rule, values) for who in EVERYONE}

    assert got == {who: expected(who, route, rule) for who in EVERYONE}


def test_a_method_without_a_line_is_not_served(people):
    """Tried as the platform admin, whom no permission would stop."""
    served = {
        f"{method} {route}": status
        for route in OWN_ROUTES
        for method in METHODS
        if f"{method} {route}" not in ROUTES
        and (rule := ROUTES.get(f"GET {route}", Open(EVERYONE))).status is None
        and (status := attempt(people, "platform_admin", method, route, Open(EVERYONE, id=rule.id))) != 405
    }

    assert served == {}


def test_another_tenants_things_are_not_found_through_ones_own_tenant(people):
    found = {}
    for key, rule in ROUTES.items():
        method, route = key.split(" ", 1)
        if "<tenant>" in route and "<id>" in route:
            own_tenant = route.replace("<tenant>", people["outsider"].tenant)
            found[key] = attempt(people, "outsider", method, own_tenant, rule)

    assert found == dict.fromkeys(found, 404)


@pytest.mark.parametrize("prefix", [prefix for prefix, let_in in PREFIXES.items() if let_in != EVERYONE])
def test_everything_under_a_prefix_keeps_the_others_out(prefix, people):
    urls = [address(route) for route in ALL_ROUTES if prefix_of(route) == prefix]
    assert all(map(resolve, urls))
    reached = {}
    for who in EVERYONE - PREFIXES[prefix]:
        client = Client()
        if who in people:
            client.force_login(people[who].user)
        for url in urls:
            for response in (client.get(url), client.post(url)):
                # Django's admin sends a stranger who wants to log out to its front page.
                if outcome(response) != 401 and response.get("Location") != f"/{prefix}":
                    reached[who, url] = response.status_code

    assert reached == {}
    assert call(people["platform_admin"], "GET", f"/{prefix}").status_code == 200
