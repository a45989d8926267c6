"""The parameters of a sweep's trial: an annotation, which becomes variables in every container.

So it works for any kind, the policy sees the variables, and a trial that is resubmitted keeps them.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress

from jobsvc.specs.findings import Json
from jobsvc.specs.forms.common import escaped
from jobsvc.specs.identity import PREFIX
from jobsvc.specs.kinds import Kind
from jobsvc.specs.metadata import ANNOTATIONS
from jobsvc.specs.pods import containers_of
from jobsvc.specs.report import Report

PARAMETERS_ANNOTATION = PREFIX + "parameters"
NAME_RULE = "up to 63 letters, digits and _, not starting with a digit"

# What a shell can read.
_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]{0,62}")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def is_parameter_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def as_text(value: object) -> str:
    """What the variable holds."""
    return value if isinstance(value, str) else json.dumps(value)


def apply_parameters(manifest: Json, kind: Kind, report: Report) -> None:
    """A second run changes nothing."""
    if (text := manifest["metadata"].get("annotations", {}).get(PARAMETERS_ANNOTATION)) is None:
        return
    if (variables := _read(text)) is None:
        message = 'must be a JSON object of variables and their texts, such as {"LR": "0.1"}'
        report.error(ANNOTATIONS / PARAMETERS_ANNOTATION, "invalid_value", message)
        return
    for template in kind.templates(manifest):
        for container in containers_of(template.body.get("spec", {})):
            _set_variables(container, variables)


def _read(text: str) -> dict[str, str] | None:
    with suppress(ValueError, RecursionError):
        found = json.loads(text)
        if isinstance(found, dict) and all(
            is_parameter_name(name) and isinstance(value, str) and not _UNSTORABLE.search(value)
            for name, value in found.items()
        ):
            return found
    return None


def _set_variables(container: Json, variables: Mapping[str, str]) -> None:
    """The job's own entries keep their places. New ones go first, so that the others can refer to them."""
    ours = {name: {"name": name, "value": escaped(value)} for name, value in variables.items()}
    own = container.get("env", [])
    named = {entry.get("name") for entry in own}
    new = [entry for name, entry in ours.items() if name not in named]
    container["env"] = [*new, *(dict(ours.get(entry.get("name"), entry)) for entry in own)]
