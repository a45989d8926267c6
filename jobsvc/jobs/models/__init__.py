from jobsvc.jobs.models.admission import AppliedQuota, Backlog, Borrowing, Departure
from jobsvc.jobs.models.attempts import Attempt, AttemptOutcome, AttemptPhase, ClusterObject
from jobsvc.jobs.models.explanations import ClusterEvent, Failure, NodeSurvey
from jobsvc.jobs.models.jobs import Event, IdempotencyKey, Job, JobSpec
from jobsvc.jobs.models.logs import Log
from jobsvc.jobs.models.usage import Usage
from jobsvc.jobs.models.webhooks import Delivery, Webhook

__all__ = [
    "AppliedQuota",
    "Attempt",
    "AttemptOutcome",
    "AttemptPhase",
    "Backlog",
    "Borrowing",
    "ClusterEvent",
    "ClusterObject",
    "Delivery",
    "Departure",
    "Event",
    "Failure",
    "IdempotencyKey",
    "Job",
    "JobSpec",
    "Log",
    "NodeSurvey",
    "Usage",
    "Webhook",
]
