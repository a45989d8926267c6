"""Child processes that end with their owner, however it ends."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sandbox import SandboxError
from sandbox.waiting import wait_for

START_SECONDS = 180
STOP_SECONDS = 15

# Leaves a watchman in the program's process group. Its input is a pipe that only the owner writes to, so
# the read returns when the owner is gone, even by SIGKILL, and it then ends the whole group.
WATCHMAN = """
exec 3<&0 </dev/null
( (trap '' INT QUIT TERM; read -r _ <&3; kill -"$0" 0) & )
exec "$@" 3<&-
"""


class Process:
    """One program, with its output in a log file. It can be stopped and started any number of times."""

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        log: Path,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        ready: Callable[[], object] = lambda: True,
        stop_signal: signal.Signals = signal.SIGTERM,
        kill_signal: signal.Signals = signal.SIGKILL,
    ) -> None:
        self.name = log.stem
        self.command = list(command)
        self.log = log
        self.cwd = cwd or log.parent
        self.env = dict(os.environ if env is None else env)
        self._ready = ready
        self._stop_signal = stop_signal
        self._kill_signal = kill_signal
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def pid(self) -> int:
        if self._child is None:
            raise SandboxError(f"{self.name} is not running")
        return self._child.pid

    def start(self) -> None:
        """Start the program unless it runs already, and wait until it is ready."""
        self.launch()
        self.wait_until(self._ready, f"{self.name} to be ready")

    def launch(self) -> None:
        """Start the program unless it runs already, without waiting."""
        if self.running:
            return
        self.kill()
        with self.log.open("ab") as log:
            self._child = subprocess.Popen(
                ["sh", "-c", WATCHMAN, str(self._kill_signal.value), *self.command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=self.cwd,
                env=self.env,
                start_new_session=True,
            )

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        """Wait for something that the program brings about, failing at once if it exits."""

        def met() -> object:
            self.check()
            return condition()

        try:
            wait_for(met, START_SECONDS, what)
        except TimeoutError as error:
            raise SandboxError(f"{error}. The end of {self.log}:\n{self.tail()}") from None

    def check(self) -> None:
        if not self.running:
            raise SandboxError(f"{self.name} has stopped. The end of {self.log}:\n{self.tail()}")

    def stop(self) -> None:
        """Ask the program to end, and kill it if it does not."""
        self._end_with(self._stop_signal)

    def kill(self) -> None:
        """End the program and its children as a crash would."""
        self._end_with(self._kill_signal)

    def _end_with(self, first_signal: signal.Signals) -> None:
        if self._child is None:
            return
        self._child.send_signal(first_signal)
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(STOP_SECONDS)
        # The watchman keeps the group's id from being reused, even if the program ended long ago.
        with suppress(ProcessLookupError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.communicate()
        self._child = None

    def tail(self, lines: int = 30) -> str:
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-lines:])
