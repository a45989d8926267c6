"""`jobsvc admin tenant`, `quota` and `policy`."""

from typing import Annotated

import typer

from jobsvc.client.cli.admin import connect_as_admin
from jobsvc.client.cli.platform.common import (
    Pairs,
    TenantName,
    Yes,
    confirm,
    counted,
    read_pairs,
    read_settings,
    show_many,
    show_one,
)
from jobsvc.client.cli.session import DataFormat, DataOutput
from jobsvc.client.cli.terminal import say
from jobsvc.client.models import UNFINISHED_STATES, Json

app = typer.Typer(no_args_is_help=True, help="Work with tenants.")

Cluster = Annotated[str, typer.Option(metavar="NAME", help="By default, the default cluster.")]
Namespace = Annotated[str, typer.Option(metavar="NAME", help="An existing one; otherwise one is created.")]
Borrowing = Annotated[
    list[str] | None,
    typer.Option(metavar="RESOURCE=AMOUNT", help="The total with what preemptible jobs borrow. Repeatable."),
]
LIMITS = {"CLUSTER": "cluster", "NAMESPACE": "namespace", "QUOTA": "quota", "BORROW UP TO": "borrow_up_to"}


@app.command("list")
def list_tenants(ctx: typer.Context, output: DataOutput = DataFormat.TABLE) -> None:
    """List the tenants, each with its first cluster."""
    show_many(
        connect_as_admin(ctx).every("tenants"), {"NAME": "name", **LIMITS, "ARCHIVED": "archived_at"}, output
    )


@app.command()
def create(
    ctx: typer.Context,
    name: TenantName,
    quota: Annotated[list[str] | None, typer.Option(metavar="RESOURCE=AMOUNT", help="Repeatable.")] = None,
    borrow_up_to: Borrowing = None,
    cluster: Cluster = "",
    namespace: Namespace = "",
) -> None:
    """Make a tenant. Without a quota it has no limits."""
    body = {"name": name, "cluster": cluster, "namespace": namespace}
    limits = {"quota": read_pairs(ctx, quota), "borrow_up_to": read_pairs(ctx, borrow_up_to)}
    made = connect_as_admin(ctx).request("POST", "tenants", body=_given(body) | limits)
    say(f"Made {name}, in the namespace {made['namespace']} on {made['cluster']}.")


@app.command()
def archive(ctx: typer.Context, name: TenantName, yes: Yes = False) -> None:
    """End everyone's access to a tenant and cancel its jobs. Its usage and audit record stay."""
    client = connect_as_admin(ctx)
    jobs = client.every("tenants", name, "jobs", state=",".join(UNFINISHED_STATES))
    say(f"Unfinished jobs that this cancels: {counted([job['name'] for job in jobs])}.")
    confirm(ctx, f"Archive {name}?", yes)
    client.request("POST", "tenants", name, "archive")
    say(f"Archived {name}; `jobsvc admin tenant restore {name}` gives the access back.")


@app.command()
def restore(ctx: typer.Context, name: TenantName) -> None:
    """Give an archived tenant's members and tokens their access again."""
    connect_as_admin(ctx).request("POST", "tenants", name, "restore")
    say(f"Restored {name}.")


def quota(
    ctx: typer.Context,
    name: TenantName,
    limits: Pairs = None,
    borrow_up_to: Borrowing = None,
    cluster: Annotated[
        str, typer.Option(metavar="NAME", help="By default its first. A new one is added.")
    ] = "",
    namespace: Namespace = "",
    output: DataOutput = DataFormat.TABLE,
) -> None:
    """Show a tenant's limits on each cluster, or change some, as in: nvidia.com/gpu=8 cpu=none."""
    client = connect_as_admin(ctx)
    placements = client.every("tenants", name, "clusters")
    cluster = cluster or placements[0]["cluster"]
    present: Json = next((each for each in placements if each["cluster"] == cluster), {})
    body = _given({"namespace": namespace})
    for field, words in (("quota", limits), ("borrow_up_to", borrow_up_to)):
        if changes := read_pairs(ctx, words):
            merged = present.get(field, {}) | changes
            body[field] = {resource: amount for resource, amount in merged.items() if amount != "none"}
    if not present and not body:
        ctx.fail(f"{name} has no share of {cluster}; give limits to add one, or jobs=none for no limits.")
    if body:
        client.request("PUT", "tenants", name, "clusters", cluster, body=body)
    show_many(client.every("tenants", name, "clusters"), LIMITS, output)


def policy(
    ctx: typer.Context, name: TenantName, settings: Pairs = None, output: DataOutput = DataFormat.TABLE
) -> None:
    """Show a tenant's policy, or change it, as in: max_priority=10."""
    client = connect_as_admin(ctx)
    present = client.request("GET", "tenants", name, "policy")
    if changes := read_settings(ctx, settings, present):
        present = client.request("PATCH", "tenants", name, "policy", body=changes)
    show_one({key: present[key] for key in changes or present}, output)


def _given(values: dict[str, str]) -> Json:
    return {key: value for key, value in values.items() if value}
