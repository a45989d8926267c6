import pytest

from jobsvc.client import InvalidError, VolcanoJobBuilder
from jobsvc.specs.forms.common import METADATA_FIELDS
from jobsvc.specs.kinds import all_forms

SETTERS = [
    ("name", "other", [""]),
    ("command", ["echo", "hi"], ["", []]),
    ("min_available", 2, [0, -1]),
    ("queue", "research", [""]),
    ("scheduler_name", "batch", [""]),
    ("task_name", "part", [""]),
    ("task_images", ["a:1", "b:1"], [[], ""]),
    ("task_replicas", 3, [0, -3]),
    ("task_cpu", "2", ["", 0, "-1"]),
    ("task_memory", "1Gi", ["", "0"]),
    ("task_port", 8080, [0, -80]),
    ("labels", {"a": "b"}, [{}]),
    ("annotations", {"a": "b"}, [{}]),
]


def test_the_setters_are_the_forms_fields_that_arena_has():
    fields = {field.name for field in all_forms()["volcano"].fields}
    ours = {"env", "secret_env", "data", "config_maps", "secrets"} | {each.name for each in METADATA_FIELDS}
    assert {name for name, _, _ in SETTERS} == fields - (ours - {"labels", "annotations"})


@pytest.mark.parametrize(("setter", "value", "passed_over"), SETTERS)
def test_an_empty_or_negative_value_keeps_the_current_one(setter, value, passed_over):
    builder = getattr(VolcanoJobBuilder().name("job"), setter)(value)
    for each in passed_over:
        getattr(builder, setter)(each)
    assert builder.build() == {"form": "volcano", "name": "job", setter: value}


def test_the_defaults_are_arenas():
    spec = VolcanoJobBuilder().name("job").command(["echo", "$HOME"]).manifest()["spec"]
    containers = [task["template"]["spec"]["containers"][0] for task in spec["tasks"]]
    assert (spec["minAvailable"], spec["queue"], spec["schedulerName"]) == (1, "default", "volcano")
    assert [each["image"] for each in containers] == ["ubuntu", "nginx", "busybox"]
    assert containers[2]["command"] == ["sh", "-c", "echo $HOME"]


def test_labels_replace_and_each_build_stands_alone():
    builder = VolcanoJobBuilder().name("a").labels({"old": "1"}).labels({"new": "2"})
    first = builder.build()
    builder.name("b").build()["labels"]["more"] = "3"
    assert (first["name"], first["labels"], builder.build()["labels"]) == ("a", {"new": "2"}, {"new": "2"})


def test_build_names_every_fault():
    with pytest.raises(InvalidError) as raised:
        VolcanoJobBuilder().task_memory("lots").min_available(9).build()
    assert {error.field for error in raised.value.errors} == {"name", "task_memory", "min_available"}
