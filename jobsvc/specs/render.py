"""The Kubernetes objects of one attempt, on either backend."""

from collections.abc import Iterator
from dataclasses import dataclass

from jobsvc.specs.accelerators import count_gpus
from jobsvc.specs.code import CODE, add_code
from jobsvc.specs.config_maps import copy_for_job, refer_to_copies
from jobsvc.specs.findings import Json
from jobsvc.specs.gang import write_gang
from jobsvc.specs.identity import CLAIMED_GPUS_ANNOTATION, ROLE_LABEL, Identity
from jobsvc.specs.kinds import job_resources, kind_of
from jobsvc.specs.objects.services import render_service
from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.pods import containers_of
from jobsvc.specs.pods.network import headless_service, join_job_network
from jobsvc.specs.pods.repeats import drop_overridden_env
from jobsvc.specs.resources import claimed_devices
from jobsvc.specs.secrets import refer_to_secret_copies
from jobsvc.specs.target import Backend, Resource
from jobsvc.specs.trees import clone, section


@dataclass
class Rendering:
    """Create `owner` first, then the rest, each passed through `owned_by`."""

    plan: Plan
    identity: Identity
    owner: Json
    companions: list[Json]
    # By role name. On `operator` these are the mappings inside `owner`; on `pods`, each pod starts as a copy.
    templates: dict[str, Json]

    def pod(self, role: Role, index: int) -> Json:
        template = clone(self.templates[role.name])
        role.complete_pod(template, index)
        name = pod_name(self.plan, role, index)
        join_job_network(template["spec"], name, self.plan.subdomain or self.plan.name, self.plan.target)
        _keep_last_words(template)
        metadata = template["metadata"] | {"name": name, "namespace": self.plan.target.namespace}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}

    def objects(self) -> list[Json]:
        return list(self.each_object())

    def each_object(self) -> Iterator[Json]:
        """Everything, in the order of creation, including pods that wait for others."""
        yield from (self.owner, *self.companions)
        roles = self.plan.roles if self.plan.backend is Backend.PODS else ()
        for role in sorted(roles, key=lambda role: role.starts_after is not None):
            yield from (self.pod(role, index) for index in range(role.replicas))


def render_job(manifest: Json, plan: Plan, identity: Identity) -> Rendering:
    if plan.backend is Backend.OPERATOR:
        kind = kind_of(manifest)
        owner = kind.operator_object(clone(manifest), plan)
        templates = {template.role: template.body for template in kind.templates(owner)}
        for body in templates.values():
            drop_overridden_env(body)
    else:
        owner = _service(plan, identity)
        templates = {role.name: clone(role.template) for role in plan.roles}
    for role_name, template in templates.items():
        section(template, "metadata", "labels").update(identity.labels | {ROLE_LABEL: role_name})
        if gpus := count_gpus(claimed_devices(template["spec"], plan.target)):
            section(template, "metadata", "annotations")[CLAIMED_GPUS_ANNOTATION] = str(gpus)
        refer_to_copies(template, plan.config_maps, identity)
        refer_to_secret_copies(template, plan.supplies.secrets, identity)
        if snapshot := CODE.read(plan.metadata):
            main = next((role.main_container for role in plan.roles if role.name == role_name), "")
            add_code(template, main, snapshot, plan.supplies.code_parts, plan.target)
        _keep_last_words(template)
    companions = [
        *(copy_for_job(config_map, identity) for config_map in plan.config_maps),
        *plan.companions(),
        *(render_service(service, identity.labels) for service in plan.supplies.services),
    ]
    write_gang(plan, identity, owner, templates, companions)
    rendering = Rendering(plan, identity, owner, companions, templates)
    for obj in (rendering.owner, *rendering.companions):
        section(obj, "metadata", "labels").update(identity.labels)
        obj["metadata"]["namespace"] = plan.target.namespace
    return rendering


def pod_name(plan: Plan, role: Role, index: int) -> str:
    return role.pod_name(index) if role.pod_name else f"{plan.name}-{role.name}-{index}"


def owned_by(obj: Json, owner: Json) -> Json:
    """A copy of `obj` that goes when `owner` does. The owner is the object as the cluster returned it."""
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": True,
        "blockOwnerDeletion": True,
    }
    return obj | {"metadata": obj["metadata"] | {"ownerReferences": [reference]}}


def resource_of(obj: Json) -> Resource:
    api_version, kind = obj["apiVersion"], obj["kind"]
    for resource in job_resources():
        if (resource.api_version, resource.kind) == (api_version, kind):
            return resource
    # Companions all follow Kubernetes' regular plurals.
    singular = kind.lower()
    return Resource(api_version, kind, singular[:-1] + "ies" if singular.endswith("y") else singular + "s")


def _service(plan: Plan, identity: Identity) -> Json:
    service = headless_service(plan.name, identity.labels)
    # Not the job's annotations: on a Service, some publish names and routes for the whole cluster.
    service["metadata"]["labels"] = dict(plan.metadata.get("labels", {}))
    return service


def _keep_last_words(template: Json) -> None:
    """A failed container's last lines then stay in its status, even once its log is gone."""
    for container in containers_of(template["spec"]):
        container.setdefault("terminationMessagePolicy", "FallbackToLogsOnError")
