import argparse
import os
import sys
from collections.abc import Callable, Iterator

from sandbox.bench import SkippedError
from sandbox.bench.bursts import burst, growth
from sandbox.bench.cancel import cancel
from sandbox.bench.deep_queue import deep_queue
from sandbox.bench.figures import Figure, table
from sandbox.bench.history import history
from sandbox.bench.idle import idle
from sandbox.bench.month import month
from sandbox.bench.one_job import one_job, with_code
from sandbox.bench.steady import steady_state
from sandbox.bench.submitting import submit
from sandbox.bench.sweeps import sweeps

BENCHMARKS: dict[str, Callable[[int], Iterator[Figure]]] = {
    "burst": burst,
    "submit": submit,
    "one-job": one_job,
    "code": with_code,
    "idle": idle,
    "history": history,
    "steady-state": steady_state,
    "growth": growth,
    "cancel": cancel,
    "sweeps": sweeps,
    "deep-queue": deep_queue,
    "month": month,
}


def main() -> None:
    parser = argparse.ArgumentParser("make bench", description="Prints the performance table.")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--runs", type=int, default=3, help="Each figure is the median of this many.")
    options = parser.parse_args()
    figures, skipped = [], []
    for name in options.only:
        print(f"Measuring {name}", file=sys.stderr)
        try:
            for figure in BENCHMARKS[name](options.runs):
                figures.append(figure)
                runs = [
                    [round(value, 3) for value in values[:10]]
                    for values in (figure.ours, figure.baseline or ())
                ]
                print(f"  {figure.work}: {figure.result:.2f}, from {runs[0]} and {runs[1]}", file=sys.stderr)
        except SkippedError as reason:
            skipped.append(f"Skipped {name}: {reason}")
    print(
        f"{table(figures)}\n\nMedians of at least {options.runs} runs, on {os.cpu_count()} cores.",
        *skipped,
        sep="\n",
    )


if __name__ == "__main__":
    main()
