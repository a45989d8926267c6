"""The bench has no kubelet, so this stands in for its log route. The pods are in a real API server."""

from contextlib import contextmanager

import pytest

from jobsvc.jobs.logs import live
from jobsvc.jobs.logs.choosing import LogQuery
from jobsvc.jobs.logs.lines import NANOSECONDS, format_time, parse_time
from jobsvc.jobs.logs.reading import read_log
from jobsvc.jobs.models import Job, Log
from tests.bench import stamp
from tests.manifests import pytorch_job

POD = "train-master-0"


class Node:
    def __init__(self, bench):
        self.bench, self.clock = bench, parse_time(stamp())
        self.files, self.reads = {}, []
        # Raised, or as bytes sent, in place of any log.
        self.fault = None

    def start(self, **options):
        """A running job with one pod."""
        job = self.bench.launch(pytorch_job(**options))
        self.show(f"{job.name}-master-0")
        self.bench.until(job, state="running")
        return job

    def show(self, pod=POD, *, exit_code=None, run="first", **container):
        state = {"running": {"startedAt": stamp()}, "terminated": None}
        phase = "Running"
        if exit_code is not None:
            state = {"terminated": {"exitCode": exit_code, "containerID": f"test://{run}"}}
            phase = "Failed" if exit_code else "Succeeded"
        entry = {"name": "pytorch", "image": "any", "imageID": "", "ready": False, "restartCount": 0}
        entry |= {"state": state, "containerID": f"test://{run}"} | container
        status = {"phase": phase, "containerStatuses": [entry]}
        self.bench.kube.patch(self.bench.path("pods", pod) + "/status", {"status": status})

    def write(self, *texts, pod=POD):
        for text in texts:
            self.clock += NANOSECONDS
            self.files.setdefault((pod, False), []).append((self.clock, text))

    def rotate(self):
        self.files[POD, False] = []

    def begin_next_run(self):
        """On the node alone: the pod's status does not say so yet."""
        self.files[POD, True], self.files[POD, False] = self.files[POD, False], []

    def restart(self, exit_code):
        self.begin_next_run()
        ended = {"terminated": {"exitCode": exit_code, "containerID": "test://first"}}
        self.show(run="second", restartCount=1, lastState=ended)

    def copy(self):
        """One round of the archiver, without the wait for it."""
        Log.objects.exclude(due_at=None).update(due_at="2000-01-01T00:00:00Z")
        self.bench.archive()

    @contextmanager
    def open_log(self, client, pods, namespace, pod, container, *, previous, since, follow_seconds):
        self.reads.append(pod)
        if isinstance(self.fault, Exception):
            raise self.fault
        lines = self.files.get((pod, previous), [])
        wanted = [f"{format_time(at)} {text}" for at, text in lines if not since or at >= parse_time(since)]
        yield [self.fault or "".join(wanted).encode()]


def served(job, **query):
    return b"".join(read_log(Job.objects.get(pk=job.pk), LogQuery(**query))).decode()


@pytest.fixture
def node(bench, monkeypatch):
    node = Node(bench)
    monkeypatch.setattr(live, "open_log", node.open_log)
    return node
