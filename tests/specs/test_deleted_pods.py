"""A pod that is first seen both ended and deleted: which came first?"""

import pytest

from jobsvc.specs.status.pods import read_pod
from jobsvc.specs.status.progress import judge_pods
from tests.specs.test_progress import EVICTED, PAIR, M, W, deleted, plan_of, pod, second

DRAIN, BY_KUBELET = "EvictionByEvictionAPI", "TerminationByKubelet"


def ended(*, deleted_at=30, generation=2, observed=None, disruption=None, state=None, **status):
    """Its program exited 0 at second 20. `observed` is the generation that its kubelet last reported on."""
    metadata = {"name": "a", "uid": "a", "creationTimestamp": second(0)}
    metadata |= {"generation": generation} if generation else {}
    if deleted_at:
        metadata |= {"deletionTimestamp": second(deleted_at), "deletionGracePeriodSeconds": 0}
    reported = {"observedGeneration": observed} if observed else {}
    conditions = [{"type": "ContainersReady", "status": "False"} | reported]
    if disruption:
        reason, at = disruption
        conditions += [
            {"type": "DisruptionTarget", "status": "True", "reason": reason, "lastTransitionTime": second(at)}
        ]
    state = state or {"terminated": {"exitCode": 0, "startedAt": second(1), "finishedAt": second(20)}}
    containers = [{"name": "main", "state": state}]
    spec = {"containers": [{"name": "main"}], "restartPolicy": "Never", "terminationGracePeriodSeconds": 30}
    status = (
        {"phase": "Succeeded", "conditions": conditions, "containerStatuses": containers} | reported | status
    )
    return read_pod({"metadata": metadata, "spec": spec, "status": status})


OWN_ENDS = {
    "deleted afterwards": ended(observed=1),
    "deleted in the same second": ended(observed=1, deleted_at=20),
    "drained afterwards": ended(observed=1, disruption=(DRAIN, 21)),
    "marked for a drain afterwards": ended(observed=1, generation=1, deleted_at=None, disruption=(DRAIN, 30)),
    "1.33, drained afterwards": ended(disruption=(DRAIN, 30)),
    "1.32, deleted afterwards": ended(generation=None),
}
LOSSES = {
    "exit 0 on deletion": ended(observed=2),
    "exit 0 on a drain": ended(observed=2, disruption=(DRAIN, 19)),
    "evicted by its node, and deleted later": ended(observed=1, disruption=(BY_KUBELET, 30)),
    "its node shut down": ended(observed=1, reason="Terminated"),
    "its node vanished": ended(observed=1, phase="Failed", state={"running": {"startedAt": second(1)}}),
    "1.33 cannot tell": ended(),
    "an older kubelet, and the scheduler's generation": ended(observedGeneration=1),
    "1.33, exit 0 on a drain": ended(disruption=(DRAIN, 19)),
    "1.32, exit 0 on deletion": ended(generation=None, deleted_at=19),
    "1.32, and the node's clock is behind": ended(generation=None, deleted_at=23),
}


@pytest.mark.parametrize("seen", OWN_ENDS.values(), ids=OWN_ENDS)
def test_a_pod_that_ended_first_keeps_its_result(seen):
    assert (seen.succeeded, seen.lost, seen.disrupted) == (True, False, False)


@pytest.mark.parametrize("seen", LOSSES.values(), ids=LOSSES)
def test_any_other_is_lost(seen):
    assert (seen.succeeded, seen.lost) == (False, True)


def test_a_moved_time_of_deletion_does_not_hide_an_interruption_from_an_operators_check():
    assert ended(observed=2).interrupted


PEERS = {
    "deleted much later": (pod(W, **deleted(30)), "failed"),
    "deleted at about that time": (pod(W, **deleted(12)), "disrupted"),
    "drained much later": (pod(W, **EVICTED | deleted(30) | {"disrupted_at": second(30)}), "failed"),
    "killed more than its grace later": (pod(W, 137, at=50, **deleted(51)), "failed"),
    "killed within its grace": (pod(W, 137, at=35, **deleted(36)), "disrupted"),
    "its node is found dead much later": (
        pod(W, disruption="DeletionByTaintManager", **deleted(59)),
        "disrupted",
    ),
}


@pytest.mark.parametrize(("peer", "phase"), PEERS.values(), ids=PEERS)
def test_a_failure_stands_if_a_peer_was_lost_only_afterwards(peer, phase):
    assert judge_pods(plan_of(PAIR), [pod(M, 1, at=10), peer]).verdict.phase == phase
