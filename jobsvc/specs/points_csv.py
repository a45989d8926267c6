"""A sweep's points from a CSV file: a header of parameters' names, and a row for each trial."""

import csv
import io
import re
from collections.abc import Iterator

from jobsvc.specs.findings import ROOT, InvalidJobError, Json
from jobsvc.specs.parameters import NAME_RULE, is_parameter_name
from jobsvc.specs.report import show
from jobsvc.specs.sweeps import MAX_TRIALS, check_names, check_value, refusal

POINTS = ROOT / "points"
# No name holds one of these, so the header shows which is used.
_DELIMITER = re.compile(r"[,;\t|]")
# Excel's way of naming the delimiter.
_SEP_LINE = re.compile(r'"?sep=[,;\t|]"?', re.IGNORECASE)
# A number as a spreadsheet shows it, which a program would not read as that number.
_FORMATTED = re.compile(
    r"""
    [-+]? \d+ , \d+ (?:[eE][-+]?\d+)?  # A decimal comma.
    | [-+]? \d{1,3} (?: (?:[,.'\u2019\s]\d{3})+ [.,]\d+ | (?:[,'\u2019\s]\d{3})+ )  # Thousands.
    | \u2212[\d.,]+ (?:[eE].\d+)? | [\d.]+[eE]\u2212\d+ | \([\d.]+\) | [\d.,]+-  # Other minus signs.
    | '[-+]?[\d.]+ (?:[eE][-+]?\d+)? | ="[^"]*"  # A number that is forced to be text.
    | (?=.*[\uff10-\uff19]) [-+.\d\uff0d\uff0e]+  # Full-width digits.
    | \#(?:N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!)
    """,
    re.VERBOSE,
)
_NO_VALUE = ("", "-", "\u2013", "\u2014")
_INVISIBLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\u200b\ufeff]")


def read_points_csv(text: str) -> list[Json]:
    """Values stay text, less the spaces around them. Raises InvalidJobError with the line at fault."""
    rows = _rows(text.removeprefix("\ufeff"))
    line, names = next(rows, (1, []))
    while names and not names[-1]:
        names.pop()
    if not names:
        raise _at(line, "is empty; write the parameters' names there, and a row for each trial below")
    for name in names:
        if not is_parameter_name(name):
            raise _at(line, f"must hold the parameters' names, each of {NAME_RULE}, not {show(name)}")
    check_names(names, POINTS)
    points = []
    for line, cells in rows:
        points.append(_point(line, names, cells))
        if len(points) > MAX_TRIALS:
            raise refusal(POINTS, "too_many_trials", f"has more than {MAX_TRIALS:,} rows; split it")
    if not points:
        raise _at(line, "is the only line; add a row for each trial below it")
    return points


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    lines = ["\n" if _SEP_LINE.fullmatch(line.strip()) else line for line in io.StringIO(text, newline=None)]
    found = _DELIMITER.search(next((line for line in lines if line.strip()), ""))
    reader = csv.reader(lines, delimiter=found[0] if found else ",", skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise _at(reader.line_num, f"is not CSV: {error}; check its quotes") from None


def _point(line: int, names: list[str], cells: list[str]) -> Json:
    if cells[: len(names)] == names:
        raise _at(line, "repeats the names; remove it")
    if len(cells) < len(names) or any(cells[len(names) :]):
        hint = "; put a value that holds the delimiter in quotes" * (len(cells) > len(names))
        raise _at(line, f"must have {len(names)} values, as there are names, not {len(cells)}{hint}")
    point = dict(zip(names, cells, strict=False))
    for name, value in point.items():
        if value in _NO_VALUE:
            raise _at(line, f"has no value for {name}; fill it in, or remove the row")
        check_value(value, POINTS / f"line {line}" / name)
        if odd := _INVISIBLE.search(value):
            raise _at(line, f"has the invisible character U+{ord(odd[0]):04X} in {name}; remove it")
        if _FORMATTED.fullmatch(value):
            remedy = "write a number plainly, as in -1234.5, or a list in brackets, as in [1,2]"
            raise _at(
                line, f"has {show(value)} for {name}, which looks like a spreadsheet's format; {remedy}"
            )
    return point


def _at(line: int, message: str) -> InvalidJobError:
    return refusal(POINTS, "invalid_csv", f"line {line} {message}")
