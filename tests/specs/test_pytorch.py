import pytest

from jobsvc.specs.plan import Action, CleanPods, Quorum, RunPolicy, Trigger
from jobsvc.specs.render import owned_by, resource_of
from jobsvc.specs.resources import pod_requests
from jobsvc.specs.target import POD as POD_RESOURCE
from jobsvc.specs.target import SERVICE, Backend, Target
from tests.specs.builders import (
    GONE,
    IDENTITY,
    MAIN,
    MASTER,
    OPERATOR,
    POD,
    PODS,
    SPECS,
    WORKER,
    check,
    edited,
    env_of,
    found,
    good_job,
    pods_of,
    render,
)

ELASTIC, RUN = "spec.elasticPolicy", "spec.runPolicy"
A_WORKER = good_job()["spec"]["pytorchReplicaSpecs"]["Worker"]
REFUSED = {
    "no-roles": ({SPECS: {}}, SPECS),
    "null-role": ({WORKER: None}, f"{POD}.containers"),
    "both-spellings": ({f"{SPECS}.worker": A_WORKER}, f"{SPECS}.worker"),
    "as-written": ({WORKER: GONE, f"{SPECS}.worker": A_WORKER | {"replicas": 0}}, f"{SPECS}.worker.replicas"),
    "misspelt-elastic-role": ({WORKER: GONE, f"{SPECS}.Workers": A_WORKER, ELASTIC: {}}, f"{SPECS}.Workers"),
    "min-above-max": ({ELASTIC: {"minReplicas": 3, "maxReplicas": 2}}, f"{ELASTIC}.minReplicas"),
    "backend": ({ELASTIC: {"rdzvBackend": "zookeeper"}}, f"{ELASTIC}.rdzvBackend"),
    "no-processes": ({"spec.nprocPerNode": "0"}, "spec.nprocPerNode"),
    "processes": ({"spec.nprocPerNode": "many"}, "spec.nprocPerNode"),
    "name-at-worker-10": ({"metadata.name": "a" * 54, f"{WORKER}.replicas": 11}, "metadata.name"),
    "name-once-grown": ({"metadata.name": "a" * 54, ELASTIC: {"maxReplicas": 11}}, "metadata.name"),
    "foreign-manager": ({f"{RUN}.managedBy": "kueue.x-k8s.io/multikueue"}, f"{RUN}.managedBy"),
    "negative": ({f"{RUN}.backoffLimit": -1}, f"{RUN}.backoffLimit"),
    "gang": ({f"{RUN}.schedulingPolicy.minAvailable": 4}, f"{RUN}.schedulingPolicy.minAvailable"),
    "switch": (
        {"metadata.annotations.jobsvc/wait-for-master": "no"},
        "metadata.annotations.jobsvc/wait-for-master",
    ),
}


@pytest.mark.parametrize(("edits", "field"), REFUSED.values(), ids=REFUSED)
def test_refusals(edits, field):
    assert [str(error.path) for error in check(edited(edits)).errors] == [field]


def test_the_longest_name_that_fits():
    assert max(map(len, pods_of(edited({"metadata.name": "a" * 54, f"{WORKER}.replicas": 10})))) == 63


def test_the_clusters_backoff_limit_is_listed_as_a_change():
    checked = check(good_job(), Target(default_backoff_limit=2))
    assert checked.plan.run.backoff_limit == 2
    assert (f"{RUN}.backoffLimit", "defaulted") in found(checked.changes)


@pytest.mark.parametrize(
    ("target", "backend", "plural"),
    [
        (Target(served=["kubeflow.org/v1/pytorchjobs"]), Backend.OPERATOR, "pytorchjobs"),
        (Target(served=["batch/v1/jobs"]), Backend.PODS, "services"),
        (Target(prefer_pods=True), Backend.PODS, "services"),
    ],
    ids=["served", "not-served", "preferred"],
)
def test_the_backend(target, backend, plural):
    rendering = render(good_job(), target)
    assert (rendering.plan.backend, rendering.plan.owner.plural) == (backend, plural)
    assert resource_of(rendering.owner) == rendering.plan.owner


def test_the_operator_gets_none_of_the_policy_that_we_apply():
    policy = {
        "cleanPodPolicy": "All",
        "activeDeadlineSeconds": 9,
        "ttlSecondsAfterFinished": 0,
        "suspend": True,
    }
    rendering = render(edited({RUN: policy}), OPERATOR)
    assert rendering.plan.run == RunPolicy(CleanPods.ALL, 9, 0, suspend=True, backoff_limit=6)
    (job,) = rendering.objects()
    assert job["spec"]["runPolicy"] == {"cleanPodPolicy": "None"}
    assert job["metadata"]["labels"] == IDENTITY.labels
    template = job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]
    assert template["metadata"]["labels"] == IDENTITY.labels | {"jobsvc/role": "worker"}
    assert template["spec"]["containers"][0]["terminationMessagePolicy"] == "FallbackToLogsOnError"


def test_suspend_beside_a_kueue_queue_is_no_request():
    job = edited({f"{RUN}.suspend": True, "metadata.labels": {"kueue.x-k8s.io/queue-name": "a"}})
    assert not check(job).plan.run.suspend


def test_the_scheduling_policy_becomes_the_gang():
    policy = {"queue": "a", "priorityClass": "b", "scheduleTimeoutSeconds": 5, "minResources": {"cpu": 1}}
    gang = check(edited({f"{RUN}.schedulingPolicy": policy})).plan.gang
    assert (gang.min_members, gang.requested, gang.min_resources) == (3, True, {"cpu": "1"})
    assert (gang.queue, gang.priority_class, gang.timeout_seconds) == ("a", "b", 5)
    assert not check(good_job()).plan.gang.requested


@pytest.mark.parametrize(
    ("edits", "quorum"),
    [
        ({}, Quorum(1, "master")),
        ({MASTER: GONE}, Quorum(2, "worker")),
        ({MASTER: GONE, ELASTIC: {}}, Quorum(1, "worker")),
    ],
    ids=["master", "all-workers", "any-elastic-worker"],
)
def test_who_decides_success(edits, quorum):
    assert check(edited(edits), PODS).plan.succeeds_when == quorum


@pytest.mark.parametrize(
    ("policy", "in_pod", "reactions"),
    [
        ("Never", "Never", []),
        ("OnFailure", "OnFailure", [(Action.REPLACE_POD, None)]),
        ("ExitCode", "Never", [(Action.FAIL, range(128)), (Action.REPLACE_POD, None)]),
    ],
)
def test_restart_policies(policy, in_pod, reactions):
    rendering = render(edited({f"{WORKER}.restartPolicy": policy, f"{POD}.restartPolicy": "Always"}), PODS)
    worker = rendering.plan.roles[1]
    assert rendering.pod(worker, 0)["spec"]["restartPolicy"] == in_pod
    assert [(reaction.action, reaction.exit_codes) for reaction in worker.reactions] == reactions


def test_a_lost_elastic_worker_is_replaced():
    (worker,) = check(edited({MASTER: GONE, ELASTIC: {}}), PODS).plan.roles
    assert [each.action for each in worker.reactions if each.trigger is Trigger.POD_LOST] == [
        Action.REPLACE_POD
    ]


def test_every_elastic_setting_reaches_torchrun():
    policy = {
        "rdzvBackend": "etcd",
        "rdzvHost": "etcd.infra",
        "rdzvPort": 2379,
        "rdzvId": "a",
        "rdzvConf": [{"key": "b", "value": "1"}, {"key": "c", "value": "2"}],
        "maxRestarts": 0,
        "nProcPerNode": 2,
        "standalone": True,
    }
    assert env_of(pods_of(edited({MASTER: GONE, ELASTIC: policy}))["train-worker-1"]) == {
        "PYTHONUNBUFFERED": "1",
        "PET_RDZV_ENDPOINT": "etcd.infra:2379",
        "PET_RDZV_BACKEND": "etcd",
        "PET_RDZV_ID": "a",
        "PET_RDZV_CONF": "b=1,c=2",
        "PET_NNODES": "2:2",
        "PET_MAX_RESTARTS": "0",
        "PET_NPROC_PER_NODE": "2",
        "PET_STANDALONE": "1",
    }


def test_pods_live_under_a_headless_service_that_owns_them():
    target = Target(namespace="team", served=[], cluster_domain="corp")
    service, _, _, pod = render(edited({f"{POD}.hostNetwork": True}), target).objects()
    assert (resource_of(service), resource_of(pod)) == (SERVICE, POD_RESOURCE)
    assert service["spec"] == {
        "clusterIP": "None",
        "publishNotReadyAddresses": True,
        "selector": IDENTITY.labels,
    }
    assert pod["metadata"]["labels"].items() >= (IDENTITY.labels | {"jobsvc/role": "worker"}).items()
    assert (pod["spec"]["hostname"], pod["spec"]["subdomain"]) == ("train-worker-1", "train")
    assert pod["spec"]["dnsConfig"] == {"searches": ["train.team.svc.corp"]}
    assert pod["spec"]["dnsPolicy"] == "ClusterFirstWithHostNet"
    service["metadata"]["uid"] = "u"
    assert owned_by(pod, service)["metadata"]["ownerReferences"] == [
        {
            "apiVersion": "v1",
            "kind": "Service",
            "name": "train",
            "uid": "u",
            "controller": True,
            "blockOwnerDeletion": True,
        }
    ]


@pytest.mark.parametrize(
    ("edits", "waits"),
    [
        ({}, {"train-worker-0": "train-master-0", "train-worker-1": "train-master-0"}),
        ({MASTER: GONE, ELASTIC: {}}, {"train-worker-1": "train-worker-0"}),
        ({MASTER: GONE, ELASTIC: {"rdzvHost": "etcd"}}, {}),
        ({"metadata.annotations.jobsvc/wait-for-master": "false"}, {}),
    ],
    ids=["master", "elastic", "outside-rendezvous", "switched-off"],
)
def test_who_waits_for_whom(edits, waits):
    waiters = {name: pod["spec"].get("initContainers") for name, pod in pods_of(edited(edits)).items()}
    hosts = {name: waiter[0]["command"][-2] for name, waiter in waiters.items() if waiter}
    assert hosts == {name: f"{host}.train.team.svc.cluster.local" for name, host in waits.items()}


def test_waiting_needs_no_other_image_resources_or_rights():
    sidecar = {"name": "a", "image": "a", "restartPolicy": "Always", "resources": {"limits": {"cpu": 1}}}
    security = {"runAsNonRoot": True}
    rendering = render(
        edited({f"{MAIN}.securityContext": security, f"{POD}.initContainers": [sidecar]}), PODS
    )
    worker = rendering.plan.roles[1]
    spec = rendering.pod(worker, 0)["spec"]
    waiter = spec["initContainers"][-1]
    assert (waiter["image"], waiter["securityContext"]) == (spec["containers"][0]["image"], security)
    assert waiter["resources"] == {"limits": {"cpu": 4, "memory": "8Gi"}}
    assert pod_requests(spec) == pod_requests(worker.template["spec"])
