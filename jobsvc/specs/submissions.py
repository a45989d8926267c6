"""Sorts a file's documents into jobs, each with the ConfigMaps, definitions and other objects it needs."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import orjson

from jobsvc.specs.config_maps import CONFIG_MAPS, references
from jobsvc.specs.findings import ROOT, FieldPath, Finding, InvalidJobError, Json
from jobsvc.specs.kinds import DEFINITIONS, Reference, reference_to, wanted_definitions
from jobsvc.specs.objects import CLAIM, OBJECTS, SECRET, SERVICE, is_core, is_secret, name_of
from jobsvc.specs.objects.sorting import is_object, is_workload, objects_by_job
from jobsvc.specs.reading import Document, UnreadableError, read_documents
from jobsvc.specs.report import did_you_mean
from jobsvc.specs.trees import json_size
from jobsvc.specs.yaml_text import OnCopies, dump_yaml

# Each job stores its own copy of a ConfigMap, so a small file can stand for very much.
MAX_COPIED_BYTES = 64 * 1024 * 1024


class Submission:
    """One job as it was sent: a manifest or a short form, not yet checked."""

    def __init__(
        self,
        job: Document,
        config_maps: Sequence[Document] = (),
        text: str | None = None,
        definitions: Sequence[Document] = (),
        objects: Sequence[Document] = (),
    ) -> None:
        self._job, self._config_maps, self._text = job, config_maps, text
        self.document: Json = job.value
        self.config_maps: tuple[Json, ...] = tuple(config_map.value for config_map in config_maps)
        self._definitions = definitions
        self.definitions: tuple[Json, ...] = tuple(definition.value for definition in definitions)
        self._objects = objects
        self.objects: tuple[Json, ...] = tuple(obj.value for obj in objects)

    @property
    def others(self) -> list[Json]:
        """The documents that came with the job."""
        return [*self.definitions, *self.config_maps, *self.objects]

    @cached_property
    def source(self) -> str:
        """Text that reads back as this job alone: the user's own, unless it held other jobs or a Secret."""
        documents = [self.document, *(each for each in self.others if not is_secret(each))]
        if not self._text and self._job.is_json:
            return "\n".join(orjson.dumps(each, option=orjson.OPT_INDENT_2).decode() for each in documents)
        return self._text or dump_yaml(documents)

    def locate(self, path: FieldPath) -> tuple[int, int] | None:
        """The line and column, in the text that was read, of the field or the nearest one around it."""
        for root, documents in ((CONFIG_MAPS, self._config_maps), (OBJECTS, self._objects)):
            for index, document in enumerate(documents):
                if path.parts[:2] == (root / index).parts:
                    return document.locate(FieldPath(path.parts[2:]))
        if self._definitions and path.parts[:1] == (DEFINITIONS,):
            return self._definitions[0].locate(FieldPath(path.parts[1:]))
        return self._job.locate(path)


def read_submissions(text: str, on_copies: OnCopies | None = None) -> list[Submission]:
    """At least one submission. Raises UnreadableError, an InvalidJobError that knows its line."""
    jobs: list[Document] = []
    config_maps: dict[str, Document] = {}
    definitions: dict[Reference, Document] = {}
    for document in read_documents(text, on_copies):
        if reference := reference_to(document.value):
            if definitions.setdefault(reference, document) is not document:
                message = f"names a second {reference.resource.kind} {reference.name}; keep one"
                raise _refusal(document, "duplicate", message)
        elif (document.value.get("apiVersion"), document.value.get("kind")) != ("v1", "ConfigMap"):
            jobs.append(document)
        elif (name := _name_of(document)) in config_maps:
            raise _refusal(document, "duplicate", f"names a second ConfigMap {name}; keep one")
        else:
            config_maps[name] = document
    jobs, objects = _set_objects_apart(jobs)
    if not jobs:
        raise UnreadableError("no_job", "the file holds no job; send a manifest or a short form")

    used = _definitions_by_job(jobs, definitions)
    wanted = [
        {name for each in (job, *own) for name in _wanted(each.value)} if config_maps else set()
        for job, own in zip(jobs, used, strict=True)
    ]
    all_wanted = set().union(*wanted, *(_wanted(obj.value) for obj in objects))
    for name, document in config_maps.items():
        if name not in all_wanted:
            hint = did_you_mean(name, all_wanted - set(config_maps)) or "; mount it, or remove it"
            message = f"names the ConfigMap {name}, which no job in the file refers to{hint}"
            raise _refusal(document, "unused_config_map", message)
    sizes = {name: json_size(document.value) for name, document in config_maps.items()}
    copied = sum(sizes.get(name, 0) for names in wanted for name in names)
    copied += sum(json_size(each.value) for own in used for each in own)
    brought = _objects_by_job(jobs, used, objects)
    object_sizes = [json_size(obj.value) for obj in objects]
    copied += sum(object_sizes[position] for own in brought for position in own)
    if copied > MAX_COPIED_BYTES:
        message = (
            f"the jobs' copies of the ConfigMaps and other objects come to more than "
            f"{MAX_COPIED_BYTES >> 20} MiB; send fewer jobs at a time, or keep the files in an image or a "
            "volume"
        )
        raise UnreadableError("too_large", message)
    if on_copies:
        on_copies(copied)
    whole = text if len(jobs) == 1 and not any(is_secret(obj.value) for obj in objects) else None
    return [
        Submission(
            job,
            [config_maps[name] for name in sorted(names) if name in config_maps],
            whole,
            own,
            [objects[position] for position in positions],
        )
        for job, names, own, positions in zip(jobs, wanted, used, brought, strict=True)
    ]


def refuse_secrets(submissions: Sequence[Submission]) -> None:
    """For jobs that are made later from their `source`, which has no Secrets."""
    for submission in submissions:
        for index in (index for index, obj in enumerate(submission.objects) if is_secret(obj)):
            message = (
                "cannot come with a job that is made later; remove it, and run `jobsvc secret set` first"
            )
            raise InvalidJobError([Finding(OBJECTS / index / "kind", "secret_not_kept", message)])


def _set_objects_apart(documents: list[Document]) -> tuple[list[Document], list[Document]]:
    """The jobs and the rest. In a file with no job, a workload is taken for one, to be told our kinds."""
    jobs: list[Document] = []
    objects: list[Document] = []
    for document in documents:
        (objects if is_object(document.value) else jobs).append(document)
    if not jobs:
        return [each for each in objects if is_workload(each.value)], []
    seen = set()
    for obj in objects:
        kind, name = obj.value["kind"], name_of(obj.value)
        if name and kind in (SERVICE, CLAIM, SECRET) and (kind, name) in seen:
            raise _refusal(obj, "duplicate", f"names a second {kind} {name}; keep one")
        seen.add((str(kind), name))
    return jobs, objects


def _objects_by_job(
    jobs: list[Document], used: list[list[Document]], objects: list[Document]
) -> list[list[int]]:
    if not objects:
        return [[] for _ in jobs]
    parts = [[each.value for each in (job, *own)] for job, own in zip(jobs, used, strict=True)]
    brought = objects_by_job(parts, [obj.value for obj in objects])
    for position, count in Counter(position for own in brought for position in own).items():
        if count > 1 and is_core(objects[position].value, SERVICE):
            message = (
                f"names a Service for {count} jobs, but a Service is one job's own; give each job its own, "
                "or make them the parts of one JobSet"
            )
            raise _refusal(objects[position], "shared_service", message)
    return brought


def _definitions_by_job(jobs: list[Document], definitions: dict[Reference, Document]) -> list[list[Document]]:
    wanted = [wanted_definitions(job.value) if definitions else [] for job in jobs]
    all_wanted = {reference for own in wanted for reference in own}
    for reference, document in definitions.items():
        if reference not in all_wanted:
            message = (
                f"names the {reference.resource.kind} {reference.name}, which no job in the file refers to; "
                "give a job both that kind and that name, or remove it"
            )
            raise _refusal(document, "unused_runtime", message)
    return [[definitions[each] for each in own if each in definitions] for own in wanted]


def _name_of(config_map: Document) -> str:
    if name := name_of(config_map.value):
        return name
    raise _refusal(
        config_map, "required", "has a ConfigMap without a name; give it the one that the job refers to"
    )


def _wanted(job: Json) -> set[str]:
    if "form" in job and isinstance(job.get("config_maps"), dict):
        return set(job["config_maps"])
    return {reference["name"] for _, reference in references(job)}


def _refusal(config_map: Document, code: str, message: str) -> UnreadableError:
    path = ROOT / "metadata" / "name"
    return UnreadableError(code, message, config_map.locate(path), path)
