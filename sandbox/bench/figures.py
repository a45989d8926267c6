"""What a benchmark found, and the table of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Figure:
    work: str
    unit: str
    ours: Sequence[float]
    # With none, the target is for the highest of our own values.
    baseline: Sequence[float] | None
    target: float
    higher_is_better: bool = False

    @property
    def result(self) -> float:
        return median(self.ours) / median(self.baseline) if self.baseline else max(self.ours)

    @property
    def is_met(self) -> bool:
        return self.result >= self.target if self.higher_is_better else self.result <= self.target

    def cells(self) -> list[str]:
        bound = "≥" if self.higher_is_better else "≤"
        verdict = "met" if self.is_met else "**missed**"
        if not self.baseline:
            return [
                self.work,
                self._shown(self.result),
                "",
                "",
                f"{bound} {self._shown(self.target)}",
                verdict,
            ]
        medians = [self._shown(median(values)) for values in (self.ours, self.baseline)]
        return [self.work, *medians, f"{self.result:.2f}", f"{bound} {self.target:g}", verdict]

    def _shown(self, value: float) -> str:
        return f"{value:,.0f} {self.unit}".strip() if value >= 100 else f"{value:.3g} {self.unit}".strip()


def table(figures: Iterable[Figure]) -> str:
    heading = ["Work", "jobsvc", "Baseline", "Ratio", "Target", ""]
    rows = [heading, ["---"] * len(heading), *(figure.cells() for figure in figures)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
