"""The workers' functions, called step by step against a real API server that has no node.

The test plays the kubelet, so it decides exactly what happens between any two steps.
"""

import json
import uuid
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.models import Job
from jobsvc.jobs.submitting import submit_job
from jobsvc.specs.kinds import job_resources
from jobsvc.tenants.models import Cluster, Tenant
from jobsvc.tenants.namespaces import prepare_namespace
from sandbox.waiting import wait_for
from workers.logs.archive import archive_cluster
from workers.observe.poll import poll_cluster
from workers.reconcile.loop import reconcile_cluster


class Bench:
    def __init__(self, kube, tenant, owner):
        self.kube, self.tenant, self.owner, self.namespace = kube, tenant, owner, tenant.placement.namespace

    @property
    def cluster_id(self):
        return self.tenant.placement.cluster_id

    def submit(self, manifest):
        job = submit_job(self.owner.access, json.dumps(manifest))
        admit_jobs(self.tenant.id)
        return job

    def launch(self, manifest):
        job = self.submit(manifest)
        self.drive()
        return job

    def drive(self):
        reconcile_cluster(self.cluster_id)

    def archive(self):
        archive_cluster(self.cluster_id)

    def step(self):
        poll_cluster(self.cluster_id)
        admit_jobs(self.tenant.id)
        self.archive()
        self.drive()

    def until(self, job, **expected):
        def reached():
            self.step()
            job.refresh_from_db()
            return all(getattr(job, name) == value for name, value in expected.items())

        try:
            wait_for(reached, 60, f"{job.name} to have {expected}")
        except TimeoutError as late:
            raise AssertionError(f"{late}: {list(job.events.values_list('state', 'message'))}") from None

    def settle(self, condition, what):
        wait_for(lambda: self.step() or condition(), 60, what)

    def configure(self, **settings):
        Cluster.objects.filter(pk=self.cluster_id).update(**settings)

    def let_time_pass(self, job, seconds):
        """Moves the job's timers back, as if it had waited that long."""
        shift = timedelta(seconds=seconds)
        timers = ("due_at", "lease_until", "deadline_at", "launch_after")
        Job.objects.filter(pk=job.pk).update(**{name: F(name) - shift for name in timers})
        job.attempts.update(**{name: F(name) - shift for name in ("stuck_since", "halt_at", "remove_at")})

    def path(self, plural, name=""):
        return f"/api/v1/namespaces/{self.namespace}/{plural}/{name}".rstrip("/")

    def pods(self):
        return {pod["metadata"]["name"]: pod for pod in self.kube.pods(self.namespace)}

    def set_pod(self, name, phase, state, **status):
        containers = [
            {"name": each["name"], "image": each["image"], "imageID": "", "ready": False, "restartCount": 0}
            | {"state": state}
            for each in self.pods()[name]["spec"]["containers"]
        ]
        status |= {"phase": phase, "containerStatuses": containers}
        self.kube.patch(self.path("pods", name) + "/status", {"status": status})

    def run_pod(self, name):
        self.set_pod(name, "Running", {"running": {"startedAt": stamp()}})

    def end_pod(self, name, exit_code=0, **status):
        ended = {"exitCode": exit_code, "startedAt": stamp(), "finishedAt": stamp()}
        self.set_pod(
            name, "Failed" if exit_code else "Succeeded", {"terminated": ended, "running": None}, **status
        )


def stamp():
    return timezone.now().strftime("%Y-%m-%dT%H:%M:%SZ")


@pytest.fixture
def bench(transactional_db, control_plane, tenant, owner, settings, tmp_path):
    folder = settings.STORAGES["default"] | {"OPTIONS": {"location": tmp_path / "job-logs"}}
    settings.STORAGES = settings.STORAGES | {"default": folder}
    # Other tests leave CRDs on this control plane.
    Cluster.objects.update(kubeconfig=str(control_plane.service_kubeconfig), backend=Cluster.Backend.PODS)
    # Or the first poll would find them, which is a change of the cluster's settings.
    Cluster.objects.update(
        served=sorted(each.key for each in Cluster.objects.get().connect().served(job_resources()))
    )
    tenant.placements.update(namespace=f"jobsvc-{uuid.uuid4().hex[:8]}")
    tenant = Tenant.objects.get(pk=tenant.pk)
    wait_for(lambda: prepare_namespace(tenant.placement), 60, "the namespace")
    return Bench(control_plane.kube, tenant, owner)
