"""Creating an attempt's objects. Any step may be repeated after a crash, so each adopts what it finds."""

from collections.abc import Iterable
from functools import cached_property

from jobsvc.cluster.errors import ConflictError, MissingError
from jobsvc.code.copies import provide_code
from jobsvc.jobs.models import Attempt, ClusterObject
from jobsvc.secrets.copies import secret_copies
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import FINALIZER, Identity
from jobsvc.specs.plan import Role
from jobsvc.specs.render import Rendering, owned_by, render_job, resource_of
from jobsvc.specs.target import POD, Resource
from jobsvc.tenants.discovery import discover_kinds
from jobsvc.tenants.models import Installation, Placement
from jobsvc.tenants.namespaces import mark_outdated
from workers.observe.store import record_created, record_seen
from workers.reconcile.attempt import mark_launched
from workers.reconcile.batches import send_each
from workers.reconcile.lease import Lease


class NameTakenError(Exception):
    def __init__(self, existing: Json) -> None:
        super().__init__(f"{existing['kind']} {existing['metadata']['name']}")


class Launch:
    def __init__(self, lease: Lease, attempt: Attempt) -> None:
        self.lease, self.attempt = lease, attempt
        # What was made under an earlier lease may have moved on since, and has to be judged again.
        self.has_adopted = False

    @cached_property
    def identity(self) -> Identity:
        return Identity(Installation.current_id(), str(self.attempt.job_id), self.attempt.number)

    @cached_property
    def rendering(self) -> Rendering:
        rendering = render_job(self.attempt.job.spec.manifest, self.attempt.plan, self.identity)
        for template in rendering.templates.values():
            self.attempt.avoided.write(template["spec"])
        return rendering

    def create_owner(self) -> ClusterObject:
        attempt = self.attempt
        try:
            created = self._create(self.rendering.owner)
        except MissingError:
            # Its namespace has been deleted, or its kind uninstalled.
            mark_outdated(Placement.objects.filter(pk=attempt.placement_id))
            discover_kinds(attempt.cluster)
            raise
        self._record(attempt.owner_resource, [created])
        owner = attempt.owner()
        assert owner
        return owner

    def create_companions(self, owner: ClusterObject) -> None:
        for companion in (*secret_copies(self.attempt, self.identity), *self.rendering.companions):
            self._create(self._owned_by(owner, companion))
        provide_code(self.attempt)
        mark_launched(self.lease, self.attempt)

    def create_pods(self, owner: ClusterObject, replicas: Iterable[tuple[Role, int]]) -> None:
        pods = (_held(self._owned_by(owner, self.rendering.pod(role, index))) for role, index in replicas)
        created: list[Json] = []
        try:
            # The first goes alone: what a cluster refuses for one pod it mostly refuses for all.
            created.append(self._create(next(pods)))
            if self.lease.has_time():
                for pod in send_each(self.lease, self.attempt, self._create, pods):
                    created.append(pod)  # One by one, so that an error loses none that was made.
        finally:
            self._record(POD, created)

    def _record(self, resource: Resource, objects: list[Json]) -> None:
        if self.has_adopted:
            record_seen(self.attempt.cluster, resource, objects)
        else:
            record_created(self.attempt, resource, objects)

    def _owned_by(self, owner: ClusterObject, obj: Json) -> Json:
        return owned_by(obj, self.rendering.owner | {"metadata": {"name": owner.name, "uid": owner.uid}})

    def _create(self, obj: Json) -> Json:
        client, resource = self.attempt.client, resource_of(obj)
        try:
            return client.create(resource, obj)
        except ConflictError:
            existing = client.find(resource, self.attempt.namespace, obj["metadata"]["name"])
            if existing is None:
                raise
            if not self.identity.labels.items() <= existing["metadata"].get("labels", {}).items():
                raise NameTakenError(existing) from None
            self.has_adopted = True
            return existing


def _held(pod: Json) -> Json:
    """Otherwise a pod that ends and is deleted between two looks would count as lost, and run again."""
    return pod | {"metadata": pod["metadata"] | {"finalizers": [FINALIZER]}}
