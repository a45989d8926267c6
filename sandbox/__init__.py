"""The local stack behind `make run`, the tests and the benchmarks. The product never imports it."""

import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent


class SandboxError(Exception):
    """The sandbox cannot go on; the message says why."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
