"""TFJob, JAXJob, XGBoostJob and PaddleJob: their variables, their rules and their results."""

import json

import pytest

from jobsvc.specs.status.progress import judge_pods
from tests.specs.builders import OPERATOR, PODS, check, edited, found, pods_of, render
from tests.specs.kinds.builders import training_job, variables
from tests.specs.test_progress import pod

TF = "spec.tfReplicaSpecs"
CLUSTER = {"Chief": 1, "PS": 1, "Worker": 2, "Evaluator": 1}


def host(replica):
    return f"train-{replica}.team.svc:2222"


def test_tf_config_is_the_operators_text():
    told = variables(pods_of(training_job("TFJob", {"Worker": 1, "ps": 1}))["train-worker-0"])

    assert told == {
        "TF_CONFIG": '{"cluster":{"ps":["train-ps-0.team.svc:2222"],'
        '"worker":["train-worker-0.team.svc:2222"]},'
        '"task":{"type":"worker","index":0},"environment":"cloud"}'
    }


@pytest.mark.parametrize(
    ("replica", "cluster"),
    [
        ("worker-1", {"worker": {"1": host("worker-1")}, "ps": [host("ps-0")]}),
        ("ps-0", {"worker": {}, "ps": [host("ps-0")]}),
        ("chief-0", {"worker": {}, "ps": []}),
    ],
)
def test_dynamic_workers_know_only_the_parameter_servers(replica, cluster):
    pods = pods_of(training_job("TFJob", CLUSTER, enableDynamicWorker=True))

    config = json.loads(variables(pods[f"train-{replica}"])["TF_CONFIG"])
    assert (config.pop("cluster"), list(config)) == (cluster, ["task"])


def test_each_address_in_tf_config_is_a_service_that_selects_its_pod_alone():
    job = training_job("TFJob", CLUSTER)
    pods, services = pods_of(job), render(job, PODS).companions

    selected = {
        service["metadata"]["name"]: [
            name
            for name, each in pods.items()
            if service["spec"]["selector"].items() <= each["metadata"]["labels"].items()
        ]
        for service in services
    }
    assert selected == {name: [name] for name in pods}
    assert render(job, OPERATOR).companions == []


UNBUFFERED = {"PYTHONUNBUFFERED": "1"}
PADDLE = UNBUFFERED | {"PADDLE_JOB_ID": "train", "PADDLE_NNODES": "3"}
VARIABLES = {
    "a lone TensorFlow pod": ("TFJob", {"Worker": 1, "PS": 0}, "worker-0", {}),
    "jax": (
        "JAXJob",
        {"Worker": 3},
        "worker-2",
        UNBUFFERED
        | {
            "COORDINATOR_PORT": "6666",
            "COORDINATOR_ADDRESS": "train-worker-0",
            "NUM_PROCESSES": "3",
            "PROCESS_ID": "2",
        },
    ),
    "xgboost": (
        "XGBoostJob",
        {"Master": 1, "Worker": 2},
        "worker-1",
        UNBUFFERED
        | {"MASTER_PORT": "9999", "MASTER_ADDR": "train-master-0", "WORLD_SIZE": "3", "RANK": "2"}
        | {"WORKER_PORT": "9999", "WORKER_ADDRS": "train-worker-0,train-worker-1"},
    ),
    "paddle's lead": (
        "PaddleJob",
        {"Master": 1, "Worker": 2},
        "master-0",
        PADDLE
        | {
            "POD_IP_DUMMY": "status.podIP",
            "PADDLE_MASTER": "$(POD_IP_DUMMY):36543",
            "PADDLE_SERVER_NUM": "1",
        },
    ),
    "paddle's worker": (
        "PaddleJob",
        {"Master": 1, "Worker": 2},
        "worker-0",
        PADDLE | {"PADDLE_MASTER": "train-master-0:36543", "PADDLE_TRAINER_NUM": "1"},
    ),
}


@pytest.mark.parametrize(("kind", "roles", "replica", "expected"), VARIABLES.values(), ids=VARIABLES)
def test_variables(kind, roles, replica, expected):
    assert variables(pods_of(training_job(kind, roles))[f"train-{replica}"]) == expected


REFUSED = {
    "a chief and a master": (training_job("TFJob", {"Chief": 1, "Master": 1}), f"{TF}.Master", "conflict"),
    "nothing trains": (training_job("TFJob", {"PS": 2}), f"{TF}.Worker", "required"),
    "two chiefs": (training_job("TFJob", {"Chief": 2}), f"{TF}.Chief.replicas", "invalid_value"),
    "no workers": (training_job("TFJob", {"Worker": 0, "PS": 1}), f"{TF}.Worker.replicas", "too_small"),
    "PS twice": (training_job("TFJob", {"Worker": 1, "PS": 1, "ps": 1}), f"{TF}.ps", "duplicate"),
    "a huge TF_CONFIG": (training_job("TFJob", {"Worker": 3000}), TF, "too_large"),
    "a policy": (
        training_job("TFJob", {"Worker": 1}, successPolicy="All"),
        "spec.successPolicy",
        "invalid_value",
    ),
    "a long name": (training_job("TFJob", CLUSTER, "a" * 52), "metadata.name", "invalid_name"),
    "a master of jax": (training_job("JAXJob", {"Master": 1}), "spec.jaxReplicaSpecs.Master", "unknown_role"),
    "no tracker": (training_job("XGBoostJob", {"Worker": 2}), "spec.xgbReplicaSpecs.Master", "required"),
    "another container": (
        edited(
            {f"{TF}.Worker.template.spec.containers[0].name": "main"}, training_job("TFJob", {"Worker": 1})
        ),
        f"{TF}.Worker.template.spec.containers",
        "missing_container",
    ),
}


@pytest.mark.parametrize(("job", "field", "code"), REFUSED.values(), ids=REFUSED)
def test_refusals(job, field, code):
    assert found(check(job).errors) == [(field, code)]


def test_paddles_elastic_policy_is_named_as_having_no_effect():
    job = training_job("PaddleJob", {"Worker": 2}, elasticPolicy={"maxReplicas": 4})
    assert ("spec.elasticPolicy", "not_honoured") in found(check(job).warnings)


W0, W1, PS, CHIEF, MASTER = "worker-0", "worker-1", "ps-0", "chief-0", "master-0"
PAIR = training_job("TFJob", {"Worker": 2})
ALL_WORKERS = training_job("TFJob", {"Worker": 2}, successPolicy="AllWorkers")
LED = training_job("TFJob", {"Chief": 1, "Worker": 1, "PS": 1})
DYNAMIC = training_job("TFJob", {"Chief": 1, "Worker": 1, "PS": 1}, enableDynamicWorker=True)
BOOSTED = training_job("XGBoostJob", {"Master": 1, "Worker": 1}, restart="OnFailure")
RESULTS = {
    "worker 0 is done": (PAIR, [pod(W0, 0), pod(W1)], "succeeded"),
    "only worker 1 is done": (PAIR, [pod(W0), pod(W1, 0)], "running"),
    "one of all workers": (ALL_WORKERS, [pod(W0, 0), pod(W1)], "running"),
    "all workers": (ALL_WORKERS, [pod(W0, 0), pod(W1, 0)], "succeeded"),
    "the chief is done": (LED, [pod(CHIEF, 0), pod(W0), pod(PS)], "succeeded"),
    "a chief's worker is done": (LED, [pod(CHIEF), pod(W0, 0), pod(PS)], "running"),
    "a worker fails": (LED, [pod(CHIEF), pod(W0, 1), pod(PS)], "failed"),
    "a dynamic worker fails": (DYNAMIC, [pod(CHIEF), pod(W0, 1), pod(PS)], "running"),
    "its parameter server fails": (DYNAMIC, [pod(CHIEF), pod(W0), pod(PS, 1)], "failed"),
    "one process of jax": (training_job("JAXJob", {"Worker": 2}), [pod(W0, 0), pod(W1)], "running"),
    "xgboost's master is done": (BOOSTED, [pod(MASTER, 0), pod(W0)], "succeeded"),
    "xgboost replaces no failed pod": (BOOSTED, [pod(MASTER), pod(W0, 1)], "failed"),
    "one of paddle's masters": (
        training_job("PaddleJob", {"Master": 2}),
        [pod(MASTER, 0), pod("master-1")],
        "running",
    ),
}


@pytest.mark.parametrize(("job", "pods", "phase"), RESULTS.values(), ids=RESULTS)
def test_results(job, pods, phase):
    assert judge_pods(check(job, PODS).plan, pods).verdict.phase == phase
