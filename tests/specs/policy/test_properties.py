import json

from hypothesis import given, settings
from hypothesis import strategies as st

from jobsvc.specs.findings import InvalidJobError
from jobsvc.specs.pipeline import check_job
from jobsvc.specs.policy import Policy
from jobsvc.specs.submissions import read_submissions
from tests.specs.builders import OPERATOR, PODS, check
from tests.specs.policy.jobs import KINDS, variants
from tests.specs.policy.test_pod_rules import OURS, REFUSED
from tests.specs.policy.test_pod_security import BELOW_BASELINE
from tests.specs.test_properties import damaged, seeded

STRICT = Policy(pod_security="restricted", max_run_seconds=60, allowed_storage_classes=["slow"], **OURS)
FILES = st.builds(
    lambda kind, edits: [kind.job(next(variants(edits))[0])],
    st.sampled_from(list(KINDS.values())),
    st.sampled_from([row[0] for rows in (BELOW_BASELINE, *REFUSED.values()) for row in rows]),
)


@settings(seeded, max_examples=300)
@given(damaged(FILES), st.sampled_from([OPERATOR, PODS]))
def test_the_policy_copes_with_any_document_and_accepts_its_own_defaults(documents, target):
    try:
        submissions = read_submissions(json.dumps(documents))
    except InvalidJobError:
        return
    for submission in submissions:
        once = check_job(submission, target, policy=STRICT)
        assert (once.plan is None) == bool(once.errors)
        if once.plan:
            twice = check(once.manifest, target, policy=STRICT)
            assert (twice.errors, twice.manifest) == ([], once.manifest)
