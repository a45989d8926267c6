"""A sweep in the tests' own database, whose trials end when and how the test says."""

import math

from django.db import transaction

from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.jobs.transitions import change_state
from jobsvc.metrics.points import Point, stored
from jobsvc.specs.status.reasons import Reason
from jobsvc.sweeps.trials import advance_sweep, sweeps_with_work
from tests.manifests import pytorch_job

MINIMIZE = {"name": "loss", "goal": "minimize"}


def work():
    """What the beat and the workers would do, until nothing is left."""
    for _ in range(50):
        if not (due := list(sweeps_with_work())):
            return
        for sweep in due:
            advance_sweep(sweep.id)
    raise AssertionError("a sweep has work for ever")


def print_losses(job, losses):
    Job.objects.filter(pk=job.pk).update(attempt=1)
    job.attempt = 1
    points = [Point((1, number, 0), number, None, loss) for number, loss in enumerate(losses, 1)]
    finite = losses[-1] if math.isfinite(losses[-1]) else None
    job.series.update(points=stored(points), count=len(points), last=losses[-1], finite=finite)


class Playing:
    def __init__(self, person, **body):
        self.person = person
        response = person.post("sweeps", {"name": "lr", "job": pytorch_job(), "metric": MINIMIZE} | body)
        assert response.status_code == 201, response.content
        self.id, self.name = response.json()["id"], response.json()["name"]
        self.path = f"sweeps/{self.id}"
        work()

    def __getitem__(self, field):
        return self.person.get(self.path).json()[field]

    def trials(self, query=""):
        return self.person.get(f"{self.path}/trials?{query}").json()["results"]

    def live(self):
        """The numbers of its unfinished jobs."""
        jobs = self.person.get(f"jobs?sweep={self.id}&limit=1000").json()["results"]
        return sorted(int(job["name"].rpartition("-")[2]) for job in jobs if not job["finished_at"])

    def act(self, action, body=None, by=None):
        response = (by or self.person).post(f"{self.path}/{action}", body)
        work()
        return response

    def set_cap(self, cap):
        response = self.person.request("PATCH", self.path, {"max_parallel": cap})
        work()
        return response

    def job(self, number):
        return Job.objects.get(name=f"{self.name}-{number}", finished_at=None)

    def end(self, number, *losses, state=State.SUCCEEDED):
        job = self.job(number)
        if losses:
            print_losses(job, losses)
        with transaction.atomic():
            Job.objects.filter(pk=job.pk).update(state=State.STOPPING)
            job.state = State.STOPPING
            change_state([job], state, Reason.COMPLETED, f"It {state}.")
        work()
