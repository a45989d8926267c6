from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from django.contrib.auth.models import User
from django.db import connection

from jobsvc.database import inserting
from jobsvc.database.compiled import compiled
from jobsvc.database.inserting import insert_rows
from jobsvc.tenants.models import AuditEntry

AWKWARD = ["o'hara", "100%s", "%(x)s", 'a"b\\c', "żółć 🙂", "NULL", ""]


def test_a_compiled_query_is_built_once_for_each_shape_and_binds_each_calls_values(db):
    User.objects.bulk_create(User(username=name, is_staff=name == "NULL") for name in AWKWARD)
    builds = []

    @compiled
    def named(name, is_staff):
        builds.append(is_staff)
        users = User.objects.filter(username=name)
        return users if is_staff is None else users.filter(is_staff=is_staff)

    assert [[user.username for user in named(name, None)] for name in AWKWARD] == [[name] for name in AWKWARD]
    assert [len(named("NULL", is_staff)) for is_staff in (True, False, True)] == [1, 0, 1]
    User.objects.all().delete()
    assert named("NULL", None) == []
    assert builds == [None, True, False]


@pytest.mark.django_db(transaction=True)
def test_threads_that_share_a_compiled_query_get_their_own_rows():
    users = User.objects.bulk_create(User(username=str(number)) for number in range(4))
    names = compiled(lambda key: User.objects.filter(pk=key).values_list("username", flat=True))

    def read(user):
        try:
            return {name for _ in range(100) for name in names(user.pk)}
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(read, users)) == [{user.username} for user in users]


@pytest.mark.parametrize("limit", [1, inserting.BYTES_PER_INSERT])
def test_inserted_rows_are_what_the_orm_would_store(db, monkeypatch, limit):
    monkeypatch.setattr(inserting, "BYTES_PER_INSERT", limit)
    at = datetime(2030, 1, 2, 3, 4, 5, 678901, UTC)

    def stored_by(insert):
        insert(
            AuditEntry(at=at, actor=text, action="a", detail={text: [None, 1.5, 2**62]}) for text in AWKWARD
        )
        rows = [row | {"id": None} for row in AuditEntry.objects.order_by("id").values()]
        return rows[-len(AWKWARD) :]

    assert stored_by(insert_rows) == stored_by(AuditEntry.objects.bulk_create)
