"""The job's name, and the names that are derived from it."""

import random
import re

from jobsvc.specs.findings import ROOT, Json
from jobsvc.specs.placeholders import placeholder_hint
from jobsvc.specs.report import Report, show
from jobsvc.specs.schemas import SUBDOMAIN_PATTERN

NAME = ROOT / "metadata" / "name"
# The limit of a host name, a Service's name and a label's value.
MAX_NAME = 63
# Kubernetes' own alphabet for generateName: without vowels, no suffix spells a word.
_SUFFIX_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_HOST_NAME = re.compile("[a-z]([-a-z0-9]*[a-z0-9])?")


def resolve_name(metadata: Json, report: Report) -> None:
    prefix = metadata.pop("generateName", "")
    if metadata.get("name"):
        return
    if prefix:
        metadata["name"] = prefix + "".join(random.choices(_SUFFIX_ALPHABET, k=5))
        report.trace(NAME, ROOT / "metadata" / "generateName")
        report.change(NAME, "generated", f"set to {show(metadata['name'])}, from generateName")
        return
    if report.intact(ROOT / "metadata" / "generateName"):
        report.error(NAME, "required", "is required, unless generateName gives a prefix")
    report.mark_broken(NAME)
    metadata["name"] = ""


def _shown(name: str) -> str:
    return show(name) + placeholder_hint(name)


def check_object_name(name: str, report: Report) -> None:
    """The least that holds for every kind."""
    if len(name) > MAX_NAME or not re.fullmatch(SUBDOMAIN_PATTERN, name):
        rule = (
            f"up to {MAX_NAME} lower-case letters, digits, '-' and '.', starting and ending with a letter "
            "or digit"
        )
        report.error(NAME, "invalid_name", f"must be {rule}, not {_shown(name)}")


def check_host_names(name: str, longest_suffix: str, report: Report) -> None:
    """For a name that becomes a Service's and, with a suffix such as `-worker-11`, a pod's host name."""
    room = MAX_NAME - len(longest_suffix)
    if not _HOST_NAME.fullmatch(name):
        rule = "lower-case letters, digits and '-', starting with a letter and ending with a letter or digit"
        report.error(NAME, "invalid_name", f"becomes a host name, so it must be {rule}, not {_shown(name)}")
    elif len(name) > room:
        reason = f"so that the host name ending in {longest_suffix} fits in {MAX_NAME}"
        report.error(NAME, "invalid_name", f"must have at most {room} characters, not {len(name)}, {reason}")
