"""What the command sends for what was typed, and how it shows text. tests/stack has the real server."""

import json
import shlex
import subprocess
import sys
import threading
import uuid
from dataclasses import fields

import pytest
from typer.testing import CliRunner

from jobsvc.client.cli import app, terminal
from jobsvc.client.cli.files import Batch
from jobsvc.client.models import Finding, Job
from jobsvc.specs.forms import FieldType, Form, FormField
from jobsvc.specs.kinds import all_forms
from jobsvc.specs.pipeline import check_job
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.target import Target
from tests.client.servers import problem, scripted

TRAIN = "submit pytorch --name a --image i:1"


@pytest.fixture
def server(monkeypatch):
    with scripted(problem(403, "role_required")) as server:
        for name, value in {"URL": server.url, "TOKEN": "secret", "TENANT": "demo"}.items():
            monkeypatch.setenv(f"JOBSVC_{name}", value)
        yield server


def jobsvc(line):
    return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


def sent(server, line):
    result = jobsvc(line)
    assert "About role_required" in result.stderr, result.stderr
    return server.requests[-1][3].decode()


def test_arenas_flags_make_a_valid_job(server):
    text = sent(
        server,
        "submit pytorchjob --name=a --image=i:1 --workers=2 --gpus=1 --cpu 2 --memory 8Gi -e A=b=c -e B= "
        "-l team=x -a note=y -d claim:/data --selector zone=z --toleration all --device rdma/hca=1 --gang "
        "--priority high --image-pull-secret s --share-memory 1Gi --clean-task-policy All --retry 2 "
        "--running-timeout 2h --nproc-per-node 1 'python train.py --workers 8'",
    )
    assert check_job(read_submissions(text)[0], Target()).errors == []
    assert json.loads(text) == {
        **{"form": "pytorch", "name": "a", "image": "i:1", "command": "python train.py --workers 8"},
        **{"workers": 2, "gpus": 1, "cpu": "2", "memory": "8Gi", "env": {"A": "b=c", "B": ""}},
        **{"labels": {"team": "x"}, "annotations": {"note": "y"}, "data": {"claim": "/data"}},
        **{"node_selector": {"zone": "z"}, "tolerations": ["all"], "devices": {"rdma/hca": "1"}},
        **{"gang": True, "priority_class": "high", "image_pull_secrets": ["s"], "shared_memory": "1Gi"},
        **{"clean_pod_policy": "All", "retry": 2, "running_timeout": "2h", "nproc_per_node": "1"},
    }


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f"{TRAIN} -- python a.py --workers 4", {"command": ["python", "a.py", "--workers", "4"]}),
        (f"{TRAIN} python a.py", {"command": ["python", "a.py"]}),
        (f"{TRAIN} 'python a.py' --priority -5", {"command": "python a.py", "priority": -5}),
        ("submit vj --name a -- sh -c 'echo a b'", {"form": "volcano", "command": "sh -c 'echo a b'"}),
        ("submit volcano --name a --task-images a,b --task-images c", {"task_images": ["a", "b", "c"]}),
        ("submit mpijob --name a --image i --slots 2 mpirun", {"form": "mpi", "slots": 2}),
        (
            """submit gang --name a --image i --task-groups '[{"name": "g"}]'""",
            {"task_groups": [{"name": "g"}]},
        ),
    ],
)
def test_what_is_sent(server, line, expected):
    assert expected.items() <= json.loads(sent(server, line)).items()


@pytest.mark.parametrize(
    ("line", "says"),
    [
        (f"{TRAIN} python a.py --workers 4", "after --"),
        (f"{TRAIN} python a.py --epochs 4", "after --"),
        (f"{TRAIN} -e DEBUG true", "'DEBUG' is not KEY=VALUE"),
        (f"{TRAIN} --config-file missing.py:/code/a.py true", "cannot be read"),
        (f"{TRAIN} --config-file a.py true", "is not FILE:PATH"),
        (f"{TRAIN} --dry-run --wait true", "nothing to wait for"),
        (f"{TRAIN} --timeout 1h true", "--timeout goes with --wait"),
        ("submit --dry-run pytorch --name a --image i true", "other flags after pytorch"),
        ("submit job.yaml", "-f job.yaml"),
        ("submit tfjob", "is not one of gang, mpi"),
        ("cancel", "Name one or more jobs"),
        ("delete -l ''", "Name one or more jobs"),
        ("wait a --timeout soon", "such as 90s"),
        ("list --state pending", "the states are"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_sent(server, line, says):
    result = jobsvc(line)
    assert (result.exit_code, server.requests) == (2, [])
    assert says in result.stderr


def test_following_ends_at_its_timeout_though_the_log_is_silent(server):
    blank = dict.fromkeys(each.name for each in fields(Job) if each.name != "raw")
    job = blank | {"id": str(uuid.uuid4()), "name": "a", "kind": "Job", "attempt": 1, "warnings": []}
    job |= {"state": "running", "message": "Busy."}
    has_left = threading.Event()

    def reply(method, path, *_):
        if "/logs" in path:
            has_left.wait()
            return 200, "", {}
        return 200, json.dumps({"results": [job]} if method == "POST" else job), {}

    server.reply = reply
    result = jobsvc(f"{TRAIN} --follow --timeout 0.5 true")
    has_left.set()

    assert result.exit_code == 5
    assert "after 0.5 s. a is still running" in result.stderr


def test_a_new_form_gets_its_flags(server, monkeypatch):
    fields = (
        FormField("head_size", FieldType.INTEGER, "Big."),
        FormField("warm", FieldType.BOOLEAN, "", True),
    )
    monkeypatch.setattr("jobsvc.specs.kinds.all_forms", lambda: {"ray": Form("ray", "Ray.", fields, None)})
    assert json.loads(sent(server, "submit ray --head-size 2 --no-warm")) == {
        "form": "ray",
        "head_size": 2,
        "warm": False,
    }


@pytest.mark.parametrize("name", all_forms())
def test_no_flag_of_a_form_hides_another(name):
    from typer.main import get_command

    command = get_command(app).commands["submit"].get_command(None, name)
    flags = [flag for parameter in command.params for flag in parameter.opts]
    assert len(flags) == len(set(flags)) > len(all_forms()[name].fields)


@pytest.mark.parametrize("line", ["-n b list", "list -n b", f"submit -n b {TRAIN[7:]} true"])
def test_the_tenant_may_be_named_anywhere(server, line):
    jobsvc(line)
    assert "/tenants/b/" in server.requests[0][1]


def test_a_field_is_found_in_its_file_though_a_key_has_dots(tmp_path):
    (tmp_path / "a.json").write_text('{"form": "gang", "name": "a"}')
    (tmp_path / "b.yaml").write_text("kind: Job\nspec:\n  l:\n  - a: {b: 1}\n    a.b/c: 2\n")
    (tmp_path / "notes.txt").write_text("\t")
    batch = Batch([str(tmp_path)])
    assert [job.get("name") for job in json.loads(batch.text())] == ["a", None]
    for index, field, place in [(1, "spec.l[0].a.b/c", "b.yaml:5:5"), (0, "metadata.name", "a.json:1:18")]:
        assert batch.point(index, "error", Finding(field, "", "")).startswith(f"{tmp_path}/{place}: ")


def test_a_servers_message_stays_text(server):
    errors = [{"field": "[0].env.\x1b[2J", "code": "odd", "message": "[red]a[/]\nb"}]
    server.reply = lambda *request: problem(400, "invalid", errors)
    assert jobsvc(f"{TRAIN} true").stderr == "error: --env \\x1b[2J: [red]a[/]\\nb [odd]\n"


def test_a_log_keeps_only_its_colours_on_a_terminal():
    log = "\x1b[31m[b]red\x1b[0m\x1b[2J\t1%\r2%\x1b]0;title\x07\x9b\n"
    assert terminal.printable_log(log) == "\x1b[31m[b]red\x1b[0m\t1%\r2%\\x1b]0;title\\x07\\x9b\n"
    assert terminal.last_drawn("1%\r\x1b[1m2%\x07\r") == "2%\\x07"


def test_an_unreachable_server_is_one_line_and_little_is_imported(server):
    server.shutdown()
    server.server_close()
    heavy = "django kubernetes celery jobsvc.specs.pipeline jobsvc.specs.kinds yaml"
    code = f"import sys; sys.modules.update(dict.fromkeys({heavy.split()}))\n"
    code += "import jobsvc.client.cli as c; c.main()"
    result = subprocess.run([sys.executable, "-c", code, "list"], text=True, capture_output=True)
    assert (result.returncode, result.stderr) == (
        6,
        f"error: Cannot reach {server.url}: Connection refused.\n",
    )
