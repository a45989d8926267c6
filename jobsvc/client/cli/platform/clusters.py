"""`jobsvc admin cluster`."""

from typing import Annotated

import typer

from jobsvc.client.cli.admin import connect_as_admin
from jobsvc.client.cli.platform.common import (
    ClusterName,
    Pairs,
    Yes,
    confirm,
    counted,
    read_settings,
    show_many,
    show_one,
)
from jobsvc.client.cli.session import DataFormat, DataOutput
from jobsvc.client.cli.terminal import say
from jobsvc.client.models import Json

Message = Annotated[
    str, typer.Option("--message", "-m", metavar="TEXT", help="Shown on each job that waits.")
]


def list_(ctx: typer.Context, output: DataOutput = DataFormat.TABLE) -> None:
    """List the clusters."""
    columns = {"NAME": "name", "DEFAULT": "is_default", "GANGS": "gang_scheduler", "BACKEND": "backend"}
    show_many(connect_as_admin(ctx).every("clusters"), {**columns, "STATE": _state}, output)


def _state(cluster: Json) -> str:
    if cluster["unreachable_since"]:
        return f"unreachable: {cluster['last_error']}"
    return f"paused: {cluster['pause_message']}".removesuffix(": ") if cluster["paused_at"] else "open"


def get(ctx: typer.Context, name: ClusterName, output: DataOutput = DataFormat.TABLE) -> None:
    """Show a cluster's settings and its state."""
    show_one(connect_as_admin(ctx).request("GET", "clusters", name), output)


def add(
    ctx: typer.Context,
    name: ClusterName,
    kubeconfig: Annotated[str, typer.Option(metavar="PATH", help="A file on the service's hosts.")] = "",
    context: Annotated[str, typer.Option(metavar="NAME", help="By default, the file's current one.")] = "",
) -> None:
    """Add a cluster, and check the connection."""
    body = {"name": name, "kubeconfig": kubeconfig, "context": context}
    connect_as_admin(ctx).request("POST", "clusters", body=body)
    say(f"Added {name}.")
    check(ctx, name)


def set_(ctx: typer.Context, name: ClusterName, settings: Pairs = None) -> None:
    """Change settings, as in: spill_seconds=600 capacity=nvidia.com/gpu=64. `get` lists them."""
    client = connect_as_admin(ctx)
    changes = read_settings(ctx, settings, client.request("GET", "clusters", name))
    changed = client.request("PATCH", "clusters", name, body=changes)
    show_one({key: changed[key] for key in changes or changed}, DataFormat.TABLE)


def check(ctx: typer.Context, name: ClusterName) -> None:
    """Check that the service can reach a cluster."""
    say(connect_as_admin(ctx).request("POST", "clusters", name, "check")["message"])


def pause(ctx: typer.Context, name: ClusterName, message: Message = "") -> None:
    """Start no more jobs on a cluster. Those that run go on."""
    connect_as_admin(ctx).request("POST", "clusters", name, "pause", body={"message": message})
    say(f"Paused {name}.")


def drain(
    ctx: typer.Context,
    name: ClusterName,
    suspend: Annotated[bool, typer.Option("--suspend", help="Keep its jobs for when it is resumed.")] = False,
    message: Message = "",
    yes: Yes = False,
) -> None:
    """Pause a cluster and stop its jobs. They are queued again, for another cluster if they have one."""
    client = connect_as_admin(ctx)
    client.request("GET", "clusters", name)
    live = client.every("jobs", cluster=name, state="starting,running")
    names = [f"{job['tenant']}/{job['name']}" for job in live]
    say(f"Jobs that are running on {name}: {counted(names)}.")
    confirm(ctx, "Stop them?", yes or not live)
    body = {"how": "suspend" if suspend else "move", "message": message}
    stopped = client.request("POST", "clusters", name, "drain", body=body)["results"]
    say(f"Paused {name}. Jobs that are stopping: {len(stopped)}.")


def resume(ctx: typer.Context, name: ClusterName) -> None:
    """Let jobs start on a cluster again, and resume those that a drain suspended."""
    connect_as_admin(ctx).request("POST", "clusters", name, "resume")
    say(f"Resumed {name}.")


def delete(ctx: typer.Context, name: ClusterName, yes: Yes = False) -> None:
    """Forget a cluster that no tenant has a share of."""
    confirm(ctx, f"Forget {name} and its settings?", yes)
    connect_as_admin(ctx).request("DELETE", "clusters", name)
    say(f"Deleted {name}.")


COMMANDS = (list_, get, add, set_, check, pause, drain, resume, delete)
