import json

from hypothesis import given
from hypothesis import strategies as st

from jobsvc.specs.pipeline import plan_job
from jobsvc.specs.resources import job_requests
from jobsvc.specs.target import GangScheduler
from tests.specs.builders import PODS, check, found
from tests.specs.mpi.builders import GPU, KUBEDL, V1ALPHA1, V2BETA1, VERSIONS, legacy_job, mpi_job, serving
from tests.specs.mpi.test_advice import TOO_MANY, WARNED, runs
from tests.specs.mpi.test_rules import FORM
from tests.specs.mpi.test_upstream import JOBS
from tests.specs.test_properties import damaged, run, seeded

COUNTS = st.integers(0, 9)
LEGACY_FIELDS = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(
            ["gpus", "gpusPerNode", "processingUnits", "processingUnitsPerNode", "replicas"], COUNTS
        ),
        "processingResourceType": st.sampled_from(["cpu", GPU, "amd.com/gpu"]),
        "mpiReplicaSpecs": st.sampled_from(
            [
                {},
                {"worker": {}},
                {"Worker": {"replicas": 0}},
                {"Other": {}},
                mpi_job()["spec"]["mpiReplicaSpecs"],
            ]
        ),
    },
)
DOCUMENTS = st.one_of(
    st.sampled_from([*JOBS, FORM | {"gpus": 2, "devices": {"amd.com/gpu": 1}, "env": {"A": "b"}}]),
    st.builds(
        mpi_job, st.sampled_from([edits for edits, _, _ in WARNED.values()]), st.sampled_from(VERSIONS)
    ),
    st.builds(
        lambda fields, v: legacy_job(version=v, **fields), LEGACY_FIELDS, st.sampled_from([V1ALPHA1, KUBEDL])
    ),
)
TARGETS = st.builds(
    lambda served, scheduler: serving(*served, gang_scheduler=scheduler.value),
    st.sampled_from([(), (V2BETA1,), VERSIONS]),
    st.sampled_from(GangScheduler),
)


@seeded
@given(damaged(DOCUMENTS.map(lambda job: [job])), TARGETS)
def test_no_document_raises_and_a_stored_manifest_means_the_same(documents, target):
    for once in run(json.dumps(documents), target):
        stored = json.loads(json.dumps(once.manifest, sort_keys=True))
        twice, plan = check(stored, target), plan_job(stored, (), target)

        assert (twice.errors, twice.changes, twice.manifest) == ([], [], once.manifest)
        assert (plan.owner, plan.run, plan.gang) == (once.plan.owner, once.plan.run, once.plan.gang)
        assert plan.gang.min_members <= sum(role.replicas for role in plan.roles if not role.starts_after)


@seeded
@given(st.integers(1, 200), st.integers(1, 16), st.sampled_from([GPU, "cpu"]))
def test_legacy_sizing_never_loses_a_unit(total, per_node, resource):
    job = legacy_job(processingUnits=total, processingUnitsPerNode=per_node, processingResourceType=resource)
    checked = check(job, PODS)
    if total > per_node and total % per_node:
        assert found(checked.errors) == [("spec.processingUnits", "not_a_multiple")]
    else:
        slots = checked.manifest["spec"]["slotsPerWorker"] * checked.plan.roles[1].replicas
        assert job_requests(checked.plan)[resource] == slots == total


@seeded
@given(
    st.sampled_from(TOO_MANY), st.integers(0, 60), st.integers(0, 9), st.text("-=:$({'\"\\ \n;0²", max_size=5)
)
def test_no_command_raises(script, start, length, noise):
    assert check(mpi_job(runs(script[:start] + noise + script[start + length :]))).errors == []
