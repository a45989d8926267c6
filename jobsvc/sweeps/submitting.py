"""Accepting a sweep: its job is checked once, and its points are stored without their jobs."""

import hashlib
import json
from dataclasses import replace

import orjson
from django.db import IntegrityError, connection, transaction

from jobsvc.jobs.dependencies import condition_of, find_steps
from jobsvc.jobs.idempotency import check_key
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.jobs.submitting import read_within_budget
from jobsvc.specs.findings import ROOT, FieldPath, Finding, InvalidJobError, Json
from jobsvc.specs.metrics import METRICS
from jobsvc.specs.objects import SERVICE, is_core
from jobsvc.specs.points_csv import read_points_csv
from jobsvc.specs.submissions import refuse_secrets
from jobsvc.specs.sweeps import Points, name_in, read_points, with_dependencies, with_metric
from jobsvc.specs.yaml_text import dump_yaml
from jobsvc.sweeps.models import Sweep
from jobsvc.sweeps.transitions import RUNNING, change_sweep, need_of_approval
from jobsvc.sweeps.trials import review_trials
from jobsvc.tenants.access import Access
from jobsvc.tenants.audit import audit
from jobsvc.tenants.errors import ConflictError, InvalidError, MismatchError
from jobsvc.tenants.models import Role

DEFAULT_PARALLEL, MAX_PARALLEL = 10, 1000
JOB = ROOT / "job"
NAME_PATHS = (ROOT / "name", ROOT / "metadata" / "name")
# `bulk_create` takes ten times as long.
INSERT_TRIALS = """
    INSERT INTO sweeps_trial (sweep_id, number, parameters)
    SELECT %s, (point ->> 0)::int, point -> 1 FROM jsonb_array_elements(%s::jsonb) point
"""


def submit_sweep(access: Access, request: Json, *, idempotency_key: str = "") -> Sweep:
    """`request` is the route's body, with `name`, `max_parallel` and `metric` of the right types."""
    access.require(Role.SUBMITTER)
    check_key(idempotency_key)
    digest = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
    if earlier := _made_with(access, idempotency_key, digest):
        return earlier
    sweep, points = review_sweep(access, request)
    sweep.idempotency_key, sweep.digest = idempotency_key, digest
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            state, sweep.state = State(sweep.state), ""
            change_sweep(sweep, state, sweep.message)
            cursor.execute(INSERT_TRIALS, [sweep.id, orjson.dumps(list(points.by_number.items())).decode()])
            audit(access.caller, access.tenant, "sweep.submit", sweep.name, id=str(sweep.id), size=sweep.size)
    except IntegrityError:
        # What we clashed with may be the same request, sent twice at once.
        if earlier := _made_with(access, idempotency_key, digest):
            return earlier
        raise name_in_use(sweep) from None
    return sweep


def review_sweep(access: Access, request: Json) -> tuple[Sweep, Points]:
    """Stores nothing. It checks the last trial's job, which has the longest name."""
    access.require(Role.SUBMITTER)
    metric, caller = request.get("metric") or {}, access.caller
    try:
        is_csv = isinstance(request.get("points"), str)
        points = read_points(request | {"points": read_points_csv(request["points"])} if is_csv else request)
    except InvalidJobError as invalid:
        raise InvalidError(invalid.errors) from None
    job, others = _read_job(access, request["job"], metric.get("name", ""))
    if not (name := request.get("name") or name_in(job)):
        raise InvalidError.at("name", "required", "is required, unless the job has a name")
    sweep = Sweep(
        tenant=access.tenant,
        name=name,
        owner=caller.name,
        owner_user=caller.user,
        owner_token=caller.service_token,
        source=dump_yaml([job, *others]),
        size=len(points.by_number),
        parameter_names=points.names,
        metric=metric.get("name", ""),
        goal=metric.get("goal", ""),
        max_parallel=request.get("max_parallel") or DEFAULT_PARALLEL,
    )
    sample = sample_job(access, sweep, max(points.by_number.items()))
    sweep.kind, sweep.resources, sweep.warnings = sample.kind, sample.resources, sample.spec.warnings
    if steps := find_steps(sample.depends_on).values():
        # By id, or a name would mean another job once a newer one had it.
        words = [f"{step.type}/{step.id}:{condition_of(sample, step.id)}" for step in steps]
        sweep.source = dump_yaml([with_dependencies(job, words), *others])
    sweep.deadline_seconds = sample.deadline_seconds
    sweep.metric_names = METRICS.read(sample.spec.manifest["metadata"]) or []
    need = need_of_approval(sweep, sample)
    sweep.state, sweep.message = (State.AWAITING_APPROVAL, need) if need else (State.RUNNING, RUNNING)
    if access.tenant.sweeps.filter(name=name, finished_at=None).exists():
        raise name_in_use(sweep)
    return sweep, points


def sample_job(access: Access, sweep: Sweep, point: tuple[int, Json]) -> Job:
    try:
        (review,) = review_trials(access, sweep, [point])
    except InvalidJobError as invalid:
        raise InvalidError(map(_within_job, invalid.errors)) from None
    if review.errors or not review.job:
        raise InvalidError(map(_within_job, review.errors))
    return review.job


def name_in_use(sweep: Sweep) -> ConflictError:
    message = f"An unfinished sweep is named {sweep.name}; wait for it or cancel it, or use another name."
    return ConflictError("name_in_use", message, [Finding(ROOT / "name", "name_in_use", message)])


def _read_job(access: Access, given: object, metric: str) -> tuple[Json, list[Json]]:
    """The job, and the documents that came with it."""
    text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    try:
        submissions = read_within_budget(access, text)
        refuse_secrets(submissions)
    except InvalidJobError as invalid:
        raise InvalidError(map(_within_job, invalid.errors)) from None
    if submissions[1:]:
        raise InvalidError.at("job", "too_many_jobs", f"must hold one job, not {len(submissions)}")
    if any(is_core(obj, SERVICE) for obj in submissions[0].objects):
        raise InvalidError.at("job", "shared_service", "has a Service, which trials cannot share; remove it")
    job = submissions[0].document
    return with_metric(job, metric) if metric else job, submissions[0].others


def _within_job(error: Finding) -> Finding:
    if error.path in NAME_PATHS:
        message = f"with a trial's number after it, it names a job, and that name {error.message}"
        return Finding(ROOT / "name", error.code, message)
    return replace(error, path=FieldPath(JOB.parts + error.path.parts))


def _made_with(access: Access, key: str, digest: str) -> Sweep | None:
    if not key:
        return None
    earlier = access.tenant.sweeps.filter(owner=access.caller.name, idempotency_key=key).first()
    if earlier and earlier.digest != digest:
        raise MismatchError(
            "idempotency_key_reused", "This Idempotency-Key came with another body; use a new key."
        )
    return earlier
