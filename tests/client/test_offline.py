import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from jobsvc.client.cli import app
from jobsvc.specs.policy.terms import PLACEMENT_FIELDS, Policy
from jobsvc.specs.reading import read_documents

GOOD = "form: pytorch\nname: train\nimage: train:1\ncommand: python a.py\nworkers: 2\n"
BAD = GOOD + "gpu: 1\n"
UNWISE = GOOD + "nproc_per_node: gpu\n"


def jobsvc(*arguments, stdin=None):
    return CliRunner().invoke(app, list(arguments), input=stdin)


def test_validate_points_as_a_compiler_does(tmp_path):
    (file := tmp_path / "job.yaml").write_text(f"{GOOD}---\n{BAD}")
    result = jobsvc("validate", str(file))
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        f"{file}: PyTorchJob train is valid",
        f"{file}:12:1: error: gpu: is not a known field; did you mean gpus? [unknown_field]",
    ]


def test_validate_prints_a_line_per_job_and_goes_on_after_an_unreadable_file(tmp_path):
    (tabs := tmp_path / "tabs.yaml").write_text("a:\n\tb: 1")
    result = jobsvc("validate", "missing.yaml", str(tabs), "-", "-o", "json", stdin=f"{BAD}---\n{GOOD}")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(line["source"], line["valid"]) for line in lines] == [
        ("missing.yaml", False),
        (str(tabs), False),
        ("-", False),
        ("-", True),
    ]
    assert {tuple(line) for line in lines} == {
        ("source", "valid", "errors", "warnings", "changes", "manifest")
    }
    assert (lines[1]["errors"][0]["line"], lines[3]["manifest"]["kind"], result.exit_code) == (
        2,
        "PyTorchJob",
        1,
    )


@pytest.mark.parametrize(("flags", "status"), [((), 0), (("--strict",), 1)])
def test_warnings_fail_only_when_strict(flags, status):
    result = jobsvc("validate", "-", *flags, stdin=UNWISE)
    assert (result.exit_code, result.stdout[:15]) == (status, "-:6:1: warning:")


def test_a_key_cannot_write_to_the_terminal():
    assert "a\\x1b[2J\\n" in jobsvc("validate", "-", stdin=GOOD + '"a\\e[2J\\n": 1').stdout


@pytest.mark.parametrize(
    ("backend", "kinds"), [("operator", ["PyTorchJob"]), ("pods", ["Service", "Pod", "Pod"])]
)
def test_render_prints_only_objects_on_standard_output(backend, kinds):
    result = jobsvc("render", "-", "--backend", backend, "-o", "json", stdin=UNWISE)
    objects = json.loads(result.stdout)
    assert [obj["kind"] for obj in objects] == kinds
    assert "warning" in result.stderr
    as_yaml = jobsvc("render", "-", "--backend", backend, stdin=UNWISE).stdout
    assert [document.value for document in read_documents(as_yaml)] == objects


def test_render_prints_nothing_if_any_job_is_invalid():
    result = jobsvc("render", "-", stdin=f"{GOOD}---\n{BAD}")
    assert (result.exit_code, result.stdout) == (1, "")


def test_the_command_needs_none_of_the_servers_packages():
    code = (
        "import sys; sys.modules.update(django=None, kubernetes=None); import jobsvc.client.cli as c; "
        "c.main()"
    )
    result = subprocess.run(
        [sys.executable, "-c", code, "validate", "-"], input=GOOD, text=True, capture_output=True
    )
    assert result.stdout == "-: PyTorchJob train is valid\n"


def test_validate_judges_by_a_policy_file(tmp_path):
    job, policy = GOOD + "tolerations: [team-b]\n", tmp_path / "policy.json"
    # As the API gives it.
    whole = {name: value for name, value in vars(Policy()).items() if name not in PLACEMENT_FIELDS}

    def validate(text):
        policy.write_text(text)
        result = jobsvc("validate", "--policy", str(policy), "-", stdin=job)
        return result.exit_code, result.output

    for text in ("", json.dumps(whole | {"default_cpu": ""})):
        status, output = validate(text)
        assert (status, "toleration_not_allowed" in output) == (1, True)
    assert validate("allowed_tolerations: [team-b]\ndefault_cpu: 1")[0] == 0
    status, output = validate("allowed_toleration: [team-b]\nmax_priority: high")
    assert (status, "did you mean allowed_tolerations?" in output, "max_priority" in output) == (
        2,
        True,
        True,
    )
