"""Each example, as people and their tools save it, is the same job to the API and to the command line."""

import json
import re
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from jobsvc.client.cli import app

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))
CURLS_DEFAULT = "application/x-www-form-urlencoded"
NOTE = "naïve 訓練 😀"


def clean(path):
    """With a name of its own and some text that is not ASCII."""
    job, *config_maps = yaml.safe_load_all(path.read_text().replace("generateName: ", "name: "))
    own = job.get("metadata", job)
    own["name"] = own["name"].rstrip("-")
    own["annotations"] = own.get("annotations", {}) | {"example.com/note": NOTE}
    return json.loads(json.dumps([job, *config_maps]))


def with_merges(documents):
    """Every mapping is an anchor that is merged into its own place."""

    def write(value):
        if isinstance(value, dict):
            pairs = ", ".join(f"{json.dumps(key)}: {write(item)}" for key, item in value.items())
            return f"{{<<: &a{id(value)} {{{pairs}}}}}"
        if isinstance(value, list):
            return f"[{', '.join(map(write, value))}]"
        return json.dumps(value, ensure_ascii=False)

    return "".join(f"--- {write(document)}\n" for document in documents)


def as_yaml(documents, **style):
    return yaml.dump_all(documents, Dumper=yaml.CSafeDumper, allow_unicode=True, sort_keys=False, **style)


def variants(documents):
    text, listed = as_yaml(documents), {"apiVersion": "v1", "kind": "List", "items": documents}
    one = documents[0] if len(documents) == 1 else documents
    return {
        "windows": "\ufeff" + text.replace("\n", "\r\n"),
        "markers": f"%YAML 1.1\n---\n# Source: chart/templates/empty.yaml\n---\n{text}---\n\n",
        "comments": re.sub(r"(?m)^(\w+:)$", rf"# {NOTE}\n\n\1  # A comment.", text),
        "no-final-newline": text.rstrip("\n") + " ",
        "indented": re.sub(r"(?m)^(?!---|$)", "    ", text),
        "merges": with_merges(documents),
        "sorted-and-escaped": yaml.dump_all(documents, Dumper=yaml.CSafeDumper, width=40),
        "config-maps-first": as_yaml(documents[::-1]),
        "list": as_yaml([listed]),
        "json": json.dumps(one, separators=(",", ":")),
        "json-windows": "\ufeff" + json.dumps(one, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
        "json-lines": "".join(json.dumps(document) + "\n" for document in documents),
        "json-list": json.dumps(listed, indent=2, sort_keys=True),
    }


def spoilt(documents):
    """Each with the code and the line of its refusal."""
    text, pretty = as_yaml(documents), json.dumps(documents[0], indent=2)
    first, rest = text.split("\n", 1)
    return {
        "tab": (f"{first}\nlabels:\n\ta: b\n{rest}", "tab", 3),
        "duplicate": (f"{first}\n{text}", "duplicate_key", 2),
        "template": (f"{first}\nqueue: {{{{ .Values.queue }}}}\n{rest}", "template", 2),
        "json-duplicate": (pretty.replace("{", '{\n"a": 1,\n"a": 2,', 1), "duplicate_key", 3),
        "json-template": (pretty.replace("{", '{\n"a": {{ a }},', 1), "template", 2),
    }


def offline(*arguments, text):
    return CliRunner().invoke(app, [*arguments, "-", "-o", "json"], input=text.encode())


def essence(job):
    return job["manifest"], sorted(warning["code"] for warning in job["warnings"])


def by_api(owner, text):
    reply = owner.post("jobs?dry_run=true", text.encode(), content_type=CURLS_DEFAULT)
    assert reply.status_code == 200, reply.content
    scripts = [obj["data"] for obj in reply.json()["objects"] if obj["kind"] == "ConfigMap"]
    return essence(reply.json()), scripts


def by_command(text):
    return essence(json.loads(offline("validate", text=text).stdout)), json.loads(
        offline("render", text=text).stdout
    )


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_every_way_to_save_it_gives_the_same_job(owner, path):
    documents = clean(path)
    wanted = by_api(owner, as_yaml(documents)), by_command(as_yaml(documents))
    assert all(NOTE in json.dumps(result, ensure_ascii=False) for result in wanted)

    for name, text in variants(documents).items():
        assert (by_api(owner, text), by_command(text)) == wanted, name


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_an_ambiguous_file_is_refused_with_the_cause_and_the_line(owner, path):
    for name, (text, code, line) in spoilt(clean(path)).items():
        reply, result = owner.post("jobs", text), offline("validate", text=text)
        assert (reply.status_code, result.exit_code) == (400, 1), name
        for (error,) in (reply.json()["errors"], json.loads(result.stdout)["errors"]):
            assert (error["code"], error["message"].split()[:2]) == (code, ["line", str(line)]), name


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_what_curl_does_to_a_file_is_named(owner, path):
    text = path.read_text()
    joined = owner.post("jobs", text.replace("\n", ""), content_type=CURLS_DEFAULT)
    form = owner.post(
        "jobs", f"--x\r\n\r\n{text}\r\n--x--\r\n", content_type="multipart/form-data; boundary=x"
    )
    assert all("--data-binary" in reply.json()["detail"] for reply in (joined, form))
