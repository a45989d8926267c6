"""Running figures, which take the same room however long a job runs."""

from typing import NamedTuple

from jobsvc.utilisation.readings import Reading


class Tally(NamedTuple):
    """Stored as a list."""

    latest: float | None = None
    total: float = 0
    readings: int = 0
    peak: float = 0

    @property
    def mean(self) -> float:
        return self.total / self.readings


Tallies = dict[str, Tally]


def read_tallies(stored: dict[str, list[float]]) -> Tallies:
    return {name: Tally._make(values) for name, values in stored.items()}


def with_reading(tallies: Tallies, reading: Reading) -> Tallies:
    updated = {name: tally._replace(latest=None) for name, tally in tallies.items()}
    for name, value in reading.items():
        _, total, readings, peak = tallies.get(name, Tally())
        updated[name] = Tally(value, total + value, readings + 1, max(peak, value))
    return updated
