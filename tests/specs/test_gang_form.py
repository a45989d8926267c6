import pytest

from jobsvc.specs.gang import keys
from tests.specs.builders import check
from tests.specs.gang_builders import OFFLINE, SIZE, Rendered, under

FORM = {"form": "gang", "name": "sweep", "image": "a/b:1", "command": "echo 'a: b' # c", **SIZE}
PLACED = {"nodeSelector": {"pool": "a"}, "tolerations": [{"key": "gpu", "operator": "Exists"}]}
RANKS = {"name": "ranks", "min_member": 3, "min_resource": SIZE}
FULL = FORM | {
    "parallelism": 3,
    "completions": 6,
    "queue": "root.ml",
    "task_group_name": "ranks",
    "task_groups": [RANKS | {"node_selector": PLACED["nodeSelector"], "tolerations": PLACED["tolerations"]}],
    "placeholder_timeout": 60,
    "scheduling_style": "Hard",
    "env": {"A": 1},
    "retry": 0,
    "labels": {"team": "a"},
}
YUNIKORN = under("yunikorn")


def test_every_field_arrives():
    rendered = Rendered(FULL, YUNIKORN)

    spec, pod, says = rendered.owner["spec"], rendered.spec(), rendered.says()
    assert (spec["parallelism"], spec["completions"], spec["backoffLimit"]) == (3, 6, 0)
    assert pod["containers"][0]["command"] == ["sh", "-c", FORM["command"]]
    assert pod["containers"][0]["resources"] == {"requests": SIZE, "limits": SIZE}
    assert pod["containers"][0]["env"] == [{"name": "A", "value": "1"}]
    assert PLACED.items() <= pod.items()
    assert rendered.task_groups() == [{"name": "ranks", "minMember": 3, "minResource": SIZE, **PLACED}]
    assert (says[keys.TASK_GROUP_NAME], says[keys.YUNIKORN_QUEUE], says["team"]) == ("ranks", "root.ml", "a")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, None),
        ({"placeholder_timeout": 0}, None),
        ({"scheduling_style": "Hard"}, "gangSchedulingStyle=Hard"),
        ({"placeholder_timeout": 5}, "placeholderTimeoutInSeconds=5"),
        (
            {"placeholder_timeout": 5, "scheduling_style": "Soft"},
            "placeholderTimeoutInSeconds=5 gangSchedulingStyle=Soft",
        ),
    ],
)
def test_parameters_have_their_equals_signs(fields, expected):
    assert Rendered(FORM | fields, YUNIKORN).says().get(keys.PARAMETERS) == expected


def test_without_groups_one_is_derived_from_the_pods():
    form = FORM | {"parallelism": 2, "gpus": 1, "task_group_name": "ranks"}
    assert check(form, OFFLINE).warnings == []
    size = SIZE | {"nvidia.com/gpu": "1"}
    assert Rendered(form, YUNIKORN).task_groups() == [{"name": "ranks", "minMember": 2, "minResource": size}]


@pytest.mark.parametrize(
    ("fields", "pods"),
    [({}, 1), ({"parallelism": 2}, 2), ({"completions": 5}, 5), ({"task_groups": [RANKS]}, 3)],
)
def test_the_size_follows_from_whichever_field_is_given(fields, pods):
    spec = check(FORM | fields).manifest["spec"]
    assert (spec["parallelism"], spec["completions"]) == (pods, pods)


@pytest.mark.parametrize("scheduler", ["volcano", "yunikorn", "coscheduling", "kueue"])
def test_the_form_suits_any_gang_scheduler(scheduler):
    checked = check(FORM | {"parallelism": 2}, under(scheduler))
    assert (checked.warnings, checked.plan.gang.min_members) == ([], 2)


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"name": "a.b"}, "name"),
        ({"memory": "128m"}, "memory"),
        ({"scheduling_style": "hard"}, "scheduling_style"),
        ({"placeholder_timeout": -1}, "placeholder_timeout"),
        ({"queue": "root..a"}, "queue"),
        ({"task_group_name": "My Group"}, "task_group_name"),
        ({"task_groups": [RANKS], "task_group_name": "other"}, "task_group_name"),
        ({"task_groups": [RANKS], "parallelism": 2}, "task_groups[0].min_member"),
        ({"task_groups": [RANKS], "gpus": 1}, "task_groups[0].min_resource.nvidia.com/gpu"),
        ({"task_groups": [RANKS | {"node_selector": {"a": "b c"}}]}, "task_groups[0].node_selector.a"),
    ],
)
def test_errors_name_the_forms_own_field(fields, field):
    assert [str(error.path) for error in check(FORM | fields, YUNIKORN).errors] == [field]
