"""Code and secrets on real pods, with the installed command."""

import hashlib
import json
import os
import pty
import re
import shutil
import tarfile
from base64 import b64encode
from gzip import decompress

import httpx
import pytest
import yaml

from sandbox import images, programs
from sandbox.stack import ADMIN_USER
from sandbox.waiting import wait_for
from tests.archives import write
from tests.manifests import BUSYBOX, batch_job
from tests.stack.test_command import Shell
from tests.team import PATIENCE

# A length that is a multiple of three has the same base64 wherever such a value begins.
VALUE = "plum-Orchard-4471-xq9"
SHOW = """#!/bin/sh
pwd; stat -c '%a %n' show.sh private; cat pkg/sub/données.txt link; sha256sum < blob
echo new > pkg/sub/new; echo more >> pkg/sub/new; ls -A | xargs
"""


@pytest.fixture
def jobsvc(team, tmp_path):
    (tmp_path / "shell").mkdir()
    return Shell(tmp_path / "shell", url=team.stack.url, token=team.token, tenant=team.name)


def sha256(data):
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


def test_a_folder_arrives_whole_in_every_form_and_under_restricted(jobsvc, team):
    blob = os.urandom(11 * 1024 * 1024)
    files = {"show.sh": SHOW, "private": "", "pkg/sub/données.txt": "voilà\n", "blob": blob, ".env": "A=b"}
    project = write(jobsvc.folder / "project", files | {".gitignore": "*.log", "old.log": ""})
    (project / "show.sh").chmod(0o750)
    (project / "private").chmod(0o600)
    (project / "link").symlink_to("pkg/sub/données.txt")
    expected = (
        f"/workspace\n750 show.sh\n600 private\nvoilà\nvoilà\n{sha256(blob)}  -\n"
        ".gitignore blob link pkg private show.sh\n"
    )

    jobsvc(f"submit pytorch --name torch --image {BUSYBOX} --workers 2 --code project ./show.sh")
    assert "Left out .env (looks like a credential)" in jobsvc.said
    assert "Sent the code: 5 files, 11 MiB" in jobsvc.said
    jobsvc(f"submit gang --name gang --image {BUSYBOX} --code project ./show.sh")
    assert "unchanged, so it was not sent" in jobsvc.said
    jobsvc(f"submit volcano --name volcano --task-images {BUSYBOX} --code project ./show.sh")
    jobsvc("wait torch gang volcano")
    team.admin.patch(f"{team.path}/policy", json={"pod_security": "restricted"}).raise_for_status()
    manifest = batch_job(
        "closed", "./show.sh; echo edit >> private", pod={"securityContext": {"runAsUser": 1000}}
    )
    write(jobsvc.folder, {"job.yaml": yaml.safe_dump(manifest)})
    jobsvc("submit -f job.yaml --code project --wait")

    for job in ("torch", "torch --pod worker-0", "gang", "volcano", "closed"):
        assert jobsvc(f"logs {job}") == expected, job
    config_maps = team.stack.kube.items(f"/api/v1/namespaces/{team.namespace}/configmaps")
    assert sum("jobsvc.code" in each["metadata"]["name"] for each in config_maps) == 12
    jobsvc("code download torch saved.tar.gz")
    with tarfile.open(jobsvc.folder / "saved.tar.gz") as saved:
        assert saved.extractfile("blob").read() == blob


def test_a_job_that_is_not_root_can_write_to_a_working_directory_that_its_code_lacks(jobsvc):
    manifest = batch_job("new", "touch result && pwd", pod={"securityContext": {"runAsUser": 1000}})
    manifest["spec"]["template"]["spec"]["containers"][0]["workingDir"] = "runs/$(one)"
    write(jobsvc.folder, {"job.yaml": yaml.safe_dump(manifest)})

    assert jobsvc("submit -f job.yaml --code . --follow") == "/workspace/runs/$(one)\n"


def test_an_image_with_no_shell_and_no_tar_gets_its_code(jobsvc, stack):
    def only_cat(root):
        root.chmod(0o755)
        shutil.copy(programs.static_busybox(), root / "cat")

    stack.node.add_image(images.Image("sandbox.local/cat:1", programs.cached("cat", 1, only_cat), ("/cat",)))
    write(jobsvc.folder, {"note": "it came\n"})

    assert (
        jobsvc("submit gang --name bare --image sandbox.local/cat:1 --code . --follow -- /cat note")
        == "it came\n"
    )


def test_a_job_runs_again_with_the_same_code_or_with_a_change(jobsvc):
    write(jobsvc.folder, {"run.sh": 'echo "one $LR $KEPT $1"'})
    first = f"submit pytorch --name a --image {BUSYBOX} --code . -e LR=1 -e KEPT=k --follow -- sh run.sh"
    assert jobsvc(first) == "one 1 k \n"
    write(jobsvc.folder, {"run.sh": 'echo "two $LR $KEPT $1"'})

    jobsvc("resubmit a --name b -e LR=0.1")
    jobsvc("resubmit -e LR=2 a --name c --code . --unset env.KEPT -- sh run.sh --wait")
    jobsvc("resubmit a --slots 2", status=1)
    assert "--slots: is not a known field" in jobsvc.said
    jobsvc("resubmit a --unset env.KEEPT", status=2)
    assert "did you mean KEPT?" in jobsvc.said

    jobsvc("wait b c")
    assert [jobsvc(f"logs {name}") for name in "bc"] == ["one 0.1 k \n", "two 2  --wait\n"]


def test_a_retry_sees_the_value_that_was_set_meanwhile(jobsvc):
    script = "echo $K $(cat /keys/K); [ $K = new ] && exit; until [ -e /tmp/go ]; do sleep 0.1; done; exit 1"
    jobsvc("secret set key K", stdin="old")
    jobsvc(
        f"submit pytorch --name a --image {BUSYBOX} --secret-env key --secret key:/keys --retry 1 '{script}'"
    )
    wait_for(lambda: "old old" in jobsvc.script("jobsvc logs a"), PATIENCE, "the first attempt")

    jobsvc("secret set key K", stdin="new")
    jobsvc.script("jobsvc exec a -- touch /tmp/go")

    wait_for(
        lambda: jobsvc.script("jobsvc logs a --attempt 2") in ("old old\n", "new new\n"), PATIENCE, "a retry"
    )
    assert jobsvc("logs a --attempt 2") == "new new\n"


def test_a_resubmit_adds_a_config_file_and_replaces_one_of_the_same_path(jobsvc):
    write(jobsvc.folder, {name: f"{name}\n" for name in "abcd"})
    show = "cat /one/* /two/* /new/* 2> /dev/null | xargs"
    files = "--config-file a:/one/a --config-file b:/two/b --config-file b:/two/kept"
    jobsvc(f"submit pytorch --name a --image {BUSYBOX} {files} --wait '{show}'")

    assert jobsvc("resubmit a --name b --config-file c:/new/c --config-file d:/two/b --follow") == "a d b c\n"
    assert jobsvc("resubmit a --name c --unset config_maps --config-file c:/new/c --follow") == "c\n"


def type_at_prompt(jobsvc, line, text, status=0):
    """Returns what the terminal showed."""
    ours, theirs = pty.openpty()
    process = jobsvc.start(line, stdin=theirs, stderr=theirs, start_new_session=True)
    shown = b""
    while not shown.endswith(b": "):
        shown += os.read(ours, 1024)
    os.write(ours, f"{text}\n".encode())
    assert process.wait(60) == status
    os.write(theirs, b".")
    shown += os.read(ours, 1024)
    os.close(ours)
    os.close(theirs)
    return shown.decode() + process.stdout.read().decode()


@pytest.mark.parametrize(
    "pasted",
    ["-----BEGIN KEY-----\nc2VjcmV0", "c2VjcmV0" * 600, "c2VjcmV0\x1b[Db", "c2VjcmV0\bb", "c2VjcmV0\x04"],
    ids=["lines", "long", "arrow", "ctrl-h", "ctrl-d"],
)
def test_a_value_that_the_prompt_would_garble_is_refused(jobsvc, team, pasted):
    shown = type_at_prompt(jobsvc, "secret set pem KEY", pasted, status=1)

    assert "nothing was set" in shown
    assert "c2VjcmV0" not in shown
    assert team.http.get("secrets").json()["results"] == []


def test_a_file_whose_name_is_no_key_is_named(jobsvc):
    write(jobsvc.folder, {"my key.json": "{}"})

    jobsvc("secret set gcp --from-file 'my key.json'", status=1)

    assert "'my key.json' cannot be a key" in jobsvc.said


def pages_and_answers(team, jobs):
    """What the API, the portal and the admin show a platform admin of these jobs and their tenant."""
    stack, texts = team.stack, {}
    paths = [
        "secrets",
        "audit",
        "jobs",
        "objects?names=wandb," + ",".join(f"wandb-1-{job['id']}" for job in jobs),
    ]
    paths += [f"jobs/{job['id']}/{part}" for job in jobs for part in ("", "events", "pods", "logs")]
    texts["the owner's list"] = team.http.get("secrets").text
    texts |= {path: team.admin.get(f"{team.path}/{path}").raise_for_status().text for path in paths}
    with httpx.Client(base_url=stack.url, follow_redirects=True, trust_env=False, timeout=60) as browser:

        def post(path, **form):
            browser.get(path)
            return browser.post(path, data=form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})

        post("/accounts/login/", login=ADMIN_USER, password=stack.admin_password)
        texts["refused form"] = post(f"/t/{team.name}/secrets", name="No!", key="KEY", value=VALUE).text
        assert "Nothing was set" in texts["refused form"]
        pages = [f"/t/{team.name}/{page}" for page in ("secrets", "audit", "jobs")]
        pages += [
            f"/t/{team.name}/jobs/{job['id']}{tab}" for job in jobs for tab in ("", "/manifests", "/logs")
        ]
        pages += [
            "/admin/",
            "/admin/tenants/auditentry/",
            *(f"/admin/jobs/job/{job['id']}/change/" for job in jobs),
        ]
        return texts | {page: browser.get(page).raise_for_status().text for page in pages}


def test_a_job_reads_a_secret_whose_value_is_nowhere_else(jobsvc, team, stack):
    write(
        jobsvc.folder,
        {"key.bin": VALUE.encode() + b"\0\xff", "more.env": f"\ufeffexport B='{VALUE}' # b\r\n"},
    )
    texts = {"prompt": type_at_prompt(jobsvc, "secret set wandb TYPED", VALUE)}
    texts["set"] = jobsvc("secret set wandb A --from-env-file more.env", stdin=f"{VALUE}\n")
    texts["login"] = jobsvc("secret registry images registry.example.com -u robot", stdin=VALUE)
    jobsvc(f"secret set wandb A={VALUE}", status=2)
    texts["mistake"], texts["list"] = jobsvc.said, jobsvc("secret list -o json")
    assert [each["keys"] for each in json.loads(texts["list"])] == [
        [".dockerconfigjson"],
        ["A", "B", "TYPED"],
    ]

    script = 'printf %s "$A$B$TYPED" | sha256sum; sha256sum < /keys/key.bin'
    form = {"form": "pytorch", "name": "reads", "image": BUSYBOX, "command": script}
    jobsvc("secret set bytes --from-file key.bin")
    form |= {"secret_env": ["wandb"], "secrets": {"bytes": "/keys"}, "image_pull_secrets": ["images"]}
    texts["dry run"] = team.http.post("jobs?dry_run=true", json=form).raise_for_status().text
    jobs = [team.submit(form), team.submit(form | {"name": "fails", "command": "echo no; exit 3"})]
    team.until(jobs[0], state="succeeded")
    team.until(jobs[1], state="failed")
    assert team.log(jobs[0]).split()[::2] == [sha256(VALUE * 3), sha256(VALUE.encode() + b"\0\xff")]

    texts |= pages_and_answers(team, jobs)
    texts["database"] = programs.run(programs.server("pg_dump"), stack.env["DATABASE_URL"])
    texts |= {each.log.name: each.log.read_text() for each in (*stack.services.values(), stack.postgres)}
    stored = [file for job in jobs for file in (stack.folder / "job-logs" / job["id"]).iterdir()]
    texts |= {file.name: decompress(file.read_bytes()).decode() for file in stored}
    texts["pods"] = json.dumps([team.cluster_pods(job) for job in jobs])
    # The one place that should have it, which shows that the search finds it.
    texts["copy"] = json.dumps(
        stack.kube.get(f"/api/v1/namespaces/{team.namespace}/secrets/wandb-1-{jobs[0]['id']}")
    )
    spellings = re.compile(
        "|".join(map(re.escape, [VALUE, b64encode(VALUE.encode()).decode(), VALUE.encode().hex()]))
    )
    assert "secrets_secret" in texts["database"]
    assert [place for place, text in texts.items() if spellings.search(text)] == ["copy"]
    assert jobsvc("secret delete wandb") == "Deleted the secret wandb.\n"
