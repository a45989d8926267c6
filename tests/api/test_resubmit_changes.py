"""Submitting a job again, with a change."""

import json

import pytest

from tests.manifests import BUSYBOX, pytorch_job

FORM = {"form": "pytorch", "name": "train", "image": BUSYBOX, "command": "true", "env": {"LR": "1", "A": "b"}}


def again(person, source, **body):
    job = person.submit(source)
    person.act(job, "cancel")
    return person.act(job, "resubmit", body).json()


def containers(job):
    roles = job["manifest"]["spec"]["pytorchReplicaSpecs"].values()
    return [role["template"]["spec"]["containers"][0] for role in roles]


def variables(container):
    return {each["name"]: each["value"] for each in container["env"] if "VISIBLE" not in each["name"]}


def config_map(text):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "files"}, "data": {"a": text}}


def test_a_forms_mappings_are_merged_and_its_other_fields_replaced(owner):
    changes = {"env": {"LR": "0.1", "A": None, "B": "007"}, "workers": 2, "cpu": None}

    job = again(owner, FORM | {"env": FORM["env"] | {"KEPT": "no"}, "cpu": "3"}, changes=changes)

    assert [variables(each) for each in containers(job)] == [{"B": "007", "KEPT": "no", "LR": "0.1"}] * 2
    assert "limits" not in containers(job)[0].get("resources", {})


def test_a_manifest_gets_a_variable_in_every_role_and_keeps_its_own_name(owner):
    manifest = pytorch_job(workers=1, labels={"team": "a"})
    master = manifest["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]["containers"][0]
    master["env"] = [{"name": "LR", "value": "1"}, {"name": "TAG", "value": "$(LR)"}]

    job = again(owner, manifest, changes={"env": {"LR": "$(x)"}, "labels": {"try": "2"}, "priority": 5})

    assert sorted(list(variables(each).items()) for each in containers(job)) == [
        [("LR", "$$(x)")],
        [("LR", "$$(x)"), ("TAG", "$(LR)")],
    ]
    assert (job["name"], job["labels"], job["priority"]) == ("train", {"team": "a", "try": "2"}, 5)


@pytest.mark.parametrize(
    ("body", "texts"),
    [
        ({"changes": {"workers": 2}}, ["old"]),
        ({"config_maps": [config_map("new")]}, ["new"]),
        ({"changes": {"config_maps": None}}, []),
    ],
)
def test_config_maps_stay_unless_they_are_replaced_or_no_longer_mounted(owner, body, texts):
    job = again(owner, json.dumps([FORM | {"config_maps": {"files": "/files"}}, config_map("old")]), **body)
    assert [text for text in ("old", "new") if f"a: {text}" in job["submitted"]] == texts


@pytest.mark.parametrize(
    ("source", "changes", "field"),
    [
        (FORM, {"workers": "many"}, "workers"),
        (FORM, {"slots": 2}, "slots"),
        (FORM, {"form": "mpi"}, "form"),
        (FORM, {"image": None}, "image"),
        (pytorch_job(), {"workers": 2}, "workers"),
        (pytorch_job(), {"env": ["LR"]}, "env"),
        (pytorch_job(), {"env": {"LR": None}}, "env.LR"),
    ],
)
def test_a_change_that_does_not_fit_is_refused_at_its_field(owner, source, changes, field):
    assert [error["field"] for error in again(owner, source, changes=changes)["errors"]] == [field]


def test_a_changed_job_meets_the_approval_rules_anew(owner, tenant):
    tenant.approval_rules.create(name="gpus", gpus_above=1)
    assert again(owner, FORM, changes={"gpus": 2})["state"] == "awaiting_approval"
