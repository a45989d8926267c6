"""Pods, events and nodes as the cluster reports them, for the rules that explain a job."""

from datetime import UTC, datetime, timedelta

from jobsvc.specs.status.nodes import NodeGroup
from jobsvc.specs.status.notices import Notice
from jobsvc.specs.status.pods import Container, Pod, Run
from jobsvc.specs.status.view import AttemptView
from jobsvc.specs.status.waiting import find_obstacle
from tests.specs.builders import PODS, check, edited

START = datetime(2026, 1, 1, tzinfo=UTC)
IMAGE = "registry.example.com/train:1"


def at(seconds):
    return START + timedelta(seconds=seconds)


def stamp(seconds):
    return at(seconds).strftime("%Y-%m-%dT%H:%M:%SZ")


def plan_of(edits=None, job=None, target=PODS):
    """By default a Master and two Workers, each with 4 CPUs, 8Gi and 2 GPUs."""
    checked = check(edited(edits or {}, job), target)
    assert checked.errors == []
    return checked.plan


def pod(name="worker-0", *containers, **fields):
    defaults = {"uid": name, "role": name.split("-")[0], "node": "a", "created_at": stamp(0)}
    return Pod(name=name, containers=containers or (container(),), **defaults | fields)


def container(name="pytorch", **fields):
    return Container(name, image=IMAGE, **fields)


def ended(code, seconds=10, **fields):
    return Run(started_at=stamp(1), finished_at=stamp(seconds), exit_code=code, **fields)


def running(name="master-0", **fields):
    return pod(name, container(run=Run(started_at=stamp(1))), phase="Running", **fields)


def waiting(reason, message="", **fields):
    return pod("worker-0", container(waiting_reason=reason, waiting_message=message), **fields)


def unplaced(message, reason="Unschedulable", **fields):
    return pod(node="", unscheduled_reason=reason, unscheduled_message=message, **fields)


def notice(reason, message, seconds=5, *, kind="Pod", uid="worker-0", warning=True):
    return Notice(uid, kind, uid, warning, reason, message, 1, at(seconds), at(seconds))


def nodes(count=1, gpus=8, cpu="64", taints=()):
    return NodeGroup(count, {"cpu": cpu, "memory": "512Gi", "nvidia.com/gpu": str(gpus)}, list(taints))


def obstacle(*pods, plan=None, now=30, **view):
    found = find_obstacle(AttemptView(plan or plan_of(), pods, at(now), **view))
    if found:
        assert found.message.endswith(".") and "\n" not in found.message  # noqa: PT018
    return found
