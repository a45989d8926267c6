"""The program's own exception, wherever a launcher put it, and the causes that show only in a log."""

import random

import pytest

from jobsvc.specs.status.log_text import plain
from jobsvc.specs.status.root_cause import Death, examine, first_to_fail, lead_with
from tests.specs.attempts import at, container, ended, plan_of, pod

PLAN = plan_of()
HEADER = "Traceback (most recent call last):"
OWN = "ValueError: bad batch"
RESET = "RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.7]:4312"
ABORTED = "torch.distributed.DistBackendError: NCCL communicator was aborted on rank 1."
WAITED = (
    "torch.distributed.DistStoreError: Timed out after 601 seconds waiting for clients. 1/2 clients joined."
)
FABRIC = "a:7:9 [0] NCCL WARN NET/IB : Got completion from peer 10.0.0.7<51> with error 12, vendor err 129"
HANDLING = ["", "During handling of the above exception, another exception occurred:", ""]
MPIRUN = [
    "-" * 74,
    "Primary job  terminated normally, but 1 process returned",
    "a non-zero exit code. Per user-direction, the job has been aborted.",
    "-" * 74,
]


def traceback(*message, tag="", file="/code/train.py", depth=1):
    frames = [f'  File "{file}", line 9, in <module>', "    step(batch)"] * depth
    return [tag + line for line in (HEADER, *frames, *message)]


def torchrun(code=1, recorded=("To enable traceback see: the manual",), rank=2):
    return [
        "W0101 10:00:00.1 7 torch/distributed/elastic/api.py:9] Sending process 8 closing signal SIGTERM",
        f"E0101 10:00:00.2 7 api.py:8] failed (exitcode: {code}) local_rank: 0 (pid: 9) of binary: python",
        *traceback(
            "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ",
            file="/torch/distributed/run.py",
        ),
        *("=" * 60, "train.py FAILED", "-" * 60, "Failures:", "  <NO_OTHER_FAILURES>", "-" * 60),
        *("Root Cause (first observed failure):", "[0]:", f"  rank      : {rank} (local_rank: 0)"),
        *(f"  exitcode  : {code} (pid: 9)", "  traceback : " + recorded[0]),
        *(f"  {line}" for line in recorded[1:]),
        "=" * 60,
    ]


def deepspeed(code):
    return [
        "[10:00:00,1] [INFO] [launch.py:319:sigkill_handler] Killing subprocess 8",
        f"[10:00:00,2] [ERROR] [launch.py:325:sigkill_handler] ['python'] exits with return code = {code}",
    ]


def accelerate(how):
    error = f"subprocess.CalledProcessError: Command '['python', 'train.py']' {how}."
    return traceback(error, file="/lib/accelerate/commands/launch.py")


def in_turns(*logs):
    return [line for lines in zip(*logs, strict=True) for line in lines]


def suspect(lines, code=1, name="a", written=9.0, exited=10, step=0.001, **run):
    dead = container(run=ended(code, exited, **run))
    log = [(at(written + step * number), text) for number, text in enumerate(lines)]
    return examine(PLAN, Death(pod(name, dead, phase="Failed"), dead, dead.run), log)


PEER, RANK_2 = traceback(RESET, tag="[rank0]: "), traceback(OWN, tag="[rank2]: ")
LOGS = {
    "no launcher": (["step 1", *traceback(OWN)], None),
    "torchrun": ([*traceback(OWN), *torchrun()], None),
    "a peer's error comes first": ([*PEER, *RANK_2, *torchrun()], 2),
    "ranks write in turns": ([*in_turns(PEER, RANK_2), *torchrun()], 2),
    "a later rank's own error": ([*RANK_2, *traceback("KeyError: 1", tag="[rank3]: "), *torchrun()], 2),
    "teed": ([*(f"[default0]:{line}" for line in RANK_2), *torchrun()], 2),
    "only recorded": (torchrun(recorded=traceback(OWN, "")), 2),
    "recorded as the first": ([*traceback("KeyError: 1"), *torchrun(recorded=traceback(OWN))], 2),
    "after a progress bar": ([f"\r 1%|\r 50%|## | 5/10{RANK_2[0]}", *RANK_2[1:], *torchrun()], 2),
    "untagged after a progress bar": ([f"\r 50%|## | 5/10{HEADER}", *traceback(OWN)[1:]], None),
    "coloured": ([f"\x1b[35m{line}\x1b[0m" for line in traceback(OWN)], None),
    "chained": ([*traceback("KeyError: 1"), *HANDLING, *traceback(OWN), *torchrun()], None),
    "clearing up loses a peer": ([*traceback(OWN), *HANDLING, *traceback(RESET), *torchrun()], None),
    "one that was caught before": (
        [*traceback("OSError: flaky"), "step 2", *traceback(OWN), *torchrun()],
        None,
    ),
    "one that is ignored after": (
        [*traceback(OWN), "Exception ignored in: <f>", *traceback("KeyError: 1")],
        None,
    ),
    "another rank prints meanwhile": ([*traceback()[:3], "Epoch: 3", "done", OWN, *MPIRUN], None),
    "two ranks at once": ([*in_turns(traceback(OWN), traceback(OWN)), *MPIRUN], None),
    "two ranks on one line": (
        [*in_turns(traceback(), traceback()), "ValueErrorValueError: : bad batchbad batch", "", *torchrun()],
        None,
    ),
    "an exception torn by another's source": (
        [HEADER, *traceback(), traceback()[1], "    ValueErrorstep(batch): ", "bad batch", OWN, *torchrun()],
        None,
    ),
    "an exception torn by another's header": (
        [*traceback(f"ValueError: {HEADER}"), *traceback("bad batch", OWN)[1:], *torchrun()],
        None,
    ),
    "mpirun": ([*traceback(OWN), *MPIRUN], None),
    "mpirun with tags": (
        [*in_turns(traceback(RESET, tag="[1,0]<stderr>:"), traceback(OWN, tag="[1,2]<stderr>:")), *MPIRUN],
        2,
    ),
    "Open MPI 5 with tags": (traceback(OWN, tag="[prterun-a-7@1,2]<stderr>: "), 2),
    "MPICH with tags": (traceback(OWN, tag="[2] "), 2),
    "deepspeed": ([*RANK_2, *deepspeed(1)], 2),
    "deepspeed on several hosts": ([f"worker-1: {line}" for line in (*RANK_2, *deepspeed(1))], 2),
    "accelerate": ([*traceback(OWN), *accelerate("returned non-zero exit status 1")], None),
    "spawned": (
        [
            *traceback("torch.multiprocessing.spawn.ProcessRaisedException: ", ""),
            *("-- Process 1 terminated with the following error:", *traceback(OWN)),
        ],
        None,
    ),
    "in a DataLoader": (
        [
            *traceback("ValueError: Caught ValueError in DataLoader worker process 0."),
            *(f"Original {HEADER}", *traceback(OWN)[1:]),
        ],
        None,
    ),
    "drawn by rich": (["╭── Traceback (most recent call last) ──╮", "│ step(batch) │", "╰──╯", OWN], None),
    "a very long one": ([*traceback(OWN, depth=100), *torchrun()], None),
}


@pytest.mark.parametrize(("lines", "rank"), LOGS.values(), ids=LOGS)
def test_the_programs_own_exception_is_found(lines, rank):
    found = suspect(lines)

    assert (found.cause.exception.text, found.cause.exception.rank) == (OWN, rank)
    assert not found.cause.secondary
    assert HEADER[:-1] in found.last_lines[0]
    assert found.last_lines[-1] == OWN
    assert "step(batch)" in "".join(found.last_lines)
    assert len(found.last_lines) <= 20


@pytest.mark.parametrize(
    ("lines", "begins"),
    [
        (RANK_2, "ValueError: bad batch (rank 2). Pod"),
        (
            traceback("RuntimeError: No state for Net:", "\tMissing: w."),
            "RuntimeError: No state for Net: Missing: w. Pod",
        ),
        (traceback("RuntimeError: one", "two"), "RuntimeError: one. Pod"),
        (traceback("AssertionError"), "AssertionError. Pod"),
        (traceback("Diverged: at step 3"), "Diverged: at step 3. Pod"),
        (traceback("KeyError: \x07\u202e" + "k" * 999), "KeyError: \\x07\\u202ek"),
        (
            ['  File "a.py", line 3', "    f(", "     ^", "SyntaxError: never closed"],
            "SyntaxError: never closed. Pod",
        ),
        (
            ["/bin/python: can't open file 'a.py': [Errno 2]", *torchrun(2)],
            "/bin/python: can't open file 'a.py'",
        ),
        (traceback("subprocess.CalledProcessError: Command 'wget' failed"), "subprocess.CalledProcessError"),
    ],
)
def test_the_message_leads_with_it(lines, begins):
    message = lead_with(suspect(lines).cause.exception, "Pod a exited.")

    assert message.startswith(begins)
    assert message.isprintable()
    assert len(message) < 350


@pytest.mark.parametrize(
    "found",
    [
        pytest.param(suspect([*traceback(OWN), "step 2", "giving up"], 3, step=0.2), id="it went on"),
        pytest.param(suspect([*traceback(OWN), *["step"] * 99]), id="it went on for long"),
        pytest.param(suspect(traceback(OWN), 137, reason="OOMKilled"), id="killed for memory"),
        pytest.param(suspect([*traceback(OWN), *torchrun(-9)]), id="its rank was killed"),
        pytest.param(suspect(torchrun(3)), id="only the launcher's"),
    ],
)
def test_an_exception_that_did_not_end_it_is_not_blamed(found):
    assert found.cause.exception is None


def test_without_an_exception_the_last_lines_end_before_the_launchers_summary():
    found = suspect(["\r\x1b[1m 1%\r99%\x1b[0m\r", "no data", *torchrun(3)])

    assert found.last_lines == ["99%", "no data", *torchrun(3)[:2]]
    assert found.cause.what == "had a process exit with code 3"


@pytest.mark.parametrize(
    ("lines", "reason", "secondary"),
    [
        (
            [*traceback("RuntimeError: CUDA error: uncorrectable ECC error encountered"), ABORTED],
            "gpu_fault",
            False,
        ),
        (
            ["what(): CUDA error: uncorrectable ECC error encountered", *PEER, *torchrun(-6)],
            "gpu_fault",
            False,
        ),
        (
            traceback("RuntimeError: CUDA driver version is insufficient for CUDA runtime"),
            "gpu_driver",
            False,
        ),
        (traceback(WAITED), "peer_missing", True),
        (traceback("torch.distributed.elastic.rendezvous.api.RendezvousTimeoutError"), "peer_missing", True),
        ([*PEER, *torchrun(-9)], "out_of_memory", False),
        (deepspeed(-9), "out_of_memory", False),
        (accelerate("died with <Signals.SIGKILL: 9>"), "out_of_memory", False),
        (
            ["mpirun noticed that process rank 1 on node a exited on signal 9 (Killed)."],
            "out_of_memory",
            False,
        ),
        (
            traceback("RuntimeError: DataLoader worker (pid 7) is killed by signal: Killed."),
            "out_of_memory",
            False,
        ),
        ([*PEER, *torchrun(-7)], "shared_memory_full", False),
        (
            ["[a:7:0:7] Caught signal 7 (Bus error: nonexistent physical address)"],
            "shared_memory_full",
            False,
        ),
        ([FABRIC, *traceback(ABORTED)], "network_fault", True),
        ([FABRIC, *traceback("RuntimeError: NCCL error: unhandled system error")], "network_fault", True),
        (
            [
                "NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory",
                *traceback("RuntimeError: NCCL"),
            ],
            "locked_memory",
            False,
        ),
        (["CUDA out of memory, so halving the batch", *traceback(OWN)], None, False),
        ([*PEER, *torchrun(-11)], None, False),
        ([*PEER, *torchrun(-6)], None, True),
        ([*traceback(RESET), *HANDLING, *traceback("RuntimeError: training failed")], None, True),
    ],
)
def test_causes_that_show_only_in_the_log(lines, reason, secondary):
    cause = suspect(lines).cause

    assert (cause.reason, cause.secondary) == (reason, secondary)


def test_a_ranks_signal_gives_the_hint_though_torchrun_exits_1():
    assert "PYTHONFAULTHANDLER" in suspect(torchrun(-11)).cause.remedy


@pytest.mark.parametrize(
    "suspects",
    [
        pytest.param(
            [suspect([*PEER, *torchrun()]), suspect([*PEER, *RANK_2], name="x", exited=20)], id="a lost peer"
        ),
        pytest.param(
            [suspect(traceback("KeyError: 1")), suspect(RANK_2, name="x", written=7, exited=20)],
            id="slow to exit",
        ),
        pytest.param([suspect(["bye"], written=8.5), suspect(RANK_2, name="x")], id="a peer says nothing"),
        pytest.param([suspect([], 139, name="x", exited=5), suspect(RANK_2)], id="an earlier crash"),
        pytest.param([suspect(traceback(WAITED)), suspect(["bye"], name="x", exited=20)], id="one waited"),
        pytest.param([suspect([FABRIC]), suspect(RANK_2, name="x", exited=20)], id="a dead peer's fabric"),
    ],
)
def test_the_pod_with_the_cause_is_blamed(suspects):
    first, uncertain = first_to_fail(suspects)

    assert (first.death.pod.name, uncertain) == ("x", False)


def test_ranks_that_tear_each_others_lines_still_give_their_exception():
    writes = [
        f"{HEADER}\n",
        f"{traceback()[1]}\n",
        "    ",
        "step(batch)",
        "\n",
        "ValueError",
        ": ",
        "bad batch",
        "\n",
    ]
    for seed in range(100):
        ranks = [iter(writes), iter(writes)]
        log = "".join(map(next, random.Random(seed).sample(ranks * len(writes), 2 * len(writes))))

        raised = suspect([*log.split("\n"), *torchrun()]).cause.exception

        assert raised.text == OWN, log


def test_any_jumble_of_logs_gives_printable_text():
    pieces = (
        [line for lines, _ in LOGS.values() for line in lines[:12]]
        + torchrun()
        + ["\x1b]0;a", "\x9b", ":", ""]
    )
    for seed in range(300):
        draw = random.Random(seed)
        lines = [
            "".join(draw.choices(pieces, k=draw.choice([1, 1, 1, 2]))) for _ in range(draw.randrange(30))
        ]

        found = suspect(lines)

        assert all(line.isprintable() for line in [lead_with(found.cause.exception, ""), *found.last_lines])
        assert len(found.last_lines) <= 20


def test_a_terminals_title_is_dropped():
    assert plain("\x1b]0;title\x07a\tb") == "a    b"
