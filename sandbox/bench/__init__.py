"""`make bench`: each piece of work against a baseline from the same run. See docs/performance.md."""


class SkippedError(Exception):
    """This machine lacks what the benchmark needs."""
