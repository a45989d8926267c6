"""A tenant and its people in the tests' own database, reached through Django's test client."""

import json
from dataclasses import dataclass

import pytest
from django.contrib.auth.models import User
from django.test import Client

from jobsvc.tenants.access import Caller, access_to
from jobsvc.tenants.models import Cluster, Membership
from jobsvc.tenants.provisioning import create_tenant
from jobsvc.tenants.tokens import create_personal_token


@dataclass
class Person:
    """Paths without a leading slash are within the tenant: `post("jobs", manifest)`."""

    user: User
    token: str
    tenant: str

    @property
    def access(self):
        return access_to(Caller(self.user, "api"), self.tenant)

    def request(self, method, path, body=None, content_type="application/json", **headers):
        url = path if path.startswith("/") else f"/api/v1/tenants/{self.tenant}/{path}"
        data = body if isinstance(body, str | bytes) else "" if body is None else json.dumps(body)
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        return Client().generic(method, url, data, content_type, headers=headers)

    def get(self, path):
        return self.request("GET", path)

    def post(self, path, body=None, **options):
        return self.request("POST", path, body, **options)

    def submit(self, manifest):
        response = self.post("jobs", manifest)
        assert response.status_code == 201, response.content
        return response.json()

    def job(self, job):
        return self.get(f"jobs/{job['id']}").json()

    def act(self, job, action, body=None):
        return self.post(f"jobs/{job['id']}/{action}", body)

    def with_token(self, token):
        return Person(self.user, token, self.tenant)


def make_person(username, tenant_name, **attributes):
    user = User.objects.create_user(username, password=username, **attributes)
    return Person(user, create_personal_token(Caller(user, "api"), "tests")[1], tenant_name)


@pytest.fixture
def cluster(db):
    return Cluster.objects.create(name="default", is_default=True)


@pytest.fixture
def platform_admin(db):
    return make_person("root", "vision", is_superuser=True, is_staff=True)


@pytest.fixture
def tenant(cluster, platform_admin):
    return create_tenant(Caller(platform_admin.user, "api"), name="vision")


@pytest.fixture
def member(tenant):
    """Makes a member with a role. The password is the username, which is the role unless given."""

    def make(role, username=None):
        person = make_person(username or role, tenant.name)
        Membership.objects.create(tenant=tenant, user=person.user, role=role)
        return person

    return make


@pytest.fixture
def owner(member):
    return member("submitter", "owner")


@pytest.fixture
def teammate(member):
    return member("submitter", "teammate")


@pytest.fixture
def outsider(tenant, platform_admin):
    """An admin of another tenant, whose relative paths point there."""
    other = create_tenant(Caller(platform_admin.user, "api"), name="speech")
    person = make_person("outsider", other.name)
    Membership.objects.create(tenant=other, user=person.user, role="admin")
    return person
