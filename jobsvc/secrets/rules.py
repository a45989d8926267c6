"""What a secret may hold. No message here quotes a value."""

import json
import re
from collections.abc import Iterator, Mapping

from jobsvc.specs.config_maps import COPY_SUFFIX, MAX_DATA_BYTES
from jobsvc.specs.findings import ROOT, Finding
from jobsvc.specs.pods import NO_GPUS
from jobsvc.specs.policy.neighbours import SSH_SUFFIX
from jobsvc.specs.reading import is_text
from jobsvc.specs.schemas import SUBDOMAIN_PATTERN
from jobsvc.specs.schemas.pod_types import CONFIG_KEY
from jobsvc.specs.secrets import LOGIN_TYPES, MAX_NAME

MAX_KEYS = 500
# Linux starts no program with a longer NAME=VALUE.
MAX_VARIABLE_BYTES = 128 * 1024 - 1
DATA = ROOT / "data"


def name_errors(name: str) -> Iterator[Finding]:
    if len(name) > MAX_NAME or not re.fullmatch(SUBDOMAIN_PATTERN, name):
        rule = f"up to {MAX_NAME} lower-case letters, digits, '-' and '.', such as wandb or hf-token"
        yield Finding(ROOT / "name", "invalid_name", f"must be {rule}")
    elif re.search(f"({SSH_SUFFIX}|{COPY_SUFFIX})$", name):
        message = f"must not end in {SSH_SUFFIX} or in an id, as the names of jobs' own Secrets do"
        yield Finding(ROOT / "name", "reserved", message)


def data_errors(data: Mapping[str, bytes]) -> Iterator[Finding]:
    if not 1 <= len(data) <= MAX_KEYS:
        yield Finding(DATA, "too_large" if data else "required", f"must have from 1 to {MAX_KEYS} keys")
        return
    if sum(map(len, data.values())) > MAX_DATA_BYTES:
        yield Finding(DATA, "too_large", "must be at most 1 MiB in all; put more on a volume")
    for number, (key, value) in enumerate(data.items(), 1):
        if not re.fullmatch(CONFIG_KEY["pattern"], key) or len(key) > 253 or key == "." or key[:2] == "..":
            # What is no key may be a value in the wrong place.
            message = f"its key number {number} must be up to 253 {CONFIG_KEY['description']}"
            yield Finding(DATA, "invalid_key", message)
        elif key in NO_GPUS:
            yield Finding(DATA / key, "reserved", "would choose a pod's GPUs; give the key another name")
        elif key in LOGIN_TYPES and not _is_json_object(value):
            message = "must be a JSON object, as Docker writes it; `jobsvc secret registry` makes one"
            yield Finding(DATA / key, "invalid_value", message)


def why_no_variables(data: Mapping[str, bytes]) -> dict[str, str]:
    """For each key whose value an environment variable cannot hold."""
    return {key: why for key, value in data.items() if (why := _why_no_variable(key, value))}


def _why_no_variable(key: str, value: bytes) -> str:
    if len(f"{key}=") + len(value) > MAX_VARIABLE_BYTES:
        return "is longer than a variable's 128 KiB"
    return "" if is_text(value) else "is not UTF-8 text, as a variable must be"


def _is_json_object(value: bytes) -> bool:
    try:
        return isinstance(json.loads(value.decode()), dict)
    except (ValueError, RecursionError):
        return False
