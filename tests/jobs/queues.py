"""What the tests of admission do to the jobs of a queue."""

import json

from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.jobs.submitting import dry_run
from jobsvc.jobs.transitions import begin_stopping, change_state
from jobsvc.specs.status.reasons import Reason
from tests.manifests import pytorch_job

GPU = "nvidia.com/gpu"


def finish(job, outcome=State.SUCCEEDED):
    row = Job.objects.get(pk=job["id"])
    begin_stopping(row, outcome, Reason.COMPLETED, "Ended by the test.")
    change_state([row], outcome, Reason.COMPLETED, "Ended by the test.")


def resume(owner, job):
    """One that `enqueue` stored, which needs a manifest for the policy to judge."""
    ((model, _),) = dry_run(owner.access, json.dumps(pytorch_job("model")))
    model.spec.job_id = job["id"]
    model.spec.save()
    assert owner.act(job, "resume").status_code == 200


def after(job):
    return {"annotations": {"jobsvc/depends-on": job["id"]}}
