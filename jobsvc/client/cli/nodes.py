"""`jobsvc admin node`: the nodes that jobs fail of."""

from typing import Annotated

import typer

from jobsvc.client.cli.admin import connect_as_admin
from jobsvc.client.cli.session import DataFormat, DataOutput, print_data
from jobsvc.client.cli.terminal import Cell, duration, local_time, say, show, table

COLOURS = {"suspect": "red", "set_aside": "yellow"}

ClusterName = Annotated[str, typer.Argument(metavar="CLUSTER", hidden=True)]
NodeName = Annotated[str, typer.Argument(metavar="NODE", hidden=True)]

app = typer.Typer(no_args_is_help=True, help="See which nodes jobs fail of, and keep jobs off them.")


@app.command("list")
def list_nodes(
    ctx: typer.Context,
    cluster: Annotated[str | None, typer.Option(metavar="NAME", help="Only this cluster's.")] = None,
    output: DataOutput = DataFormat.TABLE,
) -> None:
    """List the nodes that jobs have failed of or that are set aside, the worst first."""
    nodes = connect_as_admin(ctx).nodes.list(cluster=cluster)
    if output is not DataFormat.TABLE:
        print_data([node.raw for node in nodes], output)
        return
    rows: list[list[object]] = [["CLUSTER", "NODE", "STATUS", "JOBS", "TENANTS", "LAST FAULT", "NOTE"]]
    for node in nodes:
        status = Cell(node.status, COLOURS.get(node.status))
        last = f"{duration(node.last_fault_at)} ago" if node.last_fault_at else ""
        rows.append([node.cluster, node.name, status, node.jobs, node.tenants, last, node.note])
    if nodes:
        show(table(rows))
    else:
        say("No job has lately failed of a node, and none is set aside.")


@app.command("get")
def get_node(
    ctx: typer.Context, cluster: ClusterName, name: NodeName, output: DataOutput = DataFormat.TABLE
) -> None:
    """Show the evidence against a node."""
    node = connect_as_admin(ctx).nodes.get(cluster, name)
    if output is not DataFormat.TABLE:
        print_data(node.raw, output)
        return
    rows: list[list[object]] = [["TIME", "TENANT", "JOB", "REASON", "FROM", "COUNTS", "DETAIL"]]
    for each in node.faults:
        counts = f"no ({each.doubt})" if each.doubt else "yes"
        rows.append(
            [local_time(each.at), each.tenant, each.job_name, each.reason, each.source, counts, each.detail]
        )
    say(f"Node {node.name} is {node.status.replace('_', ' ')}.")
    if node.faults:
        show(table(rows))


@app.command("set-aside")
def set_aside(
    ctx: typer.Context,
    cluster: ClusterName,
    name: NodeName,
    note: Annotated[str, typer.Option(metavar="TEXT", help="For other admins.")] = "",
) -> None:
    """Keep new attempts of all tenants off a node. Running pods go on."""
    connect_as_admin(ctx).nodes.set_aside(cluster, name, note)
    say(f"Node {name} is set aside; `jobsvc admin node clear {cluster} {name}` brings it back.")


@app.command("clear")
def clear(ctx: typer.Context, cluster: ClusterName, name: NodeName) -> None:
    """Let jobs use a node again, and drop the evidence against it."""
    connect_as_admin(ctx).nodes.clear(cluster, name)
    say(f"Node {name} is cleared.")
