"""Secrets through the API and the portal, and their copies on a real API server."""

import json
from base64 import b64decode, b64encode

import pytest
from django.core.management import call_command

from jobsvc.jobs.actions import resume_job, suspend_job
from jobsvc.secrets.models import Secret
from jobsvc.tenants.tokens import create_service_token
from tests.manifests import BUSYBOX, pytorch_job
from tests.portal.visitor import Visitor, text_of

VALUE = "s3cret-vAlue-9f2c"
FORM = {"form": "pytorch", "name": "train", "image": BUSYBOX, "command": "true", "secret_env": ["wandb"]}


def put(person, name="wandb", value=VALUE, status=200, method="PUT", **body):
    response = person.request(method, f"secrets/{name}", {"data": {"KEY": value}} | body)
    assert response.status_code == status, response.content
    assert VALUE not in response.text
    return response.json()


def listed(person):
    return [(each["name"], each["owner"], each["keys"]) for each in person.get("secrets").json()["results"]]


def found(answer, part="errors"):
    return [(each["field"], each["code"]) for each in answer[part] if "secret" in each["field"].lower()]


def stored(name="wandb"):
    return {key: b64decode(text) for key, text in json.loads(Secret.objects.get(name=name).values).items()}


def with_variable(name, key="KEY", **more):
    job = pytorch_job()
    (container,) = job["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]["containers"]
    container["env"] = [{"name": "A", "valueFrom": {"secretKeyRef": {"name": name, "key": key, **more}}}]
    return job


def test_put_replaces_and_patch_adds(owner):
    put(owner, value=" two\nlines\n", shared=True)
    answer = put(owner, method="PATCH", data={}, binary_data={"blob": b64encode(b"\0\xff").decode()})
    assert (answer["shared"], stored()) == (True, {"KEY": b" two\nlines\n", "blob": b"\0\xff"})

    assert (put(owner, value="")["shared"], stored()) == (False, {"KEY": b""})


@pytest.mark.parametrize(
    ("name", "body", "field"),
    [
        ("Not_a_name", {}, "name"),
        ("train-ssh", {}, "name"),
        ("a", {"data": {}}, "data"),
        ("a", {"data": {f"KEY={VALUE}": ""}}, "data"),
        ("a", {"data": {"KEY": [VALUE]}}, "data.KEY"),
        ("a", {"data": {"KEY": 7}}, "data.KEY"),
        ("a", {"data": VALUE}, "data"),
        ("a", {"data": {"KEY": VALUE * 70_000}}, "data"),
        ("a", {"data": {"NVIDIA_VISIBLE_DEVICES": "all"}}, "data.NVIDIA_VISIBLE_DEVICES"),
        ("a", {"data": {".dockerconfigjson": VALUE}}, "data..dockerconfigjson"),
        ("a", {"binary_data": {"KEY": VALUE}}, "binary_data.KEY"),
    ],
    ids=range(11),
)
def test_a_refusal_names_the_field_and_not_the_value(owner, name, body, field):
    assert [each["field"] for each in put(owner, name, status=400, **body)["errors"]] == [field]
    assert not Secret.objects.exists()


@pytest.mark.parametrize("text", ['{"data": {"KEY": "%s}}', "data: {KEY: *%s}", "data: {KEY: !%s }", "%s"])
def test_an_unreadable_body_is_not_quoted(owner, text):
    response = owner.request("PUT", "secrets/wandb", text % VALUE)
    assert response.status_code == 400
    assert VALUE not in response.text


def test_a_personal_secret_is_not_there_for_anyone_else(owner, teammate, member):
    put(owner)
    admin = member("admin")

    for other in (teammate, admin):
        assert listed(other) == []
        assert found(other.post("jobs", FORM).json()) == [("secret_env", "missing_secret")]
        assert other.request("DELETE", "secrets/wandb").status_code == 404
    job = owner.submit(FORM)
    (refusal,) = teammate.post("jobs", with_variable(f"wandb-1-{job['id']}")).json()["errors"]
    assert refusal["code"] == "another_jobs_object"
    owner.act(job, "cancel")
    assert found(teammate.act(job, "resubmit").json()) == [("secret_env", "missing_secret")]


def test_a_shared_secret_is_changed_only_by_its_maker_or_an_admin(owner, teammate, member):
    put(owner, shared=True)
    assert listed(teammate) == [("wandb", "owner", ["KEY"])]
    teammate.submit(FORM)

    put(teammate, value="mine", shared=True, status=403)
    assert teammate.request("DELETE", "secrets/wandb").status_code == 403
    put(member("admin"), value="rotated", shared=True)
    assert stored() == {"KEY": b"rotated"}


def test_a_tokens_secrets_pass_to_its_successor_and_not_to_its_maker(member):
    admin = member("admin")
    token, secret = create_service_token(admin.access, "ci", "submitter")
    put(admin.with_token(secret))
    admin.request("DELETE", f"tokens/{token.id}")

    successor = admin.with_token(create_service_token(admin.access, "ci", "submitter")[1])

    assert (listed(successor), listed(admin)) == ([("wandb", "token:ci", ["KEY"])], [])


def test_leaving_a_tenant_takes_ones_personal_secrets(owner, member):
    put(owner)
    put(owner, "team", shared=True)

    member("admin").request("DELETE", "members/owner")

    assert [secret.name for secret in Secret.objects.all()] == ["team"]


def test_what_is_missing_is_named_at_submission(owner):
    put(owner)

    (typo,) = owner.post("jobs", FORM | {"secret_env": ["wandbb"], "workers": 3}).json()["errors"]
    assert typo["message"].endswith("did you mean wandb?")
    (key,) = owner.post("jobs", with_variable("wandb", "OTHER")).json()["errors"]
    assert key["message"].endswith("has no key OTHER; run `jobsvc secret set wandb OTHER`")
    pull = owner.post("jobs", FORM | {"image_pull_secrets": ["wandb"]}).json()
    assert found(pull) == [("image_pull_secrets", "not_a_login")]
    assert found(owner.post("jobs?dry_run=true", with_variable("hf", optional=True)).json(), "warnings") == []
    assert [code for _, code in found(owner.submit(with_variable("hf")), "warnings")] == ["missing_secret"]


@pytest.mark.parametrize(
    ("value", "cause"),
    [(b"a\xe9b", "is not UTF-8"), (b"a\0b", "is not UTF-8"), (b"x" * 128 * 1024, "is longer")],
    ids=["latin-1", "binary", "long"],
)
def test_a_value_that_no_variable_can_hold_is_refused_as_one_and_taken_as_a_file(owner, value, cause):
    put(owner, value="é\n", binary_data={"ODD": b64encode(value).decode()})

    for job in (FORM, with_variable("wandb", "ODD")):
        (error,) = owner.post("jobs", job).json()["errors"]
        assert error["code"] == "not_a_variable"
        assert error["message"].startswith(f"the key ODD of the secret wandb {cause}")
    for job in (FORM | {"secret_env": [], "secrets": {"wandb": "/keys"}}, with_variable("wandb")):
        assert owner.post("jobs?dry_run=true", job).status_code == 200


def test_a_credential_in_plain_text_gets_the_command_that_stores_it(owner):
    job = owner.submit(FORM | {"secret_env": [], "env": {"WANDB_API_KEY": VALUE}})
    (warning,) = (each for each in job["warnings"] if each["code"] == "plain_secret")
    assert "`jobsvc secret set wandb WANDB_API_KEY`" in warning["message"]


def test_secrets_follow_a_new_key(owner, settings):
    put(owner)
    settings.SECRET_KEY, settings.OLD_SECRET_KEYS = "the next key", [settings.SECRET_KEY]

    call_command("reencrypt")

    settings.OLD_SECRET_KEYS = []
    assert stored() == {"KEY": VALUE.encode()}


def test_the_portal_sets_and_deletes_and_shows_no_value_after_a_refusal(owner):
    visitor = Visitor(owner)

    refused = visitor.post("secrets", {"name": "Bad name", "key": "KEY", "value": VALUE})
    assert "Nothing was set. name: must be" in text_of(refused)
    assert 'value="Bad name"' in refused.text
    done = visitor.post("secrets", {"name": "wandb", "key": "KEY", "value": VALUE + "\r\n"})
    assert stored() == {"KEY": VALUE.encode()}
    login = {"name": "images", "server": "r.example.com", "username": "robot", "password": VALUE}
    kept = visitor.post("secrets", {f"login-{name}": text for name, text in login.items()})
    auths = json.loads(stored("images")[".dockerconfigjson"])["auths"]
    assert b64decode(auths["r.example.com"]["auth"]).decode() == f"robot:{VALUE}"
    assert VALUE not in refused.text + done.text + kept.text

    visitor.post("secrets/wandb/delete")
    assert listed(owner) == [("images", "owner", [".dockerconfigjson"])]


def copy_of(bench, job, name="wandb", attempt=1):
    return bench.kube.get(bench.path("secrets", f"{name}-{attempt}-{job.id}"))


def test_each_attempt_gets_its_owners_value_of_the_day_whoever_resumes_it(bench, teammate, member):
    put(teammate, value="shared", shared=True)
    put(bench.owner, value="first")
    put(bench.owner, "images", data={".dockerconfigjson": '{"auths": {}}'})
    job = bench.launch(FORM | {"image_pull_secrets": ["images"]})

    copy, spec = copy_of(bench, job), bench.pods()["train-master-0"]["spec"]
    assert b64decode(copy["data"]["KEY"]) == b"first"
    assert copy["metadata"]["ownerReferences"][0]["name"] == "train"
    assert spec["containers"][0]["envFrom"] == [{"secretRef": {"name": copy["metadata"]["name"]}}]
    assert spec["imagePullSecrets"] == [{"name": f"images-1-{job.id}"}]
    assert copy_of(bench, job, "images")["type"] == "kubernetes.io/dockerconfigjson"

    suspend_job(bench.owner.access, job.id)
    bench.until(job, state="suspended")
    put(bench.owner, value="second")
    resume_job(member("admin").access, job.id)
    bench.until(job, attempt=2)
    assert b64decode(copy_of(bench, job, attempt=2)["data"]["KEY"]) == b"second"


def test_a_namespaces_own_secret_is_used_as_it_is(bench):
    assert found(bench.owner.post("jobs", FORM).json()) == [("secret_env", "missing_secret")]
    bench.kube.create(bench.path("secrets"), {"metadata": {"name": "wandb"}, "stringData": {"KEY": "theirs"}})

    bench.launch(FORM)

    assert bench.pods()["train-master-0"]["spec"]["containers"][0]["envFrom"] == [
        {"secretRef": {"name": "wandb"}}
    ]


def test_a_job_whose_secret_was_deleted_fails_and_says_so(bench):
    put(bench.owner)
    job = bench.submit(FORM)
    bench.owner.request("DELETE", "secrets/wandb")

    bench.until(job, state="failed")

    assert job.message.startswith("The secret wandb is gone")
    assert bench.pods() == {}
