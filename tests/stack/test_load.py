"""The web server under slow, many and large requests: real gunicorn, PostgreSQL and Redis, and no cluster."""

import http.client
import json
import select
import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import psycopg
import pytest
import yaml

from jobsvc.specs.resources import parse_amounts
from jobsvc.tenants.memory import MIB
from jobsvc.tenants.slots import EACH_OWNER
from sandbox import REPOSITORY
from sandbox.stack import Stack
from sandbox.state import scratch_folder
from sandbox.waiting import wait_for
from tests.manifests import BUSYBOX, pytorch_job
from tests.stack_fixtures import show_logs_on_failure
from tests.team import PATIENCE, Team

pytestmark = pytest.mark.stack

PROCESSES = 2


@pytest.fixture(scope="module")
def only_web():
    with scratch_folder() as folder:
        stack = Stack(folder, kubeconfig=folder / "no-cluster", env={"WEB_CONCURRENCY": str(PROCESSES)})
        stack.services = {"web": stack.services["web"]}
        with stack:
            yield stack


@pytest.fixture
def web(only_web, request):
    show_logs_on_failure(request, only_web)
    yield only_web
    only_web.restore()


@pytest.fixture
def start_upload(web):
    """Sends the headers and the first byte of a body, and returns the connection."""
    with ExitStack() as cleanup:

        def start(path, body, token=None, method="POST"):
            connection = cleanup.enter_context(closing(connect(web)))
            headers = {"Content-Length": str(len(body))} | (bearer(token) if token else {})
            connection.request(method, path, body[:1], headers)
            return connection

        yield start


def connect(web):
    return http.client.HTTPConnection(web.url.removeprefix("http://"), timeout=PATIENCE)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def is_answered(connection):
    poll = select.poll()
    poll.register(connection.sock, select.POLLIN)
    return bool(poll.poll(0))


def post(team, route, body):
    with closing(connect(team.stack)) as connection:
        connection.request("POST", f"{team.path}/{route}", body, bearer(team.token))
        answer = connection.getresponse()
        while answer.read(MIB):
            pass
        return answer


def at_once(count, call):
    start = threading.Barrier(count)

    def when_all_are_ready(index):
        start.wait()
        return call(index)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(when_all_are_ready, range(count)))


@pytest.mark.parametrize("route", ["{path}/jobs/bulk", "/t/{name}/submit", "/accounts/login/"])
def test_a_hundred_stalled_uploads_hold_up_nobody_else(web, start_upload, route):
    slow, other = Team(web), Team(web)
    path, token = route.format(**vars(slow)), slow.token if "jobs" in route else None
    job = json.dumps(pytorch_job("late")).encode()
    uploads = [start_upload(path, b" " * 5000, token) for _ in range(100)]

    def others_are_served(name):
        other.submit(pytorch_job(name))
        assert [other.admin.get("/readyz").status_code for _ in range(10)] == [200] * 10

    others_are_served("at-once")
    wait_for(lambda: sum(map(is_answered, uploads)) >= 100 - PROCESSES * EACH_OWNER, PATIENCE, "refusals")
    late = start_upload(f"{other.path}/jobs", job, other.token)
    others_are_served("later")
    refusals = [each.getresponse() for each in uploads if is_answered(each)]

    assert {(each.status, each.getheader("Retry-After"), each.will_close) for each in refusals} == {
        (429, "5", True)
    }
    assert len(refusals) <= 100 - EACH_OWNER
    late.send(job[1:])
    assert late.getresponse().status == 201
    slow.submit(pytorch_job("prompt"))


def test_a_slow_body_leaves_its_connection_fit_for_the_next_request(web, start_upload):
    team, job = Team(web), json.dumps(pytorch_job()).encode()
    upload = start_upload(f"{team.path}/jobs", job, team.token)
    wait_until_used(team)

    upload.send(job[1:])

    assert json.load(upload.getresponse())["submitted"] == job.decode()
    upload.request("GET", "/readyz")
    assert upload.getresponse().status == 200


def wait_until_used(team):
    """Returns the team's token, once the service has looked it up."""

    def used():
        (token,) = team.admin.get(f"{team.path}/tokens").json()["results"]
        return token["last_used_at"] and token

    return wait_for(used, PATIENCE, "the request to arrive")


@pytest.mark.parametrize(
    ("route", "body"), [("jobs", pytorch_job()), ("tokens", {"name": "heir", "role": "admin"})]
)
def test_a_token_that_is_revoked_while_its_body_comes_does_nothing(web, start_upload, route, body):
    team, body = Team(web), json.dumps(body).encode()
    upload = start_upload(f"{team.path}/{route}", body, team.token)

    team.admin.delete(f"{team.path}/tokens/{wait_until_used(team)['id']}").raise_for_status()
    upload.send(body[1:])

    assert upload.getresponse().status == 401


def bulk_of(prefix, count, values):
    """Jobs with these values in their environment."""
    env = [{"name": f"V{index}", "value": value} for index, value in enumerate(values)]
    container = {"name": "pytorch", "image": BUSYBOX, "command": ["true"], "env": env}
    return json.dumps([pytorch_job(f"{prefix}-{index}", containers=[container]) for index in range(count)])


def test_with_one_connection_others_are_served_while_jobs_are_checked_and_bodies_trickle(web, start_upload):
    web.restart("web", env={"WEB_CONCURRENCY": "1", "JOBSVC_DATABASE_POOL": "1", "JOBSVC_BODY_SECONDS": "1"})
    team = Team(web)
    with ThreadPoolExecutor(1) as pool:
        bulk = pool.submit(post, team, "jobs/bulk", bulk_of("job", 2000, ["a"] * 40))
        # Were the connection held from the token's use to the jobs' storing, this would come too late.
        team.admin.delete(f"{team.path}/tokens/{wait_until_used(team)['id']}").raise_for_status()
        assert bulk.result().status == 403
    assert team.admin.get(f"{team.path}/jobs").json()["results"] == []

    upload = start_upload(f"{team.path}/jobs", b" " * 100_000, web.admin_token)

    def trickle():
        assert team.admin.get("/readyz").status_code == 200
        return is_answered(upload) or upload.send(b" ")

    wait_for(trickle, PATIENCE, "the time for the body to run out")
    answer = upload.getresponse()
    assert (answer.status, json.load(answer)["code"]) == (408, "body_too_slow")


def test_three_hundred_submits_at_once_are_all_stored(web):
    team = Team(web)

    answers = at_once(300, lambda index: post(team, "jobs", json.dumps(pytorch_job(f"job-{index}"))))

    assert Counter(answer.status for answer in answers) == {201: 300}
    with psycopg.connect(web.env["DATABASE_URL"]) as database:
        query = "SELECT FROM jobs_job JOIN tenants_tenant t ON t.id = tenant_id WHERE t.name = %s"
        assert database.execute(query, [team.name]).rowcount == 300


def test_those_in_line_for_a_database_that_is_down_all_get_503_and_later_ones_do_not(web):
    with web.client() as client:
        web.postgres.stop()
        assert at_once(40, lambda _: client.get("/readyz").status_code) == [503] * 40
        web.postgres.start()
        wait_for(lambda: client.get("/readyz").is_success, PATIENCE, "the database to be found again")


def test_a_body_that_is_cut_short_is_not_taken_for_a_job(web, start_upload):
    team, job = Team(web), json.dumps(pytorch_job()).encode()
    upload = start_upload(f"{team.path}/jobs", job + b"\n" * 100, team.token)

    upload.send(job[1:])
    upload.sock.shutdown(socket.SHUT_WR)

    assert upload.getresponse().status == 400


def peak_memory(web):
    """The sum of each process's own peak, which is at least the peak of their sum."""
    master = web.services["web"].pid
    workers = Path(f"/proc/{master}/task/{master}/children").read_text().split()
    assert len(workers) == PROCESSES
    statuses = [Path(f"/proc/{pid}/status").read_text() for pid in (master, *workers)]
    return sum(int(status.partition("VmHWM:")[2].split()[0]) * 1024 for status in statuses)


def memory_limit():
    values = yaml.safe_load((REPOSITORY / "deploy/jobsvc/values.yaml").read_text())
    return parse_amounts(values["processes"]["web"]["resources"]["limits"])["memory"]


def large_bulk(index):
    text = bulk_of(f"job-{index}", 100, ["x" * 108_200] * 3)
    assert 30.9 * MIB < len(text) < 32 * MIB
    return text


def post_until_taken(team, route, body):
    for _ in range(10):
        if (answer := post(team, route, body)).status != 429:
            break
        assert answer.getheader("Retry-After") == "5"
    return answer.status


@pytest.mark.parametrize(("route", "status"), [("jobs/bulk", 201), ("jobs/bulk?dry_run=true", 200)])
def test_eight_bulks_of_31_mib_fit_the_charts_memory_limit(web, route, status):
    team = Team(web)

    statuses = at_once(8, lambda index: post_until_taken(team, route, large_bulk(index)))

    assert statuses == [status] * 8
    # The other half is for bulks of a million short values, which take far longer to check.
    assert peak_memory(web) < memory_limit() / 2


def test_small_texts_that_stand_for_much_fit_it_too(web):
    team = Team(web)
    values = f"a: &a [{'{a: b},' * 500}]\nb: [{'*a,' * 950}]"
    pods = json.dumps(pytorch_job(script="x" * 10_000, workers=4000))
    requests = [("jobs", values), ("jobs?dry_run=true", pods)] * 6

    statuses = at_once(len(requests), lambda index: post_until_taken(team, *requests[index]))

    assert statuses == [400, 200] * 6
    assert peak_memory(web) < memory_limit() / 2


def test_bodies_with_no_length_are_refused_unread(web):
    team = Team(web)

    def send(_):
        return team.http.post("jobs/bulk", content=(b" " * MIB for _ in range(200))).status_code

    assert at_once(8, send) == [411] * 8
    assert peak_memory(web) < memory_limit() / 2
