"""The only place where a sweep's state changes. Callers hold its row's lock, in a transaction."""

from django.utils import timezone

from jobsvc.jobs.models import Job
from jobsvc.jobs.resuming import rule_that_holds
from jobsvc.jobs.states import FINAL, State
from jobsvc.jobs.wake import wake
from jobsvc.specs.sweeps import describe_point
from jobsvc.sweeps.models import OPEN, PENDING, Sweep
from jobsvc.sweeps.queries import best_of, counts_of, tally
from jobsvc.sweeps.results import TASK
from jobsvc.sweeps.signals import sweep_changed

RUNNING = "Its trials are made as room opens."


def change_sweep(sweep: Sweep, state: State, message: str) -> None:
    """Saves it whole."""
    has_moved = sweep.state != state
    sweep.state, sweep.message, sweep.retry_at = state, message, None
    sweep.finished_at = timezone.now() if state in FINAL else None
    sweep.save()
    if has_moved:
        sweep_changed.send(Sweep, sweep=sweep)
    if state is State.RUNNING:
        wake(TASK, str(sweep.id))


def need_of_approval(sweep: Sweep, job: Job) -> str | None:
    """Why the sweep must wait, if it must. It is judged as one job of as many trials as can run at a time."""
    at_a_time = min(sweep.max_parallel, sweep.size)
    job.approved_under = sweep.approved_under if at_a_time <= sweep.approved_parallel else []
    if rule := rule_that_holds(job, copies=at_a_time):
        return (
            f'The rule "{rule.name}" holds this sweep, which runs {at_a_time} at a time; '
            "ask one of the tenant's approvers."
        )
    return None


def finish_if_done(sweep: Sweep) -> None:
    if sweep.is_finished or sweep.trials.filter(state__in=[PENDING, OPEN]).exists():
        return
    counts = counts_of([sweep])[sweep.id]
    message = f"{tally(counts)}."
    if best := best_of([sweep]).get(sweep.id):
        point = describe_point(sweep.parameter_names, best.parameters)
        message += f" The best is {best.name}, with {sweep.metric}={best.value:g} at {point}."
    elif sweep.metric and State.SUCCEEDED in counts:
        message += f" None that succeeded ended on a finite value of {sweep.metric}."
    if sweep.state == State.STOPPING:
        outcome = State.REJECTED if State.REJECTED in counts else State.CANCELLED
        message = f"{sweep.message} {message}"
    else:
        outcome = next((each for each in (State.FAILED, State.SUCCEEDED) if each in counts), State.CANCELLED)
    change_sweep(sweep, outcome, message)
