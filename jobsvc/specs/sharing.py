"""What a job says about borrowing capacity, and about the clusters where it may run."""

from jobsvc.specs.forms import FieldType, FormField
from jobsvc.specs.forms.annotations import JobAnnotation
from jobsvc.specs.identity import PREFIX


def _switch(text: str) -> bool:
    if text not in ("true", "false"):
        raise ValueError('must be "true" or "false"')
    return text == "true"


def _names(text: str) -> list[str]:
    if not (names := text.replace(",", " ").split()):
        raise ValueError("must be names of clusters, with commas between them")
    return list(dict.fromkeys(names))


PREEMPTIBLE = JobAnnotation(
    PREFIX + "preemptible",
    FormField(
        "preemptible", FieldType.BOOLEAN, "It may borrow idle capacity, and be stopped and queued again."
    ),
    _switch,
)
CLUSTERS = JobAnnotation(
    PREFIX + "clusters",
    FormField(
        "clusters", FieldType.TEXT_LIST, "Where it may run, best first. By default, all of the tenant's."
    ),
    _names,
)
