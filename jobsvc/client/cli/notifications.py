"""`jobsvc notify`."""

import time
from enum import StrEnum
from typing import Annotated

import typer

from jobsvc.client.cli.session import DataFormat, DataOutput, Tenant, connect, print_data
from jobsvc.client.cli.terminal import printable, say, show, table
from jobsvc.client.client import Client
from jobsvc.client.errors import JobsvcError
from jobsvc.client.notifications import Notification

TEST_SECONDS, TEST_POLL_SECONDS = 30, 0.5
EXAMPLES = """\b
Examples:
  jobsvc notify add email ada@example.com
  jobsvc notify add slack https://hooks.slack.com/services/... --on failed,warning
  jobsvc notify test slack
"""

app = typer.Typer(
    no_args_is_help=True,
    epilog=EXAMPLES,
    help="Be told about your jobs, and about what awaits your approval.",
)


class Channel(StrEnum):
    EMAIL = "email"
    SLACK = "slack"
    WEBHOOK = "webhook"


Which = Annotated[str, typer.Argument(metavar="ID|TARGET|CHANNEL", hidden=True)]


@app.command()
def add(
    ctx: typer.Context,
    channel: Annotated[Channel, typer.Argument(metavar="email|slack|webhook", hidden=True)],
    target: Annotated[str, typer.Argument(metavar="TARGET", hidden=True)] = "",
    on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            help="Of succeeded, failed, cancelled, warning, approval and started, which is no default.",
        ),
    ] = None,
    tenant: Tenant = None,
) -> None:
    """Be told at TARGET: a URL, or an email address, which is your account's by default."""
    made = connect(ctx).notifications.add(channel.value, target, ",".join(on or ()).replace(",", " ").split())
    lines = [f"You are told at {made.target} of: {', '.join(made.events)}."]
    lines += [f"Its messages are signed with {made.secret}"] * (channel is Channel.WEBHOOK)
    show(map(printable, lines))


@app.command("list")
def list_notifications(
    ctx: typer.Context, output: DataOutput = DataFormat.TABLE, tenant: Tenant = None
) -> None:
    """List where you are told."""
    found = connect(ctx).notifications.list()
    if output is not DataFormat.TABLE:
        print_data([each.raw for each in found], output)
    elif not found:
        say("You are not told of anything. `jobsvc notify add` changes that.")
    else:
        rows = ((each.id, each.channel, ",".join(each.events), each.target) for each in found)
        show(table([("ID", "CHANNEL", "EVENTS", "TARGET"), *rows]))


@app.command("test")
def send_test(ctx: typer.Context, which: Which, tenant: Tenant = None) -> None:
    """Send a test message, and say whether it arrived."""
    client = connect(ctx)
    notification = _find(client, which)
    sent, deadline, tries = client.notifications.test(notification), time.monotonic() + TEST_SECONDS, []
    while time.monotonic() < deadline:
        time.sleep(TEST_POLL_SECONDS)
        sent = next(
            (each for each in client.notifications.deliveries(notification) if each.id == sent.id), sent
        )
        if sent.status == "delivered":
            show([printable(f"A test message has reached {notification.target}.")])
            return
        # A try is stored as failed before it is made, so only a second one shows that the first is over.
        if (tries := sent.tries)[1:]:
            break
    cause = (tries[0].get("error") or f"HTTP {tries[0]['status']}") if tries else "it has not been sent yet"
    raise JobsvcError(f"The test message has not arrived: {cause}")


@app.command()
def delete(ctx: typer.Context, which: Which, tenant: Tenant = None) -> None:
    """Stop being told there."""
    client = connect(ctx)
    notification = _find(client, which)
    client.notifications.delete(notification)
    show([printable(f"You are no longer told at {notification.target}.")])


def _find(client: Client, which: str) -> Notification:
    found = [each for each in client.notifications.list() if which in (each.id, each.target, each.channel)]
    if len(found) != 1:
        raise JobsvcError(
            f"{which!r} fits {len(found)} of your notifications; `jobsvc notify list` has their ids."
        )
    return found[0]
