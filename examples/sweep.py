"""A sweep of 20 jobs: submit them at once, wait for them all, and rank them by what they logged.

Run it after `source .sandbox/env`, or after `jobsvc login`.
"""

import itertools
import sys
import uuid

from jobsvc.client import Client

# Stands in for training. Its best settings are a rate of 0.01 and a batch of 64.
TRAIN = """awk -v r="$RATE" -v b="$BATCH" 'BEGIN { print "loss", (r/0.01 + 0.01/r + b/64 + 64/b) / 40 }'"""

sweep = f"sweep-{uuid.uuid4().hex[:6]}"
grid = list(itertools.product([0.0001, 0.001, 0.01, 0.1, 1.0], [16, 32, 64, 128]))
forms = [
    {
        "form": "pytorch",
        "name": f"{sweep}-{number}",
        "image": "sandbox.local/busybox:1",
        "command": TRAIN,
        "env": {"RATE": str(rate), "BATCH": str(batch)},
        "cpu": "50m",
        "memory": "32Mi",
        "labels": {"sweep": sweep},
    }
    for number, (rate, batch) in enumerate(grid)
]

with Client() as client:
    jobs = client.submit_many(forms)
    print(f"Submitted {len(jobs)} jobs. To watch them: jobsvc wait -l sweep={sweep}", flush=True)
    losses = {}
    for settings, job in zip(grid, client.wait_all(jobs, timeout=600), strict=True):
        if job.succeeded:
            losses[settings] = float(client.logs(job, tail=1).removeprefix("loss"))
        else:
            print(f"{job.name} {job.state}: {job.message}")

print(f"{len(losses)} of {len(grid)} succeeded. The best:")
for rate, batch in sorted(losses, key=losses.get)[:3]:
    print(f"  rate={rate} batch={batch} loss={losses[rate, batch]:.3f}")
sys.exit(0 if len(losses) == len(grid) else 1)
