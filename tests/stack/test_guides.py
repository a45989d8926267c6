"""The guides' `sh` blocks, run as they are written, by bash and the installed command."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

import pytest

from sandbox import REPOSITORY
from tests.manual import DOCS, blocks
from tests.receiver import receiving
from tests.stack.test_command import Shell, failures_in
from tests.team import Team

TYPED = "what the reader types"


@dataclass
class Outcome:
    """Patterns that the output has, and the exit statuses of the commands that are meant to fail."""

    prints: list
    failures: list = field(default_factory=list)


GUIDES = {
    "tour": Outcome(
        ["Hello from rank 0 of 3", "oops failed: Pod oops-worker-1", "^cannot open", "Stopped waiting"],
        [3, 5],
    ),
    "pipelines": Outcome(["evaluate failed: This job needed fit", r"^evaluate +PyTorchJob +succeeded"], [3]),
    "sweeps": Outcome(
        [r"4 succeeded\. The best is lr-3, with loss=0\.025625 at LR=0\.01, BATCH=64", "lr-0,"]
    ),
    "healing": Outcome(["hang failed: No pod"], [3]),
    "volumes": Outcome(["^100$"]),
    "code": Outcome([r"^training at rate 0\.01$", r"^training at rate 0\.1$"]),
    "inside": Outcome(["^live-worker-0$"]),
    "secrets": Outcome([f"^the key has {len(TYPED)} characters$", "^wandb .* WANDB_API_KEY$"]),
    "metrics": Outcome([r"^Metrics: +loss=0\.25, acc=0\.91$", r"^curve .* 0\.91 +0\.25 "]),
    "schedules": Outcome(["nightly-1 succeeded", "nightly is paused"]),
    "whole-files": Outcome([" succeeded: "]),
    "sharing": Outcome([r"second +token:reader +\S+ +10 ", r"^default +nvidia\.com/gpu"]),
    "notifications": Outcome(["A test message has reached", "slack +failed,warning"]),
    "usage": Outcome([]),
    "platform": Outcome(
        [r"nvidia\.com/gpu=24 +nvidia\.com/gpu=32", "^allowed_queues: +research, night", "ada", "[Aa]rchived"]
    ),
}


def follow(guide, stack, folder, slack_url):
    """What a submitter of a new tenant sees. Only the guide for platform admins gets more rights."""
    (folder / "examples").symlink_to(REPOSITORY / "examples")
    with closing(Team(stack)) as team:
        token = team.http.post("tokens", json={"name": "reader", "role": "submitter"}).json()["token"]
        rights = {"admin_token": stack.admin_token} if guide == "platform" else {}
        shell = Shell(folder, url=stack.url, token=token, tenant=team.name, **rights)
        shell.env["SLACK_URL"] = slack_url
        return shell.script("".join(blocks(DOCS / f"{guide}.md", "sh")), f"{TYPED}\n")


@pytest.fixture(scope="module")
def readers(session_stack, tmp_path_factory):
    """Several guides are followed at a time, as each mostly waits for pods."""
    session_stack.restart("web", "notifier", env={"JOBSVC_WEBHOOK_NETWORKS": "127.0.0.1/32"})
    with receiving() as slack, ThreadPoolExecutor(4) as pool:
        url = f"http://127.0.0.1:{slack.port}/slack"
        yield {
            guide: pool.submit(follow, guide, session_stack, tmp_path_factory.mktemp(guide), url)
            for guide in GUIDES
        }
    session_stack.restore()


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guide_does_what_it_says(guide, readers):
    output, expected = readers[guide].result(), GUIDES[guide]

    assert failures_in(output) == expected.failures, output
    for pattern in expected.prints:
        assert re.search(pattern, output, re.MULTILINE), output
