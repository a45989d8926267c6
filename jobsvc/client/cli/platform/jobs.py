"""`jobsvc admin jobs`."""

from typing import Annotated

import typer

from jobsvc.client.cli.admin import connect_as_admin
from jobsvc.client.cli.platform.common import show_many
from jobsvc.client.cli.session import DataFormat, DataOutput
from jobsvc.client.models import UNFINISHED_STATES


def jobs(
    ctx: typer.Context,
    state: Annotated[
        str, typer.Option(metavar="STATES", help="With commas. By default, the unfinished.")
    ] = "",
    owner: Annotated[str, typer.Option(metavar="NAME")] = "",
    cluster: Annotated[str, typer.Option(metavar="NAME")] = "",
    search: Annotated[str, typer.Option(metavar="TEXT", help="An id, label=value or a part of a name.")] = "",
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The newest so many.")] = 100,
    output: DataOutput = DataFormat.TABLE,
) -> None:
    """List the jobs of all tenants. To act on one, use the usual command with -n TENANT."""
    state = state or ",".join(UNFINISHED_STATES)
    found = connect_as_admin(ctx).every(
        "jobs", most=limit, state=state, owner=owner, cluster=cluster, search=search
    )
    columns = {"TENANT": "tenant", "NAME": "name", "OWNER": "owner", "STATE": "state", "CLUSTER": "cluster"}
    gpus = {"GPUS": lambda job: job["resources"].get("nvidia.com/gpu")}
    show_many(found, {**columns, **gpus, "BORROWED": "borrowed", "REASON": "reason"}, output)
