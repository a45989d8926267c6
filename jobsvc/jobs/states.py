"""A job's states, and the moves between them."""

from django.db import models


class State(models.TextChoices):
    AWAITING_APPROVAL = "awaiting_approval"
    QUEUED = "queued"
    STARTING = "starting"
    RUNNING = "running"
    SUSPENDED = "suspended"
    STOPPING = "stopping"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    REJECTED = "rejected"


MOVES: dict[str, set[State]] = {
    State.AWAITING_APPROVAL: {State.QUEUED, State.SUSPENDED, State.REJECTED, State.CANCELLED},
    State.QUEUED: {State.AWAITING_APPROVAL, State.STARTING, State.SUSPENDED, State.CANCELLED, State.FAILED},
    State.STARTING: {State.RUNNING, State.STOPPING},
    State.RUNNING: {State.STARTING, State.STOPPING},
    State.SUSPENDED: {State.AWAITING_APPROVAL, State.QUEUED, State.CANCELLED},
    State.STOPPING: {
        State.SUCCEEDED,
        State.FAILED,
        State.CANCELLED,
        State.SUSPENDED,
        State.STARTING,
        State.QUEUED,
    },
}
UNFINISHED = [state for state in State if state in MOVES]
FINAL = [state for state in State if state not in MOVES]
LIVE = [State.STARTING, State.RUNNING]
# Quota in use is the sum over these, so leaving them releases it in the same transaction.
HOLDING_QUOTA = [*LIVE, State.STOPPING]
# What the cap on waiting jobs counts.
UNADMITTED = [state for state in UNFINISHED if state not in HOLDING_QUOTA]
