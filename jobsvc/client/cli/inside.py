"""`jobsvc exec` and `jobsvc port-forward`."""

import os
import queue
import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from jobsvc.client.cli.session import OneJob, Tenant, connect
from jobsvc.client.cli.terminal import say, show
from jobsvc.client.errors import AccessError, ConflictError, JobsvcError, NotFoundError

if TYPE_CHECKING:
    from jobsvc.client.inside import Session

READ_BYTES = 256 * 1024

Pod = Annotated[
    str, typer.Option("--pod", "-p", metavar="NAME", help="Such as worker-0. The lead by default.")
]
Container = Annotated[str, typer.Option("--container", "-c", metavar="NAME", help="The main one by default.")]


def run_command(
    ctx: typer.Context,
    job: OneJob,
    command: Annotated[list[str] | None, typer.Argument(metavar="-- COMMAND", hidden=True)] = None,
    pod: Pod = "",
    container: Container = "",
    tty: Annotated[
        bool | None,
        typer.Option(
            "--tty/--no-tty",
            "-t/-T",
            help="By default it gets a terminal if you are at one.",
            show_default=False,
        ),
    ] = None,
    # Input is always passed on. This is for those who are used to `kubectl exec -it`.
    stdin: Annotated[bool, typer.Option("--stdin", "-i", hidden=True)] = True,
    tenant: Tenant = None,
) -> None:
    """Run a command, or sh, in a running job, and exit with its status."""
    is_at_terminal = sys.stdin.isatty() and sys.stdout.isatty() and sys.platform != "win32"
    tty = is_at_terminal if tty is None else tty
    with (
        connect(ctx).inside.start(job, command or ["sh"], tty=tty, pod=pod, container=container) as session,
        _raw_terminal(session) if tty and is_at_terminal else nullcontext(),
    ):
        session.feed(iter(partial(os.read, sys.stdin.fileno(), READ_BYTES), b""), pass_end_on=not tty)
        status = session.wait(partial(_write, sys.stdout.buffer), partial(_write, sys.stderr.buffer))
    raise typer.Exit(status)


def port_forward(
    ctx: typer.Context,
    job: OneJob,
    ports: Annotated[list[str], typer.Argument(metavar="[LOCAL:]PORT...", hidden=True)],
    pod: Pod = "",
    tenant: Tenant = None,
) -> None:
    """Reach ports of a running job from here, until Ctrl-C. With :PORT, any free local port is used."""
    pairs = [_parse_ports(ctx, text) for text in ports]
    client, errors = connect(ctx), queue.SimpleQueue[JobsvcError]()
    chosen = client.get(job)
    with ExitStack() as forwards:
        for local, port in pairs:
            forward = client.inside.forward(chosen, port, local_port=local, pod=pod, on_error=errors.put)
            show([f"Forwarding 127.0.0.1:{forwards.enter_context(forward)} to port {port} of {chosen.name}."])
        while True:
            error = errors.get()
            # Between two attempts no pod runs, but one will.
            has_ended = isinstance(error, ConflictError | NotFoundError) and client.get(chosen).finished_at
            if isinstance(error, AccessError) or has_ended:
                raise error
            say(str(error), "warning")


def _parse_ports(ctx: typer.Context, text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(?:([0-9]{0,5}):)?([0-9]{1,5})", text)
    local, port = (int((found[2] if found[1] is None else found[1]) or 0), int(found[2])) if found else (0, 0)
    if not port or max(local, port) > 65535:
        ctx.fail(f"{text!r} is not a port such as 6006, or a local one and the job's such as 8000:6006.")
    return local, port


def _write(stream: BinaryIO, data: bytes) -> None:
    stream.write(data)
    stream.flush()


@contextmanager
def _raw_terminal(session: "Session") -> Iterator[None]:
    """Every key goes to the command, Ctrl-C too."""
    import termios
    import tty

    def resize(*_: object) -> None:
        # A signal may come while this thread is in the middle of using the connection.
        threading.Thread(target=session.resize, args=os.get_terminal_size(), daemon=True).start()

    before = termios.tcgetattr(sys.stdin)
    session.resize(*os.get_terminal_size())
    signal.signal(signal.SIGWINCH, resize)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        tty.setraw(sys.stdin, termios.TCSADRAIN)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)
