"""Giving every run of a container its `Log`, as soon as its pod shows it."""

import json
from collections.abc import Iterable

from django.conf import settings
from django.db import connection

from jobsvc.jobs.models import Log
from jobsvc.jobs.wake import wake
from jobsvc.specs.status.pods import Container, Pod, Run

# Early, so that the start of a log is safe from rotation and from a quick deletion.
FIRST_COPY_SECONDS = 2

# Raw SQL, as Django's upsert takes no condition. A stage only advances, whatever order news comes in.
UPSERT = """
    INSERT INTO jobs_log AS stored
        (pod_id, container, container_id, restart, stage, exit_code, cluster_id, due_at)
    SELECT seen.*, %(cluster)s, now() + make_interval(secs => CASE WHEN stage = 0 THEN %(delay)s ELSE 0 END)
    FROM jsonb_to_recordset(%(runs)s::jsonb) AS seen (
        pod_id text, container text, container_id text, restart int, stage int, exit_code int
    ) ORDER BY pod_id, container, restart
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
        cursor.execute(UPSERT, {"cluster": cluster_id, "delay": delay, "runs": json.dumps(runs)})
        if any(stage != Log.Stage.RUNNING for (stage,) in cursor.fetchall()):
            wake("archive", cluster_id)


def _stage(pod: Pod, run: Run) -> Log.Stage:
    if run.exit_code is not None:
        return Log.Stage.ENDED
    return Log.Stage.LEAVING if pod.deleting or pod.disrupted else Log.Stage.RUNNING
