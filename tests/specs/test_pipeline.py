import copy
import json
import re
from uuid import uuid4

import pytest

from jobsvc.specs.pipeline import check_job, plan_job
from jobsvc.specs.policy import Policy
from jobsvc.specs.render import render_job
from jobsvc.specs.resources import job_requests
from jobsvc.specs.submissions import read_submissions
from tests.specs.builders import (
    GONE,
    IDENTITY,
    MAIN,
    OPERATOR,
    PODS,
    WORKER,
    check,
    edited,
    found,
    good_job,
    render,
)

OURS = "metadata.annotations.jobsvc/"
REFUSED = {
    "no-kind": ({"kind": GONE}, "kind", "required"),
    "other-kind": ({"kind": "RayJob"}, "kind", "unsupported_kind"),
    "kind-as-a-list": ({"kind": []}, "kind", "unsupported_kind"),
    "other-version": ({"apiVersion": "kubeflow.org/v2"}, "apiVersion", "unsupported_kind"),
    "no-name": ({"metadata": GONE}, "metadata.name", "required"),
    "long-prefix": ({"metadata": {"generateName": "a" * 50}}, "metadata.generateName", "invalid_name"),
    "our-label": ({"metadata.labels.jobsvc/job": "a"}, "metadata.labels.jobsvc/job", "reserved"),
    "our-pod-label": (
        {f"{WORKER}.template.metadata.labels.jobsvc/role": "a"},
        f"{WORKER}.template.metadata.labels.jobsvc/role",
        "reserved",
    ),
    "label-value": ({"metadata.labels.team": "a b"}, "metadata.labels.team", "invalid_value"),
    "misspelt-annotation": ({f"{OURS}priorty": "1"}, f"{OURS}priorty", "reserved"),
    "priority": ({f"{OURS}priority": "high"}, f"{OURS}priority", "invalid_value"),
    "huge-priority": ({f"{OURS}priority": "9" * 10}, f"{OURS}priority", "invalid_value"),
    "dependency": ({f"{OURS}depends-on": "prepare:done"}, f"{OURS}depends-on", "invalid_value"),
    "large-annotations": ({"metadata.annotations.a": "x" * 300_000}, "metadata.annotations", "too_large"),
    "too-many-replicas": ({f"{WORKER}.replicas": 10**9}, f"{WORKER}.replicas", "too_large"),
    "too-many-in-all": ({f"{WORKER}.replicas": 5000}, "spec", "too_large"),
}


@pytest.mark.parametrize(("edits", "field", "code"), REFUSED.values(), ids=REFUSED)
def test_refusals(edits, field, code):
    checked = check(edited(edits))
    assert (found(checked.errors), checked.plan) == ([(field, code)], None)


def test_an_unknown_kind_is_told_the_supported_ones():
    assert "PyTorchJob (kubeflow.org/v1)" in check({"kind": "Deployment"}).errors[0].message


def test_generate_name_gives_a_new_name_each_time():
    job = edited({"metadata": {"generateName": "train-"}})
    first, second = check(job).manifest["metadata"], check(job).manifest["metadata"]
    assert re.fullmatch("train-[a-z0-9]{5}", first["name"])
    assert first != second
    assert "generateName" not in first


def test_priority_and_dependencies_come_from_annotations():
    one, two = uuid4(), uuid4()
    checked = check(edited({f"{OURS}priority": "-5", f"{OURS}depends-on": f"{one}, {two},{one}"}))
    assert (checked.kind, checked.priority, [each.id for each in checked.depends_on]) == (
        "PyTorchJob",
        -5,
        [one, two],
    )


def test_another_namespace_is_replaced_with_a_warning():
    checked = check(edited({"metadata.namespace": "kubeflow"}))
    assert checked.manifest["metadata"]["namespace"] == "team"
    assert found(checked.warnings) == [("metadata.namespace", "namespace_replaced")]


def test_the_submission_is_left_as_it_was():
    (submission,) = read_submissions(json.dumps(edited({"spec.oops": 1})))
    before = copy.deepcopy(submission.document)
    check_job(submission, OPERATOR)
    assert submission.document == before


def test_a_policys_defaults_reach_each_template_and_the_plan():
    job = edited({f"{MAIN}.resources": GONE})
    checked = check(job, policy=Policy(default_cpu="1"))
    assert job_requests(checked.plan)["cpu"] == 4 + 2 * 1
    assert (f"{MAIN}.resources.requests.cpu", "defaulted") in found(checked.changes)


@pytest.mark.parametrize("target", [OPERATOR, PODS], ids=["operator", "pods"])
def test_a_stored_manifest_renders_the_same_whatever_the_order_of_its_keys(target):
    stored = json.loads(
        json.dumps(check(good_job(), target).manifest), object_pairs_hook=lambda pairs: dict(reversed(pairs))
    )
    again = render_job(stored, plan_job(stored, (), target), IDENTITY)
    assert again.objects() == render(good_job(), target).objects()
