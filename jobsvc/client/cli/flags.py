"""A short form's fields as flags, with Arena's names. A new form needs nothing here."""

import inspect
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import PurePosixPath
from typing import Annotated, Any

import typer

from jobsvc.client.cli.files import read_file
from jobsvc.client.models import Finding, Json
from jobsvc.specs.forms import FieldType, Form, FormField
from jobsvc.specs.reading import UnreadableError, read_documents

# Besides the field's own name with hyphens.
ARENA_NAMES = {
    "env": ("-e",),
    "labels": ("--label", "-l"),
    "annotations": ("--annotation", "-a"),
    "data": ("-d",),
    "secrets": ("--secret",),
    "devices": ("--device",),
    "node_selector": ("--selector",),
    "tolerations": ("--toleration",),
    "image_pull_secrets": ("--image-pull-secret",),
    "priority_class": ("-p",),
    "shared_memory": ("--share-memory",),
    "clean_pod_policy": ("--clean-task-policy",),
}
MOUNTS = ("data", "config_maps", "secrets")
CONFIG_FILES = FormField(
    "config_file",
    FieldType.TEXT_LIST,
    "Send a text file with the job. The folder of PATH then holds only such files.",
)
_METAVARS = {
    FieldType.INTEGER: "N",
    FieldType.QUANTITY: "AMOUNT",
    FieldType.TEXT_LIST: "A,B",
    FieldType.TEXT_MAP: "KEY=VALUE",
    FieldType.OBJECT_LIST: "JSON",
}
_REPEATED = (FieldType.TEXT_LIST, FieldType.TEXT_MAP, FieldType.OBJECT_LIST)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _fields(form: Form) -> Iterator[FormField]:
    for field in form.fields:
        yield field
        if field.name == "config_maps":
            yield CONFIG_FILES


def parameters(form: Form) -> list[inspect.Parameter]:
    """As typer reads them from a signature. What is not given is not sent, so the server's defaults apply."""
    return [
        inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if field.required else None,
            annotation=_annotation(field),
        )
        for field in _fields(form)
    ]


def _annotation(field: FormField) -> Any:
    if field.type is FieldType.COMMAND:
        return Annotated[list[str] | None, typer.Argument(metavar="COMMAND", hidden=True)]
    names = (flag(field.name), *ARENA_NAMES.get(field.name, ()))
    if field.type is FieldType.BOOLEAN:
        both = f"{names[0]}/--no-{names[0][2:]}" if field.default else names[0]
        return Annotated[bool | None, typer.Option(both, help=field.help)]
    metavar = "|".join(field.choices) or _METAVARS.get(field.type, "TEXT")
    metavar = "FILE:PATH" if field is CONFIG_FILES else "NAME:PATH" if field.name in MOUNTS else metavar
    metavar = "FOLDER" if field.name == "code" else metavar
    default = ",".join(field.default) if isinstance(field.default, list) else field.default
    option = typer.Option(
        *names,
        metavar=metavar,
        help=field.help + ("" if default is None else f"  [default: {default}]"),
        autocompletion=(lambda: field.choices) if field.choices else None,
    )
    return Annotated[list[str] | None, option] if field.type in _REPEATED else Annotated[str | None, option]


def documents(form: Form, given: dict[str, Any], earlier: dict[str, Json] | None = None) -> list[Json]:
    """The short form, and then the ConfigMaps that hold its files. They add to a folder's `earlier`."""
    document: Json = {"form": form.name}
    for field in form.fields:
        if given[field.name] is not None:
            document[field.name] = _value(form, field, given[field.name])
    # Arena's --priority names a PriorityClass.
    if isinstance(document.get("priority"), str) and given.get("priority_class", "") is None:
        document["priority_class"] = document.pop("priority")
    config_maps, earlier = [], earlier or {}
    taken = {each["metadata"]["name"] for each in earlier.values()}
    names = (name for number in count(1) if (name := f"files-{number}") not in taken)
    for folder, data in _files_by_folder(given.get(CONFIG_FILES.name) or []).items():
        base = earlier.get(folder) or {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": next(names)},
        }
        document.setdefault("config_maps", {})[base["metadata"]["name"]] = folder
        config_maps.append(base | {"data": base.get("data", {}) | data})
    return [document, *config_maps]


def _value(form: Form, field: FormField, given: Any) -> Any:
    """Text that its field cannot take is sent as it is, for the server to name with any other faults."""
    match field.type:
        case FieldType.COMMAND if len(given) == 1:
            return given[0]
        case FieldType.COMMAND if form.joins_command:
            return shlex.join(given)
        case FieldType.INTEGER:
            with suppress(ValueError):
                return int(given)
        case FieldType.TEXT_LIST:
            return [item.strip() for item in ",".join(given).split(",") if item.strip()]
        case FieldType.TEXT_MAP:
            return dict(_pair(field, item) for item in given)
        case FieldType.OBJECT_LIST:
            try:
                return [each.value for text in given for each in read_documents(text)]
            except UnreadableError as error:
                (fault,) = error.errors
                message = "give a JSON object or array" if fault.code == "not_a_manifest" else fault.message
                raise typer.BadParameter(message, param_hint=flag(field.name)) from None
    return given


def _pair(field: FormField, item: str) -> tuple[str, str]:
    is_mount = field.name in MOUNTS
    key, found, value = item.partition(":" if is_mount and ":" in item else "=")
    if not key or not found:
        shape = "NAME:PATH" if is_mount else "KEY=VALUE"
        raise typer.BadParameter(f"{item!r} is not {shape}.", param_hint=flag(field.name))
    return key, value


def _files_by_folder(items: list[str]) -> dict[str, dict[str, str]]:
    folders: dict[str, dict[str, str]] = {}
    for item in items:
        file, _, target = item.rpartition(":")
        path = PurePosixPath(target + PurePosixPath(file).name * target.endswith("/"))
        try:
            if not file or not path.is_absolute() or len(path.parts) < 3:
                raise UnreadableError("invalid", "is not FILE:PATH with a folder, such as a.py:/code/a.py")
            if path.name in folders.setdefault(str(path.parent), {}):
                raise UnreadableError("duplicate", "names the same path as another")
            folders[str(path.parent)][path.name] = read_file(file)
        except UnreadableError as error:
            message = f"{item!r} {error.errors[0].message}."
            raise typer.BadParameter(message, param_hint=flag(CONFIG_FILES.name)) from None
    return folders


def as_typed(form: Form, finding: Finding) -> Finding:
    """The finding, with the flag for the field that it names."""
    field = finding.field.removeprefix("metadata.")
    name = re.split(r"[.\[]", field)[0]
    names = {
        each.name: "COMMAND" if each.type is FieldType.COMMAND else flag(each.name) for each in form.fields
    }
    if name == "configMaps":
        return replace(finding, field=flag(CONFIG_FILES.name))
    within = field.removeprefix(name).removeprefix(".")
    return replace(finding, field=f"{names[name]} {within}".rstrip()) if name in names else finding
