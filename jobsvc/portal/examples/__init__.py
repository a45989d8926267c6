"""Jobs to start from. A file begins with two lines of comment: its title, and what it shows."""

from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

BUSYBOX = "busybox:1.37"


@dataclass(frozen=True)
class Example:
    title: str
    summary: str
    text: str


def all_examples() -> dict[str, Example]:
    examples = {}
    for file in sorted(Path(__file__).parent.glob("*.yaml")):
        text = file.read_text().replace(BUSYBOX, settings.EXAMPLE_IMAGE or BUSYBOX)
        title, summary = (line.removeprefix("# ") for line in text.splitlines()[:2])
        examples[file.stem] = Example(title, summary, text)
    return examples
