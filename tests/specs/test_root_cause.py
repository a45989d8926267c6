"""Which pod failed first, and of what."""

import random

import pytest

from jobsvc.specs.status.causes import diagnose
from jobsvc.specs.status.pods import Run
from jobsvc.specs.status.root_cause import account_of, examine, first_to_fail, own_deaths
from tests.specs.attempts import at, container, ended, notice, plan_of, pod, stamp

PLAN = plan_of()
ROLE = PLAN.roles[1]
HALTED_AT = at(500.4)
RESET = "RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.7]:4312"
WATCHDOG = "Watchdog caught collective operation timeout: WorkNCCL(OpType=ALLREDUCE) ran for 600017 ms"


@pytest.mark.parametrize(
    ("run", "log", "reason"),
    [
        (ended(137, reason="OOMKilled"), "", "out_of_memory"),
        (ended(1, reason="OOMKilled"), RESET, "out_of_memory"),
        (ended(137), "", None),
        (
            ended(1),
            f"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB\n{RESET}",
            "cuda_out_of_memory",
        ),
        (ended(1, message="RuntimeError: CUDA error: out of memory"), "", "cuda_out_of_memory"),
        (
            ended(1),
            "Unexpected bus error. This might be caused by insufficient shared memory (shm).",
            "shared_memory_full",
        ),
        (
            ended(1),
            "unable to write to file </torch_18_37>: No space left on device (28)",
            "shared_memory_full",
        ),
        (
            ended(1),
            "NCCL WARN Error while creating shared memory segment /dev/shm/nccl-a",
            "shared_memory_full",
        ),
        (ended(1), "OSError: [Errno 28] No space left on device: '/ckpt'", "disk_full"),
        (ended(134), WATCHDOG, "nccl_timeout"),
        (ended(1), "ProcessGroupNCCL initialization options: TIMEOUT(ms): 600000\nKeyError: 'x'", None),
        (ended(1), "using backend nccl with timeout 1800 s\nKeyError: 'x'", None),
        (ended(127, message="sh: 1: torchrun: not found"), "", "command_not_found"),
        (
            ended(128, reason="StartError", message='exec: "/a.sh": stat /a.sh: no such file or directory'),
            "",
            "command_not_found",
        ),
        (ended(128, reason="StartError", message='exec: "/a.sh": permission denied'), "", "start_error"),
        (ended(255), "exec /usr/bin/python: exec format error", "start_error"),
    ],
)
def test_what_a_container_died_of(run, log, reason):
    assert (
        diagnose(ROLE, pod(), container(), run, [(None, text) for text in log.splitlines()]).reason == reason
    )


def test_a_kill_for_a_failed_probe_is_known_from_its_event():
    killing = notice("Killing", "Container pytorch failed liveness probe, will be restarted")

    assert diagnose(ROLE, pod(), container(), ended(137), notices=[killing]).reason == "probe_failed"


@pytest.mark.parametrize(
    ("reason", "message", "expected"),
    [
        ("Evicted", 'Usage of EmptyDir volume "tmp" exceeds the limit "1Gi". ', "disk_full"),
        ("DeadlineExceeded", "", "deadline_exceeded"),
        ("ResourceReservationTimeout", "", "gang_incomplete"),
        ("ApplicationRejected", "no such queue", "refused"),
    ],
)
def test_a_pod_that_failed_as_a_whole(reason, message, expected):
    (death,) = own_deaths([pod(phase="Failed", reason=reason, message=message)], HALTED_AT)

    assert diagnose(ROLE, death.pod, death.container, death.run).reason == expected


def died(name, code, seconds, *log, reason="", **fields):
    """A failed pod, and its log as (seconds, text)."""
    return pod(name, container(run=ended(code, seconds, reason=reason)), phase="Failed", **fields), log


def blame(*cases):
    logs = {each.name: [(at(seconds), text) for seconds, text in log] for each, log in cases}
    deaths = own_deaths([each for each, _ in cases], HALTED_AT)
    return first_to_fail([examine(PLAN, death, logs[death.pod.name]) for death in deaths])


ORDERS = {
    "seconds apart": ([died("x", 1, 10), died("a", 3, 14), died("b", 1, 15)], False),
    "a second apart": ([died("x", 1, 10), died("a", 1, 11)], False),
    "by the last line": ([died("x", 1, 10, (10.1, "bye")), died("a", 1, 10, (10.3, "bye"))], False),
    "by the first error, not the last line": (
        [died("x", 1, 10, (10.1, "Traceback"), (10.9, "summary")), died("a", 2, 10, (10.3, "Traceback"))],
        False,
    ),
    "peers name a lost connection": ([died("x", 1, 10), died("a", 1, 10, (10.1, RESET))], False),
    "the culprit is slow to exit": (
        [
            died("x", 1, 18, (9, "ValueError")),
            died("a", 1, 10, (10.1, RESET)),
            died("b", 134, 10, (10, WATCHDOG)),
        ],
        False,
    ),
    "a warning at the start is no lost connection": (
        [died("x", 1, 10, (2, "[W101 socket.cpp] Connection refused")), died("a", 1, 10, (10.1, RESET))],
        False,
    ),
    "an error that it got over is no cause": (
        [died("x", 1, 400), died("a", 1, 400, (5, "CUDA out of memory"), (400.1, RESET))],
        False,
    ),
    "out of memory": ([died("x", 137, 11, reason="OOMKilled"), died("a", 3, 10, (10.1, "Error"))], False),
    "only the exit code differs": ([died("x", 3, 10), died("a", 1, 10), died("b", 1, 10)], True),
    "progress lines do not outweigh the exit code": (
        [
            died("x", 3, 10, (10.2, "step")),
            died("a", 1, 10, (10.1, "step")),
            died("b", 1, 10, (10.3, "step")),
        ],
        True,
    ),
    "old lines say nothing": (
        [died("x", 139, 10, (2, "ready")), died("a", 1, 10, (1, "Error ignored"))],
        True,
    ),
    "closer than two nodes' clocks agree": (
        [died("x", 1, 10, (10.10, "Error")), died("a", 1, 10, (10.12, "Error"), node="b")],
        True,
    ),
    "stamped in the wrong order on one node": (
        [
            died("x", 3, 11, (10.6538, "bye")),
            died("a", 1, 10, (10.6537, "bye")),
            died("b", 1, 11, (11, "bye")),
        ],
        True,
    ),
    "closer than one node's stamps tell": (
        [died("x", 1, 10, (10.1000, "bye")), died("a", 1, 10, (10.1001, "bye"))],
        True,
    ),
    "its peers were gone before its exit was recorded": (
        [died("x", 3, 13, (10.3, "bye")), died("a", 1, 10, (10.9, "bye")), died("b", 1, 12, (12.5, "bye"))],
        False,
    ),
    "an error outweighs a later peer's exit code": (
        [
            died("x", 1, 10, (10.5, "Error")),
            died("a", 134, 14, (10.1, "step")),
            died("b", 1, 12, (12, "bye")),
        ],
        False,
    ),
    "a peer that had long been silent": (
        [died("x", 1, 10, (10.5, "bye")), died("a", 134, 14, (2, "step")), died("b", 1, 12, (12, "bye"))],
        False,
    ),
    "all of them lost a peer": ([died("x", 1, 10, (10, RESET)), died("a", 1, 15, (15, RESET))], True),
    "a much later failure is no cause": ([died("x", 134, 10, (10, WATCHDOG)), died("a", 1, 400)], False),
}


@pytest.mark.parametrize(("cases", "uncertain"), ORDERS.values(), ids=ORDERS)
def test_the_first_to_fail_is_found_in_whatever_order_the_pods_come(cases, uncertain):
    for seed in range(6):
        first, is_uncertain = blame(*random.Random(seed).sample(cases, len(cases)))

        assert (first.death.pod.name, is_uncertain) == ("x", uncertain)


def test_pods_that_died_exactly_alike_leave_the_order_uncertain():
    first, uncertain = blame(died("a", 1, 10), died("b", 1, 10))

    assert account_of(first, among_others=True, uncertain=uncertain, retried=False) == (
        "Pod a on node a, probably the first to fail though the order is uncertain, exited with code 1; "
        "read the end of its log for the cause."
    )


def restarted(name, previous, run=None, **fields):
    return pod(name, container(previous_run=previous, run=run), restart_policy="OnFailure", **fields)


@pytest.mark.parametrize(
    ("pods", "suspects"),
    [
        pytest.param([died("a", 143, 500, halted=True)[0]], [], id="halted by us"),
        pytest.param([died("a", 1, 501, halted=True)[0]], [], id="halted, and exits 1 on SIGTERM"),
        pytest.param([died("a", 3, 498, halted=True)[0]], ["a"], id="dead before we halted it"),
        pytest.param([died("a", 137, 490, deleting=True)[0]], [], id="deleted by its controller"),
        pytest.param([died("a", 3, 490, gone_at=at(495))[0]], ["a"], id="failed, then deleted"),
        pytest.param([died("a", 1, 490, disruption="EvictionByEvictionAPI")[0]], [], id="evicted"),
        pytest.param(
            [restarted("a", ended(1, 490), ended(0, 501), halted=True)], ["a"], id="crashed, then halted"
        ),
        pytest.param([restarted("a", ended(1, 480), ended(0, 490), phase="Succeeded")], [], id="recovered"),
        pytest.param(
            [restarted("a", ended(1, 20), Run()), restarted("b", ended(1, 490), Run())],
            ["b"],
            id="an old crash",
        ),
        pytest.param(
            [died("w-a", 1, 20)[0], died("w-b", 1, 490, created_at=stamp(30))[0]],
            ["w-b"],
            id="replaced long ago",
        ),
        pytest.param([died("w-a", 1, 20)[0], died("w-b", 1, 490)[0]], ["w-a"], id="its peer hung for long"),
    ],
)
def test_whose_death_counts(pods, suspects):
    assert [death.pod.name for death in own_deaths(pods, HALTED_AT)] == suspects


def test_a_sidecar_that_is_killed_with_its_pod_is_not_blamed():
    both = container("proxy", init=True, run=ended(143)), container(run=ended(1))

    (death,) = own_deaths([pod("a", *both, phase="Failed")], HALTED_AT)

    assert death.container.name == "pytorch"
