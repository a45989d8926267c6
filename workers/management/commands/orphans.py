from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from jobsvc.cluster.errors import ClusterError
from jobsvc.tenants.models import Cluster
from workers.observe.finalizer import release_listed
from workers.observe.poll import our_selector, tracked_resources
from workers.observe.store import record_seen


class Command(BaseCommand):
    help = (
        "Lists the objects that carry this installation's label but belong to no job in the database, "
        "as happens after restoring a backup. The service never deletes those by itself."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--delete", action="store_true", help="Delete them, with all that they own.")

    def handle(self, *args: Any, **options: Any) -> None:
        for cluster in Cluster.objects.all():
            try:
                self.list_orphans(cluster, delete=options["delete"])
            except ClusterError as error:
                raise CommandError(f"Cluster {cluster}: {error}") from None

    def list_orphans(self, cluster: Cluster, *, delete: bool) -> None:
        client = cluster.connect()
        for resource in tracked_resources(cluster):
            for page in client.pages(resource, labels=our_selector()):
                for orphan in record_seen(cluster, resource, page):
                    namespace, name, uid = (orphan["metadata"][key] for key in ("namespace", "name", "uid"))
                    if delete:
                        client.delete(resource, namespace, name, uid)
                        release_listed(client, [orphan])
                    self.stdout.write(
                        f"{cluster} {resource.kind} {namespace}/{name}{' deleted' if delete else ''}"
                    )
