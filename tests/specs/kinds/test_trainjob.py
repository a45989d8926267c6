"""A TrainJob's runtime, its expansion, and where what is found in that is reported."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from jobsvc.specs.changes import with_changes
from jobsvc.specs.pipeline import check_job
from jobsvc.specs.policy import Policy
from jobsvc.specs.reading import UnreadableError
from jobsvc.specs.render import render_job
from jobsvc.specs.resources import job_gpus
from jobsvc.specs.submissions import read_submissions
from tests.shared_data import shared_files
from tests.specs.builders import (
    GONE,
    IDENTITY,
    OPERATOR,
    PODS,
    check,
    config_map,
    edited,
    found,
    pods_of,
    render,
)
from tests.specs.gang_builders import under
from tests.specs.kinds.builders import jobset, patch, replicated, runtime, train_job, variables

INDEX = "metadata.annotations['batch.kubernetes.io/job-completion-index']"
HOST = "train-node-0-0.train"
GPUS = {"limits": {"nvidia.com/gpu": 4}}
PATCHED = "spec.runtimePatches[0].trainingRuntimeSpec.template.spec.replicatedJobs[0]"
RUNTIME_POD = "spec.template.spec.replicatedJobs[0].template.spec.template.spec"


def torch(processes):
    return {
        "PET_NNODES": "2",
        "PET_NPROC_PER_NODE": processes,
        "PET_NODE_RANK": INDEX,
        "PET_MASTER_ADDR": HOST,
        "PET_MASTER_PORT": "29500",
    }


VARIABLES = {
    "torch on CPUs": (train_job(resourcesPerNode={"limits": {"cpu": "2500m"}}), torch("3")),
    "torch on GPUs": (train_job(resourcesPerNode=GPUS), torch("auto")),
    "torch as asked": (train_job(numProcPerNode=5), torch("5")),
    "jax": (
        train_job("jax-distributed"),
        {"JAX_NUM_PROCESSES": "2", "JAX_PROCESS_ID": INDEX, "JAX_COORDINATOR_ADDRESS": f"{HOST}:29500"},
    ),
    "xgboost": (
        train_job("xgboost-distributed", resourcesPerNode=GPUS),
        {
            "DMLC_TRACKER_URI": HOST,
            "DMLC_TRACKER_PORT": "29500",
            "DMLC_TASK_ID": INDEX,
            "DMLC_NUM_WORKER": "8",
        },
    ),
}


@pytest.mark.parametrize(("job", "expected"), VARIABLES.values(), ids=VARIABLES)
def test_variables_are_the_same_on_both_backends(job, expected):
    assert variables(pods_of(job)["train-node-0-1"]) == expected | {"JOB_COMPLETION_INDEX": "1"}
    assert variables(render(job, OPERATOR).templates["node"]) == expected


def test_the_controller_gets_the_jobset_that_policy_and_quota_judged():
    job = train_job(numNodes=3, resourcesPerNode=GPUS, spec={"activeDeadlineSeconds": 60, "suspend": True})
    checked = check(job, policy=Policy())
    owner = render_job(checked.manifest, checked.plan, IDENTITY).owner

    (node,) = owner["spec"]["replicatedJobs"]
    assert (checked.kind, owner["kind"], job_gpus(checked.plan)) == ("TrainJob", "JobSet", 12)
    assert (checked.plan.run.deadline_seconds, checked.plan.run.suspend) == (60, True)
    assert node["template"]["spec"]["parallelism"] == 3
    assert node["template"]["spec"]["template"]["spec"]["automountServiceAccountToken"] is False


def test_the_files_runtime_goes_before_the_clusters_and_that_before_ours():
    def image(documents, *of_cluster):
        (submission,) = read_submissions(json.dumps(documents))
        plan = check_job(submission, PODS, definitions=of_cluster).plan
        return plan.roles[0].template["spec"]["containers"][0]["image"]

    sent, stored = (
        edited({f"{RUNTIME_POD}.containers[0].image": name}, runtime()) for name in ("sent:1", "stored:1")
    )
    assert image([train_job(), sent], stored) == "sent:1"
    assert image([train_job()], stored) == "stored:1"
    assert image([train_job()]).startswith("pytorch/pytorch:")


def test_each_job_of_a_file_keeps_its_runtime_and_that_ones_config_map():
    mounting = edited(
        {f"{RUNTIME_POD}.volumes": [{"name": "code", "configMap": {"name": "code"}}]}, runtime()
    )
    documents = [train_job(name="one"), mounting, config_map(), train_job("jax-distributed", "two")]

    one, two = (read_submissions(each.source)[0] for each in read_submissions(json.dumps(documents)))

    assert (one.definitions, one.config_maps) == ((mounting,), (config_map(),))
    assert (two.definitions, two.config_maps) == ((), ())


def test_a_runtime_of_another_kind_is_not_passed_over_for_ours():
    with pytest.raises(UnreadableError, match="no job in the file refers to"):
        check([train_job(), runtime(kind="TrainingRuntime")])


def test_a_runtime_may_leave_the_image_to_its_job():
    without = edited({f"{RUNTIME_POD}.containers[0].image": GONE}, runtime())
    assert check([train_job(image="mine:1"), without]).errors == []


def test_patches_and_the_trainer_merge_by_key():
    base = {
        "env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}],
        "resources": {"limits": {"cpu": 1}},
    }
    source = edited({f"{RUNTIME_POD}.containers[0].{key}": value for key, value in base.items()}, runtime())
    mount = {"name": "data", "mountPath": "/data"}
    change = patch(
        volumes=[{"name": "data", "emptyDir": {}}], containers=[{"name": "node", "volumeMounts": [mount]}]
    )

    pod = pods_of([train_job(env=[{"name": "A", "value": "3"}], resourcesPerNode=GPUS, spec=change), source])[
        "train-node-0-0"
    ]

    (container,) = pod["spec"]["containers"]
    assert {"A": "3", "B": "2"}.items() <= variables(pod).items()
    assert container["resources"]["limits"] == {"cpu": 1, "nvidia.com/gpu": 4}
    assert container["volumeMounts"] == [mount]


def test_a_resubmissions_variables_and_secrets_reach_every_node():
    changed = with_changes(train_job("deepspeed-distributed"), {"env": {"LR": "1"}, "secret_env": ["wandb"]})

    pods = pods_of(changed).values()

    assert [variables(pod)["LR"] for pod in pods] == ["1", "1"]
    assert [pod["spec"]["containers"][0]["envFrom"] for pod in pods] == [
        [{"secretRef": {"name": "wandb"}}]
    ] * 2


NARROW = Policy(allowed_registries=["sandbox.local"])
ROOTED = edited({f"{RUNTIME_POD}.hostPID": True}, runtime())
REFUSED = {
    "a huge runtime": ([train_job(), runtime(replicated("node", "x" * 2**18))], "runtime.spec", "too_large"),
    "no such runtime": ([train_job("mine")], "spec.runtimeRef.name", "unknown_runtime"),
    "ours are cluster-wide": ([train_job(kind="TrainingRuntime")], "spec.runtimeRef.name", "unknown_runtime"),
    "no nodes": ([train_job(numNodes=0), runtime()], "spec.trainer.numNodes", "too_small"),
    "a name too long for its pods": ([train_job(name="a" * 49), runtime()], "metadata.name", "invalid_name"),
    "the runtime's variable": (
        [train_job(env=[{"name": "PET_NNODES", "value": "1"}]), runtime()],
        "spec.trainer.env[0].name",
        "reserved",
    ),
    "a request above its limit": (
        [train_job(resourcesPerNode={"requests": {"cpu": 2}, "limits": {"cpu": 1}}), runtime()],
        "spec.trainer.resourcesPerNode.requests.cpu",
        "above_limit",
    ),
    "a patch of no job": (
        [train_job(spec=patch("nodes")), runtime()],
        f"{PATCHED}.name",
        "unknown_reference",
    ),
    "no initializer": (
        [train_job(spec={"initializer": {"model": {"storageUri": "hf://a"}}}), runtime()],
        "spec.initializer.model",
        "unknown_reference",
    ),
    "flux": ([train_job(), runtime(mlPolicy={"flux": {}})], "runtime.spec.mlPolicy.flux", "unsupported"),
    "torchtune's recipes": (
        [train_job(command=["tune", "run"]), runtime()],
        "spec.trainer.command",
        "unsupported",
    ),
}


@pytest.mark.parametrize(("documents", "field", "code"), REFUSED.values(), ids=REFUSED)
def test_refusals(documents, field, code):
    assert found(check(documents).errors) == [(field, code)]


FORBIDDEN = {
    "spec.trainer.image": [train_job()],
    f"runtime.{RUNTIME_POD}.hostPID": [train_job(), ROOTED],
    f"{PATCHED}.template.spec.template.spec.serviceAccountName": [
        train_job(spec=patch(serviceAccountName="admin")),
        runtime(),
    ],
}


@pytest.mark.parametrize(("field", "documents"), FORBIDDEN.items(), ids=FORBIDDEN)
def test_policy_names_the_place_where_a_value_was_written(field, documents):
    assert [str(error.path) for error in check(documents, policy=NARROW).errors] == [field]


def test_an_error_in_a_runtime_has_the_runtimes_line():
    text = yaml.safe_dump_all([train_job(), ROOTED])
    (submission,) = read_submissions(text)
    (error,) = check_job(submission, PODS, policy=NARROW).errors

    assert "hostPID" in text.splitlines()[submission.locate(error.path)[0] - 1]


def test_a_script_without_torchrun_is_warned_of():
    warnings = found(check(train_job(command=["python", "train.py"])).warnings)
    assert ("spec.trainer.command", "no_rendezvous") in warnings


def test_the_trainer_leads_and_starts_after_its_initializer():
    fetch = replicated("dataset-initializer", step="dataset-initializer")
    fetch = edited({"template.spec.template.spec.containers[0].name": "dataset-initializer"}, fetch)
    source = runtime(fetch, replicated("node", step="trainer", after={"dataset-initializer": "Complete"}))
    documents = [
        train_job(spec={"initializer": {"dataset": {"storageUri": "s3://a", "secretRef": {"name": "s3"}}}}),
        source,
    ]

    lead, _ = check(documents, PODS).plan.roles
    fetcher = pods_of(documents)["train-dataset-initializer-0-0"]

    assert (lead.name, lead.starts_after.quorums[0].must_succeed) == ("node", True)
    assert variables(fetcher)["STORAGE_URI"] == "s3://a"
    assert fetcher["spec"]["containers"][0]["envFrom"] == [{"secretRef": {"name": "s3"}}]


@pytest.mark.parametrize("target", [PODS, OPERATOR], ids=["pods", "operator"])
@pytest.mark.parametrize(
    ("nodes", "hosts"), [(1, ["launcher-0-0"]), (3, ["node-0-0", "node-0-1", "launcher-0-0"])]
)
def test_mpi_has_as_many_hosts_as_nodes(target, nodes, hosts):
    rendering = render(train_job("deepspeed-distributed", numNodes=nodes, resourcesPerNode=GPUS), target)

    keys, hostfile = rendering.companions
    assert hostfile["data"]["hostfile"].splitlines() == [f"train-{host}.train slots=4" for host in hosts]
    assert (keys["metadata"]["name"], job_gpus(rendering.plan)) == ("train-ssh", 4 * nodes)


def test_a_launcher_that_is_no_node_gets_no_gpus():
    source = runtime(replicated("node"), replicated("launcher", step="trainer"), mlPolicy={"mpi": {}})
    plan = check([train_job(command=["mpirun", "train"], resourcesPerNode=GPUS), source]).plan

    assert ([role.replicas for role in plan.roles], job_gpus(plan)) == ([1, 2], 8)


def test_a_pod_group_policy_becomes_the_clusters_gang():
    documents = [train_job(numNodes=4), runtime(podGroupPolicy={"volcano": {}})]

    (group,) = render(documents, under("coscheduling")).companions

    assert (group["apiVersion"], group["spec"]["minMember"]) == ("scheduling.x-k8s.io/v1alpha1", 4)
    assert ("runtime.spec.podGroupPolicy.volcano", "no_gang") in found(check(documents).warnings)


@pytest.mark.parametrize("target", [PODS, OPERATOR], ids=["pods", "operator"])
@pytest.mark.parametrize("path", shared_files("upstream/kinds/runtimes/*.yaml"))
def test_upstreams_runtime_runs_a_job(path, target):
    source = yaml.safe_load(path.read_text())
    assert render([train_job(source["metadata"]["name"]), source], target).objects()


WRONG = {
    # Neither the file nor the stock runtimes have theirs.
    "flux-lammps.yaml": [("spec.runtimeRef.name", "unknown_runtime")],
    "patches-from-docs.yaml": [("spec.runtimeRef.name", "unknown_runtime")],
    # Its claim would outlive the job, outside any quota.
    "single-pvc.yaml": [("spec.volumeClaimPolicies[1].retentionPolicy.whenDeleted", "unsupported")],
}


@pytest.mark.parametrize("target", [PODS, OPERATOR], ids=["pods", "operator"])
@pytest.mark.parametrize("path", shared_files("upstream/kinds/samples/[jt]*/*.yaml"))
def test_upstreams_sample_is_accepted_or_has_its_reason(path, target):
    assert found(check(path.read_text(), target).errors) == WRONG.get(path.name, [])


def places(value, path=()):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*path, key)
        if isinstance(item, dict | list):
            yield from places(item, (*path, key))


STEPS = replicated("node"), replicated("launcher", step="trainer", after={"node": "Ready"})
FILES = [
    [
        train_job(env=[{"name": "A"}], spec=patch(containers=[{"name": "node", "env": []}])),
        runtime(podGroupPolicy={"volcano": {}}),
    ],
    [train_job(), runtime(*STEPS, mlPolicy={"mpi": {"runLauncherAsNode": True}, "numNodes": 1})],
    [
        jobset(
            *STEPS,
            coordinator={"replicatedJob": "node", "podIndex": 0},
            failurePolicy={"rules": [{"action": "FailJobSet", "targetReplicatedJobs": ["node"]}]},
            volumeClaimPolicies=[{"templates": [{"metadata": {"name": "a"}, "spec": {}}]}],
        )
    ],
]
DAMAGE = st.one_of(st.tuples(st.just(file), st.sampled_from(list(places(file)))) for file in FILES)


@settings(derandomize=True, deadline=None, max_examples=600)
@given(DAMAGE, st.sampled_from([GONE, None, "", "x", 0, 2, -1, True, [], [{}], {}, {"x": 1}]))
def test_damage_gives_errors_or_a_job_that_renders(damage, value):
    file, (*parents, last) = damage
    holder = documents = json.loads(json.dumps(file))
    for step in parents:
        holder = holder[step]
    if value is GONE:
        del holder[last]
    else:
        holder[last] = value
    try:
        submissions = read_submissions(json.dumps(documents))
    except UnreadableError:
        return
    for submission in submissions:
        checked = check_job(submission, PODS, policy=Policy())
        assert checked.errors or render_job(checked.manifest, checked.plan, IDENTITY).objects()
