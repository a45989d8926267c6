"""A sweep's table as CSV."""

import csv
import io
import re

from django.db.models import QuerySet
from django.http import HttpResponse

from jobsvc.jobs.usage.reports import as_cell
from jobsvc.specs.metrics import as_json
from jobsvc.specs.parameters import as_text
from jobsvc.sweeps.models import Sweep, Trial
from jobsvc.sweeps.queries import NUMBER, results_of


def as_download(sweep: Sweep, trials: QuerySet[Trial]) -> HttpResponse:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["number", "name", "state", *sweep.parameter_names, *sweep.metric_names, "job"])
    for result in results_of(sweep, list(trials)):
        trial, metrics = result.trial, result.metrics
        parameters = (_cell(as_text(trial.parameters[name])) for name in sweep.parameter_names)
        values = (as_json(metrics[name]) if name in metrics else "" for name in sweep.metric_names)
        writer.writerow([trial.number, trial.name, result.state, *parameters, *values, trial.job_id])
    attachment = {"Content-Disposition": f'attachment; filename="{sweep.name}.csv"'}
    return HttpResponse(text.getvalue(), "text/csv; charset=utf-8", headers=attachment)


def _cell(text: str) -> object:
    return text if re.fullmatch(NUMBER, text) else as_cell(text)
