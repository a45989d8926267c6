"""Warnings about PyTorchJobs that are legal but will hang, fail or leave GPUs idle."""

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds import kubeflow
from jobsvc.specs.kinds.pytorch.rules import SPECS, SPECS_KEY
from jobsvc.specs.plan import Plan
from jobsvc.specs.report import Report


def advise(manifest: Json, plan: Plan, report: Report) -> None:
    for role, replica in manifest["spec"][SPECS_KEY].items():
        kubeflow.advise_on_restart_policy(replica, SPECS / role, report)
