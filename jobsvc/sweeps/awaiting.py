"""Lets a job wait for a sweep."""

from jobsvc.jobs.dependencies import AWAITABLE
from jobsvc.jobs.models import Departure
from jobsvc.jobs.wake import wake
from jobsvc.specs.dependencies import SWEEP
from jobsvc.sweeps.models import Sweep
from jobsvc.sweeps.signals import sweep_changed


def let_jobs_await_sweeps() -> None:
    AWAITABLE[SWEEP] = Sweep.objects.all
    sweep_changed.connect(_note_end)


def _note_end(sweep: Sweep, **signal: object) -> None:
    if sweep.is_finished:
        Departure.objects.create(tenant_id=sweep.tenant_id, job_id=sweep.id)
        wake("admit", sweep.tenant_id)
