"""Warnings about PyTorchJobs that are legal but will hang, fail or be silently overridden."""

from jobsvc.specs.advice.torchrun import meeting_place
from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.kinds import kubeflow
from jobsvc.specs.kinds.pytorch.launch_advice import advise_on_launch, advise_on_meeting
from jobsvc.specs.kinds.pytorch.rules import ELASTIC, SPECS, SPECS_KEY
from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.pods import main_container
from jobsvc.specs.report import Report
from jobsvc.specs.resources import container_gpus
from jobsvc.specs.target import Backend


def advise(manifest: Json, plan: Plan, report: Report) -> None:
    spec = manifest["spec"]
    pods = plan.replicas
    for role in plan.roles:
        advise_on_launch(spec, role, pods, report)
    if pods > 1:
        advise_on_meeting(manifest, plan, report)
    if len(plan.roles) == 2:
        _advise_on_differences(*plan.roles, report=report)
    if "elasticPolicy" in spec:
        _advise_on_elastic(spec, plan, report)
        _advise_on_rendezvous(spec["elasticPolicy"], plan, report)
    else:
        _advise_on_fixed_size(plan, pods, report)


def _advise_on_differences(master_role: Role, worker_role: Role, *, report: Report) -> None:
    (master_path, master), (worker_path, worker) = main_container(master_role), main_container(worker_role)
    if container_gpus(master) != container_gpus(worker):
        message = (
            f"the Master has {container_gpus(master)} GPU(s) and each Worker {container_gpus(worker)}; the "
            "Master trains too, so give them the same"
        )
        fewer: FieldPath = master_path if container_gpus(master) < container_gpus(worker) else worker_path
        report.warn(fewer / "resources" / "limits", "uneven_roles", message)
    if master["image"] != worker["image"]:
        message = (
            f"differs from the Master's {master['image']}; ranks with different code or libraries may hang"
        )
        report.warn(worker_path / "image", "uneven_roles", message)


def _advise_on_fixed_size(plan: Plan, pods: int, report: Report) -> None:
    _, lead = main_container(plan.roles[0])
    names = {variable["name"] for variable in lead.get("env", ())}
    own_meeting = names & {"MASTER_ADDR", "PET_RDZV_ENDPOINT"} or meeting_place(lead)
    if plan.roles[0].name == "worker" and pods > 1 and not own_meeting:
        message = (
            "is missing, so the Workers get no MASTER_ADDR or RANK and cannot find each other; add it, or "
            "an elasticPolicy"
        )
        report.warn(SPECS / "Master", "no_rendezvous", message)
    if plan.gang.min_members < pods:
        message = (
            f"is below the {pods} pods that training needs, so some may hold GPUs while they wait for the "
            "rest"
        )
        report.warn(kubeflow.SCHEDULING_POLICY / "minAvailable", "partial_gang", message)


def _advise_on_elastic(spec: Json, plan: Plan, report: Report) -> None:
    policy, worker = spec["elasticPolicy"], spec[SPECS_KEY]["Worker"]
    if "nProcPerNode" in policy:
        report.warn(ELASTIC / "nProcPerNode", "deprecated", "is deprecated; use spec.nprocPerNode")
    if "Master" in spec[SPECS_KEY]:
        message = (
            "takes part in an elastic job's rendezvous without being counted in its size; use Workers alone"
        )
        report.warn(SPECS / "Master", "elastic_master", message)
    scales = policy.get("metrics") and plan.backend is Backend.OPERATOR
    if policy.get("metrics") and not scales:
        message = (
            f"needs the training operator; on plain pods the job keeps its {worker['replicas']} Worker(s)"
        )
        report.warn(ELASTIC / "metrics", "not_honoured", message)
    if worker["replicas"] < policy["minReplicas"] and not scales:
        message = (
            f"is above the {worker['replicas']} Worker replicas, so the rendezvous waits until it times out"
        )
        report.warn(ELASTIC / "minReplicas", "elastic_bounds", message)
    if worker["replicas"] > policy["maxReplicas"]:
        message = (
            f"is {policy['maxReplicas']}, below the {worker['replicas']} Worker replicas, so the rest sit "
            "idle"
        )
        report.warn(ELASTIC / "maxReplicas", "elastic_bounds", message)
    if worker["restartPolicy"] == "Never" and policy["minReplicas"] < worker["replicas"]:
        message = "Never lets one failed Worker fail the job, though it could go on with fewer; use OnFailure"
        report.warn(SPECS / "Worker" / "restartPolicy", "elastic_never", message)


def _advise_on_rendezvous(policy: Json, plan: Plan, report: Report) -> None:
    if policy.get("standalone") and policy["maxReplicas"] > 1:
        report.warn(ELASTIC / "standalone", "no_rendezvous", "makes each pod train alone; remove it")
    elif policy.get("standalone") and plan.backend is Backend.OPERATOR:
        message = "reaches torchrun as an empty value, which it cannot read; pass --standalone in the command"
        report.warn(ELASTIC / "standalone", "not_honoured", message)
    if policy.get("rdzvBackend", "c10d") != "c10d" and "rdzvHost" not in policy:
        message = (
            f"is needed for {policy['rdzvBackend']}, as no etcd server runs in the first Worker; or use c10d"
        )
        report.warn(ELASTIC / "rdzvHost", "no_rendezvous", message)
    if policy.get("rdzvHost") in ("localhost", "127.0.0.1") and policy["maxReplicas"] > 1:
        report.warn(ELASTIC / "rdzvHost", "no_rendezvous", "makes each pod meet only itself; remove it")
