"""The Celery app. A message only says "look": PostgreSQL holds the work."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "jobsvc.settings")

app = Celery("jobsvc", include=["workers.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
