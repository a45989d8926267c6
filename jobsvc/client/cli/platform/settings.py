"""`jobsvc admin apply` and `export`: a tenant's settings in a file."""

from typing import Annotated

import typer

from jobsvc.client.cli.admin import connect_as_admin
from jobsvc.client.cli.platform.common import DryRun, TenantName, Yes, confirm, show_many
from jobsvc.client.cli.session import DataFormat, print_data, report
from jobsvc.client.cli.terminal import say
from jobsvc.client.errors import ApiError, JobsvcError

COLUMNS = {"FILE": "file", "FIELD": "field", "BEFORE": "before", "AFTER": "after"}


def export(ctx: typer.Context, name: TenantName) -> None:
    """Print a tenant's clusters, members, approval rules and policy, as `apply` takes them."""
    print_data(connect_as_admin(ctx).request("GET", "tenants", name, "settings"), DataFormat.YAML)


def apply(
    ctx: typer.Context,
    files: Annotated[
        list[str], typer.Option("--file", "-f", metavar="PATH", help="One for each tenant, or a folder.")
    ],
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Make tenants as their files say. It lists the changes, and asks before it removes a member."""
    from jobsvc.client.cli.files import read_file, with_folders_opened
    from jobsvc.specs.reading import UnreadableError

    client, texts, changes = connect_as_admin(ctx), {}, []
    for name in with_folders_opened(files):
        try:
            texts[name] = read_file(name)
            changes += [each | {"file": name} for each in client.apply(texts[name], dry_run=True)]
        except UnreadableError as error:
            raise JobsvcError(f"{name}: {error.errors[0].message}") from None
        except ApiError as error:
            raise typer.Exit(report(error, name)) from None
    if not changes:
        say("Nothing changes.")
        return
    show_many(changes, COLUMNS, DataFormat.TABLE)
    if not dry_run:
        removes = any(each["field"].startswith("members.") and each["after"] is None for each in changes)
        confirm(ctx, "A member who is removed loses what they have there. Go ahead?", yes or not removes)
        for text in texts.values():
            client.apply(text)
        say("Applied.")
