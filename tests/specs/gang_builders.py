"""Jobs that speak to a scheduler, and what they render to."""

import json
from dataclasses import replace

from jobsvc.specs.gang import keys
from jobsvc.specs.target import AS_WRITTEN, Target
from jobsvc.specs.trees import section
from tests.manifests import batch_job
from tests.specs.builders import OPERATOR, render

OFFLINE = Target(gang_scheduler=AS_WRITTEN)
SIZE = {"cpu": "2", "memory": "4Gi"}
POD_LABELS, POD_ANNOTATIONS = "spec.template.metadata.labels", "spec.template.metadata.annotations"
GROUPS = f"{POD_ANNOTATIONS}.{keys.TASK_GROUPS}"


def under(scheduler, target=OPERATOR, **settings):
    return replace(target, gang_scheduler=scheduler, **settings)


def saying(labels=None, annotations=None, *, own_labels=None, own_annotations=None, pod=None, **spec):
    """A Job of four pods, with these labels and annotations on its pods and on itself."""
    job = batch_job(pod={"resources": SIZE} | (pod or {}), **{"parallelism": 4, "completions": 4} | spec)
    job["metadata"].update(labels=own_labels or {}, annotations=own_annotations or {})
    job["spec"]["template"]["metadata"] = {"labels": labels or {}, "annotations": annotations or {}}
    return job


def group(name="ranks", **fields):
    return {"name": name, "minMember": 4, "minResource": SIZE} | fields


def yunikorn(*groups, member="ranks", parameters=None, text=None, **job):
    annotations = {keys.TASK_GROUPS: json.dumps(groups or [group()]) if text is None else text}
    if member:
        annotations[keys.TASK_GROUP_NAME] = member
    if parameters is not None:
        annotations[keys.PARAMETERS] = parameters
    return saying({"applicationId": "mine"}, annotations, **job)


def annotate(job, role, annotations):
    """For one role of a PyTorchJob."""
    section(job["spec"]["pytorchReplicaSpecs"][role]["template"], "metadata", "annotations").update(
        annotations
    )
    return job


class Rendered:
    def __init__(self, job, target):
        self.rendering = render(job, target)
        self.plan, self.owner = self.rendering.plan, self.rendering.owner
        self.pod_group = next((obj for obj in self.rendering.companions if obj["kind"] == "PodGroup"), None)

    def spec(self, role="main"):
        return self.rendering.templates[role]["spec"]

    def says(self, role="main"):
        """The labels and annotations of a role's pods."""
        metadata = self.rendering.templates[role]["metadata"]
        return metadata.get("annotations", {}) | metadata["labels"]

    def task_groups(self, role="main"):
        return json.loads(self.says(role)[keys.TASK_GROUPS])
