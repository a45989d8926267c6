"""A month of work under lending, against fixed quotas. It needs no server."""

from collections.abc import Iterator, Sequence
from statistics import median, quantiles

from sandbox import say
from sandbox.bench.figures import Figure
from sandbox.bench.month_workload import EVEN_TEAMS, HOUR, MONTH, QUOTA_GPUS, UNEVEN_TEAMS, month_of_work
from sandbox.bench.replay import Replay

ESTIMATE_EVERY = 10


def month(runs: int) -> Iterator[Figure]:
    """Each run has a seed of its own."""
    lending, fixed = zip(*(_both(UNEVEN_TEAMS, seed) for seed in range(runs)), strict=True)
    yield Figure(
        "A month: useful work", "GPU hours", _hours(lending), _hours(fixed), 1.3, higher_is_better=True
    )
    yield Figure("A month: median wait of jobs that cannot borrow", "min", _waits(lending), _waits(fixed), 1)
    for name, replays in (("lending", lending), ("fixed quotas", fixed)):
        say(f"  Estimates under {name}: {_errors(replays)}")
    even = _hours(_both(EVEN_TEAMS, 0))
    say(f"  If all teams ask for the same, lending gives {even[0] / even[1]:.2f} times the useful work")


def _both(demands: Sequence[float], seed: int) -> tuple[Replay, Replay]:
    capacity, work = QUOTA_GPUS * len(demands), month_of_work(demands, seed)
    lending, fixed = (
        Replay(len(demands), QUOTA_GPUS, most, capacity, ESTIMATE_EVERY) for most in (capacity, QUOTA_GPUS)
    )
    for replay in (lending, fixed):
        replay.play(work, MONTH)
    return lending, fixed


def _hours(replays: Sequence[Replay]) -> list[float]:
    return [replay.useful_gpu_seconds() / HOUR for replay in replays]


def _waits(replays: Sequence[Replay]) -> list[float]:
    """A job that has not started by the month's end counts with its wait so far."""
    return [
        median(
            ((MONTH if run.first_started_at is None else run.first_started_at) - run.work.submitted_at) / 60
            for run in replay.runs
            if not run.work.preemptible
        )
        for replay in replays
    ]


def _errors(replays: Sequence[Replay]) -> str:
    asked = [
        run for replay in replays for run in replay.runs if run.was_estimated and not run.work.preemptible
    ]
    known = [(run.estimate, run.first_started_at, run.work.submitted_at) for run in asked]
    off = [abs(said - real) / max(real - asked_at, 1) for said, real, asked_at in known if said and real]
    given = sum(run.estimate is not None for run in asked) / len(asked)
    return (
        f"{given:.0%} of the waiting jobs that cannot borrow got one when submitted; it was off by "
        f"{median(off):.0%} of the wait at the median, and by over {quantiles(off, n=10)[-1]:.0%} for a tenth"
    )
