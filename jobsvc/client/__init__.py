"""The Python client of jobsvc. docs/client.md is its manual."""

from jobsvc.client.client import Client
from jobsvc.client.errors import (
    AccessError,
    ApiError,
    ConfigError,
    ConflictError,
    CopyError,
    InvalidError,
    JobsvcError,
    NotFoundError,
    UnreachableError,
    WaitTimeoutError,
)
from jobsvc.client.models import Event, Failure, Finding, Job, JobSummary, Pod
from jobsvc.client.sweeps import Sweep, Trial
from jobsvc.client.volcano import VolcanoJobBuilder

__all__ = [
    "AccessError",
    "ApiError",
    "Client",
    "ConfigError",
    "ConflictError",
    "CopyError",
    "Event",
    "Failure",
    "Finding",
    "InvalidError",
    "Job",
    "JobSummary",
    "JobsvcError",
    "NotFoundError",
    "Pod",
    "Sweep",
    "Trial",
    "UnreachableError",
    "VolcanoJobBuilder",
    "WaitTimeoutError",
]
