"""Small jobs, and ends for them, with no cluster."""

from django.db import transaction

from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.models import Departure, Job
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import begin_stopping, change_state
from jobsvc.specs.status.reasons import Reason
from tests.manifests import BUSYBOX


def step(name, *depends_on, command="true", **fields):
    return {
        "form": "pytorch",
        "name": name,
        "image": BUSYBOX,
        "command": command,
        "depends_on": list(depends_on),
    } | fields


def latest(name):
    return Job.objects.filter(name=name).latest("created_at")


def end(name, outcome="succeeded", message="Ended by the test."):
    """Admits the job, ends it, and lets admission see that."""
    admit_jobs(latest(name).tenant_id)
    with transaction.atomic():
        job = latest(name)
        begin_stopping(job, State(outcome), Reason.COMPLETED, message)
        change_state([job], State(outcome), Reason.COMPLETED, message)
    while Departure.objects.filter(tenant=job.tenant_id).exists():
        admit_jobs(job.tenant_id)


def errors_of(response):
    assert response.status_code == 400, response.content
    return [(error["field"], error["code"]) for error in response.json()["errors"]]


CRON_JOB = f"""\
apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
  namespace: default
  labels: {{team: data}}
spec:
  schedule: "30 2 * * *"
  timeZone: America/New_York
  concurrencyPolicy: Forbid
  suspend: false
  successfulJobsHistoryLimit: 3
  jobTemplate:
    metadata:
      creationTimestamp: null
      labels: {{app: report}}
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: main
              image: {BUSYBOX}
              command: [sh, -c, "echo $WORD"]
              envFrom: [configMapRef: {{name: words}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {{name: words}}
data: {{WORD: reported}}
"""
