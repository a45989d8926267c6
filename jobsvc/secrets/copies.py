"""The only place where values leave the service: as an attempt's own Secrets."""

import json

from jobsvc.jobs.models import Attempt
from jobsvc.secrets.managing import usable_secrets
from jobsvc.specs.findings import Json
from jobsvc.specs.identity import Identity
from jobsvc.specs.secrets import secret_copy
from jobsvc.specs.supplies import SupplyLostError


def secret_copies(attempt: Attempt, identity: Identity) -> list[Json]:
    """With today's values. Raises SupplyLostError if one is gone."""
    job, names = attempt.job, attempt.plan.supplies.secrets
    if not names:
        return []
    usable = usable_secrets(job.tenant_id, job.owner_user_id, job.owner if job.owner_token_id else "")
    stored = dict(usable.filter(name__in=names).values_list("name", "values"))
    copies = []
    for name in names:
        if (values := stored.get(name)) is None:
            fate = (
                "cannot be opened with the service's key"
                if name in stored
                else "is gone, or no longer shared"
            )
            raise SupplyLostError(f"The secret {name} {fate}. Set it anew, and resubmit the job.")
        copies.append(secret_copy(name, json.loads(values), identity, attempt.namespace))
    return copies
