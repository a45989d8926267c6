"""Warnings about any kind of job that is legal but will fail, hang or waste GPUs. They read only the plan."""

from jobsvc.specs.advice.commands import advise_on_command, advise_on_environment
from jobsvc.specs.advice.pods import (
    advise_on_network,
    advise_on_sidecars,
    advise_on_starting,
    advise_on_volumes,
)
from jobsvc.specs.advice.sizing import advise_on_gpus, advise_on_shared_memory, advise_on_units
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import all_containers, main_container
from jobsvc.specs.report import Report


def advise(plan: Plan, report: Report) -> None:
    _, lead = main_container(plan.roles[0])
    for role in plan.roles:
        for path, container in all_containers(role.template["spec"], role.path / "spec"):
            advise_on_units(container, path, report)
            advise_on_command(container, path, report, is_lead=container is lead)
            advise_on_environment(container, path, report)
        advise_on_shared_memory(role, plan, report)
        advise_on_gpus(role, plan, report)
        advise_on_sidecars(role, report)
        advise_on_starting(role, report)
        advise_on_volumes(role, report)
        advise_on_network(role, plan, report)
