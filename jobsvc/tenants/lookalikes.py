"""User names that could pass for each other in a list of members or in the audit record."""

import unicodedata
from collections.abc import Iterable
from functools import cache

SAME_SHAPE = str.maketrans("I1|0", "lllo")
# Hangul's fillers count as letters, and show as nothing.
BLANKS = dict.fromkeys((0x115F, 0x1160))


def lookalike_of(name: str, others: Iterable[str]) -> str | None:
    folded, shape = name.casefold(), _shape(name)
    return next((other for other in others if other.casefold() == folded or _shape(other) == shape), None)


def _shape(name: str) -> str:
    letters = unicodedata.normalize("NFKC", name).translate(BLANKS)
    return "".join(map(_as_ascii, letters)).translate(SAME_SHAPE).casefold()


@cache
def _as_ascii(letter: str) -> str:
    if letter.isascii():
        return letter
    # Imported late, as it loads Unicode's whole table and most sites never need it.
    from confusable_homoglyphs.confusables import is_confusable

    twins = (twin["c"] for found in is_confusable(letter, greedy=True) or () for twin in found["homoglyphs"])
    return next(filter(str.isascii, twins), letter)
