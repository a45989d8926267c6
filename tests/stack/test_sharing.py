"""Lending on real pods, and `jobsvc admin`, against the real service."""

import json
from datetime import datetime

import pytest

from sandbox.waiting import wait_for
from tests.manifests import UNTIL_STOPPED, gpu_job
from tests.stack.test_command import Shell
from tests.team import PATIENCE, Team

GPU = "nvidia.com/gpu"
GRACE_SECONDS = 3
# It ends by itself only in its second attempt, which it knows from the label that the service gives it.
BORROWER = (
    'trap "echo saved; exit 1" TERM; echo "attempt $ATTEMPT"; [ $ATTEMPT = 2 ] || { sleep 600 & wait; }'
)


@pytest.fixture
def teams(stack):
    pair = [Team(stack, quota={GPU: 4}, borrow_up_to={GPU: 8}) for _ in range(2)]
    yield pair
    for team in pair:
        team.admin.patch(team.path, json={"borrow_up_to": {}})
        team.close()


def seconds_between(first, last):
    return (datetime.fromisoformat(last) - datetime.fromisoformat(first)).total_seconds()


def test_a_team_borrows_every_gpu_gives_way_and_finishes_later(teams):
    borrower, owner = teams
    manifest = gpu_job("cheap", 8, script=BORROWER, annotations={"jobsvc/preemptible": "true"})
    pod = manifest["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]
    attempt = {"fieldRef": {"fieldPath": "metadata.labels['jobsvc/attempt']"}}
    pod["containers"][0]["env"] = [{"name": "ATTEMPT", "valueFrom": attempt}]
    pod["terminationGracePeriodSeconds"] = GRACE_SECONDS
    cheap = borrower.submit(manifest)
    borrower.until(cheap, state="running", borrowed=True)
    wait_for(lambda: "attempt 1" in borrower.log(cheap), PATIENCE, "the borrower to be ready for a signal")
    assert owner.http.get("capacity").json()["results"][0]["lent"][GPU] == "8"

    theirs = owner.until(owner.submit(gpu_job("theirs", 4, script="sleep 3")), state="succeeded")
    borrower.until(cheap, state="succeeded", attempt=2)

    print(f"It started after {seconds_between(theirs['created_at'], theirs['started_at']):.1f} s")
    assert ("queued", "reclaimed") in [(state, reason) for state, reason, _ in borrower.history(cheap)]
    assert borrower.log(cheap, attempt=1).split() == ["attempt", "1", "saved"]
    for team, gpus in ((borrower, 8), (owner, 4)):
        (job,) = team.http.get("jobs").json()["results"]
        pods = [
            pod
            for n in range(job["attempt"])
            for pod in team.get(job, "pods", attempt=n + 1).json()["results"]
        ]
        longest = sum(
            seconds_between(pod["created_at"], pod["gone_at"] or job["finished_at"]) for pod in pods
        )
        used = sum(row["gpu_hours"] for row in team.http.get("usage").json()["results"]) * 3600 / gpus
        assert (2 if team is owner else 0.5) <= used <= longest + 2


def test_a_platform_admin_sets_up_a_team_from_the_command_line(stack, team, tmp_path):
    admin, name, user = (
        Shell(tmp_path, url=stack.url, token=stack.admin_token),
        f"{team.name}-b",
        f"u{team.name}",
    )
    admin(f"admin user create {user} --password", stdin="a long enough password\n")
    admin(f"admin tenant create {name} --quota {GPU}=1 --quota cpu=8")
    admin(f"admin member set {name} {user} --role admin")
    assert f"{GPU}=2" in admin(f"admin quota {name} {GPU}=2 cpu=none")
    assert admin(f"admin policy {name} max-priority=7").split()[-1] == "7"

    exported = admin(f"admin export {name}")
    (tmp_path / "team.yaml").write_text(exported.replace("max_priority: 7", "max_priority: 9"))
    assert admin("admin apply -f team.yaml").split()[-3:] == ["policy.max_priority", "7", "9"]
    assert (admin("admin apply -f team.yaml"), admin.said) == ("", "Nothing changes.\n")

    member = Shell(tmp_path, url=stack.url, token=admin(f"admin token create {name} ci").strip())
    job = "submit pytorch --image sandbox.local/busybox:1 --workers 1 --gpus 2 --running-timeout 1h"
    for each in ("first", "second", "third"):
        member(f"{job} --name {each} '{UNTIL_STOPPED}'")
    member("priority third 9")

    def queue():
        return [
            (each["name"], bool(each["estimated_start_at"])) for each in json.loads(member("queue -o json"))
        ]

    wait_for(lambda: queue() == [("third", True), ("second", True)], PATIENCE, "the new order")
    assert "in about" in member("queue")
    assert [GPU, "8"] in [line.split()[1:5:3] for line in member("capacity").splitlines()]
    assert name in admin("admin jobs --search second")
    assert "open" in admin("admin cluster list")

    assert f"remove the member {user} in {name}" in admin(f"admin offboard {user}", 2)
    admin(f"admin offboard {user} --yes")
    admin(f"admin tenant archive {name} --yes")
    member("list", 1)
