import json

import pytest

from jobsvc.specs.findings import InvalidJobError
from jobsvc.specs.pipeline import check_job
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.yaml_text import dump_yaml
from tests.specs.builders import (
    IDENTITY,
    MAIN,
    OPERATOR,
    POD,
    PODS,
    check,
    config_map,
    edited,
    found,
    good_job,
    render,
)


def mounting(name, **source):
    return edited({f"{POD}.volumes[1]": {"name": "code", "configMap": {"name": name, **source}}})


@pytest.mark.parametrize("target", [OPERATOR, PODS], ids=["operator", "pods"])
def test_every_kind_of_reference_goes_to_the_jobs_own_copy(target):
    reference = {"name": "code"}
    edits = {
        f"{POD}.volumes[2]": {"name": "all", "projected": {"sources": [{"configMap": reference}]}},
        f"{POD}.initContainers": [{"name": "a", "image": "a", "envFrom": [{"configMapRef": reference}]}],
        f"{MAIN}.env": [{"name": "A", "valueFrom": {"configMapKeyRef": reference | {"key": "a.py"}}}],
        f"{MAIN}.envFrom": [{"configMapRef": {"name": "cluster-wide"}}, {"secretRef": reference}],
    }
    rendering = render([config_map(), edited(edits, mounting("code"))], target)
    (copy,) = rendering.companions
    name = f"code-{IDENTITY.job}"
    assert copy == config_map(
        immutable=True, metadata={"name": name, "namespace": "team", "labels": IDENTITY.labels}
    )
    worker = rendering.owner if target is OPERATOR else rendering.objects()[-1]
    assert json.dumps(worker).count(name) == 4
    assert json.dumps(edits[f"{MAIN}.envFrom"]) in json.dumps(worker)


def test_one_job_keeps_the_whole_text_as_its_source():
    text = "# mine\n" + dump_yaml([config_map(), mounting("code")])
    assert [submission.source for submission in read_submissions(text)] == [text]


def test_each_of_several_jobs_gets_a_source_of_its_own():
    script = config_map(data={"a.py": "if y:\n\tprint('é')  \n", "on": "1e-4"})
    submissions = read_submissions(json.dumps([mounting("code"), script, good_job(), mounting("code")]))
    assert [each.config_maps for each in submissions] == [(script,), (), (script,)]
    for submission in submissions:
        (again,) = read_submissions(submission.source)
        assert (again.document, again.config_maps) == (submission.document, submission.config_maps)


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([mounting("codes"), config_map()], "no job in the file refers to; did you mean codes"),
        ([mounting("code"), config_map(), config_map()], "a second ConfigMap code"),
        ([good_job(), config_map(metadata=None)], "without a name"),
        ([config_map()], "holds no job"),
        ([], "holds no job"),
    ],
    ids=["unused", "twice", "nameless", "alone", "empty"],
)
def test_files_that_do_not_add_up(documents, message):
    with pytest.raises(InvalidJobError, match=message):
        read_submissions(dump_yaml(documents))


@pytest.mark.parametrize(
    ("fields", "field", "code"),
    [
        ({"data": {"epochs": 3}}, "data.epochs", "wrong_type"),
        ({"data": {"src/a.py": ""}}, "data.src/a.py", "invalid_name"),
        ({"data": {"a": "x" * 1_100_000}}, "data", "too_large"),
        ({"binaryData": {"b": "é!"}}, "binaryData.b", "invalid_value"),
        ({"binaryData": {"a.py": "AA=="}}, "binaryData.a.py", "duplicate"),
        ({"spec": {}}, "spec", "unknown_field"),
    ],
    ids=["number", "folder", "size", "base64", "twice", "unknown"],
)
def test_a_config_maps_errors_point_into_it(fields, field, code):
    job = dump_yaml([mounting("code")])
    (submission,) = read_submissions(f"{job}---\n{dump_yaml([config_map(**fields)])}")
    errors = check_job(submission, OPERATOR).errors
    assert found(errors) == [(f"configMaps[0].{field}", code)]
    assert submission.locate(errors[0].path)[0] > job.count("\n") + 4


def test_a_key_that_the_config_map_lacks():
    items = [{"key": "b.py", "path": "b.py"}]
    errors = check([mounting("code", items=items), config_map()]).errors
    assert found(errors) == [(f"{POD}.volumes[1].configMap.items[0].key", "unknown_reference")]
    assert check([mounting("code", items=items, optional=True), config_map()]).errors == []


def test_a_reference_to_another_jobs_copy_draws_a_warning():
    mounted = {
        f"{POD}.volumes[1].name": "code",
        f"{MAIN}.volumeMounts[1]": {"name": "code", "mountPath": "/code"},
    }
    warnings = check(edited({"metadata.uid": "a"} | mounted, mounting(f"code-{IDENTITY.job}"))).warnings
    assert found(warnings) == [(f"{POD}.volumes[1].configMap.name", "copied_config_map")]
