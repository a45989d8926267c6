"""What a plan asks for when one of its pods fails or is lost."""

from jobsvc.specs.plan import Action, Role, Trigger
from jobsvc.specs.status.pods import Pod
from jobsvc.specs.status.verdict import Phase

PHASE_AFTER = {
    Action.FAIL: Phase.FAILED,
    Action.SUCCEED: Phase.SUCCEEDED,
    Action.SUSPEND: Phase.SUSPENDED,
    Action.RESTART_JOB: Phase.RESTARTING,
    Action.RETRY_JOB: Phase.RETRYING,
}


def reaction_to(role: Role, trigger: Trigger, exit_code: int | None = None) -> Action | None:
    for reaction in role.reactions:
        if reaction.trigger is trigger and (reaction.exit_codes is None or exit_code in reaction.exit_codes):
            return reaction.action
    return None


def action_for(role: Role, pod: Pod) -> Action | None:
    """None for a pod that is well, and for a lost one that the plan has no rule for."""
    if pod.lost:
        return reaction_to(role, Trigger.POD_LOST)
    main = pod.container(role.main_container)
    exit_code = main.run.exit_code if main and main.run else None
    action = reaction_to(role, Trigger.POD_FAILED, exit_code) or Action.FAIL
    if pod.phase == "Failed":
        return action
    # A sidecar can keep a pod `Running` long after its work has died.
    is_dead = main and exit_code and pod.restart_policy == "Never" and not main.own_restart_policy
    return action if is_dead and action is not Action.REPLACE_POD else None
