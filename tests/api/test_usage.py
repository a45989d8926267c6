import csv
import io
import uuid
from datetime import date

import pytest

from jobsvc.jobs.models import Usage

JANUARY = "since=2026-01-01&until=2026-01-31"


def record(tenant, day=1, user="ada", kind="PyTorchJob", gpus=1.0):
    hours = {"gpu_hours": gpus, "cpu_hours": gpus * 4, "memory_gib_hours": gpus * 16}
    day = date(2026, 1, day) if day else date(2025, 12, 31)
    Usage.objects.create(
        tenant=tenant, day=day, user=user, kind=kind, job_id=uuid.uuid4(), attempt=1, **hours
    )


@pytest.fixture
def recorded(tenant, outsider):
    record(tenant, 0, gpus=100)
    record(tenant, 1, gpus=1)
    record(tenant, 1, gpus=2)
    record(tenant, 1, "bo", "MPIJob", 4)
    record(tenant, 31, "bo", gpus=8)
    record(outsider.access.tenant, gpus=16)


@pytest.mark.parametrize(
    ("group", "gpu_hours"),
    [
        ("tenant", {"vision": 15}),
        ("user", {"ada": 3, "bo": 12}),
        ("kind", {"MPIJob": 4, "PyTorchJob": 11}),
        ("day", {"2026-01-01": 7, "2026-01-31": 8}),
    ],
)
def test_a_tenant_sees_its_own_sums_for_the_days_asked(recorded, owner, group, gpu_hours):
    assert owner.get(f"usage?{JANUARY}&group_by={group}").json()["results"] == [
        {group: key, "gpu_hours": hours, "cpu_hours": hours * 4, "memory_gib_hours": hours * 16}
        for key, hours in gpu_hours.items()
    ]


def test_a_platform_admin_gets_every_tenant_as_csv(recorded, platform_admin):
    path = f"/api/v1/usage?{JANUARY}&group_by=tenant"

    for response in (
        platform_admin.get(f"{path}&format=csv"),
        platform_admin.request("GET", path, Accept="text/csv"),
    ):
        assert response["Content-Disposition"] == 'attachment; filename="usage-2026-01-01-2026-01-31.csv"'
        assert response.text.splitlines() == [
            "tenant,gpu_hours,cpu_hours,memory_gib_hours",
            "speech,16.000000,64.000000,256.000000",
            "vision,15.000000,60.000000,240.000000",
        ]


@pytest.mark.parametrize(
    ("user", "cell"),
    [
        ("ada@example.com", "ada@example.com"),
        ('token:a-b, "c"', 'token:a-b, "c"'),
        *((f"{start}SUM(A1)", f"'{start}SUM(A1)") for start in ("=", "+", "-", "@", " =", "\uff1d")),
        # Where a comma is the decimal sign, spreadsheets split at semicolons.
        ("token:a;=1+1", "token:a;'=1+1"),
        ('token:a;"=1+1"', 'token:a;\'"=1+1"'),
        ("token:a\t=1+1\n@b", "token:a\t'=1+1\n'@b"),
    ],
    ids=repr,
)
def test_a_name_is_never_a_formula(tenant, owner, user, cell):
    record(tenant, user=user)

    (row,) = csv.DictReader(io.StringIO(owner.get(f"usage?{JANUARY}&format=csv").text, newline=""))

    assert row["user"] == cell
    assert owner.get(f"usage?{JANUARY}").json()["results"][0]["user"] == user


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("since=2026-02-01&until=2026-01-01", "since"),
        ("until=yesterday", "until"),
        ("group_by=user,team", "group_by"),
        ("group_by=,", "group_by"),
        ("format=xlsx", "format"),
    ],
)
def test_a_bad_query_names_its_field(owner, query, field):
    assert [error["field"] for error in owner.get(f"usage?{query}").json()["errors"]] == [field]


@pytest.mark.parametrize(("until", "since"), [("2026-01-30", "2026-01-01"), ("0001-01-02", "0001-01-01")])
def test_the_range_is_thirty_days_by_default(owner, until, since):
    assert owner.get(f"usage?until={until}").json() == {"since": since, "until": until, "results": []}
