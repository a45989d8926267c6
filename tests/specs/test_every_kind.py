"""What holds for every kind, on either backend and under every gang scheduler."""

import itertools
import re
from dataclasses import replace
from pathlib import Path

import pytest

from jobsvc.specs.kinds import find_kind, job_resources, kind_names
from jobsvc.specs.pipeline import check_job
from jobsvc.specs.render import owned_by, render_job, resource_of
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.target import GangScheduler, Target
from sandbox.kube import KubeError
from sandbox.waiting import wait_for
from tests.shared_data import shared_files, shared_path
from tests.specs.builders import IDENTITY
from tests.specs.gang_builders import OFFLINE

EXAMPLES = Path(__file__).parents[2] / "examples"
UPSTREAM = "upstream/*/examples/*/*.yaml"
# The API server cannot serve these two at once, as both are mpijobs.kubeflow.org.
MPI_CRDS = {"kubeflow.org/v2beta1": "*_v2beta1.yaml.gz", "kubeflow.org/v1": "mpijobs.kubeflow.org_v1.yaml.gz"}


@pytest.mark.parametrize("path", shared_files("cases/*.yaml"))
def test_a_case_gets_its_verdict_and_names_its_field(path):
    header = dict(re.findall(r"^# (expect|field): (.*)", path.read_text(), re.MULTILINE))
    (submission,) = read_submissions(path.read_text())
    checked = check_job(submission, OFFLINE)
    assert ("reject" if checked.errors else "warn" if checked.warnings else "accept") == header["expect"]
    findings = checked.errors or checked.warnings
    assert not findings or any(header["field"] in str(finding.path) for finding in findings)


@pytest.mark.parametrize("path", shared_files(UPSTREAM))
def test_an_upstream_example_is_valid_or_of_an_unsupported_kind(path):
    for submission in read_submissions(path.read_text()):
        codes = [error.code for error in check_job(submission, OFFLINE).errors]
        if find_kind(submission.document):
            assert bool(codes) == path.name.startswith("invalid-"), codes
        else:
            assert codes == ["unsupported_kind"]


@pytest.fixture(scope="module")
def jobs():
    """Ours and upstream's, by name."""
    paths = [*EXAMPLES.glob("*.yaml"), *shared_path(".").glob(UPSTREAM)]
    named = {
        f"{path.parent.name}/{path.name}[{index}]": submission
        for path in sorted(paths)
        for index, submission in enumerate(read_submissions(path.read_text()))
    }
    return {name: job for name, job in named.items() if check_job(job, OFFLINE).plan}


def renderings(jobs, target):
    """Also yields the combinations that are refused, with their errors."""
    for (name, job), scheduler in itertools.product(jobs.items(), GangScheduler):
        checked = check_job(job, replace(target, gang_scheduler=scheduler))
        rendering = checked.plan and render_job(checked.manifest, checked.plan, IDENTITY)
        yield name, scheduler, checked, rendering


def refusals_by_server(kube, rendering):
    def create(obj):
        resource = resource_of(obj)
        base = f"/apis/{resource.api_version}" if "/" in resource.api_version else "/api/v1"
        return kube.create(f"{base}/namespaces/default/{resource.plural}", obj, dryRun="All")

    owner, *rest = rendering.objects()
    # A role's pods differ only in their index.
    samples = {(obj["kind"], re.sub("-[0-9]+$", "", obj["metadata"]["name"])): obj for obj in rest}
    try:
        created = create(owner)
        for obj in samples.values():
            create(owned_by(obj, created))
    except KubeError as error:
        return [str(error)]
    return []


def test_the_api_server_accepts_every_kind_on_every_backend_under_every_scheduler(jobs, make_control_plane):
    crds, kube = shared_path("upstream"), make_control_plane().kube
    kube.create_namespace("default")
    for path in crds.glob("*/crds/*"):
        if not path.name.startswith("mpijobs.kubeflow.org"):
            kube.install_crd(path)
    others = [
        each.key
        for each in job_resources()
        if not each.key.startswith("kubeflow.org/") or each.kind != "MPIJob"
    ]
    mpi_crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/mpijobs.kubeflow.org"
    faults, tried = [], set()

    def submit_all(target, wanted=lambda plan: True):
        for name, scheduler, checked, rendering in renderings(jobs, target):
            if rendering and wanted(rendering.plan):
                tried.add((checked.kind, rendering.plan.owner.key, scheduler))
                faults.extend((name, scheduler, fault) for fault in refusals_by_server(kube, rendering))

    submit_all(Target(served=[]))
    submit_all(Target(served=others), lambda plan: plan.owner.kind != "Service")
    for version, pattern in MPI_CRDS.items():
        kube.delete(mpi_crd)
        wait_for(lambda: not kube.find(mpi_crd), 60, "the other MPIJob to go")
        kube.install_crd(next(crds.glob(f"*/crds/{pattern}")))
        submit_all(Target(served=[f"{version}/mpijobs"]), lambda plan: plan.owner.kind == "MPIJob")

    assert faults == []
    with_crds = [*others, *(f"{version}/mpijobs" for version in MPI_CRDS)]
    assert {owner for _, owner, _ in tried} == {*with_crds, "v1/services"}
    on_pods = {
        (kind, scheduler) for kind, owner, scheduler in tried if owner in ("v1/services", "batch/v1/jobs")
    }
    assert on_pods == set(itertools.product(kind_names(), GangScheduler))


@pytest.mark.parametrize("resource", [None, *job_resources()], ids=lambda each: each.key if each else "pods")
def test_only_kueue_with_an_operator_that_it_cannot_manage_is_refused(jobs, resource):
    managed = {"batch/v1", "kubeflow.org/v1", "kubeflow.org/v2beta1"}
    target = Target(served=[resource.key] if resource else [])
    for name, scheduler, checked, rendering in renderings(jobs, target):
        codes = {error.code for error in checked.errors}
        if rendering and scheduler is GangScheduler.KUEUE:
            assert rendering.owner["apiVersion"] in {*managed, "v1"}, name
        elif "unsupported_gang" in codes:
            assert (scheduler, resource.api_version in managed) == (GangScheduler.KUEUE, False), name
        elif codes:
            # The backend's own limits are the same under every scheduler.
            assert codes == {error.code for error in check_job(jobs[name], target).errors}, name
