"""Finding sweeps, and what their trials have come to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import (
    Case,
    Count,
    DecimalField,
    Expression,
    F,
    FloatField,
    Func,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    TextField,
    Value,
    When,
)
from django.db.models.functions import Coalesce
from django.db.models.lookups import Regex

from jobsvc.jobs.models import Job
from jobsvc.jobs.states import FINAL, State
from jobsvc.metrics.models import Series
from jobsvc.metrics.queries import latest_values
from jobsvc.sweeps.models import OPEN, PENDING, Goal, Sweep, Trial
from jobsvc.tenants.access import Access
from jobsvc.tenants.errors import InvalidError, NotFoundError

TRIAL_STATES = [PENDING, *State.values]
# A trial whose job has ended is stopping until its last metrics are read.
SHOWN_STATE = Case(
    When(~Q(state=OPEN), then=F("state")),
    When(Q(job=None) | Q(job__state__in=FINAL), then=Value(State.STOPPING.value)),
    default=F("job__state"),
)
# Short enough for PostgreSQL's numeric type.
NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$"


def visible_sweeps(access: Access) -> QuerySet[Sweep]:
    return access.tenant.sweeps.all()


def held_sweeps(access: Access) -> QuerySet[Sweep]:
    return visible_sweeps(access).filter(finished_at=None, state=State.AWAITING_APPROVAL)


def find_sweep(among: QuerySet[Sweep], sweep_id: UUID) -> Sweep:
    try:
        return among.get(pk=sweep_id)
    except Sweep.DoesNotExist:
        raise NotFoundError("sweep_not_found", f"This tenant has no sweep {sweep_id}.") from None


def counts_of(sweeps: Sequence[Sweep]) -> dict[UUID, dict[str, int]]:
    """Of each sweep, how many trials are in each state that has any."""
    counts: dict[UUID, Counter[str]] = {sweep.id: Counter() for sweep in sweeps}
    trials = Trial.objects.filter(sweep__in=sweeps)
    # In one statement, so that they add up. Only the open ones need their jobs.
    others = trials.exclude(state=OPEN).values_list("sweep", "state").annotate(Count("state"))
    open_ones = trials.filter(state=OPEN).values_list("sweep", SHOWN_STATE).annotate(Count("state"))
    for sweep_id, state, count in others.union(open_ones, all=True):
        counts[sweep_id][state] += count
    return {
        sweep_id: {state: found[state] for state in TRIAL_STATES if state in found}
        for sweep_id, found in counts.items()
    }


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {state.replace('_', ' ')}" for state, count in counts.items())


def best_trials(sweep: Sweep) -> QuerySet[Trial]:
    order = "-value" if sweep.goal == Goal.MAXIMIZE else "value"
    return sweep.trials.filter(value__isnull=False).order_by(order, "number")


def best_of(sweeps: Sequence[Sweep]) -> dict[UUID, Trial]:
    """So far, of those that have one. Read it after the counts, so that it is no older than they are."""
    judged = {sweep.id: sweep for sweep in sweeps if sweep.metric}
    if not judged:
        return {}
    first, *others = (best_trials(sweep)[:1] for sweep in judged.values())
    best = {trial.sweep_id: trial for trial in (first.union(*others, all=True) if others else first)}
    for sweep_id, trial in best.items():
        trial.sweep = judged[sweep_id]
    return best


def sorted_trials(sweep: Sweep, sort: str = "", state: str = "") -> QuerySet[Trial]:
    """The best first, or by `number`, `state`, a parameter or a metric, with - before it for the reverse."""
    trials = sweep.trials.all()
    if state:
        trials = trials.alias(shown=SHOWN_STATE).filter(shown=state)
    if not sort and not sweep.metric:
        return trials.order_by("number")
    if not sort:
        value = F("value").desc(nulls_last=True) if sweep.goal == Goal.MAXIMIZE else F("value").asc()
        return trials.order_by(value, "number")
    keys = _sort_keys(sweep, sort.removeprefix("-"))
    order = (key.desc(nulls_last=True) if sort.startswith("-") else key.asc(nulls_last=True) for key in keys)
    return trials.order_by(*order, "number")


def _sort_keys(sweep: Sweep, name: str) -> list[Expression | F]:
    if name in sweep.metric_names:
        series = Series.objects.filter(job=OuterRef("job"), name=name)
        live = Case(When(state=OPEN, then=Subquery(series.values("finite"))))
        return [Coalesce(_number(_text_of("metrics", name)), live, output_field=FloatField())]
    if name in sweep.parameter_names:
        return [_number(_text_of("parameters", name)), _text_of("parameters", name)]
    if name in ("number", "state"):
        return [F("number") if name == "number" else SHOWN_STATE]
    known = ", ".join(["number", "state", *sweep.parameter_names, *sweep.metric_names])
    raise InvalidError.at(
        "sort", "invalid", f"Use one of {known}; with - before it, the highest comes first."
    )


def _text_of(field: str, key: str) -> Func:
    """Django's own look-up would take a key of digits for an index."""
    return Func(field, Value(key), function="jsonb_extract_path_text", output_field=TextField())


def _number(text: Func) -> Case:
    return Case(
        When(
            Regex(text, NUMBER),
            then=Func(text, template="(%(expressions)s)::numeric", output_field=DecimalField()),
        )
    )


@dataclass(frozen=True)
class Result:
    """A trial as it stands."""

    trial: Trial
    state: str
    message: str
    metrics: dict[str, float]

    @property
    def is_ending(self) -> bool:
        return self.state in (State.STOPPING, *FINAL)


def results_of(sweep: Sweep, trials: Sequence[Trial]) -> list[Result]:
    """For trials of this sweep, as `sorted_trials` gives them."""
    jobs = Job.objects.in_bulk([trial.job_id for trial in trials if trial.state == OPEN and trial.job_id])
    latest = latest_values(jobs.values())
    results = []
    for trial in trials:
        job = jobs.get(trial.job_id) if trial.job_id else None
        if trial.state != OPEN:
            metrics = {name: float(value) for name, value in trial.metrics.items()}
            results.append(Result(trial, trial.state, trial.message, metrics))
        elif job and not job.is_finished:
            results.append(Result(trial, job.state, job.message, latest[job.id]))
        else:
            metrics = latest[job.id] if job else {}
            results.append(Result(trial, State.STOPPING, "Its last metrics are being read.", metrics))
    return results
