"""Plays generated work through admission's own pure rules, on a cluster that is only a number of GPUs."""

import heapq
from bisect import insort
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import count, islice
from typing import Any

from jobsvc.jobs.admission.order import Candidate
from jobsvc.jobs.admission.outlook import (
    HORIZON,
    backfill,
    decide_whole,
    likely_duration,
    likely_end,
    project,
)
from jobsvc.jobs.admission.sharing import Holder, Share, borrowed_lately, give_way, lend, promote
from jobsvc.specs.resources import GPU, Amounts
from sandbox.bench.month_workload import Work

# A job that gives way has this long to stop, and has lost what it did since its last checkpoint.
GRACE_SECONDS, CHECKPOINT_SECONDS = 30, 1800
# At each start, before any useful work.
WARM_UP_SECONDS = 120
REMEMBERED_RUNS = 50


def gpus(number: int) -> Amounts:
    return {GPU: Decimal(number)}


@dataclass(eq=False)
class Run:
    work: Work
    number: int
    # Seconds of its work that are safe.
    done: float = 0
    first_started_at: float | None = None
    started_at: float | None = None
    ends_at: float | None = None
    is_stopping: bool = False
    times_stopped: int = 0
    estimate: float | None = None
    was_estimated: bool = False

    @property
    def candidate(self) -> Candidate["Run"]:
        return Candidate(self, (self.number,), gpus(self.work.gpus))


@dataclass
class Team:
    line: list[Candidate[Run]] = field(default_factory=list)
    holders: dict[Run, Holder[Run]] = field(default_factory=dict)
    lately: float = 0

    def holds(self, *, borrowed: bool) -> int:
        return sum(run.work.gpus for run, holder in self.holders.items() if holder.borrowed == borrowed)


class Replay:
    """A `ceiling` equal to the quota gives fixed quotas. One job in `estimate_every` gets an estimate."""

    def __init__(self, teams: int, quota: int, ceiling: int, capacity: int, estimate_every: int = 0) -> None:
        self.quota, self.ceiling, self.capacity, self.estimate_every = (
            quota,
            ceiling,
            capacity,
            estimate_every,
        )
        self.teams = [Team() for _ in range(teams)]
        self.now, self.runs = 0.0, list[Run]()
        self._ends: list[tuple[float, int, Run]] = []
        self._order = count()
        self._past: defaultdict[tuple[int, int], deque[float]] = defaultdict(
            lambda: deque(maxlen=REMEMBERED_RUNS)
        )

    def play(self, work: Sequence[Work], until: float) -> None:
        coming = deque(work)
        while coming or self._ends:
            arrives = bool(coming) and (not self._ends or coming[0].submitted_at < self._ends[0][0])
            if (at := coming[0].submitted_at if arrives else self._ends[0][0]) > until:
                break
            self._advance(at)
            run = self._submit(coming.popleft()) if arrives else heapq.heappop(self._ends)[2]
            if arrives or run.ends_at == at:  # Otherwise it gave way before that end.
                if not arrives:
                    self._end(run)
                self.step(self.teams[run.work.team])
            if arrives and self.estimate_every and run.number % self.estimate_every == 0:
                self._estimate(run)
        self.now = until

    def step(self, team: Team) -> None:
        """What a change in one team's jobs sets off."""
        self._admit(team)
        if self.ceiling > self.quota:
            self._share()
        self._start_those_that_fit()

    def holders(self) -> list[Holder[Run]]:
        return [holder for team in self.teams for holder in team.holders.values()]

    def useful_gpu_seconds(self) -> float:
        return sum(run.work.gpus * (run.done + self._progress(run)) for run in self.runs)

    def _advance(self, to: float) -> None:
        for team in self.teams:
            team.lately = borrowed_lately(
                team.lately, to - self.now, team.holds(borrowed=True) / self.capacity
            )
        self.now = to

    def _submit(self, work: Work) -> Run:
        self.runs.append(run := Run(work, len(self.runs)))
        self.teams[work.team].line.append(run.candidate)
        return run

    def _end(self, run: Run) -> None:
        team = self.teams[run.work.team]
        holder = team.holders.pop(run)
        if run.is_stopping:
            insort(team.line, run.candidate, key=lambda each: each.rank)
        else:
            run.done = run.work.seconds
            if not run.times_stopped:
                self._past[run.work.team, run.work.gpus].append(self.now - holder.since)
        run.started_at, run.ends_at, run.is_stopping = None, None, False

    def _free_quota(self, team: Team) -> Amounts:
        return gpus(self.quota - team.holds(borrowed=False))

    def _in_line(self, team: Team) -> list[Candidate[Run]]:
        return list(islice((each for each in team.line if each.job.work.gpus <= self.quota), HORIZON))

    def _admit(self, team: Team) -> None:
        decided = list(decide_whole(self._free_quota(team), {}, self._in_line(team)))
        self._hold(team, [each.job for each, short in decided if not short], borrowed=False)
        waiting = sum(each.job.work.gpus for each, short in decided if short)
        borrowers = [each for each in team.holders.values() if each.borrowed and not each.job.is_stopping]
        for holder in list(promote(gpus(int(self._free_quota(team)[GPU]) - waiting), borrowers)):
            self._note(holder.job, borrowed=False)
        if waiting:
            within = [each for each in team.holders.values() if not each.borrowed]
            line = self._in_line(team)
            passing = backfill(self._free_quota(team), within, line, lambda run: run.work.deadline, self.now)
            self._hold(team, list(passing), borrowed=False)

    def _hold(self, team: Team, runs: Iterable[Run], *, borrowed: bool) -> None:
        for run in runs:
            work = run.work
            ends_at = None if work.deadline is None else self.now + work.deadline
            team.line.pop(next(place for place, each in enumerate(team.line) if each.job is run))
            team.holders[run] = Holder(
                run,
                gpus(work.gpus),
                self.now,
                work.team,
                0,
                work.preemptible,
                borrowed,
                ends_at,
                is_starting=True,
            )

    def _share(self) -> None:
        holders = self.holders()
        holds = {
            n: gpus(team.holds(borrowed=False) + team.holds(borrowed=True))
            for n, team in enumerate(self.teams)
        }
        ceilings = dict.fromkeys(holds, gpus(self.ceiling))
        for holder in give_way(gpus(self.capacity), ceilings, holds, holders):
            self.stop(holder)
        held = sum(each.job.work.gpus for each in holders)
        if held >= self.capacity:
            return
        shares = [
            Share(
                *(number, gpus(self.quota), gpus(self.ceiling)),
                held=holds[number],
                borrowed=gpus(team.holds(borrowed=True)),
                borrowed_lately=team.lately,
                waiting=list(islice((each for each in team.line if each.job.work.preemptible), HORIZON)),
            )
            for number, team in enumerate(self.teams)
        ]
        for share, run in list(lend(gpus(self.capacity), gpus(held), shares)):
            self._hold(self.teams[share.key], [run], borrowed=True)

    def stop(self, holder: Holder[Run]) -> None:
        run = holder.job
        run.done += self._progress(run) // CHECKPOINT_SECONDS * CHECKPOINT_SECONDS
        run.is_stopping, run.times_stopped = True, run.times_stopped + 1
        self._note(run, is_starting=False, is_stopping=True, ends_at=self.now)
        self._end_at(run, self.now + GRACE_SECONDS)

    def _progress(self, run: Run) -> float:
        is_working = run.started_at is not None and not run.is_stopping
        return max(self.now - (run.started_at or 0) - WARM_UP_SECONDS, 0) if is_working else 0

    def _start_those_that_fit(self) -> None:
        runs = [each.job for each in sorted(self.holders(), key=lambda each: each.since)]
        free = self.capacity - sum(run.work.gpus for run in runs if run.started_at is not None)
        for run in runs:
            if run.started_at is None and not run.is_stopping and run.work.gpus <= free:
                free, run.started_at = free - run.work.gpus, self.now
                self._note(run, is_starting=False)
                run.first_started_at = self.now if run.first_started_at is None else run.first_started_at
                self._end_at(run, self.now + WARM_UP_SECONDS + run.work.seconds - run.done)

    def _note(self, run: Run, **changes: Any) -> None:
        holders = self.teams[run.work.team].holders
        holders[run] = replace(holders[run], **changes)

    def _end_at(self, run: Run, at: float) -> None:
        run.ends_at = at
        heapq.heappush(self._ends, (at, next(self._order), run))

    def _estimate(self, run: Run) -> None:
        def like(other: Run) -> deque[float]:
            return self._past[other.work.team, other.work.gpus]

        team = self.teams[run.work.team]
        if run in team.holders:
            return
        within = [each for each in team.holders.values() if not each.borrowed]
        holders = [replace(each, ends_at=likely_end(each, like(each.job), self.now)) for each in within]
        starts = project(
            *(self._free_quota(team), holders, self._in_line(team)),
            lasts=lambda other: likely_duration(like(other), other.work.deadline),
            now=self.now,
        )
        run.was_estimated, run.estimate = True, next((at for at, other in starts if other is run), None)
