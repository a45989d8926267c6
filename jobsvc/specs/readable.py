"""Measured amounts as people read them, in the command and on pages alike."""

from collections.abc import Callable

UNKNOWN = "unknown"
_UNITS = ("B", "KiB", "MiB", "GiB", "TiB")


def number(amount: float) -> str:
    return f"{round(amount, 2 if amount < 10 else 1 if amount < 100 else 0):g}"


def size(amount: float) -> str:
    power = min(max(int(amount).bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{number(amount / 1024**power)} {_UNITS[power]}"


def percent(amount: float) -> str:
    return f"{amount:.0f}%"


def share(write: Callable[[float], str], used: float | None, requested: float | None) -> str:
    """Such as "3 of 64 GiB", or "512 MiB of 64 GiB"."""
    if not requested or write is percent:
        return UNKNOWN if used is None else write(used)
    part, whole = UNKNOWN if used is None else write(used), write(requested)
    return f"{part.removesuffix(' ' + whole.partition(' ')[2])} of {whole}"
