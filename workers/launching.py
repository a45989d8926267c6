"""Creating an attempt's objects. Any step may be repeated after a crash, so each adopts what it finds."""

from collections.abc import Iterable
from functools import cached_property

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
from workers.observations import record_created, record_seen
from workers.removal import find_owner
from workers.turn import Turn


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
        created = []
        try:
            for role, index in replicas:
                created.append(self._create(self._owned_by(owner, self.rendering.pod(role, index))))
                if not self.turn.has_time():
                    break
        finally:
            recorded = self._record(POD, created)
        return [each.pod for each in recorded] if recorded and self.attempt.is_new else self.attempt.pods()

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
