"""A Volcano Job as a plan."""

from functools import partial

from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds.volcano import plugins
from jobsvc.specs.kinds.volcano.defaults import BACKOFF_ANNOTATION
from jobsvc.specs.kinds.volcano.flags import plugin_settings
from jobsvc.specs.kinds.volcano.policies import action_on, reactions
from jobsvc.specs.kinds.volcano.schema import PLUGINS, RESOURCE
from jobsvc.specs.kinds.volcano.support import backend_for
from jobsvc.specs.kinds.volcano.tasks import awaited, serves_others, task_minimums_count, tasks_of
from jobsvc.specs.metadata import own_metadata
from jobsvc.specs.plan import CleanPods, Gang, GangFields, Plan, Prerequisite, Quorum, Role, RunPolicy
from jobsvc.specs.target import SERVICE, Backend, GangScheduler, Target

_GANG_FIELDS = GangFields(
    min_members=SPEC / "minAvailable",
    queue=SPEC / "queue",
    priority_class=SPEC / "priorityClassName",
    scheduler_name=SPEC / "schedulerName",
)


def plan(manifest: Json, target: Target) -> Plan:
    spec, backend = manifest["spec"], backend_for(manifest["spec"], target)
    tasks = [(path, task) for path, task in tasks_of(spec) if task["replicas"]]
    tasks.sort(key=lambda entry: _claims_to_lead(spec, entry[1]), reverse=True)
    minimums = {task["name"]: task["minAvailable"] for _, task in tasks if task["minAvailable"]}
    if not task_minimums_count(spec):
        minimums = {}
    return Plan(
        name=manifest["metadata"]["name"],
        metadata=own_metadata(manifest),
        target=target,
        backend=backend,
        owner=RESOURCE if backend is Backend.OPERATOR else SERVICE,
        roles=tuple(_role(manifest, task, path, target) for path, task in tasks),
        run=_run_policy(manifest, target),
        gang=Gang(
            min_members=max(spec["minAvailable"], 1),
            requested=spec["minAvailable"] > 1,
            role_minimums=minimums,
            queue=spec["queue"],
            priority_class=spec.get("priorityClassName"),
            scheduler_name=spec["schedulerName"],
            fields=_GANG_FIELDS,
            owner_fields=_GANG_FIELDS,
            controller_groups=(GangScheduler.VOLCANO,),
            comes_with=GangScheduler.VOLCANO,
        ),
        succeeds_when=Quorum(spec["minSuccess"]) if "minSuccess" in spec else None,
        required_successes=(
            *(Quorum(pods, role) for role, pods in minimums.items()),
            Quorum(spec["minAvailable"]),
        ),
        companions=partial(plugins.companions, manifest, target) if backend is Backend.PODS else list,
        added_images=_added_images(spec) if backend is Backend.OPERATOR else {},
    )


def _added_images(spec: Json) -> dict[FieldPath, str]:
    pytorch = plugin_settings(spec, "pytorch")
    return {PLUGINS / "pytorch": pytorch["wait-master-image"]} if pytorch.get("wait-master-enabled") else {}


def _claims_to_lead(spec: Json, task: Json) -> tuple[bool, ...]:
    """Strongest first. Among equals, the first task leads."""
    masters = [plugin_settings(spec, plugin).get("master") for plugin in ("pytorch", "mpi")]
    return (
        task["name"] in masters,
        not serves_others(spec, task),
        action_on("TaskCompleted", spec, task) == "CompleteJob",
        task["name"].endswith(("master", "launcher", "chief", "driver")),
    )


def _role(manifest: Json, task: Json, path: FieldPath, target: Target) -> Role:
    spec, template = manifest["spec"], task["template"]
    quorums = tuple(Quorum(other["minAvailable"], other["name"]) for other in awaited(spec, task))
    any_one = task.get("dependsOn", {}).get("iteration") == "any"
    return Role(
        name=task["name"],
        path=path / "template",
        template=template,
        replicas=task["replicas"],
        main_container=template["spec"]["containers"][0]["name"],
        serves_others=serves_others(spec, task),
        starts_after=Prerequisite(quorums, any_one) if quorums else None,
        complete_pod=partial(plugins.complete_pod, manifest, task, target),
        reactions=tuple(reactions(spec, task)),
        restart_limit=task["maxRetry"],
    )


def _run_policy(manifest: Json, target: Target) -> RunPolicy:
    spec, annotations = manifest["spec"], manifest["metadata"].get("annotations", {})
    return RunPolicy(
        clean_pods=CleanPods.RUNNING,
        ttl_seconds=spec.get("ttlSecondsAfterFinished"),
        backoff_limit=int(annotations.get(BACKOFF_ANNOTATION, target.default_backoff_limit)),
        max_runs=spec["maxRetry"],
    )
