import time
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from jobsvc.cluster.client import connect
from jobsvc.cluster.errors import ClusterError, MissingError
from jobsvc.specs.target import POD, Resource
from jobsvc.tenants.models import Cluster
from workers.observe.finalizer import release_listed
from workers.observe.poll import our_selector
from workers.observe.store import record_seen

DEPLOYMENT = Resource("apps/v1", "Deployment", "deployments")
# Longer than the chart's grace period. A pod that is left after that is on a node that is gone.
STOP_SECONDS = 70


class Command(BaseCommand):
    help = (
        "Takes this installation's finalizer off all its pods, so that they can be deleted without the "
        "service. The pods keep running. Stop the workers first, as they put it on each new pod."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        text = "First scale the workers' Deployment to zero, in the cluster that this command runs in."
        parser.add_argument("--stop", metavar="NAMESPACE/DEPLOYMENT", help=text)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["stop"]:
            namespace, _, name = options["stop"].partition("/")
            if not (namespace and name):
                raise CommandError(f"--stop takes NAMESPACE/DEPLOYMENT, not {options['stop']!r}.")
            try:
                self.stop_workers(namespace, name)
            except MissingError:
                self.stderr.write(f"There is no Deployment {name} in {namespace}, so nothing was stopped.")
            except ClusterError as error:
                raise CommandError(f"Cannot stop the workers: {error}") from None
        failures = []
        for cluster in Cluster.objects.all():
            try:
                self.stdout.write(f"Pods released in cluster {cluster}: {self.release_all(cluster)}")
            except ClusterError as error:
                failures.append(f"Cluster {cluster}: {error}")
        if failures:
            raise CommandError("\n".join([*failures, "Run this again once that is mended."]))

    def stop_workers(self, namespace: str, name: str) -> None:
        client = connect("", "")
        selector = client.scale(DEPLOYMENT, namespace, name, 0)
        deadline = time.monotonic() + STOP_SECONDS
        alive = "status.phase!=Succeeded,status.phase!=Failed"
        while (
            any(client.pages(POD, namespace, labels=selector, fields=alive)) and time.monotonic() < deadline
        ):
            time.sleep(1)

    def release_all(self, cluster: Cluster) -> int:
        client, released = cluster.connect(), 0
        for page in client.pages(POD, labels=our_selector()):
            record_seen(cluster, POD, page)
            released += release_listed(client, page)
        return released
