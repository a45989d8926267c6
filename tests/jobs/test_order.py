"""The pure rule of admission."""

from collections import defaultdict
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobsvc.jobs.admission.order import Candidate, decide, describe, lacking
from jobsvc.specs.resources import add_up
from tests.whole_queue import admitted_by_reading_all


def decisions(quota, used, queue):
    """What each job that was read lacks, by its place in the queue."""
    groups = defaultdict(list)
    for place, needs in enumerate(queue):
        groups[frozenset(needs)].append(Candidate(place, (place,), needs))

    def largest_between(after, before, names):
        between = queue[after[0] + 1 : before[0]]
        return {name: max((needs.get(name, 0) for needs in between), default=0) for name in names}

    return {
        each.job: short for each, short in decide(quota, used, map(iter, groups.values()), largest_between)
    }


def admitted(quota, used, queue):
    return [place for place, short in decisions(quota, used, queue).items() if not short]


@pytest.mark.parametrize(
    ("used", "queue", "expected"),
    [
        pytest.param({}, [{"gpu": 2}, {"gpu": 2}, {"gpu": 1}], [0, 1], id="until full"),
        pytest.param({"gpu": 2}, [{"gpu": 4}, {"gpu": 1}], [], id="a small job does not overtake"),
        pytest.param({"gpu": 2}, [{"gpu": 4}, {"gpu": 1, "cpu": 1}], [], id="nor one of another group"),
        pytest.param({"gpu": 2}, [{"gpu": 4}, {"cpu": 8}], [1], id="one that needs no GPU does"),
        pytest.param(
            {"gpu": 2}, [{"gpu": 4, "cpu": 6}, {"cpu": 4}], [], id="unless it takes the first's CPUs"
        ),
        pytest.param(
            {"gpu": 2},
            [{"gpu": 4, "cpu": 1}, {"gpu": 1, "cpu": 7}, {"cpu": 7}],
            [2],
            id="only the first has its CPUs set aside",
        ),
        pytest.param(
            {"gpu": 2},
            [{"gpu": 4, "cpu": 1}, {"gpu": 1, "cpu": 8}, {"cpu": 1}],
            [],
            id="a job that is not read may also wait for CPUs",
        ),
        pytest.param(
            {"gpu": 2},
            [{"gpu": 4, "cpu": 1}, {"cpu": 1}, {"gpu": 1, "cpu": 7}, {"cpu": 1}],
            [1],
            id="which holds back only those behind it",
        ),
        pytest.param({"gpu": 9}, [{"gpu": 1}, {"cpu": 1}], [1], id="more in use than a lowered quota"),
        pytest.param({}, [{"tpu": 99}], [0], id="what the quota does not name is not limited"),
    ],
)
def test_who_is_admitted(used, queue, expected):
    assert admitted({"gpu": 4, "cpu": 8}, used, queue) == expected


def test_of_many_waiting_jobs_of_different_sizes_only_the_first_is_read():
    queue = [*({"gpu": 1, "cpu": size} for size in range(1, 10_001)), {"cpu": 1}]

    assert decisions({"gpu": 1, "cpu": 20_000}, {"gpu": 1}, queue) == {0: ["gpu"], 10_000: []}


@pytest.mark.parametrize(("count", "text"), [(0, "0 job slots"), (1, "1 job slot"), (2, "2 job slots")])
def test_the_limit_on_jobs_reads_as_slots(count, text):
    assert describe({"jobs": Decimal(count), "cpu": Decimal(2)}, ["jobs", "cpu"]) == f"2 cpu, {text}"


NAMES = st.sampled_from(["gpu", "cpu", "memory"])
QUOTAS = st.fixed_dictionaries(
    {"gpu": st.integers(6, 8), "cpu": st.integers(6, 14)},
    optional={"memory": st.integers(6, 20), "jobs": st.integers(1, 6)},
)
USED = st.dictionaries(NAMES | st.just("jobs"), st.integers(0, 9))
NEEDS = st.dictionaries(NAMES, st.integers(1, 6)).map(lambda needs: needs | {"jobs": 1})
QUEUES = st.lists(NEEDS, min_size=4, max_size=16)
seeded = settings(derandomize=True, max_examples=200, deadline=None)


@seeded
@given(QUOTAS, USED, QUEUES)
def test_it_admits_what_reading_the_whole_queue_would(quota, used, queue):
    assert admitted(quota, used, queue) == admitted_by_reading_all(quota, used, queue)


@seeded
@given(QUOTAS, USED, QUEUES)
def test_no_limit_is_passed(quota, used, queue):
    taken = add_up(*(queue[place] for place in admitted(quota, used, queue)))

    assert not lacking(taken, {name: limit - used.get(name, 0) for name, limit in quota.items()})


@seeded
@given(QUOTAS, USED, QUEUES)
def test_no_job_passes_one_that_needs_only_what_it_needs_too(quota, used, queue):
    started = admitted(quota, used, queue)

    assert started == sorted(started)
    for place in started:
        passed = [queue[ahead] for ahead in range(place) if ahead not in started]
        assert not any(needs.keys() <= queue[place].keys() for needs in passed)


@seeded
@given(QUOTAS, QUEUES, QUEUES)
def test_the_first_to_wait_starts_once_the_jobs_that_held_it_up_have_ended(quota, queue, later):
    """So nothing starves: the jobs that pass it meanwhile may run for ever."""
    started = admitted(quota, {}, queue)
    first = min(set(range(len(queue) + 1)) - set(started))
    waiting = [needs for place, needs in enumerate(queue) if place not in started] + later
    ahead, passers = queue[:first], [queue[place] for place in started if place > first]

    while ahead:
        ahead.pop()
        started = admitted(quota, add_up(*ahead, *passers), waiting)
        if 0 in started:
            break
        passers += [waiting[place] for place in started]
        waiting = [needs for place, needs in enumerate(waiting) if place not in started]

    assert 0 in started
