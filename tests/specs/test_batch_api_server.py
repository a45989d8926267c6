"""The real API server as the judge of our rules for a batch Job."""

import json

import pytest

from jobsvc.specs.gang import scheduling_claims
from jobsvc.specs.target import GangScheduler
from sandbox.kube import KubeError
from tests.specs.batch_cases import ACCEPTED, REFUSED, REFUSED_BY_US, WARNED, batch_with
from tests.specs.builders import OPERATOR, check, render
from tests.specs.gang_builders import under


@pytest.fixture(scope="module")
def dry_run(control_plane):
    control_plane.kube.create_namespace("team")
    return lambda job: control_plane.kube.create("/apis/batch/v1/namespaces/team/jobs", job, dryRun="All")


@pytest.mark.parametrize("name", REFUSED)
def test_the_server_refuses_what_we_refuse(dry_run, name):
    with pytest.raises(KubeError) as raised:
        dry_run(batch_with(REFUSED[name][0]))
    assert raised.value.status in (400, 422)


@pytest.mark.parametrize("name", REFUSED_BY_US)
def test_where_we_are_stricter_than_the_server(dry_run, name):
    assert dry_run(batch_with(REFUSED_BY_US[name][0]))["metadata"]["uid"]


@pytest.mark.parametrize("name", ACCEPTED | WARNED)
def test_the_server_accepts_what_we_render_and_has_the_same_defaults(dry_run, name):
    ours = render(batch_with(ACCEPTED[name] if name in ACCEPTED else WARNED[name][0]), OPERATOR).owner
    theirs = dry_run(ours)["spec"]
    for key in ("parallelism", "completions", "completionMode", "podFailurePolicy"):
        assert ours["spec"].get(key) == theirs.get(key)


@pytest.mark.parametrize("scheduler", GangScheduler)
def test_what_kubectl_gets_back_can_be_submitted_again(dry_run, scheduler):
    target = under(scheduler)
    exported = dry_run(render(batch_with({}), target).owner)
    assert exported["spec"]["selector"]

    checked = check(exported, target)

    assert checked.errors + checked.warnings == []
    assert not checked.plan.run.suspend
    assert "pod_group" not in [claim.what for claim in scheduling_claims(checked.plan)]
    assert exported["metadata"]["uid"] not in json.dumps(checked.manifest)
    assert dry_run(render(exported, target).owner)["metadata"]["uid"]
