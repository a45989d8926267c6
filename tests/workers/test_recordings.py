"""Jobs as they went on real Kueue, Volcano and Kubeflow operators, played again to today's workers."""

import json
from unittest import mock

import pytest

from jobsvc.cluster.errors import RefusedError, error_for
from jobsvc.jobs.actions import cancel_job
from jobsvc.jobs.models import Log
from tests.workers.recordings import Replay

ON_PODS, KUEUE, VOLCANO = {"backend": "pods"}, {"gang_scheduler": "kueue"}, {"gang_scheduler": "volcano"}


@pytest.fixture
def replay(transactional_db, tenant, owner, monkeypatch):
    return lambda name, settings=(): Replay(name, tenant, owner, monkeypatch, **dict(settings))


# The cluster's settings, the last state and reason, words of its message, and what must never be said.
RECORDINGS = {
    "to-drain0": ({}, "starting/evicted", "Starting a new attempt", "succeeded/completed"),
    "to-delnever": ({}, "starting/pod_lost", "Starting a new attempt", "stopping/pod_failed"),
    "mo-evict2": ({}, "starting/evicted", "Starting a new attempt", "stopping/backoff_limit_exceeded"),
    "ko-slow": (KUEUE, "starting/preempted", "Starting a new attempt", "starting/pod_down"),
    "kb-low": (KUEUE, "starting/preempted", "once Kueue's queue kbp admits it", "starting/pod_down"),
    "kb-maxexec": (KUEUE, "stopping/deadline_exceeded", "max-exec-time-seconds", "starting/gang_incomplete"),
    "kp-low": (KUEUE | ON_PODS, "starting/preempted", "Starting a new attempt", "starting/pod_lost"),
    "kp-max2": (KUEUE | ON_PODS, "stopping/deadline_exceeded", "max-exec-time-seconds", "starting/pod_lost"),
    "kp-last": (KUEUE | ON_PODS, "starting/pod_failed", "retry 1 of 2", "starting/gang_incomplete"),
    "kp-solo": (KUEUE | ON_PODS, "starting/pod_failed", "retry 1 of 2", "starting/pod_lost"),
    "kp-mpi": (KUEUE | ON_PODS, "starting/pods_starting", "starting", "starting/unschedulable"),
    "vo-noq": (VOLCANO, "starting/refused", "does not exist", None),
}


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_ends_in_the_right_state_and_reason(replay, name):
    settings, last, words, wrong = RECORDINGS[name]
    played = replay(name, settings)

    played.play([event for event in played.events if name != "vo-noq" or event["at"] < 30])

    ended = next((each for each in played.job.events.all() if words in each.message), None)
    assert ended or words in played.job.message, played.job.message
    assert last in played.history[-2:], played.history
    assert wrong not in played.history
    assert wrong in played.recorded_history if wrong else last not in played.recorded_history


def test_a_wait_for_kueue_is_called_a_wait_for_admission(replay):
    played = replay("kp-mpi", KUEUE | ON_PODS)

    played.play()

    assert "starting/waiting_for_admission" in played.history
    assert "starting/gang_incomplete" not in played.history


def test_a_preempted_batch_job_keeps_its_attempt(replay):
    played = replay("kb-low", KUEUE)

    played.play()

    assert (played.job.attempt, played.job.disruptions) == (1, 0)


def test_a_gang_that_is_larger_than_the_cluster_says_so_while_volcano_has_it_pending(replay):
    played = replay("vp-big2", VOLCANO | ON_PODS)

    played.play([event for event in played.events if event["at"] < 40])

    assert "need 12 nvidia.com/gpu, but the whole cluster has 8" in played.job.message
    assert "starting/unschedulable" not in played.history


def test_a_batch_job_does_not_go_back_to_starting_as_it_ends(replay):
    played = replay("vb-ok", VOLCANO)
    status = {"active": 2, "uncountedTerminatedPods": {}}

    def job_says(ready):
        (job,) = played.cluster.of_kind("Job")
        return [{"watch": "MODIFIED", "object": job | {"status": status | {"ready": ready}}}]

    # The recording leaves out the Job's changes of `ready`, which were noted beside it.
    played.play([event for event in played.events if event["at"] < 6])
    played.play(job_says(ready=2))
    played.play([event for event in played.events if 6 <= event["at"] < 10])
    played.play(job_says(ready=0))
    played.play([event for event in played.events if event["at"] >= 10])

    since_running = played.history[played.history.index("running/running") :]
    assert since_running[:2] == ["running/running", "stopping/completed"]


def test_an_operators_replacements_count_against_the_backoff_limit(replay):
    played = replay("to-exitcode")
    uid = played.events[0]["object"]["metadata"]["uid"]
    one_crash = json.dumps([event for event in played.events if event["object"]["metadata"]["uid"] == uid])

    states = []
    for run in range(3):
        played.play(json.loads(one_crash.replace(uid, f"{uid}-{run}")))
        states.append(played.job.reason == "backoff_limit_exceeded")

    assert states == [False, False, True]


def without_logs(played):
    """A recording has none to copy."""
    played.archive = lambda: Log.objects.update(due_at=None)
    return played


def run_to_its_end(played):
    """As recorded, up to where the release that it was recorded with deleted a pod."""
    for event in played.events:
        if "deletionTimestamp" in event["object"]["metadata"] or played.job.finished_at:
            break
        played.play([event])
    played.let_time_pass(played.job, 60)


@pytest.mark.parametrize(
    ("name", "state", "pods_kept"),
    [("vp-ghost", "failed", 1), ("vp-mpiok", "succeeded", 1), ("vp-pend", "failed", 0)],
)
def test_no_pod_group_outlives_its_attempts_stop(replay, name, state, pods_kept):
    played = without_logs(replay(name, VOLCANO | ON_PODS))
    assert played.cluster.of_kind("PodGroup")

    run_to_its_end(played)
    played.until(played.job, state=state)

    assert [len(played.cluster.of_kind(kind)) for kind in ("PodGroup", "Service", "Pod")] == [0, 1, pods_kept]


def test_a_pod_group_that_may_not_be_deleted_goes_with_its_owner(replay):
    played = without_logs(replay("vp-ghost", VOLCANO | ON_PODS))
    delete = played.cluster.delete

    def refusing(resource, *arguments, **how):
        if resource.kind == "PodGroup":
            raise RefusedError("forbidden")
        return delete(resource, *arguments, **how)

    with mock.patch.object(played.cluster, "delete", refusing):
        run_to_its_end(played)
        played.until(played.job, state="failed")

    assert played.cluster.of_kind("PodGroup") == []


@pytest.mark.parametrize("status", [400, 403, 500])
def test_a_pod_that_cannot_be_halted_is_deleted_once_its_log_is_stored(replay, status):
    played = replay("kp-down", KUEUE | ON_PODS)
    played.archive = lambda: None
    (halted, *_) = (
        each for each in played.events if "activeDeadlineSeconds" in each["object"].get("spec", {})
    )
    running = halted["object"] | {"spec": {"nodeName": "node-1"}}
    running["status"]["containerStatuses"][0]["containerID"] = "containerd://1"
    played.play([halted | {"object": running}])
    played.cluster.patch_error = error_for(status, 'failed calling webhook "mpod.kb.io"')

    cancel_job(played.owner.access, played.job.id)
    played.step()
    played.let_time_pass(played.job, 5)
    played.step()
    assert played.cluster.of_kind("Pod")
    assert Log.objects.get().awaited

    Log.objects.update(due_at=None)
    played.let_time_pass(played.job, 60)
    played.until(played.job, state="cancelled")
    assert played.cluster.of_kind("Pod") == []
