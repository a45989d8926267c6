import time
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from jobsvc.cluster.errors import ClusterError
from jobsvc.specs.target import POD
from jobsvc.tenants.models import Cluster
from workers.observe.finalizer import release_listed
from workers.observe.poll import our_selector
from workers.observe.store import record_seen


class Command(BaseCommand):
    help = (
        "Takes this installation's finalizer off all its pods, so that they can be deleted without the "
        "service. The pods keep running. Stop the workers first, as they put it on each new pod."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        text = "Wait this long first, for workers that are shutting down."
        parser.add_argument("--after", type=float, default=0, metavar="SECONDS", help=text)

    def handle(self, *args: Any, **options: Any) -> None:
        time.sleep(max(options["after"], 0))
        failures = []
        for cluster in Cluster.objects.all():
            try:
                self.stdout.write(f"Pods released in cluster {cluster}: {self.release_all(cluster)}")
            except ClusterError as error:
                failures.append(f"Cluster {cluster}: {error}")
        if failures:
            raise CommandError("\n".join([*failures, "Run this again once that is mended."]))

    def release_all(self, cluster: Cluster) -> int:
        client, released = cluster.connect(), 0
        for page in client.pages(POD, labels=our_selector()):
            record_seen(cluster, POD, page)
            released += release_listed(client, page)
        return released
