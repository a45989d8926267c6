"""What happens when in a fault run, by a clock that the run can hold back."""

import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from operator import itemgetter

# A run is given up when nothing has moved for this long, which is more than any of the service's back-offs.
STALL_SECONDS = 180

# When, in the script's seconds, and what.
Cue = tuple[float, Callable[[], None]]


class Progress:
    def __init__(self) -> None:
        self._seen: set[Hashable] = set()
        self._moved_at = time.monotonic()

    def has_stalled(self, state: Hashable) -> bool:
        """Going back and forth between states that were seen before is no progress."""
        if state not in self._seen:
            self._seen.add(state)
            self._moved_at = time.monotonic()
        return time.monotonic() - self._moved_at > STALL_SECONDS


class Script:
    def __init__(self, cues: Iterable[Cue], threads: ThreadPoolExecutor) -> None:
        self._cues = deque(sorted(cues, key=itemgetter(0)))
        self._threads = threads
        self._running: list[Future[None]] = []

    def advance(self, now: float) -> None:
        """Starts all that is due by then, each in a thread."""
        while self._cues and self._cues[0][0] <= now:
            self._running.append(self._threads.submit(self._cues.popleft()[1]))

    def unfinished(self) -> int:
        """How many cues have not ended. Raises what any has met."""
        for thread in [thread for thread in self._running if thread.done()]:
            self._running.remove(thread)
            thread.result()
        return len(self._cues) + len(self._running)
