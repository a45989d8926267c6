"""A sweep of 20 trials, 5 at a time: the service makes them, reads their loss and names the best.

Run it after `source .sandbox/env`, or after `jobsvc login`.
"""

import sys

from jobsvc.client import Client

# Stands in for training. Its best settings are a rate of 0.01 and a batch of 64.
TRAIN = """awk -v r="$RATE" -v b="$BATCH" 'BEGIN {
    for (step = 1; step <= 20; step++)
        print "step=" step, "loss=" (r/0.01 + 0.01/r + b/64 + 64/b) / (2 * step)
}'"""
JOB = {
    "form": "pytorch",
    "image": "sandbox.local/busybox:1",
    "command": TRAIN,
    "cpu": "50m",
    "memory": "32Mi",
}

with Client() as client:
    sweep = client.sweeps.create(
        JOB,
        name="rates",
        parameters={"RATE": [0.0001, 0.001, 0.01, 0.1, 1.0], "BATCH": [16, 32, 64, 128]},
        max_parallel=5,
        minimize="loss",
    )
    print(f"Submitted {sweep.size} trials: {client.sweeps.page_url(sweep)}", flush=True)
    sweep = client.sweeps.wait(sweep, timeout=600)
    print(f"{sweep.counts.get('succeeded', 0)} of {sweep.size} succeeded. The best:")
    for trial in client.sweeps.trials(sweep, state="succeeded", limit=3):
        rate, batch = trial.parameters["RATE"], trial.parameters["BATCH"]
        print(f"  rate={rate} batch={batch} loss={trial.metrics['loss']:.3f}")
sys.exit(0 if sweep.state == "succeeded" else 1)
