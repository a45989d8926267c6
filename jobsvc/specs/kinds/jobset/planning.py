"""A JobSet as a plan, with a role for each replicated job."""

from collections.abc import Mapping
from functools import partial

from jobsvc.specs.findings import SPEC, Json
from jobsvc.specs.kinds import choose_backend
from jobsvc.specs.kinds.jobset import mpi, policies
from jobsvc.specs.kinds.jobset.jobs import PREFIX, ReplicatedJob, claim_templates, replicated_jobs, subdomain
from jobsvc.specs.kinds.jobset.pods import claim_name, complete_pod
from jobsvc.specs.kinds.jobset.rules import DEADLINE_ANNOTATION, RESOURCE, is_in_order
from jobsvc.specs.metadata import asks_to_suspend, own_metadata
from jobsvc.specs.plan import Gang, GangFields, Plan, Prerequisite, Quorum, Role, RunPolicy
from jobsvc.specs.pods import find_container
from jobsvc.specs.pods.network import headless_service
from jobsvc.specs.target import SERVICE, Backend, Resource, Target
from jobsvc.specs.trees import clone

TRAINER_CONTAINER = "node"
_CLAIM = Resource("v1", "PersistentVolumeClaim", "persistentvolumeclaims")


def plan(manifest: Json, target: Target) -> Plan:
    spec, backend = manifest["spec"], choose_backend(RESOURCE, target)
    on_pods = backend is Backend.PODS
    jobs = {job.name: job for job in replicated_jobs(manifest) if job.copies}
    prerequisites = _prerequisites(spec, jobs)
    roles = tuple(
        _role(manifest, job, prerequisites[job.name], target, on_pods)
        for job in sorted(jobs.values(), key=partial(_distance_from_lead, spec))
    )
    deciding = [job for job in jobs.values() if policies.decides(spec, job)]
    success = Quorum(sum(job.pods for job in deciding), roles=tuple(job.name for job in deciding))
    deadline = manifest["metadata"].get("annotations", {}).get(DEADLINE_ANNOTATION)
    return Plan(
        name=manifest["metadata"]["name"],
        metadata=own_metadata(manifest),
        target=target,
        backend=backend,
        owner=SERVICE if on_pods else RESOURCE,
        roles=roles,
        run=RunPolicy(
            deadline_seconds=int(deadline) if deadline else None,
            ttl_seconds=spec.get("ttlSecondsAfterFinished"),
            suspend=asks_to_suspend(manifest, spec),
            max_runs=policies.max_restarts(spec) + 1,
            controller_limit=max(policies.max_restarts(spec), *(role.backoff_limit or 0 for role in roles)),
        ),
        gang=Gang(
            min_members=sum(role.replicas for role in roles if not role.starts_after),
            in_waves=any(role.completions > role.replicas for role in roles),
            owner_fields=GangFields(suspend=SPEC / "suspend"),
        ),
        pods_work_together=True,
        succeeds_when=success if on_pods and not policies.any_job_is_enough(spec) else None,
        companions=partial(_companions, manifest, on_pods),
        subdomain=subdomain(manifest),
    )


def _distance_from_lead(spec: Json, job: ReplicatedJob) -> tuple[bool, ...]:
    """The job's log should be the training's, and not that of a step which prepares it."""
    return (
        job.step != "trainer",
        job.name != spec.get("coordinator", {}).get("replicatedJob"),
        not policies.decides(spec, job),
        any(
            (each["name"], each["status"]) == (job.name, "Complete")
            for other in spec["replicatedJobs"]
            for each in other.get("dependsOn", ())
        ),
    )


def _prerequisites(spec: Json, jobs: Mapping[str, ReplicatedJob]) -> dict[str, Prerequisite | None]:
    found, previous = {}, ""
    for job in jobs.values():
        wanted = (
            [{"name": previous, "status": "Ready"}] if is_in_order(spec) else job.body.get("dependsOn", ())
        )
        quorums = tuple(
            Quorum(jobs[each["name"]].pods, each["name"], must_succeed=each["status"] == "Complete")
            for each in wanted
            if each["name"] in jobs
        )
        found[job.name], previous = Prerequisite(quorums) if quorums else None, job.name
    return found


def _role(
    manifest: Json, job: ReplicatedJob, after: Prerequisite | None, target: Target, on_pods: bool
) -> Role:
    spec = manifest["spec"]
    reactions = policies.reactions_on_pods(spec, job) if on_pods else policies.reactions_of_controller(spec)
    return Role(
        name=job.name,
        path=job.pod_path,
        template=job.pod,
        replicas=job.pods,
        completions=job.copies * job.spec.get("completions", 0),
        main_container=main_container_name(job),
        serves_others=job.name in mpi.host_slots(manifest) and not policies.decides(spec, job),
        starts_after=after,
        pod_name=partial(job.pod_name, manifest["metadata"]["name"]),
        complete_pod=partial(complete_pod, manifest, job, target.namespace),
        reactions=tuple(reactions),
        backoff_limit=job.spec.get("backoffLimit"),
        group_size=job.width,
    )


def main_container_name(job: ReplicatedJob) -> str:
    return str(find_container(job.pod, TRAINER_CONTAINER)[1]["name"])


def _companions(manifest: Json, on_pods: bool) -> list[Json]:
    companions, name = mpi.companions(manifest), manifest["metadata"]["name"]
    if not on_pods:
        return companions
    if subdomain(manifest) != name:
        companions.append(headless_service(subdomain(manifest), {PREFIX + "jobset-name": name}))
    for _, template_name, claim in claim_templates(manifest):
        metadata = clone(claim["metadata"]) | {"name": claim_name(template_name, manifest)}
        companions.append(_CLAIM.new(metadata, clone(claim["spec"])))
    return companions
