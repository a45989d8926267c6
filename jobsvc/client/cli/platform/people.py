"""`jobsvc admin member`, `user`, `token` and `offboard`."""

import sys
from typing import Annotated

import typer

from jobsvc.client.cli.admin import connect_as_admin
from jobsvc.client.cli.platform.common import DryRun, TenantName, Username, Yes, confirm, show_many, show_one
from jobsvc.client.cli.session import DataFormat, DataOutput
from jobsvc.client.cli.terminal import say, show
from jobsvc.client.models import Json

members = typer.Typer(no_args_is_help=True, help="Work with a tenant's members.")
users = typer.Typer(no_args_is_help=True, help="Work with users.")
tokens = typer.Typer(no_args_is_help=True, help="Work with everyone's tokens.")

Role = Annotated[str, typer.Option("--role", metavar="ROLE", help="viewer, submitter, approver or admin.")]
AsksPassword = Annotated[
    bool, typer.Option("--password", help="Ask for one, or read it from standard input.")
]


@members.command("list")
def list_members(ctx: typer.Context, name: TenantName, output: DataOutput = DataFormat.TABLE) -> None:
    """List a tenant's members."""
    show_many(
        connect_as_admin(ctx).every("tenants", name, "members"), {"USER": "username", "ROLE": "role"}, output
    )


@members.command("set")
def set_member(ctx: typer.Context, name: TenantName, user: Username, role: Role = "submitter") -> None:
    """Add a user to a tenant, or change their role."""
    connect_as_admin(ctx).request("PUT", "tenants", name, "members", user, body={"role": role})
    say(f"{user} is now a member of {name}, as {role}.")


@members.command("remove")
def remove_member(ctx: typer.Context, name: TenantName, user: Username, yes: Yes = False) -> None:
    """Remove a member, with their tokens, personal secrets, webhooks, schedules and waiting jobs there."""
    confirm(ctx, f"Remove {user} from {name}, with what they have there?", yes)
    connect_as_admin(ctx).request("DELETE", "tenants", name, "members", user)
    say(f"Removed {user} from {name}.")


@users.command("list")
def list_users(ctx: typer.Context, output: DataOutput = DataFormat.TABLE) -> None:
    """List the users."""
    columns = {"USER": "username", "EMAIL": "email", "ACTIVE": "active", "PLATFORM ADMIN": "platform_admin"}
    show_many(connect_as_admin(ctx).every("users"), columns | {"TENANTS": "tenants"}, output)


@users.command("create")
def create_user(
    ctx: typer.Context,
    user: Username,
    email: Annotated[str, typer.Option(metavar="ADDRESS")] = "",
    password: AsksPassword = False,
    oidc_subject: Annotated[str, typer.Option(metavar="SUB", help="For single sign-on.")] = "",
) -> None:
    """Make a user, who belongs to no tenant yet."""
    given = {"username": user, "email": email, "oidc_subject": oidc_subject}
    body = {key: value for key, value in given.items() if value} | _password(password)
    connect_as_admin(ctx).request("POST", "users", body=body)
    say(f"Made {user}.")


@users.command("set")
def change_user(
    ctx: typer.Context,
    user: Username,
    email: Annotated[str | None, typer.Option(metavar="ADDRESS")] = None,
    password: AsksPassword = False,
    platform_admin: Annotated[bool | None, typer.Option(show_default=False)] = None,
    activate: Annotated[bool, typer.Option("--activate", help="Switch an offboarded user on again.")] = False,
) -> None:
    """Change a user."""
    given = {"email": email, "platform_admin": platform_admin, "active": activate or None}
    body = {key: value for key, value in given.items() if value is not None} | _password(password)
    show_one(connect_as_admin(ctx).request("PATCH", "users", user, body=body), DataFormat.TABLE)


def _password(is_wanted: bool) -> Json:
    if not is_wanted:
        return {}
    if sys.stdin.isatty():
        return {"password": typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)}
    return {"password": sys.stdin.readline().rstrip("\r\n")}


@tokens.command("list")
def list_tokens(
    ctx: typer.Context,
    user: Annotated[str, typer.Option(metavar="NAME", help="Only those that they made.")] = "",
    of: Annotated[str, typer.Option("--tenant", "-n", metavar="NAME", help="Only its service tokens.")] = "",
    output: DataOutput = DataFormat.TABLE,
) -> None:
    """List the tokens that have not been revoked."""
    found = [
        each
        for each in connect_as_admin(ctx).every("all-tokens", user=user, tenant=of)
        if not each["revoked_at"]
    ]
    columns = {"ID": "id", "NAME": "name", "TENANT": "tenant", "ROLE": "role", "MADE BY": "made_by"}
    show_many(found, columns | {"EXPIRES": "expires_at", "LAST USED": "last_used_at"}, output)


@tokens.command("create")
def create_token(
    ctx: typer.Context,
    name: TenantName,
    label: Annotated[str, typer.Argument(metavar="NAME", hidden=True)],
    role: Role = "submitter",
    days: Annotated[int, typer.Option(metavar="N", help="Until it expires.")] = 90,
) -> None:
    """Make a service token for a tenant, and print it. It cannot be had again."""
    body = {"name": label, "role": role, "expires_in_days": days}
    show(
        [
            connect_as_admin(ctx, retry_seconds=0).request("POST", "tenants", name, "tokens", body=body)[
                "token"
            ]
        ]
    )


@tokens.command("revoke")
def revoke_token(
    ctx: typer.Context, token: Annotated[str, typer.Argument(metavar="ID", hidden=True)]
) -> None:
    """Revoke a token, and those that it made."""
    connect_as_admin(ctx).request("DELETE", "all-tokens", token)
    say("Revoked it.")


def offboard(
    ctx: typer.Context,
    user: Username,
    cancel_running: Annotated[
        bool, typer.Option("--cancel-running", help="Otherwise those jobs run on.")
    ] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """End all of a person's access. It first lists what that does to their jobs, tokens and the rest."""
    client, body = connect_as_admin(ctx), {"cancel_running": cancel_running}
    effects = client.request("POST", "users", user, "offboard", body=body, dry_run=True)["results"]
    show_many(effects, {"THIS WILL": "description"}, DataFormat.TABLE)
    if not dry_run:
        confirm(ctx, f"Offboard {user}?", yes)
        client.request("POST", "users", user, "offboard", body=body)
        say(f"Offboarded {user}.")
