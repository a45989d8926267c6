"""Plays what a watch saw on a cluster with real controllers to the real workers, in place of an API server.

An API server would not take the recorded UIDs and times, so here a dictionary stands in for it.
"""

import itertools
import json
import re
import uuid
from datetime import datetime, timedelta

from django.db.models import F
from django.utils import timezone

from jobsvc.jobs.models import Attempt, Job
from jobsvc.specs.identity import ROLE_LABEL, Identity
from jobsvc.specs.kinds import job_resources
from jobsvc.specs.render import resource_of
from jobsvc.specs.target import POD
from jobsvc.tenants.models import Cluster, Installation, Tenant
from tests.bench import Bench, stamp
from tests.shared_data import shared_path
from workers.observe.store import record_seen

TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
NODE = {
    "kind": "Node",
    "metadata": {"name": "node-1", "uid": "node-1"},
    "spec": {},
    "status": {"allocatable": {"cpu": "2", "memory": "24Gi", "nvidia.com/gpu": "8", "pods": "250"}},
}


def read_recording(name):
    """With its times moved so that the last of them is now."""
    text = shared_path(f"faults/recordings/{name}.json").read_text()
    shift = timezone.now() - datetime.fromisoformat(max(TIME.findall(text)))
    return json.loads(
        TIME.sub(lambda at: f"{datetime.fromisoformat(at[0]) + shift:%Y-%m-%dT%H:%M:%SZ}", text)
    )


class RecordedCluster:
    """As much of `ClusterClient` as the workers use."""

    def __init__(self, namespace, events):
        self.namespace, self.objects, self.versions = namespace, {}, itertools.count(1)
        self.unmade = [event["object"] for event in events]
        # Raised by the next patch of a pod, as by a webhook that is down.
        self.patch_error = None
        self.put(NODE)

    def put(self, obj):
        metadata = obj["metadata"] | {
            "namespace": self.namespace,
            "resourceVersion": str(next(self.versions)),
        }
        self.objects[metadata["uid"]] = obj | {"metadata": metadata}
        return self.objects[metadata["uid"]]

    def of_kind(self, kind):
        return [obj for obj in self.objects.values() if obj["kind"] == kind]

    def served(self, resources):
        return list(resources)

    def pages(self, resource, namespace="", **selectors):
        versions = (resource.api_version, None)
        yield [obj for obj in self.of_kind(resource.kind) if obj.get("apiVersion") in versions]

    def find(self, resource, namespace, name):
        return next((obj for obj in self.of_kind(resource.kind) if obj["metadata"]["name"] == name), None)

    def create(self, resource, obj):
        """It gets the UID of its first recorded namesake. A group has none, as its name has the job's id."""
        name = obj["metadata"]["name"]
        twins = [
            each["metadata"]["uid"]
            for each in self.unmade
            if each["kind"] == obj["kind"] and (each["metadata"]["name"] == name or obj["kind"] == "PodGroup")
        ]
        uid = next(iter(twins), str(uuid.uuid4()))
        self.unmade = [each for each in self.unmade if each["metadata"]["uid"] != uid]
        return self.put(obj | {"metadata": obj["metadata"] | {"uid": uid, "creationTimestamp": stamp()}})

    def patch(self, resource, namespace, name, uid, changes, strategic=False):
        if self.patch_error:
            raise self.patch_error
        if strategic:  # It only ever takes finalizers off.
            changes = {"metadata": {"finalizers": []}}
        obj = self.objects.get(uid)
        return obj and self.put(obj | {key: obj[key] | change for key, change in changes.items()})

    def delete(self, resource, namespace, name, uid, **how):
        for obj in list(self.objects.values()):
            if uid in (each.get("uid") for each in obj["metadata"].get("ownerReferences", ())):
                del self.objects[obj["metadata"]["uid"]]
        return self.objects.pop(uid, None) is not None


class Replay(Bench):
    def __init__(self, name, tenant, owner, monkeypatch, **settings):
        super().__init__(None, tenant, owner)
        recording = read_recording(name)
        self.seen = recording["seen"]
        self.events = [event for event in self.seen if "object" in event]
        self.cluster = RecordedCluster(self.namespace, self.events)
        for method in ("connect", "connect_as_worker"):
            monkeypatch.setattr(Cluster, method, lambda _: self.cluster)
        self.configure(served=[each.key for each in job_resources()], **settings)
        tenant.placements.update(observed_generation=F("generation"), observed_at=timezone.now())
        Tenant.objects.update(allowed_queues=["*"], allowed_priority_classes=["*"])
        Cluster.objects.update(priority_classes={"low": 1, "high": 1000})
        self.job = self.launch(recording["submitted"])
        # Past the time within which a start needs no explanation.
        Attempt.objects.update(created_at=F("created_at") - timedelta(hours=1))

    def play(self, events=None, *, until=lambda job: False):
        """The watcher sees each change, and a poll follows it. Stops where the first attempt ends."""
        for event in self.events if events is None else events:
            self.show(event)
            self.step()
            self.job.refresh_from_db()
            if until(self.job):
                return
            if self.job.attempts.get(number=1).ended_at:
                return

    def show(self, event):
        obj = self.cluster.put(self._completed(event["object"]))
        uid, is_deleted = obj["metadata"]["uid"], event["watch"] == "DELETED"
        if is_deleted:
            del self.cluster.objects[uid]
        if obj["kind"] == POD.kind or resource_of(obj) in job_resources():
            record_seen(self.tenant.placement.cluster, resource_of(obj), [obj], [uid] * is_deleted)

    @property
    def history(self):
        """Each state and reason since the launch."""
        return [f"{event.state}/{event.reason}" for event in self.job.events.all()][2:]

    @property
    def recorded_history(self):
        """What the release that the recording was made with said."""
        return [event["said"].split()[0] for event in self.seen if event.get("source") == "jobsvc"]

    def _completed(self, obj):
        """Puts back what the recording leaves out: our labels, owners' UIDs, and a pod's own spec."""
        metadata, ours = obj["metadata"], Identity(Installation.current_id(), str(self.job.id)).labels
        uids = {(each["kind"], each["metadata"]["name"]): uid for uid, each in self.cluster.objects.items()}
        owners = [
            each | {"uid": uids.get((each["kind"], each["name"]))}
            for each in metadata.get("ownerReferences", ())
        ]
        known = self.cluster.objects.get(metadata["uid"], {"metadata": {}, "spec": {}})
        metadata = metadata | {
            "name": known["metadata"].get("name", metadata["name"]),
            "ownerReferences": owners,
        }
        metadata["labels"] = metadata.get("labels", {}) | ours
        if obj["kind"] != POD.kind:
            return obj | {"metadata": metadata}
        roles = Job.objects.get().spec.plan().roles
        role = next((role for role in roles if role.name in metadata["name"]), roles[0])
        metadata["labels"][ROLE_LABEL] = role.name
        halted = {key: value for key, value in known["spec"].items() if key == "activeDeadlineSeconds"}
        policy = "OnFailure" if '"OnFailure"' in self.job.spec.source else "Never"
        return obj | {
            "metadata": metadata,
            "spec": role.template["spec"] | {"restartPolicy": policy} | halted | obj["spec"],
        }
