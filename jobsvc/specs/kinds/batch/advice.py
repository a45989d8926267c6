"""Warnings about Jobs that are legal but will not do what they say."""

from jobsvc.specs.advice.torchrun import advise_on_own_rendezvous, meeting_place
from jobsvc.specs.findings import SPEC, Json
from jobsvc.specs.kinds.batch.policies import failure_rules
from jobsvc.specs.kinds.batch.rules import RESTART_POLICY, TEMPLATE, is_indexed, wants_service
from jobsvc.specs.plan import Plan
from jobsvc.specs.pods import command_line, containers_of
from jobsvc.specs.report import Report

INDEX_VARIABLE = "JOB_COMPLETION_INDEX"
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
    _advise_on_hosts(manifest, report)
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


def _advise_on_hosts(manifest: Json, report: Report) -> None:
    name, spec, path = manifest["metadata"]["name"], manifest["spec"], TEMPLATE / "spec"
    pod = spec["template"]["spec"]
    if "subdomain" in pod and not wants_service(manifest):
        message = (
            "resolves only if a headless Service of this name exists already; set it to the job's name, "
            "and one is created with the job"
        )
        report.warn(path / "subdomain", "no_service", message)
    elif "subdomain" not in pod and meeting_place(pod["containers"][0]).startswith(f"{name}-0"):
        message = f"is not set, so the pod {name}-0 that the command names has no address; set it to {name}"
        report.warn(path / "subdomain", "no_service", message)
    if is_indexed(spec) and "hostname" in pod:
        message = "has no effect: an Indexed Job's pods are called <job>-<index>"
        report.warn(path / "hostname", "overridden", message)


def _advise_on_exit_codes(spec: Json, report: Report) -> None:
    for path, rule in failure_rules(spec):
        codes = rule.get("onExitCodes", {})
        if rule["action"] == "Ignore" and (codes.get("operator"), codes.get("values")) == ("NotIn", [0]):
            message = (
                "ignores every exit code, so a program that always fails is retried for ever; list fewer"
            )
            report.warn(path / "onExitCodes", "endless_retries", message)
