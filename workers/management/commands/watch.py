import signal
import threading
from typing import Any

from django.core.management.base import BaseCommand

from jobsvc.garbage import collect_seldom
from workers.observe.watch import Watcher


class Command(BaseCommand):
    help = "Watches every cluster, so that jobs change state at once instead of at the next poll."
    # They would load every view and page, and `migrate` has run them.
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        stop = threading.Event()
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, lambda *_: stop.set())
        collect_seldom()
        Watcher().run(stop)
