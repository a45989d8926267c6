"""Which jobs mount which volumes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from django.db.models import F, Func, JSONField, QuerySet, Value

from jobsvc.jobs.models import Job
from jobsvc.jobs.states import UNFINISHED
from jobsvc.specs.policy.references import VOLUME_CLAIM_KEYS
from jobsvc.tenants.models import Tenant
from jobsvc.volumes.models import Volume


def users_of(tenant: Tenant, volumes: Iterable[Volume]) -> dict[Volume, list[Job]]:
    """The unfinished jobs, oldest first. One that has yet to be placed may use any volume of the name."""
    by_name: defaultdict[str, list[Job]] = defaultdict(list)
    for job, names in with_claims(tenant.jobs.filter(state__in=UNFINISHED).order_by("created_at")):
        for name in names:
            by_name[name].append(job)
    return {
        volume: [job for job in by_name[volume.name] if job.placement_id in (None, volume.placement_id)]
        for volume in volumes
    }


def with_claims(jobs: QuerySet[Job]) -> Iterator[tuple[Job, set[str]]]:
    """PostgreSQL searches the manifests, and sends only the names."""
    found = {
        key: Func(
            F("spec__manifest"),
            Value(f"strict $.spec.**.{key}"),
            function="jsonb_path_query_array",
            output_field=JSONField(),
        )
        for key in VOLUME_CLAIM_KEYS
    }
    for job in jobs.only("name", "state", "owner", "placement", "tenant").annotate(**found):
        yield job, {name for key in VOLUME_CLAIM_KEYS for name in getattr(job, key) if isinstance(name, str)}
