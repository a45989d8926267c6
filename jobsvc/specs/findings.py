"""What the pipeline says about a manifest: errors, warnings and changes, each tied to a field."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


# Never changed, but not `frozen`, which would double the cost of the hundreds that each job needs.
@dataclass(slots=True, unsafe_hash=True)
class FieldPath:
    """A place in a manifest: `ROOT / "spec" / "tasks" / 0` reads `spec.tasks[0]`."""

    parts: tuple[str | int, ...] = ()

    def __truediv__(self, part: str | int) -> "FieldPath":
        return FieldPath((*self.parts, part))

    def __str__(self) -> str:
        steps = [f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.parts]
        return "".join(steps).removeprefix(".")


ROOT = FieldPath()
SPEC = ROOT / "spec"


@dataclass(frozen=True)
class Finding:
    path: FieldPath
    code: str
    message: str

    def as_json(self) -> dict[str, str]:
        return {"field": str(self.path), "code": self.code, "message": self.message}


class InvalidJobError(Exception):
    """Input that cannot become a job, with everything that is wrong with it."""

    def __init__(self, errors: Iterable[Finding]) -> None:
        self.errors = tuple(errors)
        super().__init__("; ".join(f"{error.path}: {error.message}" for error in self.errors))
