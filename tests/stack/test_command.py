"""The installed `jobsvc` command against the real service."""

import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from tests.manifests import BUSYBOX, UNTIL_STOPPED, pytorch_job
from tests.team import PATIENCE

JOBSVC = Path(sys.executable).with_name("jobsvc")
PYTORCH = f"submit pytorch --image {BUSYBOX}"
HELD = {"suspend": True}


class Shell:
    def __init__(self, folder, **settings):
        self.folder = folder
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("JOBSVC_")}
        self.env |= {"JOBSVC_CONFIG": str(folder / "config.json"), "TERM": "xterm", "COLUMNS": "200"}
        self.env |= {f"JOBSVC_{name.upper()}": value for name, value in settings.items()}

    def start(self, line, **options):
        options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
        return subprocess.Popen([JOBSVC, *shlex.split(line)], cwd=self.folder, env=self.env, **options)

    def finish(self, process, status=0, stdin=""):
        """Returns standard output, and keeps standard error in `said`."""
        try:
            output, said = process.communicate(stdin.encode(), PATIENCE)
        finally:
            process.kill()
        self.said = said.decode()
        assert process.returncode == status, (output, self.said)
        return output.decode(errors="surrogateescape")

    def __call__(self, line, status=0, stdin=""):
        return self.finish(self.start(line), status, stdin)

    def script(self, text, stdin=""):
        """All that bash prints for it, with the exit status of each command that fails."""
        return subprocess.run(
            ["bash", "-c", f"trap 'echo \"[exit status $?]\"' ERR\n{text}"],
            cwd=self.folder,
            env=self.env | {"PATH": f"{JOBSVC.parent}:{self.env['PATH']}"},
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=3 * PATIENCE,
            check=False,
        ).stdout


def failures_in(output):
    return list(map(int, re.findall(r"\[exit status (\d+)\]", output)))


@pytest.fixture
def jobsvc(team, tmp_path):
    return Shell(tmp_path, url=team.stack.url, token=team.token, tenant=team.name)


def test_following_jobs_and_learning_why_one_failed(jobsvc, team):
    (jobsvc.folder / "train.sh").write_text(r'printf "rank $RANK $1 [red]\033[2J\377\n"')
    good = jobsvc.start(
        f"{PYTORCH} --name good --workers 2 --config-file train.sh:/code/ --follow -- sh /code/train.sh 'a b'"
    )
    script = "echo rank $RANK; [ $RANK = 0 ] && exec sleep 5; echo no data; exit 7"
    team.submit(pytorch_job("bad", script, workers=1))

    assert jobsvc.finish(good) == "rank 0 a b [red]\x1b[2J\udcff\n"
    assert f"/t/{team.name}/jobs/" in jobsvc.said
    assert "good succeeded" in jobsvc.said
    assert [line[:17] for line in sorted(jobsvc("logs good -f --all-pods").splitlines())] == [
        "[master-0] rank 0",
        "[worker-0] rank 1",
    ]
    for text in (jobsvc("wait good bad", 3), jobsvc("get bad")):
        assert "Pod bad-worker-0 (" in text
        assert "exit code 7" in text
        assert "| no data" in text
    assert jobsvc("logs bad -i worker-0 -t 1") == "no data\n"
    assert "completed" in jobsvc("events good")
    assert [pod["role"] for pod in json.loads(jobsvc("pods bad -o json"))] == ["master", "worker"]
    assert jobsvc("list -s failed -T pytorch --mine --since 1h -o name") == "bad\n"
    assert jobsvc("resubmit good --wait -o name") == "good\n"
    assert jobsvc("usage --group-by kind").split()[:3] == ["KIND", "GPU", "HOURS"]


def test_a_refusal_points_at_the_line_or_the_flag(jobsvc, team):
    (jobsvc.folder / "a.yaml").write_text(yaml.safe_dump(pytorch_job("a", run_policy=HELD)))
    bad = f"# Mine.\nform: gang\nname: b\nimage: {BUSYBOX}\nmemory: 8GB\n"
    assert jobsvc("submit -f a.yaml -f -", 1, bad) == ""
    assert jobsvc.said.startswith("-:5:1: error: memory: ")
    jobsvc(f"{PYTORCH} --name b --gpus two --memory 8GB true", 1)
    assert sorted(line.split(": ")[1] for line in jobsvc.said.splitlines()) == ["--gpus", "--memory"]
    assert json.loads(jobsvc("submit -f a.yaml --dry-run -o json"))["objects"]
    assert jobsvc("list -o json") == "[]\n"


def test_a_dry_run_gives_a_manifest_that_runs_as_it_was_typed(jobsvc):
    (jobsvc.folder / "a.sh").write_text('echo "$1 $C"')
    flags = "--name typed -e 'C=pa$$word $(A)' -e A=1 --config-file a.sh:/code/ --dry-run -o yaml"

    manifest = jobsvc(f"{PYTORCH} {flags} -- sh /code/a.sh 'tmp.$$ $(RANK) $$$(A) $'")

    assert yaml.safe_load(manifest.split("\n---")[0])["kind"] == "PyTorchJob"
    assert (
        jobsvc("submit -f - --follow --timeout 1h", stdin=manifest)
        == "tmp.$$ $(RANK) $$$(A) $ pa$$word $(A)\n"
    )


def test_a_forms_deadline_is_named_as_it_was_typed(jobsvc):
    jobsvc(f"{PYTORCH} --name late --running-timeout 1s --follow '{UNTIL_STOPPED}'", 3)

    assert "raise running_timeout" in jobsvc.said
    assert "activeDeadlineSeconds" not in jobsvc.said


def test_controlling_jobs_by_name_id_and_label(jobsvc, team):
    held = "# Held.\n" + yaml.safe_dump(pytorch_job("held", run_policy=HELD, labels={"set": "1"}))
    held_id = jobsvc("submit -f - -o id", stdin=held).strip()
    assert jobsvc(f"get {held_id} --submitted") == held
    jobsvc(f"{PYTORCH} --name next -l set=1 --depends-on held true")
    jobsvc("wait next --timeout 0.1", 5)
    assert "next is still queued" in jobsvc.said

    assert jobsvc("suspend -l set=1") == "next suspended\n"
    assert jobsvc("resume nothing next", 1) == "next resumed\n"
    assert "no job named 'nothing'" in jobsvc.said
    assert jobsvc("cancel next") == "next cancelled\n"
    assert json.loads(jobsvc("wait next -o json", 4))["depends_on"] == [held_id]
    assert jobsvc("delete next held", 1) == "next deleted\n"
    assert jobsvc("delete --force held") == "held deleted\n"


def test_logging_in_and_approving(jobsvc, team, tmp_path):
    user = f"u{uuid.uuid4().hex[:8]}"
    team.admin.post("/api/v1/users", json={"username": user}).raise_for_status()
    team.admin.put(f"{team.path}/members/{user}", json={"role": "approver"}).raise_for_status()
    team.admin.put(f"{team.path}/approval-rules", json={"rules": [{"name": "all"}]}).raise_for_status()
    team.admin.patch(team.path, json={"quota": {"memory": "1Gi"}}).raise_for_status()
    for name in ("yes", "no"):
        team.submit(pytorch_job(name, run_policy=HELD, resources={"memory": "64Mi"}))
    code = (
        "from jobsvc.tenants import access, tokens; "
        f"caller = access.Caller(User.objects.get(username='{user}'), 'command'); "
        "print(tokens.create_personal_token(caller, 'laptop', 1)[1])"
    )
    token = team.stack.manage("shell", "-c", code).split()[-1]
    approver = Shell(tmp_path)

    approver(f"login {team.stack.url}", 1, "wrong")
    assert not (tmp_path / "config.json").exists()
    approver(f"login {team.stack.url}/", stdin=f"{token}\r\n")
    assert f"as {user}, in {team.name}." in approver.said
    approver("use other", 1)
    assert f"{team.name} (approver)" in approver("whoami")
    assert approver("approve yes") == "yes approved\n"
    approver("reject no -m '[bold]too big\x1b[2J'")
    assert f"Rejected by {user}: [bold]too big\\x1b[2J" in approver("list")
    assert ["memory", "0", "1Gi", "1Gi"] in map(str.split, approver("quota").splitlines())
    approver("logout")
    assert token not in (tmp_path / "config.json").read_text()


def test_a_terminal_gets_a_live_view_and_completion_and_ctrl_c_leaves_the_job(jobsvc, team):
    job = team.submit(pytorch_job("stuck", resources={"nvidia.com/gpu": 64}))
    ours, theirs = pty.openpty()
    waiting = jobsvc.start("wait stuck --timeout 3m", stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal, waiting:
        while b"stuck-master-0  " not in screen:
            screen += terminal.read(4096)
        waiting.send_signal(signal.SIGINT)
        with suppress(OSError):  # The other end has closed.
            while more := terminal.read(4096):
                screen += more
    assert waiting.returncode == 130
    assert b"Nothing was cancelled" in screen
    assert team.get(job).json()["state"] == "starting"

    jobsvc.env |= {"_JOBSVC_COMPLETE": "complete_bash", "COMP_WORDS": "jobsvc logs st", "COMP_CWORD": "2"}
    assert jobsvc("") == "stuck\n"
