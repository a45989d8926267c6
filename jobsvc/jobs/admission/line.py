"""Reading the line, the queued jobs that compete for quota, only as far as `order.decide` asks."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from django.db.models import DecimalField, Field, Func, Max, Q, QuerySet, Value
from django.db.models.fields.json import KeyTextTransform
from django.db.models.lookups import GreaterThan, LessThan

from jobsvc.jobs.admission.decisions import Decision, kept_out_of_line
from jobsvc.jobs.admission.order import Candidate, Rank, decide, needs_of
from jobsvc.jobs.admission.outlook import HORIZON
from jobsvc.jobs.admission.totals import free_quota, room_in
from jobsvc.jobs.models import Job
from jobsvc.jobs.models.jobs import IN_LINE, RANK
from jobsvc.specs.resources import Amounts
from jobsvc.tenants.models import Placement

# All that admission reads of a job that it leaves as it is.
FIELDS = (
    *("id", "state", "reason", "message", "labels", "priority", "queued_at", "created_at"),
    *(
        "resources",
        "resource_set",
        "depends_on",
        "conditions",
        "placements",
        "preemptible",
        "deadline_seconds",
    ),
)
ORDER = ("-priority", "queued_at", "created_at", "id")
FIRST_PAGE, LATER_PAGE = 4, 200

# The first jobs of each group. The ORM cannot write this skip scan, which takes one step in the index for
# each group. The condition and the order are IN_LINE and RANK, as the index has them.
_LINE = """
    FROM jobs_job
    WHERE tenant_id = %(tenant)s AND state = 'queued' AND reason NOT IN ('dependency', 'exceeds_quota')
"""
_ORDER = "resource_set, priority * -1, queued_at, created_at, id"
FIRST_PAGES = f"""
    WITH RECURSIVE sets(name) AS (
        (SELECT resource_set {_LINE} ORDER BY {_ORDER} LIMIT 1)
        UNION ALL
        SELECT (SELECT resource_set {_LINE} AND resource_set > sets.name ORDER BY {_ORDER} LIMIT 1)
        FROM sets WHERE sets.name IS NOT NULL
    )
    SELECT page.* FROM sets, LATERAL (
        SELECT {", ".join(FIELDS)} {_LINE} AND resource_set = sets.name ORDER BY {_ORDER} LIMIT %(size)s
    ) page
"""


def _behind(rank: Rank) -> "GreaterThan[Func]":
    return GreaterThan(_row(*RANK), _row(*map(Value, rank)))


def _ahead_of(rank: Rank) -> "LessThan[Func]":
    return LessThan(_row(*RANK), _row(*map(Value, rank)))


def _row(*columns: object) -> Func:
    return Func(*columns, function="ROW", output_field=Field())


def may_run_on(placement: Placement) -> Q:
    named = Q(placements__contains=[placement.pk])
    return named | Q(placements=[]) if placement == placement.tenant.placement else named


def first_in_line(placement: Placement) -> list[Candidate[Job]]:
    line = Job.objects.filter(IN_LINE, may_run_on(placement), tenant=placement.tenant_id)
    # As the index of the queue has them, which RANK's does not across groups.
    jobs = list(line.order_by(*ORDER).only(*FIELDS, "name", "kind")[:HORIZON])
    kept_out = kept_out_of_line(jobs, [placement])
    return [candidate_of(job) for job in jobs if job not in kept_out]


@dataclass
class Line:
    """For one walk on one placement, which ends with the job whose rank is `last`, if that is given."""

    placement: Placement
    last: Rank | None = None
    # Which jobs take part. All the jobs of a group have the same placements.
    includes: Callable[[Job], bool] = lambda job: True
    # A job must then fit the cluster as well as the quota.
    minds_capacity: bool = False

    def __post_init__(self) -> None:
        self._names_by_set: dict[str, Collection[str]] = {}

    def walk(self, expected: int = 0, unsaved: Sequence[Job] = ()) -> Iterator[tuple[Job, list[str]]]:
        """See `order.decide`. `expected`, a guess at how many will start, only sizes the first read."""
        groups = [*self._groups(FIRST_PAGE + expected), *(iter([candidate_of(job)]) for job in unsaved)]
        if not groups:
            return
        free = free_quota(self.placement)
        for name, room in room_in(self.placement.cluster).items() if self.minds_capacity else ():
            free[name] = min(room, free.get(name, room))
        for candidate, short in decide(free, {}, groups, self._largest_between):
            yield candidate.job, short

    def _groups(self, size: int) -> Iterator[Iterator[Candidate[Job]]]:
        jobs = list(Job.objects.raw(FIRST_PAGES, {"tenant": self.placement.tenant_id, "size": size}))
        jobs = list(filter(self.includes, jobs))
        pages: defaultdict[str, list[Job]] = defaultdict(list)
        for job in sorted(jobs, key=lambda job: job.rank):
            pages[job.resource_set].append(job)
        kept_out = kept_out_of_line(jobs, [self.placement])
        for resource_set, page in pages.items():
            self._names_by_set[resource_set] = page[0].resources.keys()
            yield self._group(page, size, kept_out)

    def _group(
        self, page: list[Job], size: int, kept_out: Mapping[Job, Decision]
    ) -> Iterator[Candidate[Job]]:
        while True:
            for job in page:
                if self.last and job.rank > self.last:
                    return
                # A job that has only just been queued may not belong in the line.
                if job not in kept_out:
                    yield candidate_of(job)
            if len(page) < size:
                return
            rest = self._jobs().filter(_behind(page[-1].rank), resource_set=page[-1].resource_set)
            size = min(size * 4, LATER_PAGE)
            page = list(rest.order_by(*RANK).only(*FIELDS)[:size])
            kept_out = kept_out_of_line(page, [self.placement])

    def _largest_between(self, after: Rank, before: Rank, names: Collection[str]) -> Amounts:
        """PostgreSQL looks through the jobs that are being passed, and sends back one row."""
        sets = [key for key, needed in self._names_by_set.items() if any(name in needed for name in names)]
        passed = self._jobs().filter(_behind(after), _ahead_of(before), resource_set__in=sets)
        largest = passed.aggregate(
            **{f"most_{index}": Max(_amount(name)) for index, name in enumerate(names)}
        )
        return {name: most for index, name in enumerate(names) if (most := largest[f"most_{index}"])}

    def _jobs(self) -> QuerySet[Job]:
        return Job.objects.filter(IN_LINE, tenant=self.placement.tenant_id)


def candidate_of(job: Job) -> Candidate[Job]:
    return Candidate(job, job.rank, needs_of(job.resources))


def _amount(name: str) -> Func:
    text = KeyTextTransform(name, "amounts")
    return Func(text, template="(%(expressions)s)::numeric", output_field=DecimalField())
