"""Giving every run of a container its `Log`, as soon as its pod shows it."""

import json
from collections.abc import Iterable

from django.conf import settings
from django.contrib.postgres.aggregates import ArrayAgg
from django.db import connection
from django.db.models import Count, F, Max

from jobsvc.jobs.models import Log
from jobsvc.jobs.wake import wake
from jobsvc.specs.status.pods import Container, Pod, Run

# Early, so that the start of a log is safe from rotation and from a quick deletion.
FIRST_COPY_SECONDS = 2
# With the restart count, it stands for the id of a run that no status that we saw had.
MISSED = "missed://"

# Raw SQL, as Django's upsert takes no condition. A stage only advances, whatever order news comes in.
UPSERT = """
    INSERT INTO jobs_log AS stored
        (pod_id, container, container_id, restart, stage, exit_code, cluster_id, due_at)
    SELECT seen.*, %(cluster)s, now() + make_interval(secs => CASE WHEN stage = 0 THEN %(delay)s ELSE 0 END)
    FROM jsonb_to_recordset(%(runs)s::jsonb) AS seen (
        pod_id text, container text, container_id text, restart int, stage int, exit_code int
    )
    WHERE NOT EXISTS (
        SELECT FROM jobs_log AS missed
        WHERE (missed.pod_id, missed.container, missed.container_id)
            = (seen.pod_id, seen.container, %(missed)s || seen.restart)
    )
    ORDER BY pod_id, container, restart
    ON CONFLICT (pod_id, container, container_id) DO UPDATE SET
        stage = excluded.stage,
        exit_code = excluded.exit_code,
        due_at = CASE WHEN stored.due_at IS NOT NULL THEN now() END
    WHERE excluded.stage > stored.stage
    RETURNING stage
"""


def runs_of(container: Container) -> list[Run]:
    """The runs that the node may have a log of, the latest last."""
    return list({run.container_id: run for run in container.runs if run.container_id}.values())


def has_logs(pod: Pod) -> bool:
    return any(runs_of(container) for container in pod.containers)


def record_runs(cluster_id: int, pods: Iterable[Pod]) -> None:
    """Call it in the transaction that stores the pods."""
    pods = list(pods)
    runs = [
        {
            "pod_id": pod.uid,
            "container": container.name,
            "container_id": run.container_id,
            "restart": max(container.restarts - age, 0),
            "stage": _stage(pod, run),
            "exit_code": run.exit_code,
        }
        for pod in pods
        for container in pod.containers
        for age, run in enumerate(reversed(runs_of(container)))
    ]
    if not runs:
        return
    delay = min(FIRST_COPY_SECONDS, settings.LOG_COPY_SECONDS)
    with connection.cursor() as cursor:
        values = {"cluster": cluster_id, "delay": delay, "missed": MISSED, "runs": json.dumps(runs)}
        cursor.execute(UPSERT, values)
        if any(stage != Log.Stage.RUNNING for (stage,) in cursor.fetchall()):
            wake("archive", cluster_id)
    if restarted := [pod.uid for pod in pods if any(map(_has_restarted, pod.containers))]:
        _record_missed_runs(cluster_id, restarted)


def _has_restarted(container: Container) -> bool:
    """One that waits for no reason is counted already, but has not begun."""
    return container.restarts > 0 and bool(container.run or container.waiting_reason)


def _record_missed_runs(cluster_id: int, pod_uids: list[str]) -> None:
    """The node forgets a run when the next ends. An empty log marks it, and keeps later runs' numbers."""
    containers = Log.objects.filter(pod__in=pod_uids).values("pod_id", "container")
    with_gaps = containers.annotate(known=ArrayAgg("restart"), count=Count("id"), latest=Max("restart"))
    Log.objects.bulk_create(
        Log(
            pod_id=each["pod_id"],
            cluster_id=cluster_id,
            container=each["container"],
            container_id=f"{MISSED}{restart}",
            restart=restart,
            stage=Log.Stage.ENDED,
        )
        for each in with_gaps.filter(count__lte=F("latest"))
        for restart in sorted(set(range(each["latest"])) - set(each["known"]))
    )


def _stage(pod: Pod, run: Run) -> Log.Stage:
    if run.exit_code is not None:
        return Log.Stage.ENDED
    return Log.Stage.LEAVING if pod.deleting or pod.disrupted else Log.Stage.RUNNING
