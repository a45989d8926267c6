"""Django's PostgreSQL backend, with a line in front of its pool."""

import math
import threading
import time
from typing import Any

from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout


class Line:
    lock = threading.Lock()
    failed_at = -math.inf


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """Only the first in line runs the pool's clock, so a line that moves is never taken for an outage."""
        came_at, timeout = time.monotonic(), self.settings_dict["OPTIONS"]["pool"]["timeout"]
        with Line.lock:
            if Line.failed_at > came_at and time.monotonic() - came_at > timeout:
                raise PoolTimeout(f"no connection came for {timeout} s")
            try:
                return super().get_new_connection(conn_params)
            except PoolTimeout:
                Line.failed_at = time.monotonic()
                raise
