"""Keeping the evidence against nodes. By itself it keeps no other job off a node."""

from collections.abc import Iterable
from datetime import timedelta

from django.utils import timezone

from jobsvc.jobs.models import Attempt, Job
from jobsvc.nodes.models import Node, NodeFault
from jobsvc.specs.status.hardware import Fault

KEEP_FAULTS = timedelta(days=30)


def record_faults(attempt: Attempt, faults: Iterable[Fault]) -> None:
    """In a transaction. The lock keeps a node from being cleared or pruned meanwhile."""
    job = attempt.job
    for fault in sorted(faults, key=lambda fault: fault.node):
        node, _ = Node.objects.select_for_update().get_or_create(cluster=attempt.cluster, name=fault.node)
        node.faults.create(
            tenant_id=job.tenant_id,
            job_id=job.id,
            job_name=job.name,
            attempt=attempt.number,
            pod=fault.pod.name,
            reason=fault.reason,
            source=NodeFault.Source.LOG if fault.is_from_log else NodeFault.Source.CLUSTER,
            detail=fault.detail,
            doubt="" if fault.certain else NodeFault.Doubt.OTHER_NODES,
        )


def discount_faults(job: Job) -> None:
    """For a job that has used up its new attempts. If its error went from node to node, it is the job's."""
    logged = NodeFault.objects.filter(job_id=job.id, source=NodeFault.Source.LOG)
    seen = list(logged.values_list("node", "attempt"))
    if len({node for node, _ in seen}) > 1 and len({attempt for _, attempt in seen}) > 1:
        logged.update(doubt=NodeFault.Doubt.FOLLOWED_JOB)


def prune_faults() -> None:
    NodeFault.objects.filter(at__lt=timezone.now() - KEEP_FAULTS).delete()
    Node.objects.filter(faults=None, set_aside_at=None).delete()
