import threading
import time
from dataclasses import dataclass, field


@dataclass
class Pace:
    """Spaces one process's requests. After a lull, a second's worth may go at once."""

    per_second: float
    next_at: float = float("-inf")
    booking: threading.Lock = field(default_factory=threading.Lock)

    def delay(self, now: float) -> float:
        """Books a request, and says how long it must wait."""
        with self.booking:
            self.next_at = max(self.next_at, now - 1) + 1 / self.per_second
            return max(self.next_at - now, 0)

    def wait(self) -> None:
        if seconds := self.delay(time.monotonic()):
            time.sleep(seconds)
