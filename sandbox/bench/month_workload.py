"""A generated month of bursty work. docs/performance.md states it."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

HOUR = 3600
MONTH = 30 * 24 * HOUR
QUOTA_GPUS = 64
# What each team asks for over the month, in multiples of its quota.
UNEVEN_TEAMS = (0.2, 0.3, 0.4, 0.5, 0.7, 1.2, 1.8, 2.4)
EVEN_TEAMS = (sum(UNEVEN_TEAMS) / len(UNEVEN_TEAMS),) * len(UNEVEN_TEAMS)
# A team sends all its work in bursts. These are the mean lengths.
BURST, LULL = 12 * HOUR, 36 * HOUR
# Each team runs one sort of job of each size, whose usual length is drawn once.
SIZES = {1: 30, 2: 20, 4: 20, 8: 18, 16: 8, 32: 4}
SHORTEST, LONGEST, SPREAD = 0.5 * HOUR, 8 * HOUR, 0.3
PREEMPTIBLE_SHARE = WITH_DEADLINE_SHARE = 0.5


@dataclass(frozen=True)
class Work:
    team: int
    submitted_at: float
    gpus: int
    seconds: float
    preemptible: bool
    deadline: float | None = None


def month_of_work(demands: Sequence[float], seed: int) -> list[Work]:
    draw = random.Random(seed)
    work = (each for team, demand in enumerate(demands) for each in _of_team(draw, team, demand))
    return sorted(work, key=lambda each: each.submitted_at)


def _of_team(draw: random.Random, team: int, demand: float) -> Iterator[Work]:
    usual = {gpus: SHORTEST * (LONGEST / SHORTEST) ** draw.random() for gpus in SIZES}
    bursts, at = [], draw.uniform(0, LULL)
    while at < MONTH:
        bursts.append((at, min(at + draw.expovariate(1 / BURST), MONTH)))
        at = bursts[-1][1] + draw.expovariate(1 / LULL)
    left = demand * QUOTA_GPUS * MONTH
    while left > 0:
        (burst,) = draw.choices(bursts, [end - start for start, end in bursts])
        (gpus,) = draw.choices(list(SIZES), list(SIZES.values()))
        seconds = usual[gpus] * math.exp(draw.gauss(0, SPREAD))
        deadline = 2 * seconds if draw.random() < WITH_DEADLINE_SHARE else None
        yield Work(team, draw.uniform(*burst), gpus, seconds, draw.random() < PREEMPTIBLE_SHARE, deadline)
        left -= gpus * seconds
