"""A sign of life for a liveness probe, from the processes that serve no port."""

import os
from pathlib import Path

from django.conf import settings


def show_life(**signal: object) -> None:
    """Call it from the process's main loop, so that it stops when that hangs."""
    if settings.HEARTBEAT_DIR:
        Path(settings.HEARTBEAT_DIR, f"heartbeat-{os.getpid()}").touch()
