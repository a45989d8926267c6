import pytest

from tests.specs.builders import GONE, MAIN, MASTER, OPERATOR, POD, PODS, WORKER, check, edited, found, render
from tests.specs.pod_cases import ACCEPTED, REFUSED, job_with


@pytest.mark.parametrize(("edits", "field", "code"), REFUSED.values(), ids=REFUSED)
def test_one_fault_gives_one_error_at_its_field(edits, field, code):
    assert found(check(job_with(edits)).errors) == [(f"{POD}.{field}", code)]


@pytest.mark.parametrize("edits", ACCEPTED.values(), ids=ACCEPTED)
def test_unusual_but_legal(edits):
    assert check(job_with(edits)).errors == []


REPEATS = {
    "port": ({f"{MAIN}.ports": [{"containerPort": 80}] * 2}, f"{MAIN}.ports[1].containerPort"),
    "env-made-from-itself": ({f"{MAIN}.env": [{"name": "A", "value": "$(A)b"}] * 2}, f"{MAIN}.env[1].name"),
    "pull-secret": ({f"{POD}.imagePullSecrets": [{"name": "a"}] * 2}, f"{POD}.imagePullSecrets[1].name"),
}


@pytest.mark.parametrize(("edits", "field"), REPEATS.values(), ids=REPEATS)
def test_repeats_that_only_a_crd_refuses(edits, field):
    assert found(check(edited(edits)).errors) == [(field, "duplicate")]
    assert check(edited(edits), PODS).errors == []


def test_an_operator_gets_only_the_variable_that_counts():
    variables = [{"name": "A", "value": "1"}, {"name": "B"}, {"name": "A", "value": "2"}]
    template = render(edited({f"{MAIN}.env": variables}), OPERATOR).templates["worker"]
    assert template["spec"]["containers"][0]["env"] == variables[1:]


MESSAGES = {
    "misspelt": ({f"{MAIN}.image": GONE, f"{MAIN}.imagee": "a"}, "did you mean image?"),
    "wrong-case": ({f"{MAIN}.volumemounts": [], f"{MAIN}.volumeMounts": GONE}, "did you mean volumeMounts?"),
    "too-deep": ({f"{POD}.volumes": GONE, f"{MAIN}.volumes": []}, f"belongs at {POD}.volumes"),
    "too-shallow": ({f"{MAIN}.resources": GONE, f"{MAIN}.limits": {}}, f"belongs at {MAIN}.resources.limits"),
    "level-left-out": ({f"{WORKER}.template": {"containers": []}}, f"belongs at {POD}.containers"),
    "unit": ({f"{MAIN}.resources.limits.memory": "8 gb"}, "did you mean 8Gi?"),
    "millibytes": ({f"{MAIN}.resources.limits.memory": "128m"}, "did you mean 128Mi?"),
    "bytes": ({f"{MAIN}.resources.limits.memory": 512}, "did you mean 512Mi or 512Gi?"),
    "gpu": ({f"{MAIN}.resources.limits.gpus": 1}, "did you mean nvidia.com/gpu?"),
    "enum": ({f"{WORKER}.restartPolicy": "onfailure"}, "did you mean OnFailure?"),
    "volume": ({f"{MAIN}.volumeMounts[0].name": "dshm"}, "did you mean shm?"),
    "unquoted": ({"spec.nprocPerNode": 2}, "put it in quotes"),
    "quoted": ({f"{WORKER}.replicas": "2"}, "remove the quotes"),
    "template": ({f"{MAIN}.image": "repo/{{ tag }}"}, "never filled in"),
    "variable": ({f"{MAIN}.image": "repo:${TAG}"}, "never filled in"),
}


@pytest.mark.parametrize(("edits", "remedy"), MESSAGES.values(), ids=MESSAGES)
def test_the_only_error_names_the_remedy(edits, remedy):
    (error,) = check(edited(edits)).errors
    assert remedy in error.message


def test_errors_of_shape_hide_no_others():
    edits = {
        "metadata.name": "Train",
        f"{MASTER}.replicas": 2,
        f"{MAIN}.command": 7,
        f"{MAIN}.resources.requests.cpu": 5,
        f"{POD}.volumes[0].emptyDir": "yes",
        "spec.runPolicy.cleanPodPolicy": "Some",
    }
    checked = check(edited(edits))
    assert sorted(field for field, _ in found(checked.errors)) == sorted(edits)
    assert checked.plan is None


@pytest.mark.parametrize(
    "field",
    [
        "spec",
        "metadata",
        "metadata.name",
        WORKER,
        POD,
        MAIN,
        f"{MAIN}.name",
        f"{POD}.volumes",
        f"{POD}.volumes[0].name",
    ],
)
def test_a_value_of_the_wrong_type_has_no_echo(field):
    assert found(check(edited({field: 7})).errors) == [(field, "wrong_type")]


def test_a_refused_count_does_not_make_the_gang_too_large():
    job = edited({f"{WORKER}.replicas": "many", "spec.runPolicy.schedulingPolicy.minAvailable": 9})
    assert found(check(job).errors) == [(f"{WORKER}.replicas", "wrong_type")]


def test_keys_that_look_like_numbers_or_are_empty():
    job = edited({"metadata.labels": {"01": 1, "": 2}})
    assert found(check(job).errors) == [
        ("metadata.labels.01", "wrong_type"),
        ("metadata.labels.", "wrong_type"),
    ]


def test_checking_stops_after_200_errors():
    errors = check(edited({f"{MAIN}.args": [1] * 5000})).errors
    assert (len(errors), errors[-1].code) == (201, "too_many_errors")
