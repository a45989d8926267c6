"""Volcano: a PodGroup, which pods join by an annotation."""

from jobsvc.specs.gang import keys
from jobsvc.specs.gang.request import UNNAMED_QUEUE, Request, excess
from jobsvc.specs.gang.scheduler import Draft, Scheduler, object_name_rule
from jobsvc.specs.resources import Amounts
from jobsvc.specs.target import Resource

POD_GROUP = Resource("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups")
QUEUE = Resource("scheduling.volcano.sh/v1beta1", "Queue", "queues")
JOB = Resource("batch.volcano.sh/v1alpha1", "Job", "jobs")


class Volcano(Scheduler):
    title = "Volcano"
    queue_rule = object_name_rule(253)
    group_resources = (POD_GROUP,)
    own_job_key = JOB.key

    def surplus(self, request: Request) -> Amounts:
        """Volcano counts all of a group's `minResources` against the queue, whether or not pods use them."""
        return excess(request.min_resources, request.plan.roles) if request.plan.gang.min_resources else {}

    def write(self, request: Request, draft: Draft) -> None:
        if request.controller_makes_group:
            self._instruct_controller(request, draft)
            return
        spec = {
            "minMember": max(request.min_members, 1),
            "minTaskMember": request.role_minimums,
            "queue": request.queue or UNNAMED_QUEUE,
            "priorityClassName": _priority_class(request),
        }
        draft.add_pod_group(POD_GROUP, spec, request.min_resources)
        # A role that starts later joins without being counted. In a group of its own it would queue anew.
        for role in draft.templates:
            draft.annotations(role).update({keys.VOLCANO_GROUP: draft.group, keys.VOLCANO_TASK: role})

    def _instruct_controller(self, request: Request, draft: Draft) -> None:
        fields = request.plan.gang.owner_fields
        draft.set_in_owner(fields.min_members, request.min_members)
        draft.set_in_owner(fields.queue, request.queue)
        draft.set_in_owner(fields.priority_class, _priority_class(request))
        if request.queue and not request.plan.gang.comes_with:
            # An operator that runs without gang scheduling makes no group. Its pods still keep to the queue.
            for role in draft.templates:
                draft.annotations(role)[keys.VOLCANO_QUEUE] = request.queue


def _priority_class(request: Request) -> str | None:
    """Volcano orders a queue by the groups' priority, not the pods'."""
    return request.priority_classes[0].value if request.priority_classes else None
