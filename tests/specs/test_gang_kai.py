"""KAI: explicit groups, shares of a GPU, and why a gang waits."""

import pytest

from jobsvc.specs.gang import keys
from jobsvc.specs.policy import Policy
from jobsvc.specs.resources import claimed_gpus, job_gpus, job_requests
from jobsvc.specs.status.gangs import read_gang_hold
from tests.manifests import pytorch_job
from tests.shared_data import shared_path
from tests.specs.attempts import obstacle, plan_of, unplaced
from tests.specs.builders import OPERATOR, PODS, check, found, render
from tests.specs.gang_builders import POD_ANNOTATIONS, Rendered, saying, under
from tests.specs.kinds.builders import jobset, replicated

KAI = under("kai")


@pytest.mark.parametrize("target", [PODS, OPERATOR], ids=["pods", "operator"])
def test_pods_keep_our_group_whoever_owns_them(target):
    rendered = Rendered(pytorch_job(workers=2), under("kai", target, default_queue="research"))

    assert rendered.pod_group["spec"] == {"queue": "research", "minMember": 3}
    for role in ("master", "worker"):
        assert rendered.spec(role)["schedulerName"] == "kai-scheduler"
        assert rendered.says(role)[keys.KAI_GROUP] == rendered.pod_group["metadata"]["name"]
        assert rendered.says(role)[keys.KAI_SKIP_GROUPER] == "true"


def test_a_role_that_starts_later_is_a_gang_of_its_own():
    rendering = render(jobset(replicated("a"), replicated("b", pods=4, after={"a": "Complete"})), KAI)

    sizes = {group["metadata"]["name"]: group["spec"]["minMember"] for group in rendering.companions}
    joined = {
        role: sizes[pod["metadata"]["annotations"][keys.KAI_GROUP]]
        for role, pod in rendering.templates.items()
    }
    assert joined == {"a": 1, "b": 4}


@pytest.mark.parametrize("scheduler", ["kai", "volcano"])
def test_upstreams_minimum_and_queue_are_kept_in_any_dialect(scheduler):
    text = shared_path("upstream/kinds/samples/kai/batch-job-min-member.yaml").read_text()
    spec = Rendered(text, under(scheduler)).pod_group["spec"]
    assert (spec["minMember"], spec["queue"]) == (2, "default-queue")


def test_upstreams_own_group_gives_way_to_ours():
    text = shared_path("upstream/kinds/samples/kai/external-podgroup-job.yaml").read_text()
    rendered = Rendered(text, KAI)

    assert "left_out" in [warning.code for warning in check(text, KAI).warnings]
    assert rendered.says()[keys.KAI_GROUP] == rendered.pod_group["metadata"]["name"] != "external-batch-job"
    assert "kai.scheduler/subgroup-name" not in rendered.says()


def test_policy_judges_the_queue_and_the_group():
    job = saying({keys.KAI_QUEUE: "theirs"}, {keys.KAI_GROUP: "another-jobs"})
    fields = {str(error.path).rpartition("s.")[2] for error in check(job, KAI, policy=Policy()).errors}
    assert fields == {keys.KAI_QUEUE, keys.KAI_GROUP}


@pytest.mark.parametrize(
    ("annotations", "each"),
    [({"gpu-fraction": "0.5"}, 1), ({"gpu-memory": "2000", "gpu-fraction-num-devices": "2"}, 2)],
)
def test_a_share_of_a_gpu_counts_for_quota_approval_and_usage(annotations, each):
    rendered = Rendered(saying(annotations=annotations), KAI)

    assert job_requests(rendered.plan)["nvidia.com/gpu"] == job_gpus(rendered.plan) == 4 * each
    assert claimed_gpus(rendered.rendering.templates["main"]) == each


def test_elsewhere_a_share_is_removed_with_a_warning():
    job = saying(annotations={"gpu-fraction": "0.5"})

    assert "gpu-fraction" not in Rendered(job, OPERATOR).says()
    assert (f"{POD_ANNOTATIONS}.gpu-fraction", "no_effect") in found(check(job).warnings)


@pytest.mark.parametrize(
    ("job", "code"),
    [
        (saying(annotations={"gpu-fraction": "1.5"}), "invalid_value"),
        (saying(annotations={"gpu-memory": "2Gi"}), "invalid_value"),
        (saying(annotations={"gpu-fraction": "0.5", "gpu-memory": "1"}), "conflict"),
        (saying(annotations={"gpu-fraction": "0.5"}, pod={"resources": {"nvidia.com/gpu": 1}}), "conflict"),
        (saying(own_annotations={"gpu-fraction": "0.5"}), "misplaced"),
    ],
)
def test_a_faulty_share_is_refused(job, code):
    assert [error.code for error in check(job, KAI).errors] == [code]


@pytest.mark.parametrize(
    ("cause", "reason", "words"),
    [
        ("QueueDoesNotExist", "refused", "KAI's queue research does not exist"),
        ("OverLimit", "gang_incomplete", "admitted from KAI's queue research (said so)"),
        ("PodSchedulingErrors", "gang_incomplete", "KAI has not found room for them all (said so)"),
    ],
)
def test_why_a_gang_waits(cause, reason, words):
    conditions = [{"type": "UnschedulableOnNodePool", "reasons": [{"reason": cause, "message": "said so"}]}]
    group = Rendered(pytorch_job(), under("kai", default_queue="research")).pod_group
    hold = read_gang_hold(group | {"status": {"schedulingConditions": conditions}})

    found = obstacle(unplaced(""), plan=plan_of(target=under("kai", PODS)), gang_hold=hold)

    assert (found.reason, words in found.message) == (reason, True)
    assert read_gang_hold(group) is None
