"""`jobsvc exec` and `jobsvc port-forward`, on real pods."""

import fcntl
import os
import pty
import random
import select
import signal
import struct
import termios
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from jobsvc.client import AccessError, ApiError, Client
from sandbox.waiting import wait_for
from tests.manifests import pytorch_job
from tests.stack.test_command import Shell
from tests.team import PATIENCE

SERVE = (
    "hostname > /tmp/index.html; head -c 8000000 /dev/urandom > /tmp/large; "
    "httpd -p 127.0.0.1:6006 -h /tmp; echo up; sleep 900"
)


def new_token(team, name, role):
    return team.http.post("tokens", json={"name": name, "role": role}).json()


@pytest.fixture(scope="module")
def client(module_team):
    token = new_token(module_team, "engineer", "submitter")["token"]
    with Client(module_team.stack.url, token, module_team.name) as client:
        job = client.submit(pytorch_job("train", SERVE, workers=1)).raw
        module_team.until(job, state="running")
        wait_for(lambda: "up" in module_team.log(job, pod="train-worker-0"), PATIENCE, "the worker's server")
        yield client


@pytest.fixture
def jobsvc(stack, client, tmp_path):
    return Shell(tmp_path, url=stack.url, token=client._config.token)


def test_a_piped_command_has_its_own_streams_and_status_and_is_audited(jobsvc, module_team):
    output = jobsvc(
        "exec train --pod worker-0 -- sh -c 'hostname; tr a-z A-Z; echo oh >&2; exit 7'", 7, "piped"
    )

    assert (output, jobsvc.said) == ("train-worker-0\nPIPED", "oh\n")
    entry = module_team.http.get("audit", params={"action": "job.exec"}).json()["results"][0]
    assert (entry["actor"], entry["detail"]["pod"]) == ("token:engineer", "train-worker-0")
    assert "tr a-z A-Z" in entry["detail"]["command"]
    jobsvc("exec train -- no-such-program", 1)
    assert "executable file not found" in jobsvc.said
    jobsvc("exec train --pod worker-9 -- true", 1)
    assert "it has train-master-0, train-worker-0" in jobsvc.said


def test_a_closed_input_is_empty_and_a_full_disk_or_an_odd_word_is_explained(jobsvc):
    assert jobsvc.script("jobsvc exec train -- echo hi <&-") == "hi\n"
    full = jobsvc.script("jobsvc exec train -- echo hi > /dev/full")
    assert "error: Input or output: No space left on device." in full
    assert "Traceback" not in full
    assert "'\\udcff' is not UTF-8" in jobsvc.script("jobsvc exec train -- echo $'\\xff'")


def test_a_command_that_drains_its_input_as_the_manual_shows_gives_its_status(jobsvc):
    line = """exec train -- sh -c 'trap "cat > /dev/null" EXIT; head -1; exit 3'"""

    assert jobsvc(line, 3, "line\n" * 10**6) == "line\n"


def test_much_input_and_output_at_once_arrives_whole(stack, client):
    data = random.Random(1).randbytes(48 * 1024 * 1024)

    done = client.inside.exec("train", ["cat"], stdin=data)

    assert (done.exit_code, len(done.stdout), done.stdout == data) == (0, len(data), True)


def test_a_terminal_has_its_size_and_keys_and_is_put_back(jobsvc):
    ours, theirs = pty.openpty()
    before, seen = termios.tcgetattr(theirs), bytearray()

    def resize(lines, columns):
        fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def type_until(keys, expected):
        def shows():
            while select.select([ours], [], [], 0)[0]:
                seen.extend(os.read(ours, 4096))
            return expected in seen

        os.write(ours, keys)
        wait_for(shows, PATIENCE, f"{expected} on the terminal")

    resize(31, 97)
    shell = jobsvc.start("exec train", stdin=theirs, stdout=theirs)
    type_until(b"", b"# ")
    type_until(b"until stty size | grep 97; do sleep 0.1; done\r", b"31 97")
    resize(40, 120)
    shell.send_signal(signal.SIGWINCH)
    type_until(b"until stty size | grep 120; do sleep 0.1; done\r", b"40 120")
    type_until(b"sh -c 'echo $((6 * 7))x; exec sleep 900'\r", b"42x")
    type_until(b"\x03", b"^C")
    os.write(ours, b"exit 5\r")

    assert shell.wait(PATIENCE) == 5
    assert termios.tcgetattr(theirs) == before


def test_a_forwarded_port_serves_many_connections_and_says_when_nothing_listens(jobsvc, client):
    forward = jobsvc.start("port-forward train :6006 :6007 --pod worker-0")
    served, unserved = (f"http://{forward.stdout.readline().split()[1].decode()}" for _ in range(2))

    with ThreadPoolExecutor(6) as pool:
        pages = list(pool.map(lambda _: httpx.get(served, trust_env=False, timeout=PATIENCE).text, range(12)))
    large = httpx.get(f"{served}/large", trust_env=False, timeout=PATIENCE).content
    with pytest.raises(httpx.TransportError):
        httpx.get(unserved, trust_env=False, timeout=PATIENCE)

    assert pages == ["train-worker-0\n"] * 12
    assert large == client.inside.exec("train", ["cat", "/tmp/large"], pod="worker-0").stdout
    assert b"Port 6007 of the pod: nothing listens there" in forward.stderr.readline()
    forward.send_signal(signal.SIGINT)
    assert forward.wait(PATIENCE) == 130


@pytest.mark.parametrize("ending", ["token", "policy"])
def test_a_session_ends_with_the_right_to_it(ending, stack, client, module_team):
    token, policy = new_token(module_team, f"admin-{ending}", "admin"), f"{module_team.path}/policy"
    with (
        Client(stack.url, token["token"]) as admin,
        admin.inside.start("train", ["sh", "-c", "echo in; sleep 900"]) as session,
    ):

        def withdraw(output):
            if ending == "token":
                module_team.http.delete(f"tokens/{token['id']}").raise_for_status()
            else:
                module_team.admin.patch(policy, json={"allow_exec": False}).raise_for_status()

        try:
            with pytest.raises(AccessError):
                session.wait(withdraw, print)
            with pytest.raises(AccessError):
                admin.inside.exec("train", ["true"])
        finally:
            module_team.admin.patch(policy, json={"allow_exec": True})


def test_sessions_are_limited_and_hold_no_database_connection(stack, client, module_team):
    token = new_token(module_team, "greedy", "admin")["token"]
    with Client(stack.url, token, retry_seconds=0) as greedy, ExitStack() as sessions:
        job = greedy.get("train")

        def open_many():
            for _ in range(100):
                sessions.enter_context(greedy.inside.start(job, ["cat"])).feed([], pass_end_on=False)

        with pytest.raises(ApiError) as refusal:
            open_many()

        assert refusal.value.code == "too_many_sessions"
        assert client.inside.exec("train", ["echo", "room"]).stdout == b"room\n"
