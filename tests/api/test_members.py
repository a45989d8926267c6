import pytest

from jobsvc.tenants.errors import ConflictError, NotFoundError
from jobsvc.tenants.members import add_member, change_role, members_of, remove_member
from jobsvc.tenants.models import Role
from tests.tenant_fixtures import make_person


@pytest.fixture
def admin(member):
    return member("admin")


def roles(person):
    return dict(members_of(person.access).values_list("user__username", "role"))


def test_adding_is_not_updating(admin, member):
    member("admin", "ada")
    make_person("dan", "vision")

    with pytest.raises(ConflictError, match="ada is already a member, as admin"):
        add_member(admin.access, "ada", Role.SUBMITTER)
    with pytest.raises(NotFoundError, match="no user 'Dan'; did you mean 'dan'"):
        add_member(admin.access, "Dan", Role.VIEWER)
    add_member(admin.access, "dan", Role.VIEWER)

    assert roles(admin) == {"admin": "admin", "ada": "admin", "dan": "viewer"}


def test_updating_is_not_adding_except_by_put(admin, owner):
    assert change_role(admin.access, "owner", Role.VIEWER).role == "viewer"
    remove_member(admin.access, "owner")

    with pytest.raises(NotFoundError, match="not a member"):
        change_role(admin.access, "owner", Role.APPROVER)
    assert roles(admin) == {"admin": "admin"}

    for role in ("viewer", "approver"):
        assert admin.request("PUT", "members/owner", {"role": role}).json()["role"] == role


@pytest.mark.parametrize(("method", "body"), [("PUT", {"role": "approver"}), ("DELETE", None)])
def test_the_last_admin_cannot_step_down(admin, member, method, body):
    switched_off = member("admin", "gone").user
    switched_off.is_active = False
    switched_off.save()

    assert admin.request(method, "members/admin", body).json()["code"] == "last_admin"

    member("admin", "successor")
    assert admin.request(method, "members/admin", body).status_code < 300


def test_a_service_token_is_listed_with_the_role_that_it_has(admin, platform_admin):
    issued = {role: admin.post("tokens", {"name": role, "role": role}).json() for role in ("admin", "viewer")}

    for role in ("submitter", "admin"):
        platform_admin.request("PUT", "members/admin", {"role": role})
        listed = {each["name"]: each["role"] for each in platform_admin.get("tokens").json()["results"]}
        real = {name: admin.with_token(each["token"]).get("").json()["role"] for name, each in issued.items()}
        assert listed == real == {"admin": "submitter", "viewer": "viewer"}
