"""Files that hold more than jobs."""

import json
import re

import pytest

from jobsvc.specs.findings import ROOT
from jobsvc.specs.objects import OBJECTS
from jobsvc.specs.pipeline import check_job
from jobsvc.specs.reading import UnreadableError
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.yaml_text import dump_yaml
from tests.manifests import batch_job
from tests.shared_data import shared_files
from tests.specs.advice.jobs import MAIN, OFFLINE, POD
from tests.specs.builders import IDENTITY, OPERATOR, PODS, check, config_map, edited, found, good_job, render

VALUE = "s3cr3t-value"


def obj(kind, name="a", api_version="v1", **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def service(name="net", selector=None, **spec):
    return obj("Service", name, spec={"clusterIP": "None", "selector": selector or {"job-name": "j"}, **spec})


def claim(name="data", size="1Gi", **spec):
    spec = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": size}}, **spec}
    return obj("PersistentVolumeClaim", name, spec=spec)


def secret(name="key", **fields):
    return obj("Secret", name, **(fields or {"stringData": {"TOKEN": VALUE}}))


def job(name="j", script="true", subdomain=None, **spec):
    """It mounts the claim `data` and reads the Secret `key`."""
    edits = {
        f"{POD}.volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        f"{MAIN}.volumeMounts": [{"name": "data", "mountPath": "/data"}],
        f"{MAIN}.envFrom": [{"secretRef": {"name": "key"}}],
    }
    return edited(
        edits | ({f"{POD}.subdomain": subdomain} if subdomain else {}), batch_job(name, script, **spec)
    )


def services_of(documents, target=OPERATOR):
    objects = render(documents, target).objects()
    return {each["metadata"]["name"]: each["spec"] for each in objects if each["kind"] == "Service"}


@pytest.mark.parametrize("path", shared_files("cases/open/*.yaml"))
def test_an_open_case_gets_its_verdict_and_names_its_field(path):
    header = dict(re.findall(r"^# (expect|field): (.*)", path.read_text(), re.MULTILINE))
    checked = check(path.read_text(), OFFLINE)
    warnings = [each for each in checked.warnings if each.code != "left_out"]
    assert ("reject" if checked.errors else "warn" if warnings else "accept") == header["expect"]
    assert all(header["field"] in str(finding.path) for finding in checked.errors or warnings)


def test_a_service_a_claim_and_a_secret_are_taken_without_a_word():
    checked = check([service(), claim(), secret(), job(subdomain="net")])
    assert checked.errors + checked.warnings == []
    assert checked.brought.secrets == {OBJECTS / 2: ("key", {"TOKEN": VALUE.encode()})}
    assert list(checked.brought.claims) == [OBJECTS / 1]


def test_a_service_is_headless_and_selects_only_the_jobs_own_pods():
    sent = service(
        selector={"batch.kubernetes.io/job-completion-index": "0"},
        clusterIP="10.0.0.9",
        externalIPs=["192.0.2.1"],
    )
    assert services_of([job(), sent]) == {
        "net": {
            "clusterIP": "None",
            "publishNotReadyAddresses": True,
            "selector": sent["spec"]["selector"] | IDENTITY.labels,
        }
    }


def test_a_service_named_as_the_subdomain_serves_a_renamed_job():
    documents = [job("other", subdomain="net"), service()]
    assert found(check(documents).warnings) == [("objects[0].spec.selector", "overridden")]
    assert services_of(documents)["net"]["selector"] == IDENTITY.labels


def test_a_service_that_the_job_has_anyway_is_made_once():
    rendered = render([job(subdomain="j"), service("j")], OPERATOR).objects()
    assert [each["kind"] for each in rendered] == ["Job", "Service"]
    for target in (OPERATOR, PODS):
        documents = [good_job(), service("train", {"training.kubeflow.org/job-name": "train"})]
        assert found(check(documents, target).warnings) == [("objects[0].metadata.name", "left_out")]


def test_a_claim_for_one_node_is_pointed_out_to_a_job_of_several_pods():
    once, at = claim(accessModes=["ReadWriteOnce"]), f"{POD}.volumes[0].persistentVolumeClaim.claimName"
    assert found(check([once, job(parallelism=2)]).warnings) == [(at, "volume_access_mode")]
    assert check([once, job()]).warnings == []


LEFT_OUT = {
    "namespace": (obj("Namespace"), "kind", "platform admin"),
    "queue": (obj("LocalQueue", api_version="kueue.x-k8s.io/v1beta2"), "kind", "scheduler"),
    "role": (obj("Role", api_version="rbac.authorization.k8s.io/v1"), "kind", "platform admin"),
    "devices": (obj("ComputeDomain", api_version="resource.nvidia.com/v1beta1"), "kind", "device claim"),
    "gang": (obj("PodGroup", api_version="scheduling.run.ai/v2alpha2"), "kind", "gang"),
    "unheard-of": (obj("Widget", api_version="example.com/v1"), "kind", "platform admin"),
    "node-port": (service(type="NodePort"), "spec.type", "port-forward"),
    "others-pods": (service(selector={"app": "database"}), "spec.selector", "no pod"),
    "bound-claim": (claim(volumeName="disk-1"), "spec", "platform admin"),
    "unused-claim": (claim("date"), "metadata.name", "did you mean data"),
    "unused-secret": (secret("other"), "metadata.name", "no job"),
}


@pytest.mark.parametrize(("other", "field", "words"), LEFT_OUT.values(), ids=LEFT_OUT)
def test_what_we_do_not_create_is_left_out_with_a_warning(other, field, words):
    checked = check([other, job()])
    assert (checked.errors, found(checked.warnings)) == ([], [(f"objects[0].{field}", "left_out")])
    assert words in checked.warnings[0].message
    assert (checked.brought.claims, checked.brought.secrets, services_of([other, job()])) == ({}, {}, {})


REFUSED = {
    "deployment": (obj("Deployment", api_version="apps/v1"), "kind", "unsupported_workload"),
    "custom-workload": (
        obj("Widget", api_version="a.b/v1", spec={"pod": {"containers": []}}),
        "kind",
        "unsupported_workload",
    ),
    "service-name": (service("1.a"), "metadata.name", "invalid_value"),
    "service-port": (service(ports=[{"port": "a"}]), "spec.ports[0].port", "wrong_type"),
    "claim-size": (claim(size="10GB"), "spec.resources.requests.storage", "invalid_value"),
    "claim-without-size": (claim(resources={}), "spec.resources.requests.storage", "required"),
    "not-base64": (secret(data={"A": VALUE}), "data", "invalid_value"),
    "number": (secret(stringData={"A": [VALUE]}), "stringData", "wrong_type"),
    "placeholder": (secret(stringData={"A": "${HF_TOKEN}"}), "stringData", "placeholder"),
    "token": (secret(type="kubernetes.io/service-account-token"), "type", "token_not_allowed"),
    "secret-version": (secret() | {"apiVersion": "core/v1"}, "kind", "unsupported_kind"),
}


@pytest.mark.parametrize(("other", "field", "code"), REFUSED.values(), ids=REFUSED)
def test_an_object_that_cannot_work_refuses_its_job(other, field, code):
    errors = check([job(), other]).errors
    assert found(errors) == [(f"objects[0].{field}", code)]
    assert VALUE not in errors[0].message


def test_a_refused_workloads_config_map_does_not_hide_the_refusal():
    server = obj("Pod", spec={"volumes": [{"configMap": {"name": "code"}}]})
    assert found(check([job(), server, config_map()]).errors) == [("objects[0].kind", "unsupported_workload")]


@pytest.mark.parametrize("write", [dump_yaml, json.dumps, lambda items: json.dumps(obj("List", items=items))])
@pytest.mark.parametrize("sent", [secret(), secret("unused"), secret() | {"kind": "secret"}])
def test_the_source_keeps_all_but_the_secrets(write, sent):
    (submission,) = read_submissions(write([sent, job(), service()]))
    assert VALUE not in submission.source
    assert read_submissions(submission.source)[0].objects == (service(),)


@pytest.mark.parametrize("value", [f"*{VALUE}", f"!{VALUE}", f"{VALUE}: a: b", f"@{VALUE}", "9" * 30])
def test_a_secret_that_cannot_be_read_is_not_quoted(value):
    with pytest.raises(UnreadableError) as raised:
        read_submissions(
            f"{dump_yaml([job()])}---\napiVersion: v1\nkind: Secret\nstringData:\n  A: {value}\n"
        )
    assert VALUE not in str(raised.value)
    assert "9999" not in str(raised.value)


def test_each_job_of_a_file_gets_its_own_objects():
    nets = [service("one", {"job-name": "a"}), service("two", {"app": "b"})]
    form = {"form": "pytorch", "name": "c", "image": "a:1", "command": "true", "secret_env": ["key"]}
    documents = [*nets, obj("Namespace"), secret(), batch_job("a"), job("b", subdomain="two"), form]
    assert [each.objects for each in read_submissions(json.dumps(documents))] == [
        (nets[0], obj("Namespace")),
        (nets[1], secret()),
        (secret(),),
    ]


@pytest.mark.parametrize(
    ("documents", "code"),
    [
        ([job("a", subdomain="net"), job("b", subdomain="net"), service()], "shared_service"),
        ([job(), secret(), secret()], "duplicate"),
        ([secret(), service()], "no_job"),
    ],
)
def test_a_file_whose_objects_have_no_one_place_is_refused(documents, code):
    with pytest.raises(UnreadableError) as raised:
        read_submissions(json.dumps(documents))
    assert raised.value.errors[0].code == code


def test_a_finding_about_an_object_has_that_objects_line():
    text = dump_yaml([job(), obj("Namespace")])
    (submission,) = read_submissions(text)
    line, _ = submission.locate(check_job(submission, OPERATOR).warnings[0].path)
    assert text.splitlines()[line - 1] == "kind: Namespace"
    assert submission.locate(ROOT / "kind")[0] < line


@pytest.mark.parametrize("sound", [service(ports=[{"port": 1}]), claim(), secret(), obj("Pod", spec={})])
@pytest.mark.parametrize("odd", [None, 1, "a", [], [1], {}, {"a": [1]}])
def test_no_shape_of_an_object_breaks_the_check(sound, odd):
    fields = [*sound, "metadata.name", *(f"spec.{key}" for key in sound.get("spec", ()))]
    for field in fields:
        spoilt = edited({field: odd}, json.loads(json.dumps(sound)))
        for submission in read_submissions(json.dumps([job(), spoilt, batch_job("k")])):
            checked = check_job(submission, OPERATOR)
            assert bool(checked.errors) != bool(checked.plan)
