import copy
import json
from contextlib import suppress

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jobsvc.specs.findings import InvalidJobError
from jobsvc.specs.pipeline import check_job
from jobsvc.specs.render import render_job
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.yaml_text import dump_yaml
from tests.specs.builders import GONE, IDENTITY, OPERATOR, POD, PODS, check, config_map, edited
from tests.specs.pod_cases import ACCEPTED, REFUSED, job_with
from tests.specs.test_advice import GOOD, WARNED
from tests.specs.test_forms import FULL

seeded = settings(derandomize=True, deadline=None, max_examples=500, suppress_health_check=list(HealthCheck))
VALID = [
    *map(job_with, ACCEPTED.values()),
    *map(edited, GOOD.values()),
    *(edited(edits) for edits, _, _ in WARNED.values()),
    FULL,
]
WITH_CODE = edited(
    {
        f"{POD}.volumes[1]": {
            "name": "a",
            "configMap": {"name": "code", "items": [{"key": "a.py", "path": "a"}]},
        }
    }
)
FILES = st.one_of(
    st.sampled_from([[job] for job in VALID + [job_with(edits) for edits, _, _ in REFUSED.values()]]),
    st.sampled_from([[FULL | {"config_maps": {"code": "/a"}}, config_map()], [WITH_CODE, config_map()]]),
)
WORDS = st.sampled_from(
    ["", "name", "spec", "key", "items", "configMap", "0", "01", "master", "Worker", "1Gi", "²"]
)
JSON = st.recursive(
    st.sampled_from([None, True, 0, -1, 0.5, 2**40]) | WORDS | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)
DAMAGE = st.just(GONE) | JSON


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@st.composite
def damaged(draw, files):
    documents = copy.deepcopy(draw(files))
    for _ in range(draw(st.integers(0, 3))):
        # A strategy that is made for each draw would take most of the test's time.
        found = list(places(documents)) or [([0], 0)]
        parent, key = found[draw(st.integers(0, len(found) - 1))]
        if (value := draw(DAMAGE)) is GONE:
            del parent[key]
        else:
            parent[draw(WORDS) if isinstance(parent, dict) and draw(st.integers(0, 4)) == 4 else key] = value
    return documents


def run(text, target):
    """Whatever is accepted must also render, and whatever is said must be sendable and locatable."""
    submissions = []
    with suppress(InvalidJobError):
        submissions = read_submissions(text)
    for submission in submissions:
        checked = check_job(submission, target)
        assert (checked.plan is None) == bool(checked.errors)
        for finding in checked.errors + checked.warnings:
            assert json.dumps(finding.as_json(), ensure_ascii=False).encode()
            submission.locate(finding.path)
        if checked.plan:
            assert render_job(checked.manifest, checked.plan, IDENTITY).objects()
            yield checked


@seeded
@given(damaged(FILES), st.sampled_from([OPERATOR, PODS]))
def test_no_document_raises_and_defaulting_twice_equals_once(documents, target):
    for once in run(json.dumps(documents), target):
        twice = check([once.manifest, *once.config_maps], target)
        assert (twice.errors, twice.changes, twice.manifest) == ([], [], once.manifest)


@seeded
@given(
    st.integers(0, 900),
    st.integers(0, 9),
    st.text("&*!|>{}[]:,-?#'\"%@<\\\t\n a1\x85\ufeff", max_size=6),
    st.booleans(),
)
def test_no_text_raises_anything_but_a_refusal(start, length, noise, as_json):
    text = json.dumps(WITH_CODE, indent=1) if as_json else dump_yaml([WITH_CODE])
    assert all(checked.kind for checked in run(text[:start] + noise + text[start + length :], PODS))
