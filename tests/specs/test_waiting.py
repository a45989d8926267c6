"""Why a pod that has a node does not run."""

import pytest

from jobsvc.specs.status.pods import Run
from jobsvc.specs.status.view import AttemptView, Obstacle
from jobsvc.specs.status.waiting import still_starting
from tests.manifests import batch_job, elastic_job
from tests.specs.attempts import (
    IMAGE,
    at,
    container,
    ended,
    notice,
    obstacle,
    plan_of,
    pod,
    running,
    stamp,
    unplaced,
    waiting,
)

CREATING = waiting("ContainerCreating")
BACKING_OFF = waiting("ImagePullBackOff", f'Back-off pulling image "{IMAGE}"')
PULL_FAILED = notice("Failed", f'Failed to pull image "{IMAGE}": {IMAGE}: not found')
NO_SECRET = notice("FailedMount", 'MountVolume.SetUp failed for volume "v" : secret "keys" not found')


@pytest.mark.parametrize(
    ("reason", "said", "expected"),
    [
        pytest.param(
            "ErrImagePull", f"failed to resolve: {IMAGE}: not found", "no such image or tag", id="tag"
        ),
        pytest.param(
            "ErrImagePull", "pull access denied, may require authorization", "imagePullSecrets", id="private"
        ),
        pytest.param(
            "ErrImagePull", "no match for platform in manifest: not found", "processor", id="platform"
        ),
        pytest.param("ErrImagePull", "429 Too Many Requests", "limiting pulls", id="rate limit"),
        pytest.param(
            "ErrImagePull", "dial tcp:\n no such host", "(dial tcp: no such host)", id="anything else"
        ),
        pytest.param(
            "InvalidImageName", "couldn't parse image name", "not a valid image name", id="bad name"
        ),
    ],
)
def test_an_image_that_cannot_be_had(reason, said, expected):
    found = obstacle(waiting(reason, said))

    assert (found.reason, found.hopeless) == ("image_pull", True)
    assert IMAGE in found.message
    assert expected in found.message


def test_a_pulls_retries_change_neither_the_reason_nor_the_message():
    first = obstacle(waiting("ErrImagePull", PULL_FAILED.message))
    again = notice("Pulling", f'Pulling image "{IMAGE}"', 20, warning=False)

    rounds = [
        obstacle(BACKING_OFF, notices=[PULL_FAILED], previous=first),
        obstacle(BACKING_OFF, notices=[PULL_FAILED, again], previous=first),
        obstacle(CREATING, previous=first),
    ]

    assert {(each.reason, each.message, each.hopeless) for each in rounds} == {
        ("image_pull", first.message, True)
    }
    assert [each.retrying for each in rounds] == [False, True, True]
    assert obstacle(running("worker-0"), previous=first) is None


@pytest.mark.parametrize(
    ("said", "reason", "expected"),
    [
        ('secret "hf" not found', "missing_secret", "the Secret hf,"),
        ('configmap "args" not found', "missing_config_map", "the ConfigMap args,"),
        ("couldn't find key token in Secret team/hf", "missing_secret", "key token, which the Secret hf "),
        (
            "couldn't find key lr in ConfigMap team/args",
            "missing_config_map",
            "key lr, which the ConfigMap args ",
        ),
        ("container has runAsNonRoot and image will run as root", "container_config", "runAsNonRoot"),
    ],
)
def test_a_container_that_cannot_be_configured(said, reason, expected):
    found = obstacle(waiting("CreateContainerConfigError", said))

    assert (found.reason, found.hopeless) == (reason, True)
    assert expected in found.message


@pytest.mark.parametrize(
    ("said", "reason", "hopeless"),
    [
        ('secret "keys" not found', "missing_secret", True),
        ('configmap "code" not found', "missing_config_map", True),
        ("references non-existent secret key: id_rsa", "missing_secret", True),
        ("configmap references non-existent config key: a.py", "missing_config_map", True),
        ("hostPath type check failed: /data is not a directory", "missing_volume", True),
        ("mount failed: exit status 32", "volume_unavailable", False),
    ],
)
def test_a_volume_that_cannot_be_mounted(said, reason, hopeless):
    found = obstacle(
        CREATING, notices=[notice("FailedMount", f'MountVolume.SetUp failed for volume "v" : {said}')]
    )

    assert (found.reason, found.hopeless) == (reason, hopeless)


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        ('persistentvolumeclaim "data" not found', "missing_volume"),
        ("pod has unbound immediate PersistentVolumeClaims", "volume_unavailable"),
    ],
)
def test_a_claim_that_the_scheduler_waits_for(said, reason):
    assert obstacle(unplaced(f"0/1 nodes are available: {said}. preemption: none.")).reason == reason


@pytest.mark.parametrize(
    "notices",
    [
        pytest.param([NO_SECRET, notice("Pulling", "Pulling image", 9, warning=False)], id="since created"),
        pytest.param([notice("FailedMount", "failed to sync secret cache: timed out")], id="busy kubelet"),
        pytest.param(
            [notice("FailedMount", NO_SECRET.message, uid="earlier")], id="another pod of that name"
        ),
    ],
)
def test_a_mount_failure_that_no_longer_counts(notices):
    previous = Obstacle("missing_secret", "Earlier.", hopeless=True)

    assert obstacle(CREATING, notices=notices, previous=previous) is None


def test_a_pod_whose_network_cannot_be_set_up_is_past_its_volumes():
    found = obstacle(CREATING, notices=[NO_SECRET, notice("FailedCreatePodSandBox", "no IP addresses", 9)])

    assert (found.reason, found.hopeless) == ("pod_setup", False)


def test_what_waiting_cannot_mend_is_told_first():
    no_room = unplaced("0/1 nodes are available: 1 Insufficient cpu.", uid="other")

    assert obstacle(no_room, BACKING_OFF).reason == "image_pull"


def test_an_elastic_job_is_not_failed_for_one_pod_that_cannot_start():
    plan = plan_of(job=elastic_job())

    assert not obstacle(running("worker-1"), BACKING_OFF, plan=plan).hopeless
    assert obstacle(BACKING_OFF, plan=plan).hopeless


def restarting(**fields):
    return pod("worker-0", container(**fields), phase="Running", restart_policy="OnFailure")


def test_a_crash_loop_shows_in_every_part_of_its_cycle_until_the_container_is_steady():
    killed = ended(137, reason="OOMKilled")
    rerun = restarting(run=Run(started_at=stamp(20)), previous_run=killed, restarts=1)
    cycle = [
        restarting(run=killed),
        restarting(waiting_reason="CrashLoopBackOff", previous_run=killed),
        rerun,
    ]

    found = [obstacle(running(), each) for each in cycle]

    assert {(each.reason, each.hopeless, "8Gi of memory" in each.message) for each in found} == {
        ("crash_loop", False, True)
    }
    assert found[-1].until == at(80)
    assert obstacle(running(), rerun, now=80) is None


def test_an_init_container_that_keeps_crashing_is_hopeless_unless_it_may_be_waiting_for_a_peer():
    fetch = container(
        "fetch", init=True, restarts=2, waiting_reason="CrashLoopBackOff", previous_run=ended(1)
    )
    crashing = pod("worker-1", fetch, container(waiting_reason="PodInitializing"), restart_policy="OnFailure")

    found = obstacle(running(), crashing)

    assert (found.reason, found.hopeless) == ("crash_loop", True)
    assert found.message.startswith("Init container fetch of pod worker-1 exited with code 1")
    assert not obstacle(CREATING, crashing).hopeless


@pytest.mark.parametrize(
    "worker",
    [
        pytest.param(pod("worker-0", container(run=ended(3)), phase="Failed"), id="failed"),
        pytest.param(pod("worker-0", container(run=ended(3)), phase="Running"), id="outlived by a sidecar"),
        pytest.param(running("worker-0", gone_at=at(9)), id="vanished"),
    ],
)
def test_a_dead_worker_shows_while_the_lead_runs_on(worker):
    found = obstacle(running(), worker, running("worker-1"))

    assert found.reason == "pod_down"
    assert found.message.startswith("Pod worker-0 ")


def test_a_failed_pod_is_forgotten_once_another_has_its_place():
    plan = plan_of(job=batch_job())
    role = plan.roles[0].name
    failed = pod("x7", container("main", run=ended(1)), role=role, phase="Failed")

    assert obstacle(failed, plan=plan).reason == "pod_down"
    assert obstacle(failed, running("y8", role=role), plan=plan) is None


@pytest.mark.parametrize(
    ("worker", "notices", "expected"),
    [
        (CREATING, [notice("Pulling", "Pulling image", warning=False)], "downloading its image"),
        (pod("worker-0", container("fetch", init=True, run=Run())), [], "init container fetch"),
        (pod(node="", scheduler="volcano"), [], "the scheduler volcano"),
        (CREATING, [], "pods are starting"),
    ],
)
def test_a_slow_start_with_nothing_wrong(worker, notices, expected):
    view = AttemptView(plan_of(), [running(), worker, running("worker-1")], at(30), notices)

    assert expected in still_starting(view)
