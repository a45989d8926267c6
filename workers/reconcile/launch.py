"""Creating an attempt's objects. Any step may be repeated after a crash, so each adopts what it finds."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import islice

from django.utils import timezone

from jobsvc.cluster.errors import ConflictError, MissingError
from jobsvc.jobs.models import Attempt, ClusterObject
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import Identity
from jobsvc.specs.plan import Role
from jobsvc.specs.render import Rendering, owned_by, render_job, resource_of
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.target import POD, Resource
from jobsvc.tenants.models import Installation, Tenant
from workers.observe.store import record_created, record_seen
from workers.reconcile.cleanup import find_owner
from workers.reconcile.lease import Turn

PODS_AT_ONCE = 8
# They only call the cluster: the database is left to the turn's own thread.
_senders = ThreadPoolExecutor(PODS_AT_ONCE)


class NameTakenError(Exception):
    def __init__(self, existing: Json) -> None:
        super().__init__(f"{existing['kind']} {existing['metadata']['name']}")


class Launcher:
    def __init__(self, turn: Turn, attempt: Attempt) -> None:
        self.turn, self.attempt = turn, attempt
        # What an earlier turn made may have moved on since, and has to be judged in another turn.
        self.has_adopted = False

    @cached_property
    def identity(self) -> Identity:
        return Identity(Installation.current_id(), str(self.turn.job.id), self.attempt.number)

    @cached_property
    def rendering(self) -> Rendering:
        return render_job(self.turn.job.spec.manifest, self.turn.plan, self.identity)

    def create_owner(self) -> ClusterObject:
        turn = self.turn
        try:
            created = self._create(self.rendering.owner)
        except MissingError:
            # Its namespace may have been deleted.
            Tenant.objects.filter(pk=turn.tenant.pk).update(namespace_ready=False)
            raise
        recorded = self._record(self.attempt.owner_resource, [created])
        owner = recorded[0] if recorded else find_owner(self.attempt)
        assert owner
        return owner

    def create_companions(self, owner: ClusterObject) -> None:
        for companion in self.rendering.companions:
            self._create(self._owned_by(owner, companion))
        self.turn.save(self.attempt, launched_at=timezone.now())

    def create_pods(self, owner: ClusterObject, replicas: Iterable[tuple[Role, int]]) -> list[Pod]:
        """Returns all the pods that the attempt has had."""
        pods = (self._owned_by(owner, self.rendering.pod(role, index)) for role, index in replicas)
        created: list[Json] = []
        try:
            # The first goes alone: what a cluster refuses for one pod it mostly refuses for all.
            created.append(self._create(next(pods)))
            while (batch := list(islice(pods, self._pods_at_once))) and self.turn.has_time():
                requests = [_senders.submit(self._create, pod) for pod in batch]
                created += [request.result() for request in requests if not request.exception()]
                for request in requests:
                    request.result()  # Raises the first error, now that the pods which were made are noted.
        finally:
            recorded = self._record(POD, created)
        return [each.pod for each in recorded] if recorded and self.attempt.is_new else self.attempt.pods()

    @property
    def _pods_at_once(self) -> int:
        """At most a second's share of the cluster's requests, so that a batch ends well within the lease."""
        cluster = self.turn.cluster
        return min(PODS_AT_ONCE, cluster.requests_per_second // cluster.concurrency or 1)

    def _record(self, resource: Resource, objects: list[Json]) -> list[ClusterObject]:
        """The records, unless they have to be read back since they may be older than what is stored."""
        if not self.has_adopted:
            return record_created(self.turn.cluster, self.attempt, resource, objects)
        record_seen(self.turn.cluster, resource, objects)
        return []

    def _owned_by(self, owner: ClusterObject, obj: Json) -> Json:
        return owned_by(obj, self.rendering.owner | {"metadata": {"name": owner.name, "uid": owner.uid}})

    def _create(self, obj: Json) -> Json:
        client, resource = self.turn.client, resource_of(obj)
        try:
            return client.create(resource, obj)
        except ConflictError:
            existing = client.find(resource, self.turn.tenant.namespace, obj["metadata"]["name"])
            if existing is None:
                raise
            if not self.identity.labels.items() <= existing["metadata"].get("labels", {}).items():
                raise NameTakenError(existing) from None
            self.has_adopted = True
            return existing
