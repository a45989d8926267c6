"""What became of each moment of an attempt. Every moment has exactly one outcome."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import pairwise

from jobsvc.jobs.models import Attempt, AttemptOutcome
from jobsvc.jobs.models.usage import Outcome
from jobsvc.specs.status.occupancy import Span

ALWAYS = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
# They say how the time was spent, and so stand whatever the attempt's end.
OWN_OUTCOMES = (Outcome.STALLED, Outcome.IDLE)
_BY_END: dict[str, Outcome] = {
    AttemptOutcome.SUCCEEDED: Outcome.COMPLETED,
    AttemptOutcome.FAILED: Outcome.FAILED,
    AttemptOutcome.DISRUPTED: Outcome.DISRUPTED,
    AttemptOutcome.STOPPED: Outcome.STOPPED,
}


def outcome_of(attempt: Attempt) -> Outcome:
    return _BY_END.get(attempt.outcome, Outcome.UNKNOWN if attempt.ended_at else Outcome.RUNNING)


def divide_time(
    stalled: Sequence[Span], idle: Sequence[Span], otherwise: Outcome
) -> Iterator[tuple[Span, Outcome]]:
    """A stall may leave the GPUs idle too, and then it is the stall that counts."""
    edges = sorted({edge for span in (ALWAYS, *stalled, *idle) for edge in span})
    for start, end in pairwise(edges):
        covering = (
            outcome
            for outcome, spans in zip(OWN_OUTCOMES, (stalled, idle), strict=True)
            if any(first <= start < last for first, last in spans)
        )
        yield (start, end), next(covering, otherwise)
