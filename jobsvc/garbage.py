"""Tuning of Python's cycle collector and of malloc for the service's long-lived processes."""

import ctypes
import gc
import platform

# Python's 700 has it search again and again through a large list's JSON, which holds no cycles.
NEW_OBJECTS_PER_COLLECTION = 50_000
# From glibc's malloc.h.
M_ARENA_MAX = -8

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def load_quickly() -> None:
    """Call it before the modules are loaded, which makes many objects and hardly any garbage."""
    gc.set_threshold(NEW_OBJECTS_PER_COLLECTION, 5, 5)


def collect_seldom(**signal: object) -> None:
    """Call it once the modules are loaded: what exists by then is never searched again."""
    gc.collect()
    gc.freeze()
    load_quickly()


def share_one_heap() -> None:
    """Call it before any thread starts. Otherwise what one thread frees is of no use to most others."""
    if _glibc:
        _glibc.mallopt(M_ARENA_MAX, 1)


def give_back_memory() -> None:
    gc.collect()
    if _glibc:
        _glibc.malloc_trim(0)
