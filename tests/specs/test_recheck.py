"""A job that was stored under one target, and runs under another."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from jobsvc.specs.kinds import find_kind, kind_names
from jobsvc.specs.pipeline import check_job, plan_job, recheck_job
from jobsvc.specs.policy import Policy
from jobsvc.specs.render import render_job
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.target import Backend, GangScheduler, Target
from tests.manifests import batch_job, elastic_job, pytorch_job
from tests.shared_data import shared_files
from tests.specs.builders import IDENTITY, OPERATOR, PODS, check, found
from tests.specs.gang_builders import group, saying, under, yunikorn
from tests.specs.mpi.builders import V1, V2BETA1, VERSIONS, job_in, mpi_job, serving
from tests.specs.volcano.jobs import task, volcano_job

EXAMPLES = Path(__file__).parents[2] / "examples"
POLICIES = {
    "no policy": None,
    "strict": Policy(
        pod_security="restricted",
        allowed_queues=["ml"],
        allowed_registries=["sandbox.local", "registry.example.com"],
    ),
}
WAITS_FOR_MASTER = volcano_job(
    "a",
    task("master"),
    task("worker"),
    plugins={"pytorch": ["--wait-master-enabled=true", "--wait-master-image=example.org/wait:1"]},
)
NEEDS_VOLCANO = volcano_job("a", task("main"), networkTopology={"highestTierAllowed": 1})
QUEUE_LABEL = saying({"queue": "theirs"})
JOBS = {
    "batch": batch_job(),
    "pytorch": pytorch_job(workers=2),
    "elastic": elastic_job(),
    **{f"mpi {version}": job_in(version) for version in VERSIONS},
    "mpi whose launcher works": mpi_job({"spec.runLauncherAsWorker": True}),
    "mpi whose launcher waits": mpi_job({"spec.launcherCreationPolicy": "WaitForWorkersReady"}),
    "an image that Volcano adds": WAITS_FOR_MASTER,
    "a field that only Volcano reads": NEEDS_VOLCANO,
    "a queue that only YuniKorn reads": QUEUE_LABEL,
    "task groups": yunikorn(),
    "a task group below the default requests": yunikorn(
        group(minResource={"nvidia.com/gpu": 1}), pod={"resources": {"nvidia.com/gpu": 1}}
    ),
}
TEXTS = {name: json.dumps(job) for name, job in JOBS.items()} | {
    path.name: path.read_text() for path in sorted(EXAMPLES.glob("*.yaml"))
}


def targets_for(submission):
    """Each of its kind's operators, all of them and none, under each gang scheduler."""
    kind = find_kind(check_job(submission, OPERATOR).manifest)
    keys = tuple(resource.key for resource in kind.resources) if kind else ()
    backends = [Target("team", list(served)) for served in sorted({(), keys, *zip(keys)})]
    backends.append(Target("team", list(keys), prefer_pods=True))
    return [under(scheduler.value, backend) for backend in backends for scheduler in GangScheduler]


def stored(checked):
    """As text, and without the order of its keys."""
    return json.dumps([checked.manifest, checked.config_maps], sort_keys=True)


def objects(manifest, plan):
    """Of a Secret only the metadata, as its keys are new each time."""
    rendered = render_job(manifest, plan, IDENTITY).objects()
    return [obj["metadata"] if obj["kind"] == "Secret" else obj for obj in rendered]


def compare_under_every_pair_of_targets(submission, policy):
    """Returns how many targets accept the job."""
    if "generateName" in (metadata := submission.document.get("metadata", {})):
        metadata["name"] = "generated"
    targets = targets_for(submission)
    submitted = [check_job(submission, target, policy=policy) for target in targets]
    accepted = [stored(checked) for checked in submitted if checked.plan]
    for text in set(accepted):
        manifest, config_maps = json.loads(text)
        for target, fresh in zip(targets, submitted, strict=True):
            errors = recheck_job(manifest, config_maps, target, policy=policy)
            assert sorted(found(errors)) == sorted(found(fresh.errors)), target
            if not errors:
                later = objects(manifest, plan_job(manifest, config_maps, target))
                assert later == objects(fresh.manifest, fresh.plan), target
        assert [manifest, config_maps] == json.loads(text)
    return len(accepted)


def test_the_jobs_are_of_every_kind():
    assert {
        check_job(job, OPERATOR).kind for text in TEXTS.values() for job in read_submissions(text)
    } == set(kind_names())


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("name", TEXTS)
def test_a_stored_job_fares_as_a_new_one_would(name, policy):
    for submission in read_submissions(TEXTS[name]):
        assert compare_under_every_pair_of_targets(submission, POLICIES[policy])


@pytest.mark.parametrize("path", shared_files("upstream/*/examples/*/*.yaml"))
def test_a_stored_upstream_example_fares_as_a_new_one_would(path):
    policy = Policy(allowed_queues=["*"], allowed_priority_classes=["*"], allowed_tolerations=["*"])
    for submission in read_submissions(path.read_text()):
        is_valid = bool(check_job(submission, OPERATOR, policy=policy).plan)
        assert bool(compare_under_every_pair_of_targets(submission, policy)) is is_valid


def apart_from(namespace):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {}, "namespaces": [namespace]}
    return saying(
        pod={"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}
    )


@pytest.mark.parametrize(
    ("job", "before", "after", "code"),
    [
        pytest.param(QUEUE_LABEL, OPERATOR, under("yunikorn"), "queue_not_allowed", id="YuniKorn comes"),
        pytest.param(WAITS_FOR_MASTER, PODS, OPERATOR, "registry_not_allowed", id="Volcano comes"),
        pytest.param(
            volcano_job("a", task("main"), queue="old"),
            under("volcano", default_queue="old"),
            under("volcano", default_queue="new"),
            "queue_not_allowed",
            id="another default queue",
        ),
        pytest.param(apart_from("team"), OPERATOR, Target("other"), "affinity_not_allowed", id="it moves"),
    ],
)
def test_a_new_target_lets_no_job_past_the_policy(job, before, after, code):
    policy = POLICIES["strict"]
    checked = check(job, before, policy=policy)

    assert checked.errors == recheck_job(checked.manifest, (), after) == []
    assert [error.code for error in recheck_job(checked.manifest, (), after, policy=policy)] == [code]


def test_the_rules_that_no_target_changes_are_not_applied_again():
    manifest = check(saying(pod={"priorityClassName": "high"}, activeDeadlineSeconds=100)).manifest
    tightened = Policy(allowed_registries=["example.org"], allowed_priority_classes=[], max_run_seconds=10)

    assert recheck_job(manifest, (), OPERATOR, policy=tightened) == []


def test_a_job_that_needs_a_removed_operator_is_told_the_field():
    errors = recheck_job(check(NEEDS_VOLCANO).manifest, (), PODS)

    assert found(errors) == [("spec.networkTopology", "needs_volcano")]


def test_a_kind_that_this_version_does_not_have_is_an_error():
    manifest = check(batch_job()).manifest | {"kind": "AddedLater"}

    assert found(recheck_job(manifest, (), OPERATOR)) == [("kind", "unsupported_kind")]


def test_mpi_operator_gets_no_launcher_creation_policy_that_the_user_did_not_give():
    manifest = check(mpi_job(), PODS).manifest
    owner = render_job(manifest, plan_job(manifest, (), serving(V2BETA1)), IDENTITY).owner

    assert "launcherCreationPolicy" not in owner["spec"]


def test_a_launcher_stored_without_a_token_is_not_given_to_an_operator_that_needs_one():
    before = serving(V1, allow_tokens=False)
    manifest = check(mpi_job(version=V1), before, policy=Policy()).manifest

    assert plan_job(manifest, (), replace(before, allow_tokens=True)).backend is Backend.PODS
