import pytest

from jobsvc.jobs.logs import reading
from jobsvc.tenants.errors import ServiceError
from jobsvc.tenants.models import Token


def test_a_follower_is_cut_off_when_its_access_ends(node, owner, member, monkeypatch):
    monkeypatch.setattr(reading, "CONFIRM_SECONDS", 0)
    job = node.start()
    node.write("one\n")
    node.show(exit_code=0)
    node.bench.until(job, state="succeeded")
    left, revoked, deactivated = (member("viewer", name) for name in ("left", "revoked", "deactivated"))
    stays, *others = (
        each.get(f"jobs/{job.id}/logs?follow=true") for each in (owner, left, revoked, deactivated)
    )

    left.user.memberships.all().delete()
    Token.objects.filter(user=revoked.user).update(revoked_at="2000-01-01T00:00:00Z")
    deactivated.user.is_active = False
    deactivated.user.save()

    assert stays.getvalue() == b"one\n"
    for stream in others:
        with pytest.raises(ServiceError):
            stream.getvalue()
