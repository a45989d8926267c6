"""gunicorn's configuration: `gunicorn jobsvc.wsgi -c python:jobsvc.gunicorn`."""

import os

# A followed log holds a thread for as long as it lasts, which the default worker cannot do.
worker_class = "gthread"
workers = int(os.environ.get("WEB_CONCURRENCY", "2"))
# Made only when needed. 32 may wait for slow bodies, 32 for memory, 32 for files that are copied and 64 for
# commands and ports in jobs: see jobsvc/tenants/slots.py.
threads = 192 + int(os.environ.setdefault("JOBSVC_LOG_FOLLOWERS", "32"))
graceful_timeout = 10
# The processes then share the memory of the modules, and one that dies is replaced at once.
preload_app = True

os.environ.setdefault("JOBSVC_DATABASE_POOL", "8")
# Its default path is in the home folder, where two servers would take it from each other.
control_socket_disable = True

# The chart sets this. The kubelet and the Service use that address's family, and the other may be off.
if pod_ip := os.environ.get("POD_IP"):
    bind = "[::]:8000" if ":" in pod_ip else "0.0.0.0:8000"
