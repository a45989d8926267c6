"""A PyTorchJob as a plan, with what the operator would have done to each pod."""

from functools import partial

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds import choose_backend, kubeflow
from jobsvc.specs.kinds.pytorch.environment import environment
from jobsvc.specs.kinds.pytorch.rules import CONTAINER, RESOURCE, ROLES, SPECS, SPECS_KEY, WAIT_ANNOTATION
from jobsvc.specs.metadata import own_metadata
from jobsvc.specs.plan import Action, Plan, Quorum, Reaction, Role, Trigger
from jobsvc.specs.pods import add_env
from jobsvc.specs.pods.network import job_domain, wait_for_host
from jobsvc.specs.target import SERVICE, Backend, Target


def plan(manifest: Json, target: Target) -> Plan:
    spec = manifest["spec"]
    roles = tuple(_role(manifest, role, target) for role in ROLES if role in spec[SPECS_KEY])
    lead = roles[0]
    # The operator gives the Workers of a Master an init container that the restricted level refuses.
    is_refused = target.restricted and len(roles) > 1
    backend = Backend.PODS if is_refused else choose_backend(RESOURCE, target)
    return Plan(
        name=manifest["metadata"]["name"],
        metadata=own_metadata(manifest),
        target=target,
        backend=backend,
        owner=RESOURCE if backend is Backend.OPERATOR else SERVICE,
        roles=roles,
        run=kubeflow.plan_run_policy(manifest),
        gang=kubeflow.plan_gang(manifest, sum(role.replicas for role in roles), enough=_fewest_pods(spec)),
        pods_work_together=True,
        succeeds_when=Quorum(1 if "elasticPolicy" in spec else lead.replicas, lead.name),
    )


def _fewest_pods(spec: Json) -> int | None:
    """With a larger gang, a lost pod's replacement would wait until all the others had one too."""
    if "elasticPolicy" not in spec:
        return None
    return int(spec["elasticPolicy"]["minReplicas"] + ("Master" in spec[SPECS_KEY]))


def _role(manifest: Json, role: str, target: Target) -> Role:
    replica = manifest["spec"][SPECS_KEY][role]
    elastic = manifest["spec"].get("elasticPolicy") if role == "Worker" else None
    reactions = list(kubeflow.failure_reactions(replica["restartPolicy"]))
    if elastic:
        reactions.append(Reaction(Trigger.POD_LOST, Action.REPLACE_POD))
    return Role(
        name=role.lower(),
        path=SPECS / role / "template",
        template=replica["template"],
        replicas=replica["replicas"],
        main_container=CONTAINER,
        max_replicas=max(elastic["maxReplicas"], replica["replicas"]) if elastic else None,
        complete_pod=partial(_complete_pod, manifest, role, target),
        reactions=tuple(reactions),
    )


def _complete_pod(manifest: Json, role: str, target: Target, pod: Json, index: int) -> None:
    name, specs = manifest["metadata"]["name"], manifest["spec"][SPECS_KEY]
    labels = {
        "job-name": name,
        "operator-name": "pytorchjob-controller",
        "replica-type": role.lower(),
        "replica-index": str(index),
    }
    if index == 0 and (role == "Master" or "Master" not in specs):
        labels["job-role"] = "master"
    kubeflow.complete_pod(pod, labels, specs[role]["restartPolicy"])
    variables = environment(manifest, role, index)
    for container in pod["spec"]["containers"]:
        add_env(container, variables)
    host = _meeting_point(manifest)
    if host and host != f"{role.lower()}-{index}":
        wait_for_host(pod, f"{name}-{host}.{job_domain(name, target)}", "wait-for-master", like=CONTAINER)


def _meeting_point(manifest: Json) -> str | None:
    """The replica whose name the others must be able to resolve before they start."""
    if manifest["metadata"].get("annotations", {}).get(WAIT_ANNOTATION) == "false":
        return None
    elastic = manifest["spec"].get("elasticPolicy")
    if elastic and "rdzvHost" not in elastic and not elastic.get("standalone"):
        return "worker-0"
    return "master-0" if "Master" in manifest["spec"][SPECS_KEY] else None
