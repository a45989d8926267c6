"""Warnings that hold for every kind of the training operator."""

import re
from collections.abc import Mapping, Sequence

from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.kinds import kubeflow
from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.pods import entries, main_container
from jobsvc.specs.report import Report, show
from jobsvc.specs.target import Backend


def advise_on_replica(replica: Json, path: FieldPath, role: Role, plan: Plan, report: Report) -> None:
    kubeflow.advise_on_restart_policy(replica, path, report)
    kubeflow.advise_on_labels(role, report)
    if replica["restartPolicy"] == "Always" and not role.serves_others:
        message = "Always starts training again each time it ends, so the job cannot succeed; use OnFailure"
        report.warn(path / "restartPolicy", "never_ends", message)
    if plan.replicas > 1 and plan.backend is Backend.OPERATOR:
        _advise_on_operator_dns(role, plan, report)


def _advise_on_operator_dns(role: Role, plan: Plan, report: Report) -> None:
    spec = role.template["spec"]
    if spec.get("hostNetwork") and spec.get("dnsPolicy", "ClusterFirst") == "ClusterFirst":
        message = "must be ClusterFirstWithHostNet with hostNetwork, or the pod cannot resolve its peers"
        report.warn(role.path / "spec" / "dnsPolicy", "no_cluster_dns", message)
    path, container = main_container(role)
    if role is plan.roles[0] and "readinessProbe" in container:
        message = "hides this pod's name until it passes, so the others cannot join before then; remove it"
        report.warn(path / "readinessProbe", "no_cluster_dns", message)


def advise_on_variables(
    role: Role, containers: Sequence[Json], ours: Mapping[str, str | Json], report: Report
) -> None:
    """`ours` are what the operator adds to these containers of the role's last pod."""
    told = {container["name"] for container in containers}
    for container_path, container in entries(role.template["spec"], "containers", role.path / "spec"):
        own = set()
        for path, variable in entries(container, "env", container_path) if container["name"] in told else ():
            name, value = variable["name"], variable.get("value", "")
            varies = name.endswith(("RANK", "PROCESS_ID")) and role.replicas > 1
            if name in ours and (varies or value != ours[name]) and name != "PYTHONUNBUFFERED":
                message = (
                    f"{name} is set for each pod, which overrides this value (with {show(ours[name])} in "
                    f"{role.name}-{role.replicas - 1}); remove it"
                )
                report.warn(path, "overridden", message)
            for used in re.findall(r"(?<!\$)\$\((\w+)\)", value):
                if used in ours and used not in own:
                    message = (
                        f"$({used}) stays as it is written, since {used} is added after your variables; "
                        "use it in the command instead"
                    )
                    report.warn(path / "value", "not_expanded", message)
            own.add(name)
