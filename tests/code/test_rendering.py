"""How every kind's pods get code and secrets, on both backends."""

from dataclasses import replace
from pathlib import Path

import pytest

from jobsvc.specs.changes import with_changes
from jobsvc.specs.findings import ROOT
from jobsvc.specs.identity import Identity
from jobsvc.specs.kinds import all_forms
from jobsvc.specs.pipeline import check_job
from jobsvc.specs.pods import Template
from jobsvc.specs.policy import Policy
from jobsvc.specs.policy.pod_security import check_pod_security
from jobsvc.specs.reading import Document
from jobsvc.specs.render import render_job
from jobsvc.specs.report import Report
from jobsvc.specs.resources import pod_requests
from jobsvc.specs.submissions import Submission, read_submissions
from jobsvc.specs.supplies import Supplies
from jobsvc.specs.target import Target
from tests.manifests import BUSYBOX, pytorch_job

ID, JOB = "c" * 64, Identity().job
FORM = {"form": "pytorch", "name": "train", "image": BUSYBOX, "command": "true", "code": ID}
EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))


def check(document, policy=None, **target):
    return check_job(Submission(Document(document)), Target(**target), policy=policy)


def templates_of(checked, **supplies):
    assert checked.errors == []
    plan = replace(checked.plan, supplies=Supplies(**supplies))
    return list(render_job(checked.manifest, plan, Identity()).templates.values())


@pytest.mark.parametrize("prefer_pods", [False, True])
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_every_example_can_be_given_code_and_a_secret(path, prefer_pods):
    job = read_submissions(path.read_text())[0]
    target = Target(prefer_pods=prefer_pods, helper_image="helper:1")
    before = templates_of(check_job(job, target))
    job.document = with_changes(job.document, {"code": ID, "secret_env": ["wandb"]})

    after = templates_of(check_job(job, target), secrets=["wandb"])

    assert after
    for plain, template in zip(before, after, strict=True):
        spec = template["spec"]
        assert spec["initContainers"][0]["image"] == "helper:1"
        assert pod_requests(spec) == pod_requests(plain["spec"])
        assert {"name": "jobsvc-workspace", "mountPath": "/workspace"} in spec["containers"][0][
            "volumeMounts"
        ]
        assert {"secretRef": {"name": f"wandb-1-{JOB}"}} in spec["containers"][0]["envFrom"]


@pytest.mark.parametrize("form", all_forms())
def test_every_form_mounts_copies_of_stored_secrets_only(form):
    document = {"form": form, "name": "train", "command": "true", "secrets": {"ours": "/a", "theirs": "/b"}}
    document |= {} if form == "volcano" else {"image": BUSYBOX}

    for template in templates_of(check(document, prefer_pods=True), secrets=["ours"]):
        names = [each["secret"]["secretName"] for each in template["spec"]["volumes"] if "secret" in each]
        assert names == [f"ours-1-{JOB}", "theirs"]


@pytest.mark.parametrize(
    ("given", "wanted"), [("", "/workspace"), ("src", "/workspace/src"), ("/app", "/app")]
)
def test_the_workspace_is_the_working_directory_unless_one_is_set(given, wanted):
    (template,) = templates_of(check(FORM | {"working_dir": given}))
    assert template["spec"]["containers"][0]["workingDir"] == wanted


def test_a_mount_in_the_workspaces_place_is_refused_at_its_field():
    (error,) = check(FORM | {"data": {"ckpt": "/workspace/"}}).errors
    assert (str(error.path), error.code) == ("data.ckpt", "conflict")
    assert check(FORM | {"data": {"ckpt": "/workspace/out"}}).errors == []


@pytest.mark.parametrize(("context", "user"), [({}, 65534), ({"runAsUser": 1000}, None)])
def test_the_unpacker_meets_the_restricted_level(context, user):
    policy, report = Policy(pod_security="restricted"), Report()
    (template,) = templates_of(
        check(pytorch_job(annotations={"jobsvc/code": ID}, securityContext=context), policy)
    )

    check_pod_security(Template("master", ROOT, template), policy, report)

    assert report.errors == []
    assert template["spec"]["initContainers"][0]["securityContext"].get("runAsUser") == user
