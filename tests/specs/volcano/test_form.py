import pytest

from tests.specs.builders import check, found
from tests.specs.volcano.jobs import OPERATOR

BARE = {"form": "volcano", "name": "demo"}
FULL = BARE | {
    "command": "echo hi",
    "min_available": 4,
    "queue": "research",
    "scheduler_name": "volcano",
    "task_name": "step",
    "task_images": ["a:1", "b:1"],
    "task_replicas": 2,
    "task_cpu": 0.5,
    "task_memory": "1Gi",
    "task_port": 8080,
    "labels": {"team": "vision"},
    "annotations": {"note": "a: b"},
}
NUMBERS = ["min_available", "task_replicas", "task_port", "task_cpu", "task_memory"]


def container(form, index=0):
    checked = check(form, OPERATOR)
    assert checked.errors == []
    return checked.manifest["spec"]["tasks"][index]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize("task", range(3))
def test_every_task_gets_the_environment(task):
    variables = container(BARE | {"env": {"SEED": 7, "DATA": "/data"}}, task)["env"]

    assert variables[:2] == [{"name": "DATA", "value": "/data"}, {"name": "SEED", "value": "7"}]


def test_the_job_is_arenas():
    checked = check(FULL, OPERATOR)

    labels = {
        "app": "volcanojob",
        "chart": "volcanojob-0.2.0",
        "release": "demo",
        "heritage": "Helm",
        "createdBy": "VolcanoJob",
        "team": "vision",
    }
    metadata = {"labels": labels, "annotations": {"note": "a: b"}}
    size = {"cpu": "0.5", "memory": "1Gi"}
    main = {
        "name": "step",
        "image": "b:1",
        "command": ["sh", "-c", "echo hi"],
        "ports": [{"containerPort": 8080, "name": "job-port-1"}],
        "resources": {"requests": size, "limits": size},
    }
    spec = checked.manifest["spec"]
    first, second = spec.pop("tasks")
    assert checked.errors + checked.warnings == []
    assert checked.manifest["metadata"] == metadata | {"name": "demo", "namespace": "team"}
    assert spec == {"schedulerName": "volcano", "minAvailable": 4, "queue": "research", "maxRetry": 3}
    assert first["template"]["metadata"]["labels"] == labels | {"volcano-role": "driver"}
    assert (second["name"], second["replicas"]) == ("step-1", 2)
    assert second["template"] == {
        "metadata": metadata,
        "spec": {"schedulerName": "volcano", "restartPolicy": "Never", "containers": [main]},
    }


def test_the_defaults_are_arenas():
    spec = check(BARE, OPERATOR).manifest["spec"]

    assert (spec["minAvailable"], spec["queue"], spec["schedulerName"]) == (1, "default", "volcano")
    assert [(task["name"], task["replicas"]) for task in spec["tasks"]] == [
        (f"task-{n}", 1) for n in range(3)
    ]
    assert [container(BARE, index)["image"] for index in range(3)] == ["ubuntu", "nginx", "busybox"]
    size = {"cpu": "250m", "memory": "128Mi"}
    assert container(BARE) == {
        "name": "task",
        "image": "ubuntu",
        "ports": [{"containerPort": 2222, "name": "job-port-0"}],
        "resources": {"requests": size, "limits": size},
    }


@pytest.mark.parametrize(
    "given",
    [
        dict.fromkeys(FULL.keys() - BARE.keys(), ""),
        dict.fromkeys(FULL.keys() - BARE.keys()),
        dict.fromkeys(NUMBERS, 0),
        {"command": [], "task_images": [], "labels": {}, "annotations": {}},
    ],
    ids=["blank", "null", "zero", "empty"],
)
def test_an_empty_or_zero_value_keeps_the_default(given):
    checked = check(BARE | given, OPERATOR)
    assert (checked.manifest, checked.errors, checked.warnings) == (check(BARE, OPERATOR).manifest, [], [])


@pytest.mark.parametrize("field", NUMBERS)
def test_a_negative_value_keeps_the_default_with_a_warning(field):
    checked = check(BARE | {field: -2}, OPERATOR)
    assert (checked.manifest, found(checked.warnings)) == (
        check(BARE, OPERATOR).manifest,
        [(field, "ignored")],
    )


def test_a_command_arrives_intact():
    text = """echo "a: b" 'c' #d"""
    assert container(BARE | {"command": text})["command"] == ["sh", "-c", text]
    assert container(BARE | {"command": ["echo", "a: b"]})["command"] == ["sh", "-c", "echo a: b"]


def test_images_may_be_separated_by_commas():
    assert container(BARE | {"task_images": "a:1, b:1"}, 1)["image"] == "b:1"


@pytest.mark.parametrize(
    ("field", "value", "at"),
    [
        ("name", "My Job", "name"),
        ("name", "a" * 60, "name"),
        ("min_available", 4, "min_available"),
        ("queue", "A_B", "queue"),
        ("task_name", "Step", "task_name"),
        ("task_images", ["a:1", ""], "task_images[1]"),
        ("task_replicas", 9000, "task_replicas"),
        ("task_cpu", "lots", "task_cpu"),
        ("task_memory", "128m", "task_memory"),
        ("task_port", 70000, "task_port"),
        ("labels", {"a": "b c"}, "labels.a"),
    ],
)
def test_an_error_names_the_forms_own_field_once(field, value, at):
    assert [str(error.path) for error in check(BARE | {field: value}, OPERATOR).errors] == [at]
