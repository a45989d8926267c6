"""The Celery app. A message only says "look": PostgreSQL holds the work."""

import logging.config
import os

from celery import Celery, signals
from celery.apps.beat import Beat
from django.conf import settings

from jobsvc.garbage import collect_seldom, load_quickly
from jobsvc.heartbeat import show_life

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "jobsvc.settings")
# Django's checks would load every view and page into each worker. `migrate` and the web process run them.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")
load_quickly()


class LightBeat(Beat):
    def init_loader(self) -> None:
        """Beat only sends the names of tasks, so it loads neither them nor Django's apps."""
        logging.config.dictConfig(settings.LOGGING)


app = Celery("jobsvc", include=["workers.tasks"])
app.Beat = app.subclass_with_self(LightBeat)  # type: ignore[misc]  # A cached property, made to be set.
app.config_from_object("django.conf:settings", namespace="CELERY")

signals.heartbeat_sent.connect(show_life)
signals.worker_init.connect(collect_seldom)


@signals.beat_init.connect
def show_life_of_beat(**signal: object) -> None:
    # Before, not after: a restart would not mend a Redis that is down.
    signals.before_task_publish.connect(show_life)
