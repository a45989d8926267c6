"""A stall that ends an attempt is answered as a crash would be, except that all the pods start again."""

from collections.abc import Sequence

from jobsvc.specs.plan import Action, Plan, Role, Trigger
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.reactions import reaction_to
from jobsvc.specs.status.retries import count_crashes
from jobsvc.specs.status.verdict import Phase

# What a hung program exits with when it is stopped.
KILLED = 137
FAILURES = (Trigger.POD_FAILED, Trigger.ROLE_OUT_OF_RETRIES)


def phase_after_stall(plan: Plan, pods: Sequence[Pod], spent: int) -> Phase:
    """`spent` is the retries that earlier attempts have used."""
    roles = [role for role in plan.roles if not role.serves_others]
    actions = {reaction_to(role, trigger, KILLED) for role in roles for trigger in FAILURES}
    if plan.run.max_runs > 1 and actions & {Action.RESTART_JOB, Action.RETRY_JOB}:
        return Phase.RESTARTING
    is_retried = plan.run.restart_all or plan.run.backoff_limit is None or any(map(_comes_back, roles))
    has_retry = is_retried and spent + count_crashes(plan, pods) < plan.run.retries
    return Phase.RETRYING if has_retry else Phase.FAILED


def _comes_back(role: Role) -> bool:
    action = reaction_to(role, Trigger.POD_FAILED, KILLED)
    # A kind that leaves a failed pod be leaves restarts to the pod's own policy.
    restarts = action is Action.IGNORE and role.template["spec"].get("restartPolicy") != "Never"
    return restarts or action is Action.REPLACE_POD
