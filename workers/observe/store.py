"""Recording what the cluster shows, whoever saw it: the poll, the watcher or a worker."""

import json
import logging
from collections.abc import Collection, Iterable
from datetime import datetime
from uuid import UUID

from django.db import connection, transaction
from django.utils import timezone

from jobsvc.jobs.logs.runs import record_runs
from jobsvc.jobs.models import Attempt, ClusterObject
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import ATTEMPT_LABEL, JOB_LABEL, ROLE_LABEL
from jobsvc.specs.kinds import read_status
from jobsvc.specs.status.pods import Pod, read_pod, storable
from jobsvc.specs.status.verdict import Phase, Verdict
from jobsvc.specs.target import POD, SERVICE, Resource
from jobsvc.tenants.models import Cluster
from workers.due import make_due

logger = logging.getLogger(__name__)

# Raw SQL, as Django's upsert takes no condition, and this one discards what is older than the row.
UPSERT = """
    INSERT INTO jobs_clusterobject AS stored
        (uid, attempt_id, cluster_id, resource, name, version, state, settled, gone_at)
    SELECT * FROM jsonb_to_recordset(%s::jsonb) AS seen (
        uid text, attempt_id bigint, cluster_id bigint, resource text, name text,
        version bigint, state jsonb, settled boolean, gone_at timestamptz
    ) ORDER BY uid
    ON CONFLICT (uid) DO UPDATE SET
        version = excluded.version,
        state = CASE
            WHEN stored.settled THEN jsonb_set(stored.state, '{held}', excluded.state->'held')
            WHEN stored.state->>'deleted_at' <> ''
                THEN jsonb_set(excluded.state, '{deleted_at}', stored.state->'deleted_at')
            ELSE excluded.state
        END,
        settled = stored.settled OR excluded.settled,
        gone_at = CASE WHEN excluded.gone_at IS NOT NULL THEN coalesce(stored.gone_at, excluded.gone_at) END
    WHERE excluded.version > stored.version
        OR (excluded.version = stored.version AND (stored.gone_at IS NULL) <> (excluded.gone_at IS NULL))
    RETURNING attempt_id
"""


def version_of(obj: Json) -> int:
    return int(obj["metadata"]["resourceVersion"])


def attempt_key(obj: Json) -> tuple[UUID, int] | None:
    labels = obj["metadata"].get("labels", {})
    try:
        return UUID(labels[JOB_LABEL]), int(labels[ATTEMPT_LABEL])
    except (KeyError, ValueError):
        return None


def record_seen(
    cluster: Cluster, resource: Resource, objects: Collection[Json], deleted: Collection[str] = ()
) -> list[Json]:
    """Stores the objects; those with a UID in `deleted` are gone. Returns the ones of unknown jobs."""
    if not objects:
        return []
    keys = [attempt_key(obj) for obj in objects]
    candidates = (
        Attempt.objects.filter(job__in={key[0] for key in keys if key})
        .select_related("job", "placement")
        .only("number", "resource", "job__name", "placement__namespace", "placement__cluster")
    )
    attempts = {(attempt.job_id, attempt.number): attempt for attempt in candidates}
    rows, unknown, now = [], [], timezone.now()
    for key, obj in zip(keys, objects, strict=True):
        attempt = attempts.get(key) if key else None
        if attempt is None or attempt.namespace != obj["metadata"]["namespace"]:
            unknown.append(obj)
        elif attempt.placement.cluster_id == cluster.id and _is_tracked(attempt, resource, obj):
            gone_at = now if obj["metadata"]["uid"] in deleted else None
            try:
                rows.append(_row(attempt, resource, obj, gone_at))
            except Exception:
                # One object that we cannot read must not hide the rest of the cluster.
                logger.exception("A %s of job %s could not be read", resource.kind, attempt.job_id)
    if rows:
        with transaction.atomic():
            changed = _upsert(rows)
            if resource == POD:
                record_runs(cluster.id, (Pod.from_json(row["state"]) for row in rows))
            make_due(cluster, changed)
    return unknown


def record_afresh(attempt: Attempt) -> None:
    if attempt.owner():
        owner = attempt.client.find(attempt.owner_resource, attempt.namespace, attempt.job.name)
        record_seen(attempt.cluster, attempt.owner_resource, [owner] if owner else [])
        record_pods_afresh(attempt)


def record_pods_afresh(attempt: Attempt, fields: str = "") -> int:
    """Without waiting for the poll. `fields` is a field selector. Returns how many pods it saw."""
    selector, seen = f"{JOB_LABEL}={attempt.job_id},{ATTEMPT_LABEL}={attempt.number}", 0
    for page in attempt.client.pages(POD, attempt.namespace, labels=selector, fields=fields):
        record_seen(attempt.cluster, POD, page)
        seen += len(page)
    return seen


def record_created(attempt: Attempt, resource: Resource, objects: Collection[Json]) -> None:
    """As a create returned them: no news to the worker that made them, and with no logs yet."""
    if objects:
        _upsert([_row(attempt, resource, obj, None) for obj in objects])


def _upsert(rows: list[Json]) -> set[int]:
    """Returns the attempts whose objects have changed."""
    with connection.cursor() as cursor:
        # Not orjson, which stops at 64 bits: a pod's requests can add up to more.
        cursor.execute(UPSERT, [json.dumps(rows, default=str)])
        return {attempt_id for (attempt_id,) in cursor.fetchall()}


@transaction.atomic
def record_gone(cluster: Cluster, uids: Iterable[str]) -> None:
    present = ClusterObject.objects.filter(uid__in=uids, gone_at=None).order_by("uid")
    attempts = dict(present.select_for_update(no_key=True).values_list("id", "attempt_id"))
    ClusterObject.objects.filter(pk__in=attempts).update(gone_at=timezone.now())
    make_due(cluster, set(attempts.values()))


def _is_tracked(attempt: Attempt, resource: Resource, obj: Json) -> bool:
    """Controllers copy our labels onto objects of their own, which go with the owner."""
    if resource == POD:
        return ROLE_LABEL in obj["metadata"]["labels"]
    return resource == attempt.owner_resource and obj["metadata"]["name"] == attempt.job.name


def _row(attempt: Attempt, resource: Resource, obj: Json, gone_at: datetime | None) -> Json:
    metadata, settled = obj["metadata"], False
    if resource == POD:
        pod = read_pod(obj)
        state, settled = pod.as_json(), pod.settled
    else:
        verdict = Verdict(Phase.STARTING) if resource == SERVICE else read_status(obj)
        state = verdict.as_json() | {
            "message": storable(verdict.message),
            "deleting": "deletionTimestamp" in metadata,
        }
    return {
        "uid": metadata["uid"],
        "attempt_id": attempt.id,
        "cluster_id": attempt.placement.cluster_id,
        "resource": resource.key,
        "name": metadata["name"],
        "version": version_of(obj),
        "state": state,
        "settled": settled,
        "gone_at": gone_at,
    }
