"""Warnings about Jobs that are legal but will not do what they say."""

import re

from jobsvc.specs.advice.addresses import addresses_of
from jobsvc.specs.advice.process import INDEX_VARIABLE, Process
from jobsvc.specs.advice.torchrun import advise_on_own_rendezvous
from jobsvc.specs.findings import SPEC, FieldPath, Json
from jobsvc.specs.kinds.batch.policies import failure_rules
from jobsvc.specs.kinds.batch.rules import RESTART_POLICY, TEMPLATE, is_indexed, wants_service
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import command_line, containers_of
from jobsvc.specs.report import Report

INDEX_KEY = "batch.kubernetes.io/job-completion-index"


def advise(manifest: Json, plan: Plan, report: Report) -> None:
    spec = manifest["spec"]
    pod = spec["template"]["spec"]
    if spec["parallelism"] > spec.get("completions", spec["parallelism"]):
        message = f"is above completions, so only {spec['completions']} will run; raise completions to match"
        report.warn(SPEC / "parallelism", "overridden", message)
    if not is_indexed(spec) and any(map(_reads_index, containers_of(pod))):
        message = "must be Indexed for the pods to get the completion index that they read"
        report.warn(SPEC / "completionMode", "no_index", message)
    if "backoffLimitPerIndex" in spec and pod["restartPolicy"] == "OnFailure":
        message = "restarts containers in place, which backoffLimitPerIndex does not count; use Never"
        report.warn(RESTART_POLICY, "endless_retries", message)
    _advise_on_hosts(manifest, plan, report)
    _advise_on_exit_codes(spec, report)
    advise_on_own_rendezvous(plan, report)


def _reads_index(container: Json) -> bool:
    variables = container.get("env", ())
    if any(INDEX_KEY in str(variable.get("valueFrom")) for variable in variables):
        return True
    if any(variable["name"] == INDEX_VARIABLE for variable in variables):
        return False
    text = " ".join([command_line(container), *(variable.get("value", "") for variable in variables)])
    # With ${NAME:-0} the script has an answer for a Job that is not Indexed.
    return INDEX_VARIABLE in text.replace(f"{INDEX_VARIABLE}:-", "")


def _advise_on_hosts(manifest: Json, plan: Plan, report: Report) -> None:
    name, spec, path = plan.name, manifest["spec"], TEMPLATE / "spec"
    pod = spec["template"]["spec"]
    brought = [service["name"] for service in plan.supplies.services]
    if "subdomain" in pod and not wants_service(manifest) and pod["subdomain"] not in brought:
        message = (
            "resolves only if a headless Service of this name exists already; put one in the job's file, or "
            "set it to the job's name, and one is created with the job"
        )
        report.warn(path / "subdomain", "no_service", message)
    for at, host in addresses_of(Process.main_of(plan, plan.roles[0])):
        if (
            named := re.fullmatch(r"([-a-z0-9]+)-([0-9]{1,9})(?:\.([-a-z0-9]+).*)?", host)
        ) and plan.replicas > 1:
            _advise_on_peer(spec, name, named, at, report)
    if is_indexed(spec) and "hostname" in pod:
        message = "has no effect: an Indexed Job's pods are called <job>-<index>"
        report.warn(path / "hostname", "overridden", message)


def _advise_on_peer(spec: Json, name: str, host: re.Match[str], at: FieldPath, report: Report) -> None:
    """`host` has the parts of `<job>-<index>.<subdomain>`."""
    pod, path = spec["template"]["spec"], TEMPLATE / "spec"
    subdomain, (job, index, domain) = pod.get("subdomain"), host.groups()
    if job != name:
        if domain and domain == subdomain:
            report.warn(at, "no_rendezvous", f"{host[0]} does not resolve: this job's pod is {name}-{index}")
    elif not subdomain:
        message = f"is not set, so the pod {name}-{index} that the job names has no address"
        report.warn(path / "subdomain", "no_service", f"{message}; set it to {domain or name}")
    elif not is_indexed(spec):
        report.warn(
            SPEC / "completionMode", "no_index", f"must be Indexed for a pod to be called {name}-{index}"
        )
    elif int(index) >= spec["completions"]:
        report.warn(at, "no_rendezvous", f"{host[0]} does not resolve: the pods are numbered from 0")
    elif domain != subdomain and (domain or not pod.get("dnsConfig", {}).get("searches")):
        report.warn(at, "no_rendezvous", f"{host[0]} does not resolve: write {name}-{index}.{subdomain}")
    elif pod.get("hostNetwork") and pod.get("dnsPolicy", "ClusterFirst") == "ClusterFirst":
        message = "must be ClusterFirstWithHostNet with hostNetwork, or the pod cannot resolve its peers"
        report.warn(path / "dnsPolicy", "no_cluster_dns", message)


def _advise_on_exit_codes(spec: Json, report: Report) -> None:
    for path, rule in failure_rules(spec):
        codes = rule.get("onExitCodes", {})
        if rule["action"] == "Ignore" and (codes.get("operator"), codes.get("values")) == ("NotIn", [0]):
            message = (
                "ignores every exit code, so a program that always fails is retried for ever; list fewer"
            )
            report.warn(path / "onExitCodes", "endless_retries", message)
