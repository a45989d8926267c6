"""What holds for every kind, on either backend and under every gang scheduler."""

import json
import re
from collections import namedtuple
from dataclasses import replace
from itertools import groupby, product
from pathlib import Path

import pytest

from jobsvc.specs.kinds import job_resources, kind_names, kind_of, read_status
from jobsvc.specs.pipeline import check_job
from jobsvc.specs.render import render_job
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.target import GangScheduler, Target
from sandbox.kube import KubeError
from sandbox.waiting import wait_for
from tests.shared_data import shared_files, shared_path
from tests.specs.builders import IDENTITY, PODS, check, found
from tests.specs.gang_builders import OFFLINE
from tests.specs.judge import Judge

EXAMPLES = Path(__file__).parents[2] / "examples"
UPSTREAM = "upstream/*/examples/*/*.yaml"
SAMPLES = "upstream/kinds/samples/[jt]*/*.yaml"
# The API server cannot serve these two at once, as both are mpijobs.kubeflow.org.
MPI_CRDS = {"kubeflow.org/v2beta1": "*_v2beta1.yaml.gz", "kubeflow.org/v1": "mpijobs.kubeflow.org_v1.yaml.gz"}
WRONG = {
    "kueue-pod-group.yaml": [("kind", "unsupported_kind")],
    "invalid-duplicate-task-name.yaml": [("spec.tasks[1].name", "duplicate")],
    # A pod's field is priorityClassName. A lenient client drops this one, and with it the example's point.
    "elastic.yaml": [(f"spec.tasks[{n}].template.spec.priorityClass", "unknown_field") for n in range(2)],
}
RECORDED = {
    "mpi-succeeds": "starting running succeeded",
    "mpi-launcher-fails": "starting running failed:backoff_limit_exceeded",
    "pytorch-succeeds": "starting running succeeded",
    "pytorch-elastic": "starting running succeeded",
    "pytorch-worker-fails": "starting running failed:pod_failed",
    "pytorch-backoff-limit": "starting running failed:backoff_limit_exceeded",
    "pytorch-deadline": "starting running failed:deadline_exceeded",
    "pytorch-suspend-resume": "starting running starting:waiting_for_admission starting running succeeded",
    "volcano-succeeds": "starting running succeeded",
    "volcano-lead-task-completes": "starting running succeeded",
    "volcano-fails": "starting running failed:pod_failed",
    "volcano-restarts-then-fails": "starting running starting running failed:backoff_limit_exceeded",
    "volcano-gang-does-not-fit": "starting",
}


@pytest.mark.parametrize("path", shared_files("cases/*.yaml"))
def test_a_case_gets_its_verdict_and_names_its_field(path):
    header = dict(re.findall(r"^# (expect|field): (.*)", path.read_text(), re.MULTILINE))
    (submission,) = read_submissions(path.read_text())
    checked = check_job(submission, OFFLINE)
    assert ("reject" if checked.errors else "warn" if checked.warnings else "accept") == header["expect"]
    assert all(header["field"] in str(finding.path) for finding in checked.errors or checked.warnings)


@pytest.mark.parametrize("target", [OFFLINE, PODS], ids=["operator", "pods"])
@pytest.mark.parametrize("path", shared_files(UPSTREAM))
def test_an_upstream_example_is_valid_unless_it_is_wrong(path, target):
    for submission in read_submissions(path.read_text()):
        assert found(check_job(submission, target).errors) == WRONG.get(path.name, [])


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.name)
def test_our_own_example_draws_no_warning(path):
    checked = check(path.read_text(), OFFLINE)
    assert checked.errors + checked.warnings == []


@pytest.mark.parametrize("path", shared_files("upstream/*/recorded/*.json"))
def test_every_recorded_status_has_its_phase(path):
    recording = json.loads(path.read_text())
    verdicts = [read_status(recording["manifest"] | {"status": status}) for status in recording["statuses"]]
    phases = groupby(f"{verdict.phase}:{verdict.reason or ''}".rstrip(":") for verdict in verdicts)
    assert [phase for phase, _ in phases] == RECORDED[path.stem].split()
    assert read_status(recording["manifest"]).phase == "starting"


Sample = namedtuple("Sample", "submission kind")


@pytest.fixture(scope="module")
def jobs():
    """Ours and upstream's, by name."""
    paths = [*EXAMPLES.glob("*.yaml"), *shared_path(".").glob(UPSTREAM), *shared_path(".").glob(SAMPLES)]
    named = {
        f"{path.parent.name}/{path.name}[{index}]": submission
        for path in sorted(paths)
        for index, submission in enumerate(read_submissions(path.read_text()))
    }
    checked = {name: check_job(job, OFFLINE) for name, job in named.items()}
    return {name: Sample(named[name], kind_of(each.manifest)) for name, each in checked.items() if each.plan}


def renderings(jobs, target):
    """Of the jobs whose kind the target serves, or of all if it serves none. Some are refused."""
    for (name, job), scheduler in product(jobs.items(), GangScheduler):
        if target.served and not any(each.key in target.served for each in job.kind.resources):
            continue
        checked = check_job(job.submission, replace(target, gang_scheduler=scheduler))
        rendering = checked.plan and render_job(checked.manifest, checked.plan, IDENTITY)
        yield name, scheduler, checked, rendering


def test_the_api_server_accepts_every_kind_on_every_backend_under_every_scheduler(jobs, make_control_plane):
    crds, kube = shared_path("upstream"), make_control_plane().kube
    kube.create_namespace("default")
    # One of upstream's samples names it.
    kube.create("/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "training-sa"}})
    for path in crds.glob("*/crds/*"):
        if not path.name.startswith("mpijobs.kubeflow.org"):
            kube.install_crd(path)
    others = [
        each.key
        for each in job_resources()
        if not each.key.startswith("kubeflow.org/") or each.kind != "MPIJob"
    ]
    mpi_crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/mpijobs.kubeflow.org"
    judge, faults, tried = Judge(kube), [], set()

    def submit_all(target):
        for name, scheduler, checked, rendering in renderings(jobs, target):
            if rendering:
                tried.add((checked.kind, rendering.plan.owner.key, scheduler))
                try:
                    judge.create_all(rendering)
                except KubeError as error:
                    faults.append((name, scheduler, str(error)))

    submit_all(Target(served=[]))
    submit_all(Target(served=others))
    for version, pattern in MPI_CRDS.items():
        kube.delete(mpi_crd)
        wait_for(lambda: not kube.find(mpi_crd), 60, "the other MPIJob to go")
        kube.install_crd(next(crds.glob(f"*/crds/{pattern}")))
        submit_all(Target(served=[f"{version}/mpijobs"]))

    assert faults == []
    with_crds = [*others, *(f"{version}/mpijobs" for version in MPI_CRDS)]
    assert {owner for _, owner, _ in tried} == {*with_crds, "v1/services"}
    on_pods = {
        (kind, scheduler) for kind, owner, scheduler in tried if owner in ("v1/services", "batch/v1/jobs")
    }
    assert on_pods == set(product(kind_names(), GangScheduler))


@pytest.mark.parametrize("resource", [None, *job_resources()], ids=lambda each: each.key if each else "pods")
def test_only_kueue_with_an_operator_that_it_cannot_manage_is_refused(jobs, resource):
    managed = {"batch/v1", "kubeflow.org/v1", "kubeflow.org/v2beta1", "jobset.x-k8s.io/v1alpha2"}
    target = Target(served=[resource.key] if resource else [])
    for name, scheduler, checked, rendering in renderings(jobs, target):
        codes = {error.code for error in checked.errors}
        if rendering and scheduler is GangScheduler.KUEUE:
            assert rendering.owner["apiVersion"] in {*managed, "v1"}, name
        elif "unsupported_gang" in codes:
            assert (scheduler, resource.api_version in managed) == (GangScheduler.KUEUE, False), name
        elif codes:
            # The backend's own limits are the same under every scheduler.
            assert codes == {error.code for error in check_job(jobs[name].submission, target).errors}, name
