"""Against upstream's CRD, and against runs of the real controller."""

import json
from dataclasses import replace

import pytest

from jobsvc.specs.kinds import read_status
from tests.shared_data import shared_path
from tests.specs.builders import check, render
from tests.specs.judge import Judge
from tests.specs.volcano.jobs import OPERATOR, PODS, job
from tests.specs.volcano.test_properties import VALID


def recording(name):
    return json.loads(shared_path(f"upstream/schedulers/recorded/volcano-{name}.json").read_text())


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (None, "starting"),
        ("Restarting", "starting"),
        ("Completing", "succeeded"),
        ("Aborting", "suspended"),
        ("Aborted", "suspended"),
        ("Terminating", "failed"),
        ("Terminated", "failed"),
    ],
)
def test_the_phases_that_no_recording_shows(theirs, ours):
    assert read_status(job() | {"status": theirs and {"state": {"phase": theirs}}}).phase == ours


def test_plain_pods_get_what_the_controller_gave_its_own():
    run = recording("succeeds")
    ours = {(obj["kind"], obj["metadata"]["name"]): obj for obj in render(run["manifest"], PODS).objects()}
    theirs = {(obj["kind"], obj["metadata"]["name"]): obj for obj in run["objects"]}

    assert {key for key in ours if key[0] != "PodGroup"} == {key for key in theirs if key[0] != "PodGroup"}
    assert ours["ConfigMap", "succeeds-svc"]["data"] == theirs["ConfigMap", "succeeds-svc"]["data"]
    assert ours["NetworkPolicy", "succeeds"]["spec"] == theirs["NetworkPolicy", "succeeds"]["spec"]
    for key in [key for key in theirs if key[0] == "Pod"]:
        our_pod, their_pod = ours[key], theirs[key]
        assert their_pod["metadata"]["labels"].items() <= our_pod["metadata"]["labels"].items() | {
            ("volcano.sh/queue-name", "default")
        }
        for field in ("hostname", "subdomain", "schedulerName", "restartPolicy"):
            assert our_pod["spec"][field] == their_pod["spec"][field]
        for field in ("env", "volumeMounts"):
            assert our_pod["spec"]["containers"][0][field] == their_pod["spec"]["containers"][0][field]


@pytest.fixture(scope="module")
def kube(control_plane):
    for name in ("batch.volcano.sh_jobs", "scheduling.volcano.sh_podgroups"):
        control_plane.kube.install_crd(shared_path(f"upstream/schedulers/crds/{name}.yaml"))
    control_plane.kube.create_namespace("volcano")
    return control_plane.kube


@pytest.mark.parametrize("target", [OPERATOR, PODS], ids=["operator", "pods"])
def test_the_real_api_server_accepts_what_we_render(kube, target):
    judge, target = Judge(kube), replace(target, namespace="volcano")
    for manifest in VALID:
        if {error.code for error in check(manifest, target).errors} != {"needs_volcano"}:
            stored = judge.create_all(render(manifest, target))
            assert stored["kind"] == "Service" or check(stored, target).errors == []
