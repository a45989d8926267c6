import json
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from tests.specs import builders
from tests.specs.builders import check, render
from tests.specs.test_properties import damaged, run, seeded
from tests.specs.volcano.jobs import OPERATOR, PODS, job, task, volcano_job
from tests.specs.volcano.test_advice import GOOD, WARNED
from tests.specs.volcano.test_form import BARE, FULL
from tests.specs.volcano.test_rules import NEEDS_VOLCANO, REFUSED

VALID = [
    *map(job, [*GOOD.values(), *NEEDS_VOLCANO.values()]),
    *(job(edits) for edits, _, _ in WARNED.values()),
    BARE,
    FULL,
]
FILES = st.sampled_from(
    [[each] for each in VALID + [job(edits) for edits, _, _ in REFUSED.values()]]
) | st.just([FULL])
TARGETS = st.sampled_from([OPERATOR, PODS, builders.PODS, replace(PODS, gang_scheduler="yunikorn")])


@seeded
@given(damaged(FILES), TARGETS)
def test_no_document_raises_and_defaulting_twice_equals_once(documents, target):
    for once in run(json.dumps(documents), target):
        twice = check(once.manifest, target)
        assert (twice.errors, twice.changes, twice.manifest) == ([], [], once.manifest)


@st.composite
def ordered_jobs(draw):
    tasks = []
    for name in "abcd"[: draw(st.integers(1, 4))]:
        replicas = draw(st.integers(0, 3))
        fields = {"minAvailable": draw(st.integers(0, replicas))} if draw(st.booleans()) else {}
        if earlier := [each["name"] for each in tasks if draw(st.booleans())]:
            fields["dependsOn"] = {"name": earlier, "iteration": "any" if draw(st.booleans()) else "all"}
        tasks.append(task(name, replicas, **fields))
    return volcano_job("j", *tasks, minAvailable=draw(st.integers(0, 5)))


@seeded
@given(ordered_jobs())
def test_a_gang_is_never_larger_than_the_pods_created_at_once(manifest):
    checked = check(manifest, PODS)
    if checked.errors:
        assert {error.code for error in checked.errors} <= {"gang_never_forms", "too_large", "too_small"}
        return
    at_once = {role.name: role.replicas for role in checked.plan.roles if not role.starts_after}
    (group,) = (obj["spec"] for obj in render(manifest, PODS).companions)
    assert checked.manifest["spec"]["minAvailable"] <= group["minMember"] <= sum(at_once.values())
    assert all(pods <= at_once[name] for name, pods in checked.plan.gang.role_minimums.items())
