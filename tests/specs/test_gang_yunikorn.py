"""Task groups: everything that makes YuniKorn drop a gang in silence, and the groups that we derive."""

import json
from dataclasses import replace

import pytest

from jobsvc.specs.gang import keys
from jobsvc.specs.render import render_job
from jobsvc.specs.resources import format_resources, job_requests
from tests.shared_data import shared_path
from tests.specs.builders import IDENTITY, PODS, check, found, good_job
from tests.specs.gang_builders import (
    GROUPS,
    OFFLINE,
    POD_ANNOTATIONS,
    POD_LABELS,
    SIZE,
    Rendered,
    annotate,
    group,
    saying,
    under,
    yunikorn,
)

YUNIKORN = under("yunikorn")
PARAMETERS, MEMBER = f"{POD_ANNOTATIONS}.{keys.PARAMETERS}", f"{POD_ANNOTATIONS}.{keys.TASK_GROUP_NAME}"
GPU = "nvidia.com/gpu"
PLACED = {"nodeSelector": {"pool": "a100"}, "tolerations": [{"key": "gpu", "operator": "Exists"}]}
BIG_INIT = {"initContainers": [{"name": "a", "image": "a:1", "resources": {"requests": {"cpu": "3"}}}]}

GOOD = {
    "plain": yunikorn(pod={"schedulerName": "yunikorn"}),
    "both parameters": yunikorn(parameters="gangSchedulingStyle=Hard\n placeholderTimeoutInSeconds=60"),
    "no parameters": yunikorn(parameters=""),
    "part of the pods": yunikorn(group(minMember=2)),
    "other units": yunikorn(group(minResource={"cpu": 2.5, "memory": "4096Mi"})),
    "as Go writes it": yunikorn({"Name": "ranks", "MinMember": 4, "MinResource": SIZE, "Affinity": None}),
    "placed like its pods": yunikorn(group(**PLACED), pod=PLACED),
    "only a name": saying(annotations={keys.TASK_GROUP_NAME: "ranks"}),
}
REFUSED = {
    "single quotes": (yunikorn(text=str([group()])), GROUPS),
    "trailing comma": (yunikorn(text=json.dumps([group()])[:-1] + ",]"), GROUPS),
    "not a list": (yunikorn(text=json.dumps(group())), GROUPS),
    "empty list": (yunikorn(text="[]"), GROUPS),
    "endless nesting": (yunikorn(text="[" * 50_000), GROUPS),
    "half a character": (yunikorn(text='[{"name": "\\ud800"}]'), GROUPS),
    "not a number": (yunikorn(text='[{"minMember": NaN}]'), GROUPS),
    "no name": (yunikorn(group("")), f"{GROUPS}[0].name"),
    "name unfit for a pod": (yunikorn(group("My_Ranks"), member="My_Ranks"), f"{GROUPS}[0].name"),
    "name twice": (yunikorn(group(), group()), f"{GROUPS}[1].name"),
    "no members": (yunikorn(group(minMember=0)), f"{GROUPS}[0].minMember"),
    "members in quotes": (yunikorn(group(minMember="4")), f"{GROUPS}[0].minMember"),
    "misspelt key": (
        yunikorn({"name": "ranks", "minMembers": 4, "minResource": SIZE}),
        f"{GROUPS}[0].minMembers",
    ),
    "more members than pods": (yunikorn(group(minMember=5)), f"{GROUPS}[0].minMember"),
    "completions as members": (yunikorn(group(minMember=8), completions=8), f"{GROUPS}[0].minMember"),
    "no resources": (yunikorn(group(minResource=None)), f"{GROUPS}[0].minResource"),
    "bad quantity": (
        yunikorn(group(minResource=SIZE | {"memory": "4GB"})),
        f"{GROUPS}[0].minResource.memory",
    ),
    "millibytes": (
        yunikorn(group(minResource=SIZE | {"memory": "4096m"})),
        f"{GROUPS}[0].minResource.memory",
    ),
    "4G is below 4Gi": (
        yunikorn(group(minResource=SIZE | {"memory": "4G"})),
        f"{GROUPS}[0].minResource.memory",
    ),
    "GPU left out": (yunikorn(pod={"resources": SIZE | {GPU: 1}}), f"{GROUPS}[0].minResource.{GPU}"),
    "init container is larger": (yunikorn(pod=BIG_INIT), f"{GROUPS}[0].minResource.cpu"),
    "bad toleration": (yunikorn(group(tolerations=[{"value": "a"}])), f"{GROUPS}[0].tolerations[0].operator"),
    "placeholder posing as a pod": (
        yunikorn(group(labels={"jobsvc/role": "main"})),
        f"{GROUPS}[0].labels.jobsvc/role",
    ),
    "placeholder in another queue": (yunikorn(group(labels={"queue": "a"})), f"{GROUPS}[0].labels.queue"),
    "unknown group": (yunikorn(member="rank"), MEMBER),
    "no group named": (yunikorn(member=None), MEMBER),
    "derived name unfit for a pod": (saying(annotations={keys.TASK_GROUP_NAME: "A b"}), MEMBER),
    "no equals sign": (yunikorn(parameters="gangSchedulingStyleHard"), PARAMETERS),
    "spaces around it": (yunikorn(parameters="gangSchedulingStyle = Hard"), PARAMETERS),
    "commas": (yunikorn(parameters="placeholderTimeoutInSeconds=60,gangSchedulingStyle=Hard"), PARAMETERS),
    "lower-case style": (yunikorn(parameters="gangSchedulingStyle=hard"), PARAMETERS),
    "timeout with a unit": (yunikorn(parameters="placeholderTimeoutInSeconds=60s"), PARAMETERS),
    "timeout of zero": (yunikorn(parameters="placeholderTimeoutInSeconds=0"), PARAMETERS),
    "unknown parameter": (yunikorn(parameters="placeholderTimeout=60"), PARAMETERS),
    "style twice": (yunikorn(parameters="gangSchedulingStyle=Hard gangSchedulingStyle=Soft"), PARAMETERS),
    "on the job itself": (
        saying(own_annotations={keys.TASK_GROUPS: json.dumps([group()])}),
        f"metadata.annotations.{keys.TASK_GROUPS}",
    ),
    "as a label": (saying({keys.TASK_GROUP_NAME: "ranks"}), f"{POD_LABELS}.{keys.TASK_GROUP_NAME}"),
    "misspelt annotation": (
        saying(annotations={f"{keys.YUNIKORN}taskGroups": "[]"}),
        f"{POD_ANNOTATIONS}.{keys.YUNIKORN}taskGroups",
    ),
}
WARNED = {
    "group without pods": (yunikorn(group(), group("spare")), f"{GROUPS}[1]"),
    "spare GPUs": (yunikorn(group(minResource=SIZE | {GPU: 4})), f"{GROUPS}[0].minResource.{GPU}"),
    "selector left out": (yunikorn(pod={"nodeSelector": {"pool": "a"}}), f"{GROUPS}[0].nodeSelector"),
    "other selector": (
        yunikorn(group(nodeSelector={"a": "b"}), pod={"nodeSelector": {"a": "c"}}),
        f"{GROUPS}[0].nodeSelector",
    ),
    "tolerations left out": (
        yunikorn(pod={"tolerations": PLACED["tolerations"]}),
        f"{GROUPS}[0].tolerations",
    ),
}


@pytest.mark.parametrize("target", [YUNIKORN, OFFLINE], ids=["cluster", "offline"])
@pytest.mark.parametrize("name", GOOD)
def test_a_good_gang_draws_no_finding(name, target):
    checked = check(GOOD[name], target)
    assert checked.errors + checked.warnings == []


@pytest.mark.parametrize("target", [YUNIKORN, under("volcano")], ids=["yunikorn", "volcano"])
@pytest.mark.parametrize("name", REFUSED)
def test_a_gang_that_would_be_dropped_is_refused_at_its_field(name, target):
    job, field = REFUSED[name]
    assert [str(error.path) for error in check(job, target).errors] == [field]


@pytest.mark.parametrize("name", WARNED)
def test_wasteful_placeholders_draw_a_warning(name):
    job, field = WARNED[name]
    checked = check(job, OFFLINE)
    assert (checked.errors, [str(warning.path) for warning in checked.warnings]) == ([], [field])


def test_faults_in_a_gang_come_together_with_the_jobs_other_faults():
    checked = check(yunikorn(parameters="Hard", pod={"restartPolicy": "Always"}), YUNIKORN)
    assert {str(error.path) for error in checked.errors} == {PARAMETERS, "spec.template.spec.restartPolicy"}


def test_roles_must_agree_on_the_groups():
    job = good_job()
    for role, members in (("Master", 1), ("Worker", 2)):
        annotate(
            job,
            role,
            {keys.TASK_GROUP_NAME: "a", keys.TASK_GROUPS: json.dumps([group("a", minMember=members)])},
        )
    assert [code for _, code in found(check(job, YUNIKORN).errors)] == ["conflict"]


def test_each_role_gets_a_group_of_its_size_and_placement_and_every_pod_has_the_whole_list():
    job = good_job()
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"].update(PLACED)
    job["spec"]["runPolicy"] = {"schedulingPolicy": {"queue": "root.ml", "scheduleTimeoutSeconds": 90}}
    rendered = Rendered(job, under("yunikorn", PODS))

    size = {"cpu": "4", "memory": "8Gi", GPU: "2"}
    for role in ("master", "worker"):
        assert rendered.task_groups(role) == [
            {"name": "master", "minMember": 1, "minResource": size},
            {"name": "worker", "minMember": 2, "minResource": size, **PLACED},
        ]
        says = rendered.says(role)
        assert (says[keys.TASK_GROUP_NAME], says[keys.YUNIKORN_QUEUE]) == (role, "root.ml")
        assert says[keys.PARAMETERS] == "placeholderTimeoutInSeconds=90"


def test_a_written_group_is_kept_and_gets_the_placement_that_it_lacks():
    assert Rendered(yunikorn(group(), group("spare"), pod=PLACED), YUNIKORN).task_groups() == [
        group(**PLACED),
        group("spare"),
    ]


def test_a_queue_that_no_label_can_hold_becomes_an_annotation():
    rendered = Rendered(saying(), under("yunikorn", default_queue="root.ml@eu"))
    assert (
        rendered.rendering.templates["main"]["metadata"]["annotations"][keys.YUNIKORN_QUEUE] == "root.ml@eu"
    )


def test_the_application_id_is_ours_and_new_for_each_job_and_attempt():
    job = saying(
        {"applicationId": "theirs", "spark-app-selector": "theirs"}, {keys.YUNIKORN_APPLICATION: "theirs"}
    )
    checked = check(job, YUNIKORN)
    ids = set()
    for identity in (IDENTITY, replace(IDENTITY, attempt=4), replace(IDENTITY, job=IDENTITY.installation)):
        owner = render_job(checked.manifest, checked.plan, identity).owner
        assert "theirs" not in json.dumps(owner)
        ids.add(owner["spec"]["template"]["metadata"]["labels"][keys.YUNIKORN_APPLICATION])
    assert len(ids) == 3


@pytest.mark.parametrize(
    ("groups", "scheduler", "cpus"),
    [
        ([group()], "yunikorn", "8"),
        ([group(minMember=1, minResource=SIZE | {"cpu": 5})], "yunikorn", "8"),
        ([group(minResource=SIZE | {"cpu": 5})], "yunikorn", "20"),
        ([group(), group("spare", minMember=3)], "yunikorn", "14"),
        ([group(), group("spare", minMember=3)], "volcano", "8"),
    ],
)
def test_quota_counts_placeholders_where_they_are_larger(groups, scheduler, cpus):
    plan = check(yunikorn(*groups), under(scheduler)).plan
    assert format_resources(job_requests(plan))["cpu"] == cpus


def test_upstreams_gang_job_keeps_its_group_and_queue():
    text = shared_path("upstream/schedulers/examples/yunikorn/gang-job.yaml").read_text()
    assert check(text, OFFLINE).warnings == []
    rendered = Rendered(text, YUNIKORN)
    size = {"cpu": "100m", "memory": "50M"}
    assert rendered.task_groups() == [group("task-group-example", minMember=2, minResource=size)]
    assert rendered.says()[keys.YUNIKORN_QUEUE] == "root.sandbox"
