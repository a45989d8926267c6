"""The watcher: brings a change in a cluster to its job at once. Whatever it misses, the poll finds."""

import logging
import queue
import threading
from collections import defaultdict

from django.db import DatabaseError, close_old_connections

from jobsvc.cluster.errors import ClusterError, ExpiredError
from jobsvc.heartbeat import show_life
from jobsvc.jobs.wake import wake
from jobsvc.specs.findings import Json
from jobsvc.specs.target import Resource
from jobsvc.tenants.models import Cluster
from workers.observe.poll import our_selector, tracked_resources
from workers.observe.store import record_seen

logger = logging.getLogger(__name__)

# Events that come within this time are stored together, and only the last for each object.
COALESCE_SECONDS = 0.05
REFRESH_SECONDS = 2
RECONNECT_SECONDS = 2
# When storing falls this far behind, the streams wait.
BACKLOG = 2000

# The stream, the event's type and its object. None in place of the object: events may have been missed.
Change = tuple["Stream", str, Json | None]


class Stream(threading.Thread):
    """Follows one resource of one cluster. It leaves the database to the main thread."""

    def __init__(
        self, cluster: Cluster, resource: Resource, selector: str, changes: "queue.Queue[Change]"
    ) -> None:
        super().__init__(name=f"{cluster.name} {resource.key}", daemon=True)
        self.cluster, self.resource, self.selector, self.changes = cluster, resource, selector, changes
        self.retired = threading.Event()

    def run(self) -> None:
        while not self.retired.is_set():
            try:
                self._follow()
            except ExpiredError:
                continue
            except ClusterError as error:
                logger.warning("The watch of %s broke: %s", self.name, error)
                self.retired.wait(RECONNECT_SECONDS)

    def _follow(self) -> None:
        client = self.cluster.connect()
        version = client.current_version(self.resource)
        self.changes.put((self, "", None))
        while not self.retired.is_set():
            for event, obj in client.watch(self.resource, labels=self.selector, version=version):
                version = obj["metadata"]["resourceVersion"]
                # A new object says nothing yet, and mostly a worker has just made and recorded it.
                if event not in ("BOOKMARK", "ADDED"):
                    self.changes.put((self, event, obj))


class Watcher:
    def __init__(self) -> None:
        self.changes: queue.Queue[Change] = queue.Queue(BACKLOG)
        self.streams: dict[tuple[int, str, str, Resource], Stream] = {}

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            show_life()
            try:
                close_old_connections()
                self._refresh_streams()
                for _ in range(int(REFRESH_SECONDS / COALESCE_SECONDS)):
                    self._store([self.changes.get() for _ in range(self.changes.qsize())])
                    stop.wait(COALESCE_SECONDS)
            except DatabaseError as error:
                logger.warning("The watcher cannot use the database: %s", error)
                stop.wait(RECONNECT_SECONDS)
        for stream in self.streams.values():
            stream.retired.set()

    def _refresh_streams(self) -> None:
        selector = our_selector()
        wanted = {
            (cluster.id, cluster.kubeconfig, cluster.context, resource): cluster
            for cluster in Cluster.objects.all()
            for resource in tracked_resources(cluster)
        }
        for key, stream in list(self.streams.items()):
            if key not in wanted or not stream.is_alive():
                self.streams.pop(key).retired.set()
        for key in wanted.keys() - self.streams.keys():
            self.streams[key] = Stream(wanted[key], key[-1], selector, self.changes)
            self.streams[key].start()

    def _store(self, changes: list[Change]) -> None:
        latest: defaultdict[Stream, dict[str, Json]] = defaultdict(dict)
        deleted, gaps = set(), set()
        for stream, event, obj in changes:
            if obj is None:
                gaps.add(stream.cluster.id)
                continue
            uid = obj["metadata"]["uid"]
            # A pod's own result must be stored before the deletion that follows it hides it.
            earlier = latest[stream].get(uid)
            if earlier and _is_deleting(obj) and not _is_deleting(earlier):
                record_seen(stream.cluster, stream.resource, [earlier])
            latest[stream][uid] = obj
            if event == "DELETED":
                deleted.add(uid)
        for stream, objects in latest.items():
            record_seen(stream.cluster, stream.resource, objects.values(), deleted)
        for cluster_id in gaps:
            wake("poll", cluster_id)


def _is_deleting(obj: Json) -> bool:
    return "deletionTimestamp" in obj["metadata"]
