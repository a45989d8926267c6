"""Kubernetes' events, called notices here to tell them from the service's own."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from jobsvc.specs.findings import Json
from jobsvc.specs.status.pods import storable

COMBINED = "(combined from similar events): "
# What differs between two tries at the same thing: a generated pod name, an amount, an id.
VARYING = re.compile(r'pods "[^"]*"|\b[0-9a-f]*[0-9][0-9a-f]*')


@dataclass(frozen=True)
class Notice:
    object_uid: str
    object_kind: str
    object_name: str
    warning: bool
    reason: str
    message: str
    count: int
    first_at: datetime
    last_at: datetime

    @property
    def digest(self) -> str:
        """Equal for repeats."""
        gist = VARYING.sub("", self.message) if self.warning else self.message
        return hashlib.sha256(f"{self.object_uid} {self.reason} {gist}".encode()).hexdigest()[:32]


def read_notice(event: Json) -> Notice:
    """Writers use the old fields (`count`, `lastTimestamp`) or the new ones (`series`, `eventTime`)."""
    about, series = event["involvedObject"], event.get("series") or {}
    first = event.get("firstTimestamp") or event.get("eventTime") or event["metadata"]["creationTimestamp"]
    last = series.get("lastObservedTime") or event.get("lastTimestamp") or first
    return Notice(
        object_uid=about.get("uid", ""),
        object_kind=storable(about.get("kind")),
        object_name=storable(about.get("name")),
        warning=event.get("type") == "Warning",
        reason=storable(event.get("reason")),
        message=storable(event.get("message")).removeprefix(COMBINED),
        count=series.get("count") or event.get("count") or 1,
        first_at=datetime.fromisoformat(first),
        last_at=datetime.fromisoformat(last),
    )


def without_repeats(notices: Iterable[Notice]) -> dict[str, Notice]:
    """By digest, each in its latest wording."""
    merged: dict[str, Notice] = {}
    for notice in notices:
        digest = notice.digest
        if known := merged.get(digest):
            notice = replace(
                max(notice, known, key=lambda each: each.last_at),
                count=known.count + notice.count,
                first_at=min(known.first_at, notice.first_at),
            )
        merged[digest] = notice
    return merged
