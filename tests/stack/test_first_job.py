"""The page "Your first job", command by command, with the installed command and a submitter's token."""

import json
import re
import shutil

from sandbox import REPOSITORY
from sandbox.waiting import wait_for
from tests.stack.test_command import Shell
from tests.team import PATIENCE

PAGE = (REPOSITORY / "docs/first-job.md").read_text()
COMMANDS = re.findall(r"^\$ jobsvc (.*)", PAGE.replace("\\\n", ""), re.MULTILINE)
KEY = "a-key-of-22-characters"


def epochs_in(log):
    return [int(number) for number in re.findall(r"^epoch=(\d+)", log, re.MULTILINE)]


def test_a_folder_becomes_a_model_through_a_crash(team, ml_image, tmp_path):
    token = team.http.post("tokens", json={"name": "newcomer", "role": "submitter"}).json()["token"]
    project = shutil.copytree(REPOSITORY / "examples/classifier", tmp_path / "classifier")
    jobsvc = Shell(project, url=team.stack.url, token=token, tenant=team.name)
    jobsvc.env.pop("KUBECONFIG", None)
    set_secret, create_volume, submit, crash, wait, logs, fetch, resubmit = COMMANDS

    jobsvc(set_secret, stdin=KEY)
    jobsvc(create_volume)
    # A reader needs a longer pause between epochs than this test does.
    jobsvc(submit.replace(" -- ", " -e PAUSE=1 -- "))
    assert "warning" not in jobsvc.said
    job = team.until(json.loads(jobsvc("get train -o json")), state="running")
    wait_for(lambda: epochs_in(team.log(job)), PATIENCE, "the first checkpoint")
    jobsvc(crash)
    jobsvc(wait)

    before, after = jobsvc("logs train --attempt 1"), jobsvc(logs)
    saved = int(re.search(r"resuming after epoch (\d+)", after)[1])
    assert epochs_in(before)[-1] <= saved < 20
    assert epochs_in(after) == list(range(saved + 1, 21))
    assert f"rank 1 of 2 has a key of {len(KEY)} characters" in jobsvc("logs train --pod worker-0")

    jobsvc(fetch)
    # Only the image has PyTorch, so the fetched file goes there as part of a folder.
    trial = shutil.copytree(project, tmp_path / "trial", ignore=shutil.ignore_patterns(".gitignore"))
    jobsvc(f"submit gang --name predict --image {ml_image} --code {trial} -- python predict.py model.pt")
    assert epochs_in(jobsvc(resubmit)) == [21, 22]
    assert "unchanged" in jobsvc.said
    jobsvc("wait predict")
    assert float(re.search(r"accuracy=(.*)", jobsvc("logs predict"))[1]) > 0.95
