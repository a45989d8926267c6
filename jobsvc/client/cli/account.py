"""Logging in, and what a tenant has and has used."""

import sys
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Annotated

import typer

from jobsvc.client import config
from jobsvc.client.cli import views
from jobsvc.client.cli.session import DataFormat, DataOutput, Tenant, chosen_tenant, connect, print_data
from jobsvc.client.cli.terminal import say, show, table
from jobsvc.client.errors import ConfigError
from jobsvc.client.models import Identity
from jobsvc.specs.quantities import format_quantity, parse_quantity

DAY = "YYYY-MM-DD"


def login(
    ctx: typer.Context,
    url: Annotated[str, typer.Argument(metavar="URL", hidden=True)] = "",
    tenant: Annotated[
        str | None, typer.Option("--tenant", "-n", metavar="NAME", help="If you are in several.")
    ] = None,
) -> None:
    """Check a token, and save it with the server's address.

    The token is asked for, or read from standard input. URL is by default the one that is set.
    """
    url = config.clean_url(url or config.read_environment().url or config.read_saved().url)
    if not url:
        ctx.fail("Give the server's address, such as https://jobs.example.com.")
    if sys.stdin.isatty():
        say(f"Make a token at {url}/tokens")
        token = typer.prompt("Token", hide_input=True, err=True).strip()
    else:
        token = sys.stdin.buffer.read(4096).decode("utf-8-sig", errors="replace").strip()
    if not token:
        raise ConfigError(f"No token was given; make one at {url}/tokens.")
    me = connect(ctx, url, token).me()
    names = [each.name for each in me.tenants]
    tenant = chosen_tenant(ctx) or (names[0] if len(names) == 1 else "")
    _save(config.Config(url, token, tenant), me)
    say(f"Logged in to {url} as {me.name}" + (f", in {tenant}." if tenant else "."))
    if names and not tenant:
        say(f"Choose a tenant with `jobsvc use NAME`: {', '.join(names)}.")


def use(ctx: typer.Context, name: Annotated[str, typer.Argument(metavar="TENANT", hidden=True)]) -> None:
    """Make one of your tenants the default."""
    saved = config.read_saved()
    if not saved.token:
        raise ConfigError("You are not logged in; run `jobsvc login URL`, or set JOBSVC_TENANT.")
    _save(replace(saved, tenant=name), connect(ctx, saved.url, saved.token).me())
    say(f"Now using {name}.")


def _save(chosen: config.Config, me: Identity) -> None:
    names = [each.name for each in me.tenants]
    if chosen.tenant and chosen.tenant not in names:
        raise ConfigError(
            f"You have no tenant named {chosen.tenant!r}; you have {', '.join(names) or 'none'}."
        )
    config.save(chosen)
    environment = config.read_environment()
    for key, variable in config.VARIABLES.items():
        if getattr(environment, key).rstrip("/") not in ("", getattr(chosen, key)):
            say(f"{variable} is set to something else, and wins over what was saved.", "warning")


def logout() -> None:
    """Forget the saved token. It stays valid until it is revoked."""
    if (saved := config.read_saved()).token:
        config.save(replace(saved, token=""))
    say(f"Logged out of {saved.url}." if saved.token else "No token was saved.")


def whoami(ctx: typer.Context, output: DataOutput = DataFormat.TABLE) -> None:
    """Show whom the token stands for, and their tenants."""
    client = connect(ctx)
    me = client.me()
    if output is not DataFormat.TABLE:
        print_data(me.raw, output)
        return
    facts = {
        "Server": client.url,
        "Name": me.name + " (platform admin)" * me.platform_admin,
        "Tenants": ", ".join(f"{each.name} ({each.role})" for each in me.tenants) or "none",
    }
    with suppress(ConfigError):
        facts["Using"] = client.tenant
    show(views.labelled(facts))


def quota(ctx: typer.Context, output: DataOutput = DataFormat.TABLE, tenant: Tenant = None) -> None:
    """Show the tenant's limits, and how much is in use."""
    found = connect(ctx).quota()
    if output is not DataFormat.TABLE:
        print_data(found.raw, output)
        return
    rows = [["RESOURCE", "IN USE", "LIMIT", "FREE"]]
    for name in sorted({*found.quota, *found.in_use}):
        used, limit, free = str(found.in_use.get(name, 0)), str(found.quota.get(name, "none")), ""
        if name in found.quota:
            left = max(parse_quantity(limit) - parse_quantity(used), Decimal(0))
            free = format_quantity(left, in_bytes=limit[-1] in "ikMGTPE")
        rows.append([name, used, limit, free])
    show(table(rows))


def usage(
    ctx: typer.Context,
    since: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar=DAY, help="In UTC; 30 days by default.")
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar=DAY, help="Included; today by default.")
    ] = None,
    group_by: Annotated[
        str,
        typer.Option(
            metavar="KEYS", help="Any of month,day,cluster,user,kind,job,accelerator,outcome,label:KEY."
        ),
    ] = "user",
    output: DataOutput = DataFormat.TABLE,
    tenant: Tenant = None,
) -> None:
    """Show the GPU, CPU and memory hours that jobs have used."""
    report = connect(ctx).usage(
        since=since.date() if since else None, until=until.date() if until else None, group_by=group_by
    )
    if output is not DataFormat.TABLE:
        print_data(report.raw, output)
        return
    say(f"{'Usage' if report.results else 'No usage'} from {report.since} to {report.until}, UTC.")
    if rows := [row.raw for row in report.results]:
        hours = [key for key in rows[0] if key.endswith("_hours") or key == "cost"]
        total: dict[str, object] = dict.fromkeys(rows[0], " ") | {next(iter(rows[0])): "Total"}
        total |= {key: sum(row[key] for row in rows) for key in hours}
        header = [key.upper().replace("_", " ") for key in rows[0]]
        body = [
            [f"{value:.2f}" if key in hours else value for key, value in row.items()]
            for row in rows + [total] * (len(rows) > 1)
        ]
        show(table([header, *body]))
