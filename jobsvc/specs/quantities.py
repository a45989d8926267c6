"""Kubernetes' quantities: `500m`, `8Gi`, `1e3`."""

import re
from decimal import ROUND_CEILING, Context, Decimal
from functools import lru_cache

_BINARY = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_GRAMMAR = re.compile(
    r"\+?([0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})([KMGTPE]i|[numkMGTPE]?|[eE][-+]?[0-9]{1,2})"
)
_EXACT = Context(prec=100, rounding=ROUND_CEILING)
_SMALLEST = Decimal("1e-9")
_LARGEST = 2**63 - 1
# The units of a duration such as 2h30m, in a short form or a flag.
SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1}


def parse_quantity(value: str | int | float) -> Decimal:
    """Raises ValueError for what the API server would refuse as a resource, negative amounts included."""
    return _parse(str(value))


@lru_cache(maxsize=1024)
def _parse(text: str) -> Decimal:
    match = _GRAMMAR.fullmatch(text)
    if not match:
        raise ValueError(f"{text!r} is not a quantity such as 2, 500m or 8Gi")
    number, suffix = Decimal(match[1]), match[2]
    if suffix in _BINARY:
        amount = _EXACT.multiply(number, _BINARY[suffix])
    else:
        amount = _EXACT.scaleb(number, _DECIMAL[suffix] if suffix in _DECIMAL else int(suffix[1:]))
    if amount > _LARGEST:
        raise ValueError(f"{text!r} is larger than Kubernetes can count")
    if amount == int(amount):
        return Decimal(int(amount))
    return _EXACT.quantize(amount, _SMALLEST).normalize(_EXACT)


def format_quantity(amount: Decimal, *, in_bytes: bool = False) -> str:
    """The exact amount, as people write it. Only an amount of bytes gets a large unit."""
    if amount != int(amount):
        for suffix in "mun":
            scaled = _EXACT.scaleb(amount, -_DECIMAL[suffix])
            if scaled == int(scaled):
                break
        return f"{int(scaled.to_integral_value(ROUND_CEILING))}{suffix}"
    whole = int(amount)
    if not in_bytes or not whole:
        return str(whole)
    units = _BINARY | {suffix: 10**power for suffix, power in _DECIMAL.items() if power >= 0}
    suffix = max((suffix for suffix in units if whole % units[suffix] == 0), key=units.__getitem__)
    return f"{whole // units[suffix]}{suffix}"
