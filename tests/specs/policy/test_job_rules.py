"""The rules about a job as a whole: queues, priority, gangs, run time, and which operator may run it."""

import json
from dataclasses import replace

import pytest

from jobsvc.specs.kinds import job_resources
from jobsvc.specs.policy import Policy
from jobsvc.specs.policy.storage import job_storage
from jobsvc.specs.render import render_job
from jobsvc.specs.resources import job_requests
from jobsvc.specs.target import GangScheduler
from tests.specs.builders import IDENTITY, OPERATOR, PODS, check, found
from tests.specs.policy.jobs import KINDS, errors
from tests.specs.policy.test_pod_rules import REPELS, claiming

YUNIKORN = replace(PODS, gang_scheduler="yunikorn")
SCHEDULING = "spec.runPolicy.schedulingPolicy"
TASK_GROUPS = "yunikorn.apache.org/task-groups"
QUEUE_KEYS = (
    "scheduling.volcano.sh/queue-name",
    "volcano.sh/queue-name",
    "yunikorn.apache.org/queue",
    "kueue.x-k8s.io/queue-name",
)
GROUP_KEYS = (
    "scheduling.k8s.io/group-name",
    "scheduling.volcano.sh/group-name",
    "scheduling.x-k8s.io/pod-group",
    "pod-group.scheduling.sigs.k8s.io",
    "kueue.x-k8s.io/pod-group-name",
)
FORBIDDEN_KEYS = (
    "yunikorn.apache.org/user.info",
    "yunikorn.apache.org/username",
    "kueue.x-k8s.io/prebuilt-workload-name",
)
KUBEFLOW = ("pytorch", "mpi", "mpi v1", "mpi v1alpha2", "mpi v1alpha1")

every_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def everywhere(kind, key, value):
    """Jobs that have this label or annotation, on the job or on its pods, each with the field."""
    for section in ("labels", "annotations"):
        edit, field = {f"metadata.{section}": {key: value}}, f"metadata.{section}.{key}"
        yield kind.job(edits=edit), field
        yield kind.job(edit), f"{kind.path}.{field}"


def rendered(job, target, identity=IDENTITY, **terms):
    checked = check(job, target, policy=Policy(**terms))
    assert checked.errors == []
    return render_job(checked.manifest, checked.plan, identity)


@every_kind
@pytest.mark.parametrize(
    ("keys", "terms", "code"),
    [
        (QUEUE_KEYS, {"allowed_queues": ["ours"]}, "queue_not_allowed"),
        (QUEUE_KEYS, {}, "queue_not_allowed"),
        (["kueue.x-k8s.io/priority-class"], {}, "priority_class_not_allowed"),
        (GROUP_KEYS, {}, "another_jobs_object"),
        (FORBIDDEN_KEYS, {}, "forbidden"),
    ],
    ids=["queue", "queue by default", "priority class", "group", "identity"],
)
def test_every_spelling_is_judged(kind, keys, terms, code):
    for key in keys:
        for job, field in everywhere(kind, key, "theirs"):
            assert errors(job, YUNIKORN, **terms) == [(field, code)]


@pytest.mark.parametrize("scheduler", GangScheduler)
def test_a_queue_is_judged_under_every_scheduler_and_beside_an_allowed_one(scheduler):
    labels = dict.fromkeys(QUEUE_KEYS, "ours")
    for key in QUEUE_KEYS:
        job = KINDS["pytorch"].job(edits={"metadata.labels": labels | {key: "theirs"}})
        refused = errors(job, replace(OPERATOR, gang_scheduler=scheduler), allowed_queues=["ours"])
        assert (f"metadata.labels.{key}", "queue_not_allowed") in refused


@every_kind
def test_a_plain_queue_label_counts_only_under_yunikorn(kind):
    job = kind.job({"metadata.labels.queue": "theirs"})

    assert errors(job, YUNIKORN, allowed_queues=["ours"]) == [
        (f"{kind.path}.metadata.labels.queue", "queue_not_allowed")
    ]
    assert errors(job, allowed_queues=["ours"]) == []


@pytest.mark.parametrize(
    ("name", "queue", "priority_class"),
    [
        *((name, f"{SCHEDULING}.queue", f"{SCHEDULING}.priorityClass") for name in KUBEFLOW),
        ("kubedl", f"{SCHEDULING}.queue", f"{SCHEDULING}.priorityClassName"),
        ("volcano", "spec.queue", "spec.priorityClassName"),
    ],
)
def test_a_kinds_own_fields_are_judged(name, queue, priority_class):
    job = KINDS[name].job(edits={queue: "theirs", priority_class: "system-cluster-critical"})

    assert errors(job, allowed_queues=["ours"]) == [
        (queue, "queue_not_allowed"),
        (priority_class, "priority_class_not_allowed"),
    ]
    assert errors(job, allowed_queues=["theirs"], allowed_priority_classes=["system-cluster-critical"]) == []


@every_kind
@pytest.mark.parametrize("target", [PODS, OPERATOR], ids=["pods", "operator"])
@pytest.mark.parametrize(("default", "own"), [("", "default"), ("shared", "shared")])
def test_a_new_tenant_has_only_the_clusters_default_queue(kind, target, default, own):
    def codes(queue):
        job = kind.job(edits={"metadata.labels": {QUEUE_KEYS[0]: queue}})
        return [
            code for _, code in errors(job, replace(target, gang_scheduler="volcano", default_queue=default))
        ]

    assert (codes(own), codes("theirs")) == ([], ["queue_not_allowed"])


@every_kind
def test_a_queue_that_nothing_would_read_is_dropped_and_not_refused(kind):
    job = kind.job({"metadata.labels": dict.fromkeys(QUEUE_KEYS, "theirs")})
    assert "theirs" not in json.dumps(rendered(job, PODS).objects())


@every_kind
def test_claims_that_are_made_for_pods_count_as_storage(kind):
    checked = check(kind.job(claiming()), PODS, policy=Policy())
    pods = sum(role.replicas for role in checked.plan.roles if "ephemeral" in str(role.template))

    assert job_storage(checked.manifest, checked.plan) == {"storage": pods * 2**30}


def test_storage_counts_a_jobs_own_claim_once_and_the_claims_of_pods_that_have_ended():
    claim = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "3Gi"}}}
    shared = KINDS["volcano"].job(edits={"spec.volumes": [{"mountPath": "/data", "volumeClaim": claim}]})
    waves = KINDS["batch"].job(claiming(), {"spec.completions": 5, "spec.parallelism": 2})

    assert [
        job_storage(each.manifest, each.plan)["storage"] / 2**30 for each in map(check, (shared, waves))
    ] == [3, 5]


@pytest.mark.parametrize("target", [PODS, OPERATOR], ids=["pods", "operator"])
@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("pytorch", "spec.pytorchReplicaSpecs.Worker.replicas"),
        ("mpi", "spec.mpiReplicaSpecs.Worker.replicas"),
        ("volcano", "spec.tasks[1].replicas"),
        ("batch", "spec.parallelism"),
        ("batch", "spec.completions"),
    ],
)
def test_pods_that_together_are_too_large_for_the_cluster_are_refused(name, field, target):
    large = {"spec.containers[0].env": [{"name": "TEXT", "value": "a" * 100_000}]}

    (error,) = check(KINDS[name].job(large, {field: 1400}), target).errors

    assert (error.code, "at most 128 MiB" in error.message) == ("too_large", True)
    assert check(KINDS[name].job(large, {field: 1300}), target).errors == []


def with_task_group(kind, **fields):
    group = {"name": "all", "minMember": 1, "minResource": {"cpu": "1"}} | fields
    annotations = {TASK_GROUPS: json.dumps([group]), "yunikorn.apache.org/task-group-name": "all"}
    return kind.job({"metadata.annotations": annotations})


@every_kind
@pytest.mark.parametrize(
    ("fields", "field", "code"),
    [
        ({"tolerations": [{"operator": "Exists"}]}, "tolerations[0]", "toleration_not_allowed"),
        ({"TOLERATIONS": [{"operator": "Exists"}]}, "tolerations[0]", "toleration_not_allowed"),
        ({"labels": {"queue": "theirs"}}, "labels.queue", "reserved"),
        (
            {
                "affinity": {
                    "podAntiAffinity": {
                        REPELS.split(".")[-1]: [{"topologyKey": "a", "namespaceSelector": {}}]
                    }
                }
            },
            f"{REPELS.removeprefix('spec.')}[0].namespaceSelector",
            "affinity_not_allowed",
        ),
    ],
    ids=["toleration", "in capitals", "queue", "anti-affinity"],
)
def test_placeholders_are_judged_as_pods_are(kind, fields, field, code):
    assert errors(with_task_group(kind, **fields), YUNIKORN) == [
        (f"{kind.path}.metadata.annotations.{TASK_GROUPS}[0].{field}", code)
    ]


@every_kind
def test_placeholders_that_exceed_their_pods_count_towards_the_quota(kind):
    job = with_task_group(kind, minResource={"nvidia.com/gpu": "8"})
    assert job_requests(check(job, YUNIKORN).plan)["nvidia.com/gpu"] == 8


@every_kind
def test_a_placeholder_grows_to_hold_the_tenants_default_requests(kind):
    for body in rendered(with_task_group(kind), YUNIKORN).templates.values():
        (group,) = json.loads(body["metadata"]["annotations"][TASK_GROUPS])
        assert group["minResource"] == {"cpu": "1", "memory": "128Mi"}


@pytest.mark.parametrize("target", [PODS, OPERATOR], ids=["pods", "operator"])
@pytest.mark.parametrize(("scheduler", "gpus"), [("volcano", 64), ("coscheduling", 2), ("none", 2)])
def test_what_volcano_reserves_for_a_gang_counts_towards_the_quota(target, scheduler, gpus):
    job = KINDS["pytorch"].job(
        {"spec.containers[0].resources.limits": {"nvidia.com/gpu": 2}},
        {f"{SCHEDULING}.minResources": {"nvidia.com/gpu": 64}},
    )
    assert job_requests(check(job, replace(target, gang_scheduler=scheduler)).plan)["nvidia.com/gpu"] == gpus


@every_kind
@pytest.mark.parametrize("key", ["applicationId", "spark-app-selector", "yunikorn.apache.org/app-id"])
def test_yunikorns_application_id_is_ours_and_new_for_each_attempt(kind, key):
    job = kind.job({"metadata.labels": {key: "theirs"}}, {"metadata.labels": {key: "theirs"}})

    attempts = [rendered(job, YUNIKORN, replace(IDENTITY, attempt=number)) for number in (1, 2)]

    assert "theirs" not in json.dumps(attempts[0].objects())
    ids = [
        {body["metadata"]["labels"]["yunikorn.apache.org/app-id"] for body in each.templates.values()}
        for each in attempts
    ]
    assert [len(each) for each in (*ids, ids[0] | ids[1])] == [1, 1, 2]


@every_kind
def test_priority_is_capped(kind):
    job = kind.job(edits={"metadata.annotations": {"jobsvc/priority": "11"}})

    assert errors(job, max_priority=10) == [("metadata.annotations.jobsvc/priority", "priority_too_high")]
    assert errors(job, max_priority=11) == []


@pytest.mark.parametrize(
    ("name", "field"),
    [
        *((name, "spec.runPolicy.activeDeadlineSeconds") for name in (*KUBEFLOW, "kubedl")),
        *(
            (name, "spec.activeDeadlineSeconds")
            for name in ("batch", "mpi v1alpha1", "mpi v1alpha2", "kubedl")
        ),
    ],
)
def test_the_run_time_is_capped(name, field):
    job = KINDS[name].job({"spec.activeDeadlineSeconds": 61}, {field: 61})

    assert errors(job, max_run_seconds=60) == [(field, "run_time_too_long")]
    assert errors(job, max_run_seconds=61) == []


@every_kind
def test_a_job_without_a_deadline_is_told_of_the_default(kind):
    checked = check(kind.job(), PODS, policy=Policy(max_run_seconds=60))
    assert ("spec", "default_run_time") in found(checked.changes)


def test_a_volcano_jobs_own_claims_are_judged():
    claim = {"storageClassName": "fast", "volumeName": "theirs", "accessModes": ["ReadWriteOnce"]}
    claim["resources"] = {"requests": {"storage": "1Gi"}}
    job = KINDS["volcano"].job(edits={"spec.volumes": [{"mountPath": "/data", "volumeClaim": claim}]})

    assert errors(job, OPERATOR, allowed_storage_classes=["slow"]) == [
        ("spec.volumes[0].volumeClaim.storageClassName", "storage_class_not_allowed"),
        ("spec.volumes[0].volumeClaim.volumeName", "volume_not_allowed"),
    ]


@pytest.mark.parametrize("name", ["mpi v1", "mpi v1alpha1", "mpi v1alpha2", "kubedl"])
def test_an_operator_that_grants_exec_is_used_only_where_tokens_are_allowed(name):
    kind = KINDS[name]
    own, every = [f"{kind.api_version}/mpijobs"], [resource.key for resource in job_resources()]

    def owner(served, allow_tokens):
        target = replace(PODS, served=served, allow_tokens=allow_tokens)
        return rendered(kind.job(), target, allow_tokens=allow_tokens).owner["apiVersion"]

    assert owner(own, True) == kind.api_version
    assert (owner(own, False), owner(every, False)) == ("v1", "kubeflow.org/v2beta1")


@every_kind
def test_a_jobs_annotations_never_reach_a_service(kind):
    name = "external-dns.alpha.kubernetes.io/hostname"
    job = kind.job(edits={"metadata.annotations": {name: "login.example.com"}})

    assert name not in str([obj for obj in rendered(job, PODS).objects() if obj["kind"] == "Service"])


@pytest.mark.parametrize(
    "form",
    [
        {"form": "pytorch", "image": "ubuntu"},
        {"form": "mpi", "image": "ubuntu"},
        {"form": "gang", "image": "ubuntu"},
        {"form": "volcano", "task_images": ["ubuntu"]},
    ],
    ids=lambda form: form["form"],
)
def test_a_short_form_is_judged_by_its_own_fields(form):
    job = form | {"name": "train", "command": "true"}

    refused = errors(job, allowed_registries=["registry.example.com"])

    assert {(field.removesuffix("[0]"), code) for field, code in refused} == {
        (list(form)[1], "registry_not_allowed")
    }
    assert errors(job, pod_security="restricted") == []


def test_policy_errors_come_with_the_others():
    job = KINDS["batch"].job({"spec.hostPID": True, "spec.nodeName": "gpu-1"}, {"spec.parallelism": "many"})

    assert {field for field, _ in errors(job)} == {
        "spec.parallelism",
        "spec.template.spec.hostPID",
        "spec.template.spec.nodeName",
    }
