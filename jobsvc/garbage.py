"""Tuning of Python's cycle collector for the service's long-lived processes."""

import gc

# Python's 700 has it search again and again through a large list's JSON, which holds no cycles.
NEW_OBJECTS_PER_COLLECTION = 50_000


def collect_seldom(**signal: object) -> None:
    """Call it once the modules are loaded: what exists by then is never searched again."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(NEW_OBJECTS_PER_COLLECTION, 5, 5)
