"""A submitted job with a change, which is given as fields of a short form."""

from collections.abc import Sequence

from jobsvc.specs.findings import ROOT, Finding, InvalidJobError, Json
from jobsvc.specs.forms import Form
from jobsvc.specs.forms.common import METADATA_FIELDS, NAME, as_typed, job_metadata
from jobsvc.specs.forms.training import shared_fields
from jobsvc.specs.kinds import find_kind
from jobsvc.specs.policy.references import find_fields
from jobsvc.specs.reading import read_documents
from jobsvc.specs.report import Report, TooManyErrorsError, did_you_mean
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.trees import clone
from jobsvc.specs.yaml_text import dump_yaml

# What can be said of any manifest. Its image, command or size may stand in several places.
MANIFEST_CHANGES = Form(
    "manifest",
    "",
    (NAME, *shared_fields("env", "secret_env"), *METADATA_FIELDS),
    lambda values, report: values,
)


def with_changes(document: Json, changes: Json) -> Json:
    """A field is replaced, except that a mapping is merged; in a short form, null removes a field or a key.

    The document is one that can be read as a job. Raises InvalidJobError.
    """
    if "form" in changes:
        raise InvalidJobError([Finding(ROOT / "form", "unsupported", "cannot change; submit a new job")])
    if "kind" not in document:
        return _merged(document, changes)
    manifest, report = clone(document), Report()
    values = _checked(changes, report)
    given = job_metadata(values, report)
    if "name" not in changes:
        del given["name"]
    own = manifest.get("metadata") or {}
    manifest["metadata"] = _merged(own, given) if isinstance(own, dict) else own
    if values["env"] or values["secret_env"]:
        for container in _containers(manifest):
            _set_environment(container, values, report)
    return manifest


def _merged(before: Json, changes: Json) -> Json:
    merged = clone(before)
    for key, value in changes.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = _merged(merged[key] if isinstance(merged.get(key), dict) else {}, value)
        else:
            merged[key] = clone(value)
    return merged


def _checked(changes: Json, report: Report) -> Json:
    names = [field.name for field in MANIFEST_CHANGES.fields]
    for name in (name for name in changes if name not in names):
        hint = did_you_mean(name, names) or f"; edit the manifest, or change only {', '.join(names)}"
        message = f"cannot be set for a job that was sent as a manifest{hint}"
        raise InvalidJobError([Finding(ROOT / name, "unsupported", message)])
    if None in changes.values():
        message = "must not be null for a job that was sent as a manifest; edit the manifest"
        raise InvalidJobError(
            Finding(ROOT / name, "unsupported", message) for name in changes if changes[name] is None
        )
    try:
        values = MANIFEST_CHANGES.expand({"name": "unchanged"} | changes, report)
    except TooManyErrorsError:
        values = {}
    if report.errors:
        raise InvalidJobError(report.errors)
    return values


def _containers(manifest: Json) -> list[Json]:
    """The main ones of every pod."""
    if (kind := find_kind(manifest)) and (stand_ins := kind.container_settings(manifest)):
        return stand_ins
    lists = (found for _, found in find_fields(manifest, ("containers",), ROOT) if isinstance(found, list))
    return [container for found in lists for container in found if isinstance(container, dict)]


def _set_environment(container: Json, values: Json, report: Report) -> None:
    for name, value in (values["env"] or {}).items():
        variable = {"name": name, "value": as_typed(str(value), ROOT / "env" / name, report)}
        variables = container.get("env") or []
        # In its place, since a later variable may refer to it.
        container["env"] = [dict(variable) if each.get("name") == name else each for each in variables]
        if variable not in container["env"]:
            container["env"].append(variable)
    for name in values["secret_env"] or ():
        sources = container.get("envFrom") or []
        if (source := {"secretRef": {"name": name}}) not in sources:
            container["envFrom"] = [*sources, source]


def changed_source(source: str, changes: Json, config_maps: Sequence[Json] = ()) -> str:
    """The text of one job with the changes, and with these ConfigMaps in the place of any of their names."""
    if not changes and not config_maps:
        return source
    job = read_submissions(source)[0].document
    changed = with_changes(job, changes)
    mounted = changed.get("config_maps") or ()
    dropped = [
        *map(_config_map_name, config_maps),
        *(name for name in job.get("config_maps") or () if name not in mounted),
    ]
    kept = (each.value for each in read_documents(source))
    others = [each for each in kept if each != job and _config_map_name(each) not in filter(None, dropped)]
    return dump_yaml([changed, *others, *config_maps])


def _config_map_name(document: Json) -> object:
    metadata = document.get("metadata")
    return (
        metadata.get("name") if document.get("kind") == "ConfigMap" and isinstance(metadata, dict) else None
    )
