"""docs/reasons.md lists every reason, and no other."""

import re
from pathlib import Path

from jobsvc.specs.status.reasons import Reason

PAGE = Path(__file__).parent.parent / "docs/reasons.md"


def test_the_page_lists_each_reason_once():
    first_cells = re.findall(r"^\| (`.*?) \|", PAGE.read_text(), re.MULTILINE)

    assert sorted(re.findall(r"`(\w+)`", " ".join(first_cells))) == sorted(map(str, Reason))
