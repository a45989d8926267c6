import random
import re

import pytest

from jobsvc.specs.forms.wording import Wording
from jobsvc.specs.kinds import all_forms
from jobsvc.specs.plan import CleanPods, RunPolicy
from tests.specs.builders import IDENTITY, PODS, check, config_map, found, render

LEAST = {"form": "pytorch", "name": "train", "image": "train:1", "command": "torchrun a.py --tag 'a: b' #c"}
FULL = LEAST | {
    "workers": 3,
    "gpus": 2,
    "cpu": 0.5,
    "memory": "8Gi",
    "env": {"EPOCHS": 3},
    "devices": {"rdma/hca": 1},
    "data": {"imagenet": "/data"},
    "working_dir": "/code",
    "image_pull_secrets": ["registry"],
    "node_selector": {"pool": "a100"},
    "tolerations": ["gpu=yes:NoSchedule", "spot"],
    "retry": 2,
    "running_timeout": "2h30m",
    "ttl_after_finished": 0,
    "labels": {"team": "vision"},
    "priority": 5,
    "depends_on": [IDENTITY.job],
}


def test_the_least_is_one_master_with_its_command_intact():
    checked = check(LEAST | {"cpu": "", "queue": None})
    (master,) = checked.plan.roles
    assert master.template["spec"]["containers"][0]["command"] == ["sh", "-c", LEAST["command"]]
    assert found(checked.warnings) == [("cpu", "no_requests")]


def test_every_field_lands_in_the_manifest():
    checked = check(FULL)
    assert (checked.warnings, checked.priority, list(map(str, checked.depends_on))) == ([], 5, [IDENTITY.job])
    assert checked.plan.run == RunPolicy(CleanPods.RUNNING, 9000, 0, backoff_limit=2, restart_all=True)
    master, worker = checked.plan.roles
    assert (master.replicas, worker.replicas, master.template) == (1, 2, worker.template)
    amounts = {"cpu": "0.5", "memory": "8Gi", "nvidia.com/gpu": 2, "rdma/hca": 1}
    assert worker.template["metadata"] == {"labels": {"team": "vision"}}
    assert worker.template["spec"] == {
        "containers": [
            {
                "name": "pytorch",
                "image": "train:1",
                "command": ["sh", "-c", LEAST["command"]],
                "workingDir": "/code",
                "env": [{"name": "EPOCHS", "value": "3"}],
                "resources": {"requests": amounts, "limits": amounts},
                "ports": [{"name": "pytorchjob-port", "containerPort": 23456}],
                "volumeMounts": [
                    {"name": "shared-memory-0", "mountPath": "/dev/shm"},
                    {"name": "data-1", "mountPath": "/data"},
                ],
            }
        ],
        "volumes": [
            {"name": "shared-memory-0", "emptyDir": {"medium": "Memory", "sizeLimit": "2Gi"}},
            {"name": "data-1", "persistentVolumeClaim": {"claimName": "imagenet"}},
        ],
        "nodeSelector": {"pool": "a100"},
        "imagePullSecrets": [{"name": "registry"}],
        "tolerations": [
            {"key": "gpu", "operator": "Equal", "value": "yes", "effect": "NoSchedule"},
            {"key": "spot", "operator": "Exists"},
        ],
    }


def test_default_shared_memory_stays_within_the_memory_limit():
    checked = check(LEAST | {"memory": "1Gi"})
    assert checked.plan.roles[0].template["spec"]["volumes"][0]["emptyDir"]["sizeLimit"] == "1Gi"
    assert checked.warnings == []


def test_a_form_can_bring_its_script():
    _, copy, pod = render([LEAST | {"config_maps": {"code": "/code"}}, config_map()], PODS).objects()
    assert pod["spec"]["volumes"][-1]["configMap"] == {"name": copy["metadata"]["name"]}


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"form": "torch"}, "form"),
        ({"name": "a" * 60}, "name"),
        ({"name": ""}, "name"),
        ({"image": "Train 1"}, "image"),
        ({"image": None}, "image"),
        ({"command": []}, "command"),
        ({"command": ["a", 1]}, "command[1]"),
        ({"workers": 0}, "workers"),
        ({"gpus": 0.5}, "gpus"),
        ({"gpu": 1}, "gpu"),
        ({"memory": "128m"}, "memory"),
        ({"shared_memory": "128m"}, "shared_memory"),
        ({"env": {"A=": "1"}}, "env"),
        ({"devices": {"hca": 1}}, "devices.hca"),
        ({"data": {"My_Data": "/a"}}, "data.My_Data"),
        ({"labels": {"a": "b c"}}, "labels.a"),
        ({"tolerations": ["a:Sometimes"]}, "tolerations"),
        ({"running_timeout": "soon"}, "running_timeout"),
        ({"running_timeout": "99999999d"}, "running_timeout"),
        ({"depends_on": ["a:b"]}, "depends_on"),
        ({"nproc_per_node": "many"}, "nproc_per_node"),
    ],
    ids=str,
)
def test_an_error_is_reported_once_at_the_forms_own_field(fields, field):
    assert [str(error.path) for error in check(LEAST | {"workers": 2} | fields).errors] == [field]


def test_so_is_a_warning():
    assert found(check(FULL | {"nproc_per_node": 8}).warnings) == [("nproc_per_node", "process_count")]


@pytest.mark.parametrize("form", all_forms().values(), ids=all_forms())
def test_a_forms_fields_can_be_offered_as_flags(form):
    assert len({field.name for field in form.fields}) == len(form.fields)
    assert all(field.help and not (field.required and field.default) for field in form.fields)


def as_kubernetes_expands(text):
    """As if every variable were defined."""
    return re.sub(r"\$\$|\$\([^)]*\)", lambda found: "$" if found[0] == "$$" else "VALUE", text)


@pytest.mark.parametrize("form", all_forms())
def test_commands_and_variables_arrive_as_typed(form):
    draw = random.Random(form)
    for _ in range(20):
        typed = "echo " + "".join(draw.choices(["$", "$", "(", ")", "A", " "], k=12))
        own = {"env": {"A": typed}} | ({} if form == "volcano" else {"image": "i:1"})
        plan = check({"form": form, "name": "a", "command": typed, **own}).plan

        container = plan.roles[0].template["spec"]["containers"][0]
        assert as_kubernetes_expands(container["command"][-1]) == typed
        assert as_kubernetes_expands(container["env"][0]["value"]) == typed


def test_a_reference_in_kubernetes_style_is_pointed_out():
    checked = check(
        FULL | {"command": ["python", "a.py", "$(RANK)"], "env": {"A": "$(HOME)/a", "B": "$(pwd)"}}
    )

    assert found(checked.warnings) == [("command", "not_expanded"), ("env.A", "not_expanded")]


def test_config_maps_inside_one_another_are_one_volume():
    mounts = {
        "top": "/code",
        "lib": "/code/lib",
        "deep": "/code/lib/a/",
        "other": "/code2",
        "theirs": "/code/b",
    }
    sent = [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"x.py": ""}}
        for name in ("top", "lib", "deep", "other")
    ]

    spec = check([LEAST | {"config_maps": mounts}, *sent]).plan.roles[0].template["spec"]

    paths = [mount["mountPath"] for mount in spec["containers"][0]["volumeMounts"]]
    assert paths == ["/dev/shm", "/code2", "/code/b", "/code"]
    assert [source["configMap"] for source in spec["volumes"][-1]["projected"]["sources"]] == [
        {"name": "top"},
        {"name": "deep", "items": [{"key": "x.py", "path": "lib/a/x.py"}]},
        {"name": "lib", "items": [{"key": "x.py", "path": "lib/x.py"}]},
    ]


@pytest.mark.parametrize(
    ("submitted", "said"),
    [
        ("form: pytorch", "raise running_timeout, or memory"),
        ("form: volcano", "raise activeDeadlineSeconds, or task_memory"),
        ("kind: Job", "raise activeDeadlineSeconds, or resources.limits.memory"),
    ],
)
def test_a_message_names_the_fields_that_were_typed(submitted, said):
    assert Wording.of(submitted).reword("raise activeDeadlineSeconds, or resources.limits.memory") == said


@pytest.mark.parametrize("form", all_forms())
def test_a_forms_manifest_can_be_submitted_as_it_is(form):
    own = {} if form == "volcano" else {"image": "i:1", "retry": 1}
    manifest = check({"form": form, "name": "a", "command": "echo $$", **own}).manifest

    again = check(manifest)

    assert (again.errors, again.manifest) == ([], manifest)
