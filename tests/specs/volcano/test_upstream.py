"""Against upstream's examples and CRD, and against runs of the real controller."""

import json
import re
from itertools import groupby

import pytest

from jobsvc.specs.kinds import read_status
from jobsvc.specs.pipeline import check_job
from jobsvc.specs.submissions import read_submissions
from tests.shared_data import shared_files, shared_path
from tests.specs.builders import check, found, render
from tests.specs.volcano.jobs import OPERATOR, PODS, job
from tests.specs.volcano.test_properties import VALID

WRONG = {
    "invalid-duplicate-task-name.yaml": [("spec.tasks[1].name", "duplicate")],
    # A pod's field is priorityClassName. A lenient client drops this one, and with it the example's point.
    "elastic.yaml": [(f"spec.tasks[{n}].template.spec.priorityClass", "unknown_field") for n in range(2)],
}


def recording(name):
    return json.loads(shared_path(f"upstream/schedulers/recorded/volcano-{name}.json").read_text())


@pytest.mark.parametrize("target", [OPERATOR, PODS], ids=["operator", "pods"])
@pytest.mark.parametrize("path", shared_files("upstream/schedulers/examples/volcano/*"))
def test_upstreams_examples_are_accepted_unless_they_are_wrong(path, target):
    for submission in read_submissions(path.read_text()):
        assert found(check_job(submission, target).errors) == WRONG.get(path.name, [])


@pytest.mark.parametrize("path", shared_files("cases/volcano-*.yaml"))
def test_each_case_gets_its_verdict_and_names_its_field(path):
    header = dict(re.findall(r"^# (expect|field): (.*)", path.read_text(), re.MULTILINE))
    checked = check(path.read_text(), OPERATOR)

    verdict = "reject" if checked.errors else "warn" if checked.warnings else "accept"
    assert verdict == header["expect"]
    assert all(header["field"] in field for field, _ in found(checked.errors or checked.warnings))


@pytest.mark.parametrize(
    ("name", "phases", "reason"),
    [
        ("succeeds", "starting running succeeded", ""),
        ("lead-task-completes", "starting running succeeded", ""),
        ("fails", "starting running failed", "pod_failed"),
        ("restarts-then-fails", "starting running starting running failed", "backoff_limit_exceeded"),
        ("gang-does-not-fit", "starting", ""),
    ],
)
def test_recorded_statuses(name, phases, reason):
    run = recording(name)
    verdicts = [read_status(run["manifest"] | {"status": status}) for status in run["statuses"]]
    assert [phase for phase, _ in groupby(verdict.phase for verdict in verdicts)] == phases.split()
    assert verdicts[-1].reason == reason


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
    examples = [
        submission.document
        for path in sorted(shared_path("upstream/schedulers/examples/volcano").iterdir())
        for submission in read_submissions(path.read_text())
        if path.name not in WRONG
    ]
    for manifest in VALID + examples:
        if target is PODS and {code for _, code in found(check(manifest, PODS).errors)} == {"needs_volcano"}:
            continue
        for obj in render(manifest, target).objects():
            obj["metadata"]["namespace"] = "volcano"
            stored = kube.create(kube.path(obj).rpartition("/")[0], obj, dryRun="All")
            assert stored["metadata"]["uid"]
            if obj["kind"] == "Job":
                assert check(stored, target).errors == []
