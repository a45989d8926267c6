def backoff(first: float, failures: int, longest: float) -> float:
    """Seconds to wait after so many earlier failures: `first`, doubling up to `longest`."""
    return min(first * 2.0 ** min(failures, 30), longest)
