"""A job speaks any dialect, and the cluster's scheduler gets its own."""

import json
from dataclasses import replace

import pytest

from jobsvc.specs.gang import group_resources, keys, scheduling_claims
from jobsvc.specs.gang.request import group_name
from jobsvc.specs.metadata import KUEUE_QUEUE_LABEL
from jobsvc.specs.target import GangScheduler
from tests.manifests import elastic_job, pytorch_job
from tests.shared_data import shared_files
from tests.specs.builders import IDENTITY, OPERATOR, PODS, check, found, good_job
from tests.specs.gang_builders import (
    GROUPS,
    OFFLINE,
    POD_ANNOTATIONS,
    POD_LABELS,
    Rendered,
    group,
    saying,
    under,
    yunikorn,
)

POLICY = "spec.runPolicy.schedulingPolicy"
KUEUE_PRIORITY = f"{keys.KUEUE}priority-class"


def kubeflow(**policy):
    job = good_job()
    job["spec"]["runPolicy"] = {"schedulingPolicy": policy}
    return job


def own(rendered):
    return rendered.owner["metadata"]["labels"]


QUEUE_DIALECTS = {
    "kubeflow": kubeflow(queue="ml"),
    "volcano": saying(annotations={keys.VOLCANO_QUEUE: "ml"}),
    "volcano label": saying({"volcano.sh/queue-name": "ml"}),
    "yunikorn label": saying({keys.YUNIKORN_QUEUE: "ml"}),
    "yunikorn annotation": saying(annotations={keys.YUNIKORN_QUEUE: "ml"}),
    "yunikorn's old label": saying({"queue": "ml"}, pod={"schedulerName": "yunikorn"}),
    "kueue": saying(own_labels={KUEUE_QUEUE_LABEL: "ml"}),
    "kueue on the pods": saying({KUEUE_QUEUE_LABEL: "ml"}),
}
QUEUE_OF = {
    "volcano": lambda rendered, role: rendered.pod_group["spec"]["queue"],
    "yunikorn": lambda rendered, role: rendered.says(role)[keys.YUNIKORN_QUEUE],
    "kueue": lambda rendered, role: (own(rendered) | rendered.says(role))[KUEUE_QUEUE_LABEL],
}


@pytest.mark.parametrize("scheduler", QUEUE_OF)
@pytest.mark.parametrize("dialect", QUEUE_DIALECTS)
def test_a_queue_in_any_spelling_is_claimed_and_reaches_the_scheduler(dialect, scheduler):
    rendered = Rendered(QUEUE_DIALECTS[dialect], under(scheduler, PODS, default_queue="other"))
    assert QUEUE_OF[scheduler](rendered, rendered.plan.roles[0].name) == "ml"
    assert [(claim.what, claim.value) for claim in scheduling_claims(rendered.plan)] == [("queue", "ml")]


@pytest.mark.parametrize("scheduler", QUEUE_OF)
@pytest.mark.parametrize("job", [good_job(), kubeflow(queue="default")], ids=["none", "default"])
def test_a_job_that_names_no_queue_gets_the_clusters(job, scheduler):
    assert QUEUE_OF[scheduler](Rendered(job, under(scheduler, PODS, default_queue="ml")), "master") == "ml"


@pytest.mark.parametrize("scheduler", ["none", "coscheduling"])
@pytest.mark.parametrize("dialect", QUEUE_DIALECTS)
def test_a_queue_that_the_cluster_cannot_have_draws_a_warning(dialect, scheduler):
    warnings = check(QUEUE_DIALECTS[dialect], under(scheduler)).warnings
    assert [code for path, code in found(warnings) if "queue" in path] == ["no_effect"]


def test_a_label_called_queue_is_an_ordinary_one_except_to_yunikorn():
    job = saying({"queue": "emails"})
    assert Rendered(job, under("volcano")).says()["queue"] == "emails"
    assert [claim.value for claim in scheduling_claims(check(job, under("volcano")).plan)] == []
    assert [claim.value for claim in scheduling_claims(check(job, under("yunikorn")).plan)] == ["emails"]


@pytest.mark.parametrize(
    "job",
    [
        kubeflow(minAvailable=2),
        yunikorn(group(minMember=2)),
        saying(own_annotations={"scheduling.volcano.sh/group-min-member": "2"}),
        saying(own_annotations={keys.KUEUE_MIN_PARALLELISM: "2"}),
        saying({"pod-group.scheduling.sigs.k8s.io/min-available": "2"}),
    ],
    ids=["kubeflow", "yunikorn", "volcano", "kueue", "arena"],
)
def test_a_gangs_size_in_any_spelling_reaches_every_scheduler(job):
    for scheduler in ("volcano", "coscheduling"):
        assert Rendered(job, under(scheduler, PODS)).pod_group["spec"]["minMember"] == 2
    rendered = Rendered(job, under("yunikorn", PODS))
    assert sum(each["minMember"] for each in rendered.task_groups(rendered.plan.roles[0].name)) == 2
    assert "no_gang" in [warning.code for warning in check(job, under("none")).warnings]


@pytest.mark.parametrize(
    ("target", "name"),
    [
        (under("none"), None),
        (under("kueue"), None),
        (under("volcano"), "volcano"),
        (under("yunikorn"), "yunikorn"),
        (under("coscheduling"), "scheduler-plugins-scheduler"),
        (under("coscheduling", scheduler_name="default-scheduler"), None),
        (under("volcano", scheduler_name="batch"), "batch"),
    ],
)
def test_a_scheduler_that_the_cluster_lacks_is_replaced_with_a_warning(target, name):
    job = saying(pod={"schedulerName": "kube-batch"})
    assert Rendered(job, target).spec().get("schedulerName") == name
    assert found(check(job, target).warnings) == [("spec.template.spec.schedulerName", "scheduler_replaced")]
    assert check(saying(pod={"schedulerName": name or "default-scheduler"}), target).warnings == []


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("volcano", []),
        ("volcano-eu", []),
        ("kai-scheduler", []),
        ("my-scheduler", []),
        ("vulcano", ["unknown_scheduler"]),
    ],
)
def test_offline_a_job_has_the_scheduler_that_it_names(name, codes):
    job = saying(
        own_labels={KUEUE_QUEUE_LABEL: "a"},
        annotations={keys.VOLCANO_QUEUE: "b"},
        pod={"schedulerName": name},
    )
    assert [warning.code for warning in check(job, OFFLINE).warnings] == codes


@pytest.mark.parametrize("scheduler", GangScheduler)
@pytest.mark.parametrize("key", [keys.VOLCANO_GROUP, keys.COSCHEDULING_GROUP, keys.KUEUE_GROUP])
def test_no_job_can_join_anothers_group(key, scheduler):
    both = {key: "theirs"}
    rendered = Rendered(saying(both, both, own_labels=both, own_annotations=both), under(scheduler))
    assert "theirs" not in json.dumps(rendered.rendering.objects())
    assert [claim.what for claim in scheduling_claims(rendered.plan)] == ["pod_group"] * 4
    assert list(scheduling_claims(check(saying({key: "batch"}), under(scheduler)).plan)) == []


@pytest.mark.parametrize(
    ("job", "field"),
    [
        (
            saying(annotations={f"{keys.YUNIKORN}user.info": "{}"}),
            f"{POD_ANNOTATIONS}.{keys.YUNIKORN}user.info",
        ),
        (saying({f"{keys.YUNIKORN}username": "root"}), f"{POD_LABELS}.{keys.YUNIKORN}username"),
        (
            saying({f"{keys.KUEUE}prebuilt-workload-name": "a"}),
            f"{POD_LABELS}.{keys.KUEUE}prebuilt-workload-name",
        ),
        (saying(pod={"schedulingGroup": {"podGroupName": "a"}}), "spec.template.spec.schedulingGroup"),
        (saying(annotations={keys.KUEUE_GROUP_SIZE: "5"}), f"{POD_ANNOTATIONS}.{keys.KUEUE_GROUP_SIZE}"),
        (saying(annotations={keys.KUEUE_GROUP_SIZE: "all"}), f"{POD_ANNOTATIONS}.{keys.KUEUE_GROUP_SIZE}"),
        (saying(own_labels={f"{keys.KUEUE}queue_name": "a"}), f"metadata.labels.{keys.KUEUE}queue_name"),
        (kubeflow(queue="My Queue"), f"{POLICY}.queue"),
    ],
)
def test_refusals_name_their_field(job, field):
    assert [str(error.path) for error in check(job, under("kueue")).errors] == [field]


@pytest.mark.parametrize(
    ("job", "scheduler", "field"),
    [
        (kubeflow(scheduleTimeoutSeconds=9), "volcano", f"{POLICY}.scheduleTimeoutSeconds"),
        (yunikorn(group(minMember=2)), "kueue", f"{GROUPS}[0].minMember"),
        (kubeflow(minAvailable=3), "none", f"{POLICY}.minAvailable"),
        (
            yunikorn(parameters="gangSchedulingStyle=Hard"),
            "coscheduling",
            f"{POD_ANNOTATIONS}.{keys.PARAMETERS}",
        ),
        (yunikorn(completions=9), "coscheduling", "spec.completions"),
        (saying(own_labels={KUEUE_PRIORITY: "a"}), "volcano", f"metadata.labels.{KUEUE_PRIORITY}"),
        (saying({keys.YUNIKORN_QUEUE: "a", "queue": "b"}), "yunikorn", f"{POD_LABELS}.queue"),
    ],
)
def test_what_the_scheduler_cannot_honour_is_named(job, scheduler, field):
    assert [str(warning.path) for warning in check(job, under(scheduler)).warnings] == [field]


def test_claims_cover_priority_classes_and_the_placeholders_tolerations():
    toleration = {"operator": "Exists"}
    job = yunikorn(
        group(tolerations=[toleration]), own_labels={KUEUE_PRIORITY: "a"}, pod={"priorityClassName": "b"}
    )
    claims = [
        *scheduling_claims(check(job).plan),
        *scheduling_claims(check(kubeflow(priorityClass="c")).plan),
    ]
    assert [(what, value, str(path)) for what, value, path in claims] == [
        ("priority_class", "b", "spec.template.spec.priorityClassName"),
        ("workload_priority_class", "a", f"metadata.labels.{KUEUE_PRIORITY}"),
        ("toleration", toleration, f"{GROUPS}[0].tolerations[0]"),
        ("priority_class", "c", f"{POLICY}.priorityClass"),
    ]


def test_volcanos_group_asks_for_the_whole_gangs_resources():
    rendered = Rendered(kubeflow(priorityClass="high"), under("volcano", PODS))
    total = {"cpu": "12", "memory": "24Gi", "nvidia.com/gpu": "6"}
    assert rendered.pod_group["spec"] == {
        "minMember": 3,
        "queue": "default",
        "priorityClassName": "high",
        "minResources": total,
    }
    name = rendered.pod_group["metadata"]["name"]
    assert [rendered.says(role)[keys.VOLCANO_GROUP] for role in ("master", "worker")] == [name, name]


@pytest.mark.parametrize(("scheduler", "policy"), [("volcano", {"queue": "ml"}), ("coscheduling", {})])
def test_kubeflows_operator_is_told_to_make_the_group(scheduler, policy):
    rendered = Rendered(good_job(), under(scheduler, default_queue="ml"))
    assert rendered.pod_group is None
    assert rendered.owner["spec"]["runPolicy"]["schedulingPolicy"] == {"minAvailable": 3} | policy


def test_coscheduling_never_holds_back_a_jobs_last_pods():
    assert Rendered(saying(completions=9), under("coscheduling")).pod_group["spec"] == {"minMember": 1}


def test_an_elastic_jobs_gang_is_its_fewest_replicas():
    assert Rendered(elastic_job(workers=4, least=2), under("coscheduling", PODS)).pod_group["spec"] == {
        "minMember": 2
    }


def test_kueue_gets_a_suspended_object_with_the_labels_on_itself():
    rendered = Rendered(saying({KUEUE_QUEUE_LABEL: "ml", KUEUE_PRIORITY: "high"}), under("kueue"))
    assert rendered.owner["spec"]["suspend"] is True
    assert {KUEUE_QUEUE_LABEL: "ml", KUEUE_PRIORITY: "high"}.items() <= own(rendered).items()
    assert not any(key.startswith(keys.KUEUE) for key in rendered.says())


def test_kueue_gets_plain_pods_as_one_group():
    job = pytorch_job(workers=2, labels={KUEUE_QUEUE_LABEL: "ml", KUEUE_PRIORITY: "high"})
    rendered = Rendered(job, under("kueue", PODS))
    expected = {
        KUEUE_QUEUE_LABEL: "ml",
        KUEUE_PRIORITY: "high",
        keys.KUEUE_GROUP: group_name(rendered.plan, IDENTITY),
        keys.KUEUE_GROUP_SIZE: "3",
        keys.KUEUE_RETRIABLE: "false",
    }
    assert all(expected.items() <= rendered.says(role).items() for role in ("master", "worker"))


def test_suspend_beside_a_kueue_label_is_a_handshake():
    job = saying(own_labels={KUEUE_QUEUE_LABEL: "ml"}, suspend=True)
    rendered = Rendered(job, OPERATOR)
    assert (rendered.plan.run.suspend, "suspend" in rendered.owner["spec"]) == (False, False)
    assert check(saying(suspend=True), under("kueue")).plan.run.suspend is True


@pytest.mark.parametrize(
    "path",
    [*shared_files("upstream/*/examples/kueue/*-job.yaml"), *shared_files("upstream/*/examples/kueue/tas-*")],
)
def test_kueues_examples_keep_all_that_they_say_to_it(path):
    checked = check(path.read_text(), replace(under("kueue"), namespace="default"))
    assert checked.errors + checked.warnings == []
    owner = Rendered(checked.manifest, under("kueue")).owner
    for before, after in (
        (checked.manifest, owner),
        (checked.manifest["spec"]["template"], owner["spec"]["template"]),
    ):
        for section in ("labels", "annotations"):
            assert (
                before.get("metadata", {}).get(section, {}).items()
                <= after["metadata"].get(section, {}).items()
            )


@pytest.mark.parametrize(
    ("scheduler", "served", "expected"),
    [
        ("none", ["batch/v1/jobs"], []),
        ("yunikorn", [], []),
        ("volcano", [], [["scheduling.volcano.sh/v1beta1"]]),
        ("volcano", ["batch.volcano.sh/v1alpha1/jobs"], [["scheduling.volcano.sh/v1beta1"]]),
        ("kueue", [], [["kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1"]]),
        (
            "coscheduling",
            ["batch.volcano.sh/v1alpha1/jobs"],
            [["scheduling.volcano.sh/v1beta1"], ["scheduling.x-k8s.io/v1alpha1"]],
        ),
    ],
)
def test_the_group_objects_that_a_cluster_may_hold(scheduler, served, expected):
    found = group_resources(scheduler, served)
    assert [[resource.api_version for resource in versions] for versions in found] == expected
