"""The API server turning away a job's objects, whether we create them or a controller does."""

import re
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal

from jobsvc.specs.findings import Json
from jobsvc.specs.plan import Plan
from jobsvc.specs.resources import Amounts, parse_amounts, pod_requests
from jobsvc.specs.status.placement import amounts_of
from jobsvc.specs.status.reasons import Reason
from jobsvc.specs.status.view import AttemptView, Obstacle, pods_needed, quoted

_AMOUNT = r"[\w./-]+=\d+\w*"
_AMOUNTS = rf"({_AMOUNT}(?:,{_AMOUNT})*)"
EXCEEDED = re.compile(rf"exceeded quota: (\S+), requested: {_AMOUNTS}, used: \S*, limited: {_AMOUNTS}")
UNSPECIFIED = re.compile(r"failed quota: (\S+): must specify (.*)")
# The checker did not get to judge the request.
PASSING = re.compile(r"failed calling webhook|status unknown for quota")
REFUSAL = re.compile(r"is forbidden|is invalid|denied the request|denied request|failed calling webhook")


def refusal(plan: Plan, text: str) -> Obstacle:
    if match := EXCEEDED.search(text):
        return _over_quota(plan, match[1], *map(_read_amounts, match.groups()[1:]))
    if match := UNSPECIFIED.search(text):
        message = (
            f"The namespace's ResourceQuota {match[1]} takes only pods that state {quoted(match[2])}; "
            "add that under each container's resources."
        )
        return Obstacle(Reason.RESOURCE_QUOTA, message, hopeless=True)
    if PASSING.search(text):
        message = (
            f"The cluster could not check the job ({quoted(text)}); tell a platform admin if this lasts."
        )
        return Obstacle(Reason.REFUSED, message)
    message = f"The cluster refused the job ({quoted(text)}); change what it names, or ask a platform admin."
    return Obstacle(Reason.REFUSED, message, hopeless=True)


def controller_is_refused(view: AttemptView) -> Obstacle | None:
    """A controller says so only in an event on the job's object, and never takes it back."""
    newest = max((datetime.fromisoformat(pod.created_at) for pod in view.pods), default=None)
    is_short = len(view.pods) < view.plan.replicas
    for notice in reversed(view.notices):
        if not notice.warning or notice.object_kind != view.plan.owner.kind:
            continue
        stands = newest is None or notice.last_at > newest or (notice.last_at == newest and is_short)
        if stands and (REFUSAL.search(notice.message) or "Validation" in notice.reason):
            return refusal(view.plan, notice.message)
    return None


def lacks_room(plan: Plan, quotas: Iterable[Json]) -> bool:
    """Whether a ResourceQuota that could hold the job is too full for it now."""
    for quota in quotas:
        # Which pods a scoped one counts is for the API server to say.
        if not quota["spec"].keys() & {"scopes", "scopeSelector"}:
            hard, used = (parse_amounts(quota.get("status", {}).get(part, {})) for part in ("hard", "used"))
            needs = {name: _least_needed(plan, name) for name in hard}
            if any(
                need and hard[name] - used.get(name, 0) < need <= hard[name] for name, need in needs.items()
            ):
                return True
    return False


def _over_quota(plan: Plan, quota: str, requested: Amounts, limits: Amounts) -> Obstacle:
    needs = {name: max(amount, _least_needed(plan, name, amount)) for name, amount in requested.items()}
    if over := [name for name in limits if needs.get(name, 0) > limits[name]]:
        message = (
            f"The job needs {amounts_of(needs, over)}, but the namespace's ResourceQuota {quota} allows "
            f"{amounts_of(limits, over)} in all; make the job smaller or ask a platform admin to raise it."
        )
        return Obstacle(Reason.RESOURCE_QUOTA, message, hopeless=True)
    message = (
        f"The job needs {amounts_of(needs, needs)}, and the namespace's ResourceQuota {quota} is too full "
        f"(it allows {amounts_of(limits, limits)}); it starts when other work there ends."
    )
    return Obstacle(Reason.RESOURCE_QUOTA, message)


def _read_amounts(text: str) -> Amounts:
    pairs = (entry.partition("=") for entry in text.split(","))
    return parse_amounts({name.removeprefix("requests."): amount for name, _, amount in pairs})


def _least_needed(plan: Plan, name: str, refused: Decimal = Decimal(0)) -> Decimal:
    """Of one of a quota's resources, for the smallest set of pods that can do the job."""
    each = [(_charge(role.template["spec"], name), role.replicas) for role in plan.roles]
    # Where no pod states it, a LimitRange gave the refused pod its amount, and will give the others the same.
    if not any(amount for amount, _ in each) and name.removeprefix("limits.") in ("cpu", "memory"):
        return refused * pods_needed(plan)
    amounts = sorted(amount for amount, replicas in each for _ in range(replicas))
    return sum(amounts[: pods_needed(plan)], Decimal(0))


def _charge(pod_spec: Json, name: str) -> Decimal:
    if name in ("pods", "count/pods"):
        return Decimal(1)
    if name.startswith("limits."):
        lists = {
            key: [_only_limits(each) for each in pod_spec.get(key, ())]
            for key in ("containers", "initContainers")
        }
        pod_spec = _only_limits(pod_spec) | lists
    return pod_requests(pod_spec).get(name.removeprefix("limits.").removeprefix("requests."), Decimal(0))


def _only_limits(holder: Json) -> Json:
    return holder | {"resources": {"limits": holder.get("resources", {}).get("limits", {})}}
