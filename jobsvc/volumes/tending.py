"""What a worker does for volumes: it makes their claims, and clears away what has had its time."""

import logging
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from jobsvc.cluster.errors import ClusterError
from jobsvc.jobs.models import ClusterObject, Job
from jobsvc.jobs.states import FINAL
from jobsvc.locks import one_of
from jobsvc.specs.target import POD
from jobsvc.tenants.errors import InvalidError
from jobsvc.volumes.claims import CLAIM
from jobsvc.volumes.helper import find_helper, is_spent, remove_helper
from jobsvc.volumes.models import Volume
from jobsvc.volumes.syncing import make_claim
from jobsvc.volumes.users import with_claims

logger = logging.getLogger(__name__)

# A helper is noted before it is created.
CREATION_TIME = timedelta(seconds=30)


def tend_volumes() -> None:
    with one_of(1, "volumes") as is_ours:
        if not is_ours:
            return
        due = Volume.objects.filter(Q(uid="") | Q(status="deleting") | Q(helper_since__isnull=False))
        for volume in due.filter(placement__cluster__unreachable_since=None).select_related(
            "placement__cluster"
        ):
            try:
                _tend(volume)
            except (ClusterError, InvalidError) as error:
                logger.warning("Volume %s: %s", volume, error)
                Volume.objects.filter(pk=volume.pk, uid="").update(message=str(error))


def _tend(volume: Volume) -> None:
    if not volume.uid:
        make_claim(volume)
    elif volume.status == "deleting":
        _finish_deleting(volume)
    elif pod := find_helper(volume):
        if is_spent(pod):
            remove_helper(volume, pod)
    else:
        noted_long_ago = Volume.objects.filter(pk=volume.pk, helper_since__lt=timezone.now() - CREATION_TIME)
        noted_long_ago.update(helper_since=None)


def _finish_deleting(volume: Volume) -> None:
    """Kubernetes keeps a claim while any pod names it, even one that a finished job has left behind."""
    placement = volume.placement
    client = placement.cluster.connect()
    claim = client.find(CLAIM, placement.namespace, volume.name)
    if claim is None or claim["metadata"]["uid"] != volume.uid:
        volume.delete()
        return
    remove_helper(volume)
    left = ClusterObject.objects.filter(
        cluster=placement.cluster, resource=POD.key, gone_at=None, attempt__placement=placement
    )
    finished = Job.objects.filter(pk__in=left.values("attempt__job"), state__in=FINAL)
    users = [job for job, names in with_claims(finished) if volume.name in names]
    for name, uid in left.filter(attempt__job__in=users).values_list("name", "uid"):
        client.delete(POD, placement.namespace, name, uid)
