"""gunicorn's configuration: `gunicorn jobsvc.wsgi -c python:jobsvc.gunicorn`."""

import os

# A followed log holds a thread for as long as it lasts, which the default worker cannot do.
worker_class = "gthread"
workers = int(os.environ.get("WEB_CONCURRENCY", "2"))
# Made only when needed. 32 may wait for slow bodies and 32 for memory: see jobsvc/tenants/slots.py.
threads = 96 + int(os.environ.setdefault("JOBSVC_LOG_FOLLOWERS", "32"))
graceful_timeout = 10

os.environ.setdefault("JOBSVC_DATABASE_POOL", "8")
# Its default path is in the home folder, where two servers would take it from each other.
control_socket_disable = True
