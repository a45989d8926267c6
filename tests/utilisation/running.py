"""Running jobs as the workers would have recorded them, with no cluster."""

import uuid
from dataclasses import asdict
from datetime import timedelta

from django.utils import timezone

from jobsvc.jobs.models import Attempt, ClusterObject, Job
from jobsvc.specs.status.pods import Container, Pod, Run
from jobsvc.specs.target import POD

CONTAINER_ID = "a" * 64
GIB = 2**30


def running_pod(name="train-master-0", *, since=None, until=None, role="master", **requests):
    times = [
        moment.strftime("%Y-%m-%dT%H:%M:%SZ") if moment else "" for moment in (since or timezone.now(), until)
    ]
    container = Container("pytorch", run=Run(f"containerd://{CONTAINER_ID}", *times))
    phase = "Succeeded" if until else "Running"
    return Pod(name, uuid.uuid4().hex, role, phase, containers=(container,), **requests)


def record_pods(cluster, pods_by_attempt):
    ClusterObject.objects.bulk_create(
        ClusterObject(
            uid=pod.uid,
            attempt=attempt,
            cluster=cluster,
            resource=POD.key,
            name=pod.name,
            version=1,
            state=pod.as_json(),
        )
        for attempt, pods in pods_by_attempt
        for pod in pods
    )


def launched(job, placement, **fields):
    fields = {"phase": "launched", "created_at": timezone.now() - timedelta(seconds=1)} | fields
    return Attempt(
        job=job, number=1, placement=placement, target=asdict(placement.target), resource={}, **fields
    )


def run(person, manifest, *pods, **attempt_fields):
    """Submits the job, and gives it an attempt that has these pods."""
    job = Job.objects.get(pk=person.submit(manifest)["id"])
    placement = job.place
    Job.objects.filter(pk=job.pk).update(state="running", reason="running", attempt=1, placement=placement)
    attempt = launched(job, placement, **attempt_fields)
    attempt.save()
    record_pods(placement.cluster, [(attempt, pods)])
    return attempt
