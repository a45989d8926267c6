from jobsvc.jobs.models.attempts import Attempt, ClusterObject
from jobsvc.jobs.models.jobs import Event, IdempotencyKey, Job, JobSpec

__all__ = ["Attempt", "ClusterObject", "Event", "IdempotencyKey", "Job", "JobSpec"]
