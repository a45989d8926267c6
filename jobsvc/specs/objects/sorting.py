"""Which documents of a file are no jobs, and which job each belongs to. They may have any shape."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from jobsvc.specs.findings import ROOT, Json
from jobsvc.specs.kinds import find_kind, kind_names
from jobsvc.specs.objects import CLAIM, SECRET, SERVICE, is_core, is_secret, name_of
from jobsvc.specs.objects.services import selector_of
from jobsvc.specs.policy.references import SECRET_KEYS, VOLUME_CLAIM_KEYS, find_fields
from jobsvc.specs.report import closest
from jobsvc.specs.trees import find_keys

_WORKLOAD = re.compile(
    r"Pod|Deployment|\w+Set|\w+Cluster|\w+Service|\w*Work?flow|JobFlow|Notebook|Experiment"
)
_FORM_FIELDS = {"data": CLAIM, "secrets": SECRET, "secret_env": SECRET, "image_pull_secrets": SECRET}

# A kind and a name; or, for a Service, a label and its value.
Key = tuple[str, str]


def is_object(document: Json) -> bool:
    """As opposed to a job, or to what was meant as one."""
    kind = document.get("kind")
    if is_secret(document):
        return True
    if "form" in document or not isinstance(kind, str) or "apiVersion" not in document:
        return False
    return not find_kind(document) and not kind.lower().endswith("job") and not _is_near_a_job(kind[:100])


@lru_cache(maxsize=256)
def _is_near_a_job(kind: str) -> bool:
    return kind not in (SERVICE, CLAIM) and bool(closest(kind, kind_names()))


def is_workload(obj: Json) -> bool:
    kind = obj["kind"]
    return kind != "CustomResourceDefinition" and bool(
        _WORKLOAD.fullmatch(kind[:100]) or find_fields(obj.get("spec", {}), ("containers",), ROOT)
    )


def objects_by_job(jobs: Sequence[Sequence[Json]], objects: Sequence[Json]) -> list[list[int]]:
    """The positions of each job's objects. A job is given with its definitions.

    The first job takes those that none names, so that something is said about each.
    """
    if len(jobs) == 1 or not objects:
        return [list(range(len(objects))) for _ in jobs]
    positions: dict[Key, list[int]] = defaultdict(list)
    for position, obj in enumerate(objects):
        for key in _offers(obj):
            positions[key].append(position)
    found = [
        {position for part in job for key in _wants(part) for position in positions.get(key, ())}
        for job in jobs
    ]
    found[0] |= set(range(len(objects))).difference(*found)
    return [sorted(each) for each in found]


def _offers(obj: Json) -> Iterator[Key]:
    yield (SECRET if is_secret(obj) else obj["kind"]), name_of(obj)
    if is_core(obj, SERVICE) and (selector := selector_of(obj)):
        job_names = [value for key, value in selector.items() if key.endswith("name") and "job" in key]
        yield ("job", job_names[0]) if job_names else ("label", "=".join(min(selector.items())))


def _wants(job: Json) -> Iterator[Key]:
    yield "job", name_of(job) or str(job.get("name"))
    yield from ((SERVICE, str(name)) for _, name in find_keys(job, ("subdomain",), ROOT))
    for _, labels in find_keys(job, ("labels",), ROOT):
        if isinstance(labels, dict):
            yield from (("label", f"{key}={value}") for key, value in labels.items())
    yield from named_in(job)


def named_in(job: Json) -> Iterator[Key]:
    """The claims and the Secrets that a manifest or a short form names."""
    for kind, keys in ((CLAIM, VOLUME_CLAIM_KEYS), (SECRET, SECRET_KEYS)):
        for _, found in find_fields(job, keys, ROOT):
            for each in found if isinstance(found, list) else [found]:
                yield kind, str(each.get("name") if isinstance(each, dict) else each)
    for field, kind in _FORM_FIELDS.items() if "form" in job else ():
        names = job.get(field)
        yield from ((kind, str(name)) for name in (names if isinstance(names, dict | list) else [names]))
