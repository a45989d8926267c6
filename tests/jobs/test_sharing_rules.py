"""The pure rules of lending, giving way and backfill, alone and played through generated work."""

import itertools
import random
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobsvc.jobs.admission.order import Candidate
from jobsvc.jobs.admission.outlook import backfill, project
from jobsvc.jobs.admission.sharing import Holder, Share, fewest_to_stop, lend
from sandbox.bench.month_workload import Work
from sandbox.bench.replay import Replay

seeded = settings(derandomize=True, max_examples=200, deadline=None)


def amounts(**given):
    return {name: Decimal(amount) for name, amount in given.items()}


def holders_of(sizes):
    """The last is the youngest."""
    return [Holder(place, amounts(**size), since=place) for place, size in enumerate(sizes)]


@seeded
@given(st.lists(st.integers(1, 8), max_size=7), st.integers(1, 20))
def test_the_fewest_and_then_the_youngest_give_way(sizes, missing):
    youngest_first = range(len(sizes))[::-1]
    choices = (
        each for count in range(len(sizes) + 1) for each in itertools.combinations(youngest_first, count)
    )
    best = next((list(each) for each in choices if sum(sizes[place] for place in each) >= missing), None)

    stopped = fewest_to_stop(amounts(gpu=missing), holders_of({"gpu": size} for size in sizes))

    assert (stopped and [each.job for each in stopped]) == best


SIZES = st.dictionaries(st.sampled_from(["gpu", "cpu"]), st.integers(1, 8), min_size=1)


@seeded
@given(st.lists(SIZES, max_size=7), SIZES)
def test_with_several_resources_enough_give_way_and_none_in_vain(sizes, missing):
    def is_enough(places):
        return all(
            sum(sizes[place].get(name, 0) for place in places) >= want for name, want in missing.items()
        )

    stopped = fewest_to_stop(amounts(**missing), holders_of(sizes))

    assert (stopped is not None) == is_enough(range(len(sizes)))
    places = {each.job for each in stopped or ()}
    assert not stopped or (is_enough(places) and not any(is_enough(places - {place}) for place in places))


def share(key, waiting, *, quota=4, held=4, borrowed=0, lately=0):
    line = [Candidate(f"{key}{place}", (place,), amounts(gpu=size)) for place, size in enumerate(waiting)]
    return Share(
        key, amounts(gpu=quota), amounts(gpu=16), amounts(gpu=held), amounts(gpu=borrowed), lately, line
    )


@pytest.mark.parametrize(
    ("held", "shares", "expected"),
    [
        pytest.param(12, [share("a", [1] * 4), share("b", [1] * 4)], ["a0", "b0", "a1", "b1"], id="in turns"),
        pytest.param(
            14, [share("a", [1, 1], lately=9999), share("b", [1, 1])], ["b0", "b1"], id="least first"
        ),
        pytest.param(14, [share("a", [4, 2])], ["a1"], id="one that can wait for quota is passed"),
        pytest.param(14, [share("a", [6]), share("b", [1], borrowed=6)], [], id="one that cannot is not"),
        pytest.param(14, [share("a", [6]), share("b", [1])], ["b0"], id="unless no borrower is in its way"),
        pytest.param(0, [share("a", [4, 4], held=10)], ["a0"], id="up to its ceiling"),
    ],
)
def test_who_borrows(held, shares, expected):
    assert [job for _, job in lend(amounts(gpu=16), amounts(gpu=held), shares)] == expected


JOBS = st.tuples(SIZES, st.integers(10, 200))


@seeded
@given(st.lists(JOBS, max_size=3), st.lists(JOBS, min_size=2, max_size=8))
def test_backfill_delays_no_job(running, waiting):
    holders = [Holder(None, amounts(**size), 0, ends_at=seconds) for size, seconds in running]
    free = {name: Decimal(10) - sum(size.get(name, 0) for size, _ in running) for name in ("gpu", "cpu")}
    line = [Candidate(place, (place,), amounts(**size)) for place, (size, _) in enumerate(waiting)]

    def lasts(place):
        return waiting[place][1]

    plain = {job: at for at, job in project(free, holders, line, lasts, 0)}
    passing = list(backfill(free, holders, line, lasts, 0))
    for place in passing:
        holders.append(Holder(place, line[place].needs, 0, ends_at=lasts(place)))
        free = {name: amount - line[place].needs.get(name, 0) for name, amount in free.items()}
        assert all(free[name] >= 0 for name in line[place].needs)
    rest = [each for each in line if each.job not in passing]
    after = {job: at for at, job in project(free, holders, rest, lasts, 0)}

    assert all(after[job] <= plain[job] for job in after if job < min(passing, default=0))


class Watched(Replay):
    """Holds each step to the limits."""

    def step(self, team):
        super().step(team)
        for each in self.teams:
            staying = [run for run in each.holders if not run.is_stopping]
            assert each.holds(borrowed=False) <= self.quota
            assert sum(run.work.gpus for run in staying) <= self.ceiling
            assert all(holder.preemptible for holder in each.holders.values() if holder.borrowed)
        holders = self.holders()
        assert sum(each.job.work.gpus for each in holders if not each.is_stopping) <= self.capacity
        # Only a borrower that is stopping keeps an admitted job from its nodes.
        assert not any(each.is_starting for each in holders) or any(each.is_stopping for each in holders)

    def stop(self, holder):
        assert holder.borrowed
        assert any(each.is_starting and not each.borrowed for each in self.holders())
        super().stop(holder)


@pytest.mark.parametrize("seed", range(20))
def test_no_limit_is_passed_only_borrowers_give_way_and_nothing_starves(seed):
    draw, work = random.Random(seed), []
    for at in sorted(draw.uniform(0, 40_000) for _ in range(80)):
        seconds, is_preemptible = draw.uniform(200, 4000), draw.random() < 0.5
        size, deadline = draw.randint(1, 6 if is_preemptible else 4), draw.choice([None, 2 * seconds])
        work.append(Work(draw.randrange(3), at, size, seconds, is_preemptible, deadline))
    replay = Watched(teams=3, quota=4, ceiling=8, capacity=12)

    replay.play(work, until=10**8)

    assert all(run.done == run.work.seconds for run in replay.runs)
    assert any(run.times_stopped for run in replay.runs)
