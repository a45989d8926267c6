import json

from hypothesis import given, settings
from hypothesis import strategies as st

from jobsvc.specs.gang import keys, scheduling_claims
from jobsvc.specs.target import AS_WRITTEN, GangScheduler
from tests.specs import batch_cases, test_gang_yunikorn
from tests.specs.builders import OPERATOR, PODS, check
from tests.specs.gang_builders import group, saying, under, yunikorn
from tests.specs.test_gang_form import FULL
from tests.specs.test_gang_schedulers import QUEUE_DIALECTS
from tests.specs.test_properties import damaged, run, seeded

briefly = settings(seeded, max_examples=250)
TARGETS = st.builds(under, st.sampled_from([*GangScheduler, AS_WRITTEN]), st.sampled_from([OPERATOR, PODS]))
JOBS = [
    *map(batch_cases.batch_with, batch_cases.ACCEPTED.values()),
    *(batch_cases.batch_with(edits) for edits, _ in (batch_cases.REFUSED | batch_cases.WARNED).values()),
    *test_gang_yunikorn.GOOD.values(),
    *QUEUE_DIALECTS.values(),
]
PLACED_GROUP = group(**test_gang_yunikorn.PLACED, labels={"a": "b"}, affinity={"nodeAffinity": {}})
SAID = st.dictionaries(
    st.sampled_from(sorted(keys.KNOWN | keys.PLAIN_LABELS)),
    st.sampled_from(["", "0", "2", "9", "ml", "root.ml", "batch", "²", "[]", json.dumps([group("ml")])]),
    max_size=2,
)


def settles(documents, target):
    for once in run(json.dumps(documents), target):
        twice = check(once.manifest, target)
        assert (twice.errors, twice.changes, twice.manifest) == ([], [], once.manifest)
        assert list(scheduling_claims(twice.plan)) == list(scheduling_claims(once.plan))


@briefly
@given(damaged(st.sampled_from([[job] for job in JOBS]) | st.just([FULL])), TARGETS)
def test_no_job_raises_and_defaulting_twice_equals_once(documents, target):
    settles(documents, target)


@briefly
@given(damaged(st.just([PLACED_GROUP, group("spare")])), TARGETS)
def test_no_task_groups_raise(groups, target):
    settles([yunikorn(text=json.dumps(groups))], target)


@briefly
@given(SAID, SAID, SAID, TARGETS)
def test_no_mixture_of_dialects_raises(labels, annotations, own_labels, target):
    settles([saying(labels, annotations, own_labels=own_labels)], target)
