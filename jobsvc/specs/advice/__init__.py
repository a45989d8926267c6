"""Warnings about any kind of job that is legal but will fail, hang or waste GPUs. They read only the plan."""

from jobsvc.specs.advice.addresses import advise_on_addresses, advise_on_agreement, advise_on_ports
from jobsvc.specs.advice.commands import advise_on_command, advise_on_environment
from jobsvc.specs.advice.counts import advise_on_counts
from jobsvc.specs.advice.expansions import advise_on_expansions
from jobsvc.specs.advice.files import advise_on_files
from jobsvc.specs.advice.order import advise_on_order
from jobsvc.specs.advice.peers import advise_on_missing_mounts
from jobsvc.specs.advice.pods import (
    advise_on_network,
    advise_on_sidecars,
    advise_on_starting,
    advise_on_volumes,
)
from jobsvc.specs.advice.process import Process
from jobsvc.specs.advice.schedulers import advise_on_admission
from jobsvc.specs.advice.sizing import advise_on_gpus, advise_on_shared_memory, advise_on_units
from jobsvc.specs.advice.syntax import advise_on_syntax
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import all_containers, main_container
from jobsvc.specs.report import Report

# Of the rules that compare containers with each other. A job with more repeats itself.
MAX_PROCESSES = 32


def advise(plan: Plan, report: Report) -> None:
    _, lead = main_container(plan.roles[0])
    processes: list[Process] = []
    for role in plan.roles:
        for path, container in all_containers(role.template["spec"], role.path / "spec"):
            advise_on_units(container, path, report)
            advise_on_command(container, path, report, is_lead=container is lead)
            advise_on_environment(container, path, report)
            if len(processes) < MAX_PROCESSES:
                processes.append(Process(plan, role, path, container))
        advise_on_shared_memory(role, plan, report)
        advise_on_gpus(role, plan, report)
        advise_on_sidecars(role, report)
        advise_on_starting(role, report)
        advise_on_volumes(role, report)
        advise_on_network(role, plan, report)
        advise_on_ports(role, report)
    mains = [process for process in processes if process.is_main]
    for process in processes:
        advise_on_expansions(process, report)
        advise_on_syntax(process, report)
        advise_on_order(process, report)
        advise_on_files(process, report)
    for process in mains:
        advise_on_counts(process, mains, report)
        advise_on_addresses(process, report)
    advise_on_agreement(mains, report)
    advise_on_missing_mounts(processes, report)
    advise_on_admission(plan, report)
