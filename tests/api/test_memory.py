"""The rule by which requests share memory. tests/stack/test_load.py measures what comes of it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.yaml_text import dump_yaml
from jobsvc.tenants.errors import LimitError
from jobsvc.tenants.memory import COSTS, Budget, Share
from jobsvc.tenants.slots import EACH_OWNER
from sandbox.waiting import wait_for
from tests.specs.builders import config_map

ROOM = 10


def share(jobs, tenant="a"):
    return Share({"jobs": jobs}, tenant)


def holding(budget, *sizes):
    shares = [share(size) for size in sizes]
    for each in shares:
        budget.grant(each)
    return shares


def line_up(pool, budget, shares):
    granted = []
    for each in shares:
        granted.append(pool.submit(budget.grant, each))
        wait_for(lambda each=each: each in budget.waiting, 30, "a place in line")
    return granted


def test_one_request_goes_beyond_the_budget_and_leaves_it_to_the_others():
    budget = Budget(ROOM * COSTS["jobs"], wait_seconds=0)
    first, second = holding(budget, 6, 4)

    first.amounts["jobs"] = 1000
    budget.grant(first)
    holding(budget, 6)

    with pytest.raises(LimitError, match="busy with other large requests"):
        holding(budget, 1)
    budget.release(second)
    holding(budget, 4)
    budget.release(first)
    holding(budget, 1000)


def test_tenants_take_turns_and_each_has_few_places_in_line():
    budget = Budget(ROOM * COSTS["jobs"], wait_seconds=60)
    (current,) = holding(budget, 100)
    *own, other = shares = [*(share(100) for _ in range(EACH_OWNER)), share(100, "b")]
    with ThreadPoolExecutor(len(shares)) as pool:
        granted = dict(zip(shares, line_up(pool, budget, shares), strict=True))
        for refused in (share(100), share(100, None)):
            with pytest.raises(LimitError):
                budget.grant(refused)

        for following in (other, *own):
            budget.release(current)
            granted.pop(current := following).result(30)
            assert not any(each.done() for each in granted.values())


JOB = {"form": "pytorch", "config_maps": {"code": "/code"}}


@pytest.mark.parametrize(
    "text",
    [
        f"a: &a {'x' * 1000}\nb: [{'*a,' * 100}]",
        f"{{a: &a [{'[],' * 250}], b: [{'*a,' * 100}]}}",
        dump_yaml([*[JOB] * 100, config_map(data={"a": "x" * 1000})]),
    ],
    ids=["aliased text", "aliased values", "config maps"],
)
def test_reading_tells_how_much_a_text_grows(text):
    told = []
    read_submissions(text, told.append)
    assert 100_000 <= max(told) < 120_000
