"""Optuna chooses each point, and each of its trials is a job. Jobs that fall behind are cancelled.

Run it after `pip install optuna`, and `source .sandbox/env` or `jobsvc login`. An argument sets the number
of trials.
"""

import math
import sys
import uuid

import optuna

from jobsvc.client import Client

# Stands in for training. Its best rate is 0.01.
TRAIN = """for step in 1 2 3; do
    awk -v r="$RATE" -v s=$step 'BEGIN { print "step=" s, "loss=" (r / 0.01 + 0.01 / r) / s }'; sleep 1
done"""
JOB = {
    "form": "pytorch",
    "image": "sandbox.local/busybox:1",
    "command": TRAIN,
    "cpu": "50m",
    "memory": "32Mi",
}
AT_A_TIME = 4


def objective(trial: optuna.Trial) -> float:
    rate = trial.suggest_float("rate", 1e-4, 1, log=True)
    own = {"name": f"{study.study_name}-{trial.number}", "env": {"RATE": str(rate)}, "metrics": ["loss"]}
    job = client.submit(JOB | own | {"labels": {"study": study.study_name}})
    reported = 0
    for (seen,) in client.watch([job]):
        for point in client.metrics(seen)["loss"].points:
            if point.step > reported:
                trial.report(point.value, reported := point.step)
        if not seen.finished and trial.should_prune():
            client.many.cancel([job])  # Unlike `cancel`, it does not mind a job that has just ended.
            raise optuna.TrialPruned
    # Optuna takes NaN for a failed trial, and goes on.
    return seen.metrics.get("loss", math.nan) if seen.succeeded else math.nan


study = optuna.create_study(study_name=f"search-{uuid.uuid4().hex[:6]}", direction="minimize")
with Client() as client:
    try:
        study.optimize(objective, n_trials=int(sys.argv[1]) if sys.argv[1:] else 20, n_jobs=AT_A_TIME)
    finally:
        client.many.cancel(label={"study": study.study_name})
best = study.best_trial
print(f"The best is {study.study_name}-{best.number}: rate={best.params['rate']:.4g} loss={best.value:.4g}")
