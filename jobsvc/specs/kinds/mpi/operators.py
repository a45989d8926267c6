"""What we give to each of the operators, and what their answers mean."""

from jobsvc.specs.findings import Json
from jobsvc.specs.kinds import kubeflow
from jobsvc.specs.kinds.mpi import v1alpha1
from jobsvc.specs.kinds.mpi.dialects import LAUNCHER, SPECS_KEY, V1ALPHA1, V2BETA1, WORKER, dialect_of
from jobsvc.specs.kinds.mpi.job import MpiJob
from jobsvc.specs.kinds.mpi.ssh_setup import set_up_ssh
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import find_container
from jobsvc.specs.schemas import INT32_MAX
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.verdict import Phase, Verdict
from jobsvc.specs.trees import clone, section

# v2beta1 has only Never and OnFailure.
V2BETA1_RESTART = {"Always": "OnFailure", "ExitCode": "Never"}


def operator_object(job: MpiJob, plan: Plan) -> Json:
    assert job.operator
    if job.operator is V1ALPHA1:
        return job.manifest | {"spec": v1alpha1.operator_spec(job.spec) | _launcher_limit(job, plan)}
    spec = job.spec if job.operator is job.dialect else _as_v2beta1(job)
    spec = clone(spec | {SPECS_KEY: job.roles})
    kubeflow.leave_run_policy_to_us(spec)
    if job.operator.launcher_is_job:
        spec["runPolicy"] |= _launcher_limit(job, plan)
    if job.operator is not V2BETA1:
        spec["cleanPodPolicy"] = "None"  # Some of the old controllers read only this one.
        return job.manifest | {"spec": spec}
    for role, replica in spec[SPECS_KEY].items():
        replica["restartPolicy"] = V2BETA1_RESTART.get(replica["restartPolicy"], replica["restartPolicy"])
        # This operator takes the first container for the main one.
        main = job.container(role)["name"]
        containers = replica["template"]["spec"]["containers"]
        containers.insert(0, containers.pop(find_container(replica["template"], main)[0]))
        if job.we_set_up_ssh:
            set_up_ssh(job, role, replica["template"])
    if job.launcher_waits and plan.gang.requested:
        # The operator counts the launcher into the gang, whose workers then wait for it for ever.
        section(spec, "runPolicy", "schedulingPolicy")["minAvailable"] = plan.gang.min_members
    return job.manifest | {"apiVersion": V2BETA1.resource.api_version, "spec": spec}


def _launcher_limit(job: MpiJob, plan: Plan) -> Json:
    """For the batch Job that the operator runs the launcher in."""
    limit = 0 if plan.run.restart_all else plan.run.backoff_limit or 0
    # That Job fails, and deletes its pod, at the restart which reaches its limit. We allow that run.
    restarts_in_place = job.roles[LAUNCHER]["restartPolicy"] in ("OnFailure", "Always")
    return {"backoffLimit": min(limit + restarts_in_place, INT32_MAX)}


def _as_v2beta1(job: MpiJob) -> Json:
    spec = {"slotsPerWorker": job.slots, "mpiImplementation": job.implementation, "runPolicy": job.run_policy}
    return spec | {"runLauncherAsWorker": True} if job.launcher_works else spec


def read_status(obj: Json) -> Verdict:
    status = obj.get("status") or {}
    if dialect_of(obj) is V1ALPHA1:
        return {
            "Active": Verdict(Phase.RUNNING),
            "Succeeded": Verdict(Phase.SUCCEEDED),
            "Failed": Verdict(Phase.FAILED, Reason.POD_FAILED, "The launcher failed."),
        }.get(status.get("launcherStatus", ""), Verdict(Phase.STARTING))
    verdict = kubeflow.read_conditions(obj)
    reasons = [
        each.get("reason", "") for each in status.get("conditions") or () if each.get("type") == "Failed"
    ]
    if verdict.phase is Phase.FAILED and any("Evicted" in reason for reason in reasons):
        return Verdict(Phase.DISRUPTED, Reason.EVICTED, "One of the job's pods was evicted.")
    if verdict.phase in (Phase.STARTING, Phase.RUNNING) and dialect_of(obj) is V2BETA1:
        counts = status.get("replicaStatuses") or {}
        # The operator neither replaces a failed worker nor fails the job, so a waiting launcher never starts.
        if (counts.get(WORKER) or {}).get("failed") and not any((counts.get(LAUNCHER) or {}).values()):
            return Verdict(
                Phase.FAILED, Reason.POD_FAILED, "A worker failed, and the operator does not replace it."
            )
    return verdict
