"""The tests of scale run at a smaller size, to keep CI short, unless JOBSVC_FULL_SIZE is set."""

import os


def sized(*, full, usual):
    return full if os.environ.get("JOBSVC_FULL_SIZE") else usual
