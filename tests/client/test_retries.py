"""Answers that the real server gives only at a bad moment, or that come from something before it."""

import json
import pickle
import ssl
import uuid
from dataclasses import fields

import pytest
import trustme

from api.serializers.jobs import DryRunSerializer, EventSerializer, FailureSerializer, PodSerializer
from jobsvc.client import (
    AccessError,
    ApiError,
    Client,
    ConfigError,
    InvalidError,
    JobsvcError,
    NotFoundError,
    UnreachableError,
    WaitTimeoutError,
    models,
    transport,
)
from jobsvc.jobs import states
from tests.client.servers import LOSE, problem, scripted

ID = str(uuid.uuid4())


def job(state="queued", **more):
    blank = dict.fromkeys(each.name for each in fields(models.Job) if each.name != "raw")
    return 200, json.dumps(blank | {"id": ID, "name": "a", "state": state, "message": "Busy."} | more), {}


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Time passes only in the client's pauses, which are listed."""

    class Clock(list):
        sleep = list.append

        def monotonic(self):
            return sum(self)

    clock = Clock()
    monkeypatch.setattr(transport, "time", clock)
    monkeypatch.setattr("jobsvc.client.client.time", clock)
    return clock


def client_of(server, **options):
    return Client(server.url, "secret", "demo", **options)


def test_a_submission_is_repeated_with_one_key_and_as_late_as_asked(clock):
    replies = (
        problem(429, "rate_limited", Retry_After=7),
        LOSE,
        (502, "<h1>", {}),
        problem(503, "down"),
        job(),
    )
    with scripted(*replies) as server, client_of(server) as client:
        assert client.submit({"form": "gang"}).id == ID
        client.submit({"form": "gang"})
    keys = [headers["Idempotency-Key"] for _, _, headers, _ in server.requests]
    assert keys[:5] == [keys[0]] * 5
    assert keys[5] != keys[0]
    assert 7 < clock[0] < 8


@pytest.mark.parametrize(
    ("reply", "kind", "says"),
    [
        (problem(401, "invalid_token"), AccessError, "About invalid_token"),
        (problem(500, "internal_error"), ApiError, "About internal_error"),
        (problem(429, "rate_limited", Retry_After=61), ApiError, "About rate_limited"),
        ((404, "<html>", {}), ApiError, "answered 404 Not Found; check the address"),
        ((200, "<html>", {}), ConfigError, "does not answer as jobsvc does"),
        ((200, "[1]", {}), ConfigError, "does not answer as jobsvc does"),
        ((301, "", {"Location": "https://127.0.0.1/api/v1/me"}), ConfigError, "to https://127.0.0.1; if"),
    ],
)
def test_what_will_not_pass_in_time_is_not_repeated(reply, kind, says):
    with scripted(reply) as server, client_of(server) as client, pytest.raises(kind, match=says):
        client.me()
    assert len(server.requests) == 1


def test_what_cannot_be_sent_is_not_taken_for_an_outage(clock, monkeypatch):
    with scripted(job()) as server, client_of(server) as client:
        for call in (lambda: client.submit({}, idempotency_key="a\nb"), lambda: client.get("caf\udce9")):
            with pytest.raises(JobsvcError, match="cannot be sent"):
                call()
    assert clock == []
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    with pytest.raises(ConfigError, match="SSL_CERT_FILE"):
        client_of(server)


def test_retries_end(clock):
    with scripted(LOSE) as server, client_of(server, retry_seconds=20) as client:  # noqa: SIM117
        with pytest.raises(UnreachableError, match="dropped the connection"):
            client.get(ID)
    assert sum(clock) == pytest.approx(20)


def test_an_error_carries_its_fields_even_to_another_process():
    errors = [{"field": "image", "code": "required", "message": "is required"}]
    with scripted(problem(400, "invalid", errors)) as server, pytest.raises(InvalidError) as raised:
        client_of(server).submit({})
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.status, error.errors[0].code, str(error)) == (400, "required", "image: is required")


def test_a_wait_outlasts_any_outage_but_not_its_timeout(clock):
    outage = [LOSE, problem(500, "internal_error"), problem(503, "down")] * 10
    with scripted(job(), *outage, job("failed"), job(), LOSE) as server:
        client = client_of(server, retry_seconds=1)
        assert client.wait(ID).state == "failed"
        assert sum(clock) > 60
        with pytest.raises(WaitTimeoutError, match=r"after 9 s\. .* dropped") as raised:
            client.wait(ID, timeout=9)
    assert [each.state for each in raised.value.jobs] == ["queued"]


def test_a_wait_by_name_outlasts_an_outage_at_its_start():
    page = 200, json.dumps({"results": [json.loads(job()[1])], "next": None}), {}
    with scripted(*[LOSE] * 5, page, job("succeeded")) as server:
        assert client_of(server, retry_seconds=0).wait("a").succeeded


@pytest.mark.parametrize("timeout", [None, 3600])
def test_a_wait_that_is_given_up_early_has_not_timed_out(timeout):
    """The command gives up like this on a server that it has never reached."""

    def give_up(error, seconds):
        raise error

    with scripted(LOSE) as server, pytest.raises(UnreachableError):
        client_of(server, on_retry=give_up).wait(ID, timeout=timeout)


def test_a_refusal_ends_a_wait_whatever_the_time():
    with scripted(problem(404, "job_not_found")) as server, pytest.raises(NotFoundError):
        client_of(server).wait(ID, timeout=0)


def test_a_follower_asks_again_from_its_last_whole_line():
    cut = 200, "T1 one\nT2 tw", {"Content-Length": 99}
    with scripted(cut, problem(429, "too_many_followers"), (200, "T2 two\n\nT3 end", {})) as server:
        assert list(client_of(server).follow(ID)) == ["one", "two", "end"]
    assert ["after=T1" in path for _, path, _, _ in server.requests] == [False, True, True]


def test_pages_are_asked_of_the_same_address_and_newer_fields_are_kept():
    one = json.loads(job(colour="red")[1])
    first = json.dumps({"results": [one], "next": "http://127.0.0.1:1/jobs?cursor=a%3D"})
    with scripted((200, first, {}), (200, json.dumps({"results": [one], "next": None}), {})) as server:
        assert [each.raw["colour"] for each in client_of(server).jobs(state=["failed"])] == ["red"] * 2
    assert server.requests[1][1].endswith("/jobs?state=failed&limit=500&cursor=a%3D")


def test_a_job_can_depend_on_job_objects():
    with scripted(job()) as server:
        client = client_of(server)
        client.submit({"form": "gang", "depends_on": [client.get(ID), uuid.UUID(ID)]})
        with pytest.raises(TypeError, match="give text"):
            client.submit({"form": "gang", "name": object()})
    assert json.loads(server.requests[-1][3])["depends_on"] == [ID, ID]


def test_an_authority_of_ones_own_is_named_by_a_variable(monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with scripted(job(), tls=tls) as server, authority.cert_pem.tempfile() as file:
        with pytest.raises(ConfigError, match="SSL_CERT_FILE"):
            client_of(server).get(ID)
        monkeypatch.setenv("SSL_CERT_FILE", file)
        assert client_of(server).get(ID).name == "a"


@pytest.mark.parametrize(
    ("record", "serializer"),
    [
        (models.DryRun, DryRunSerializer),
        (models.Failure, FailureSerializer),
        (models.Event, EventSerializer),
        (models.Pod, PodSerializer),
    ],
)
def test_the_server_sends_what_the_records_need(record, serializer):
    assert {each.name for each in fields(record)} - {"raw"} <= set(serializer().fields)


def test_the_states_are_the_servers():
    assert (list(models.UNFINISHED_STATES), list(models.FINAL_STATES)) == (states.UNFINISHED, states.FINAL)
