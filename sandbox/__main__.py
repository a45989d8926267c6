"""`make run`: start everything, run the example job, and stay up until Ctrl-C."""

import argparse
import hashlib
import os
import shlex
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, get_args

from sandbox import REPOSITORY, SandboxError, demo, images, programs, say
from sandbox.nodes.real import RealNode, require_real_node, why_no_real_node
from sandbox.stack import ADMIN_USER, NodeMode, Stack
from sandbox.state import claimed, private_folder, sweep

PREFERRED_PORT = 8000
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
RESTART_SECONDS = 5


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m sandbox", description=__doc__)
    cluster = parser.add_mutually_exclusive_group()
    cluster.add_argument(
        "--node", choices=get_args(NodeMode), help="default: real if possible, else simulated"
    )
    cluster.add_argument("--kubeconfig", type=existing_file, help="use this cluster instead of starting one")
    parser.add_argument("--ml", action="store_true", help=f"put {images.ML}, with PyTorch, on the node")
    parser.add_argument("--state", type=Path, default=REPOSITORY / ".sandbox", help="where the data is kept")
    return parser.parse_args()


def existing_file(text: str) -> Path:
    path = Path(text).expanduser().resolve()
    if not path.is_file():
        raise argparse.ArgumentTypeError(f"{text!r} is not a file; name one kubeconfig file")
    return path


def choose_cluster(arguments: argparse.Namespace) -> tuple[NodeMode, str]:
    """The kind of node to start, and a sentence that tells the user what will run their jobs."""
    if arguments.kubeconfig:
        return "none", f"Jobs run on your own cluster, the current context of {arguments.kubeconfig}."
    if arguments.node == "none":
        return "none", "The cluster has no node: pods stay unscheduled."
    if arguments.node == "real":
        require_real_node()
    reason = "as you asked" if arguments.node == "simulated" else why_no_real_node()
    if not reason:
        return "real", "Jobs run in real containers on a local Kubernetes node."
    return "simulated", f"The node is SIMULATED ({reason}): pods get phases, but nothing in them executes."


def write_env(file: Path, stack: Stack, token: str) -> None:
    values = {"JOBSVC_URL": stack.url, "JOBSVC_TENANT": demo.TENANT, "JOBSVC_TOKEN": token}
    values |= {name: stack.env[name] for name in ("JOBSVC_ADMIN_TOKEN", "DATABASE_URL", "REDIS_URL")}
    values["KUBECONFIG"] = str(stack.kubeconfig)
    draft = file.with_suffix(".new")
    draft.touch(mode=0o600)
    draft.write_text("".join(f"export {name}={shlex.quote(value)}\n" for name, value in values.items()))
    draft.replace(file)


def shown(path: Path) -> Path:
    return path.relative_to(REPOSITORY) if path.is_relative_to(REPOSITORY) else path


def announce(stack: Stack, cluster: str, env_file: Path) -> None:
    say(f"""
jobsvc is up. {cluster}
  Address   {stack.url}  (API docs at /api/v1/docs, admin at /admin/)
  Login     {ADMIN_USER} / {stack.admin_password}
  Shell     source {shown(env_file)}
  kubectl   {shown(programs.server("kubectl"))}
  Logs      {shown(stack.folder)}/*.log
Press Ctrl-C to stop. The data stays for the next start.""")


def keep_running(stack: Stack) -> NoReturn:
    while True:
        time.sleep(RESTART_SECONDS)
        for process in stack.processes:
            if not process.running:
                say(f"{process.name} has stopped (see {shown(process.log)}); starting it again")
                try:
                    process.start()
                except SandboxError as error:
                    say(str(error))


def interrupt(*_: object) -> NoReturn:
    for number in STOP_SIGNALS:  # A second Ctrl-C must not cut the clean-up short.
        signal.signal(number, signal.SIG_IGN)
    with suppress(OSError):  # The terminal may be gone.
        os.write(sys.stderr.fileno(), b"\nStopping\n")
    raise KeyboardInterrupt


def run(arguments: argparse.Namespace, state: Path) -> NoReturn:
    env_file = state / "env"
    env_file.unlink(missing_ok=True)
    sweep(state / "local")
    node, cluster = choose_cluster(arguments)
    say(cluster)
    if arguments.ml and node != "real":
        raise SandboxError("ML=1 needs the real node, as no other can be given an image.")
    # Jobs and tenants belong to one cluster, so each has data of its own.
    own_cluster = arguments.kubeconfig and hashlib.sha256(bytes(arguments.kubeconfig)).hexdigest()[:8]
    folder = private_folder(state / (f"cluster-{own_cluster}" if own_cluster else "local"))
    with Stack(
        folder,
        node=node,
        kubeconfig=arguments.kubeconfig,
        port=PREFERRED_PORT,
        durable=True,
        prometheus=True,
        progress=say,
    ) as stack:
        if arguments.ml and isinstance(stack.node, RealNode):
            stack.node.add_image(images.ml())
            say(f"The node has {images.ML}, with PyTorch and Open MPI")
        token = demo.tenant_token(stack, folder / "demo-token")
        if stack.node or own_cluster:
            try:
                demo.run_example(stack, token)
            except SandboxError as error:
                say(f"Something went WRONG with the example. {error}")
        write_env(env_file, stack, token)
        announce(stack, cluster, env_file)
        keep_running(stack)


def main() -> None:
    arguments = parse_arguments()
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Respect nohup.
            signal.signal(number, interrupt)
    try:
        with suppress(KeyboardInterrupt), claimed(private_folder(arguments.state.resolve())) as state:
            run(arguments, state)
    except SandboxError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
