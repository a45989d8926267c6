"""A job that is not active: its leftovers go when their time is up, and a deleted job's row after them."""

from django.utils import timezone

from jobsvc.jobs.logs.store import delete_job_logs
from workers.removal import remove_objects
from workers.turn import Turn


def tidy_job(turn: Turn) -> None:
    job = turn.job
    for attempt in turn.attempts:
        if attempt.removed_at or not attempt.remove_at:
            continue
        # A pod that runs now was created by a worker that died before recording it.
        if job.deleted_at or attempt.remove_at <= timezone.now() or any(pod.active for pod in attempt.pods()):
            remove_objects(turn, attempt)
        else:
            turn.look_again(attempt.remove_at)
    if job.deleted_at and all(attempt.removed_at for attempt in turn.attempts):
        delete_job_logs(job.id)
        with turn.guarded():
            job.tenant.jobs.filter(pk=job.pk).delete()
