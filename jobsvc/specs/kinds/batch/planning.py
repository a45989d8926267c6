"""A Job as a plan. Every cluster has its controller, so the backend is always `operator`."""

from jobsvc.specs.findings import SPEC, Json
from jobsvc.specs.kinds.batch.rules import RESOURCE, TEMPLATE, pods_at_once, wants_service
from jobsvc.specs.metadata import asks_to_suspend, own_metadata
from jobsvc.specs.plan import Gang, GangFields, Plan, Role, RunPolicy
from jobsvc.specs.pods.network import headless_service
from jobsvc.specs.target import Backend, Target

ROLE = "main"


def plan(manifest: Json, target: Target) -> Plan:
    spec, name = manifest["spec"], manifest["metadata"]["name"]
    pods = pods_at_once(spec)
    role = Role(
        name=ROLE,
        path=TEMPLATE,
        template=spec["template"],
        replicas=pods,
        completions=spec.get("completions", 0),
        main_container=spec["template"]["spec"]["containers"][0]["name"],
    )
    return Plan(
        name=name,
        metadata=own_metadata(manifest),
        target=target,
        backend=Backend.OPERATOR,
        owner=RESOURCE,
        roles=(role,),
        run=RunPolicy(
            deadline_seconds=spec.get("activeDeadlineSeconds"),
            ttl_seconds=spec.get("ttlSecondsAfterFinished"),
            suspend=asks_to_suspend(manifest, spec),
            controller_limit=spec.get("backoffLimitPerIndex", spec.get("backoffLimit", 0)),
        ),
        gang=Gang(
            min_members=pods,
            in_waves=spec.get("completions", pods) > pods,
            owner_fields=GangFields(suspend=SPEC / "suspend"),
        ),
        companions=lambda: [headless_service(name, {"job-name": name})] if wants_service(manifest) else [],
    )
