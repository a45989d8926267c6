"""The commands that change jobs."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import typer

from jobsvc.client.cli.session import Jobs, Selector, Status, Tenant, connect, report, select
from jobsvc.client.cli.terminal import paint, say, show
from jobsvc.client.cli.waiting import watch
from jobsvc.client.client import Client, JobRef
from jobsvc.client.errors import ApiError, ConflictError, JobsvcError
from jobsvc.client.models import JobSummary

Reason = Annotated[str, typer.Option("--reason", "-m", metavar="TEXT", help="Shown to the job's owner.")]
Wait = Annotated[bool, typer.Option("--wait", "-w", help="Return only once the pods have stopped.")]


def _apply(
    ctx: typer.Context,
    names: list[str] | None,
    selector: list[str] | None,
    action: Callable[[Client, JobRef], JobSummary],
    done: str,
    *,
    wait: bool = False,
) -> None:
    """One refusal does not stop the rest. A selector passes over jobs in a state that forbids the action."""
    client, chosen = select(ctx, names, selector)
    status, changed, passed_over = Status.OK, [], 0
    for each in chosen:
        try:
            job = action(client, each)
        except ApiError as error:
            if error.status == 401 or error.status >= 500:
                raise
            if selector and error.code == "wrong_state":
                passed_over += 1
            else:
                status = report(error, each if isinstance(each, str) else each.name)
            continue
        changed.append(job)
        show([_receipt(job, done)])
    if passed_over:
        say(f"Passed over {passed_over} of {len(chosen)}, whose state does not allow it.")
    _finish(client, changed, status, wait)


def _apply_to_many(
    ctx: typer.Context,
    names: list[str] | None,
    selector: list[str] | None,
    action: str,
    done: str,
    wait: bool = False,
) -> None:
    """A selector takes one request, however many jobs it matches."""
    if names or not selector or not all(term.strip() for term in selector):
        _apply(ctx, names, selector, getattr(Client, action), done, wait=wait)
        return
    client, label = connect(ctx), ",".join(selector)
    outcome = client.many.apply(action, None, label)
    if not (outcome.results or outcome.refused):
        if not any(client.jobs(label=label, limit=1)):
            raise JobsvcError(f"No job in {client.tenant} has the labels {label}.")
        say(f"No job with the labels {label} is in a state that allows it.")
    show(_receipt(job, done) for job in outcome.results)
    for each in outcome.refused:
        say(f"{each.name}: {each.message}", "error")
    _finish(client, outcome.results, Status.REFUSED if outcome.refused else Status.OK, wait)


def _receipt(job: JobSummary, done: str) -> str:
    return f"{paint(job.name, bold=True)} {'is stopping' if job.state == 'stopping' else done}"


def _finish(client: Client, changed: list[JobSummary], status: Status, wait: bool) -> None:
    if wait and (stopping := [job for job in changed if job.state == "stopping"]):
        stopped = watch(client, stopping, ["suspended", "queued", "starting", "running"])
        show(f"{paint(job.name, bold=True)} {paint(job.state)}" for job in stopped)
    raise typer.Exit(status)


def cancel(
    ctx: typer.Context,
    names: Jobs = None,
    selector: Selector = None,
    wait: Wait = False,
    tenant: Tenant = None,
) -> None:
    """Stop jobs for good. Their logs are kept."""
    _apply_to_many(ctx, names, selector, "cancel", "cancelled", wait)


def suspend(
    ctx: typer.Context,
    names: Jobs = None,
    selector: Selector = None,
    wait: Wait = False,
    tenant: Tenant = None,
) -> None:
    """Stop jobs' pods and free their quota, until resumed."""
    _apply_to_many(ctx, names, selector, "suspend", "suspended", wait)


def resume(ctx: typer.Context, names: Jobs = None, selector: Selector = None, tenant: Tenant = None) -> None:
    """Queue suspended jobs for a new attempt."""
    _apply_to_many(ctx, names, selector, "resume", "resumed")


def abandon(ctx: typer.Context, names: Jobs = None, selector: Selector = None, tenant: Tenant = None) -> None:
    """End jobs whose cluster does not answer. For platform admins."""
    _apply(ctx, names, selector, Client.abandon, "abandoned")


def approve(
    ctx: typer.Context,
    names: Jobs = None,
    selector: Selector = None,
    reason: Reason = "",
    tenant: Tenant = None,
) -> None:
    """Let jobs that await approval go on."""
    _apply(ctx, names, selector, lambda client, job: client.approve(job, reason), "approved")


def reject(
    ctx: typer.Context,
    names: Jobs = None,
    selector: Selector = None,
    reason: Reason = "",
    tenant: Tenant = None,
) -> None:
    """End jobs that await approval."""
    _apply(ctx, names, selector, lambda client, job: client.reject(job, reason), "rejected")


def delete(
    ctx: typer.Context,
    names: Jobs = None,
    selector: Selector = None,
    force: Annotated[bool, typer.Option("--force", help="Cancel an unfinished job first.")] = False,
    tenant: Tenant = None,
) -> None:
    """Delete finished jobs, with their events and logs."""

    def remove(client: Client, chosen: JobRef) -> JobSummary:
        job: JobSummary = client.get(chosen)
        if force and not job.finished:
            with suppress(ConflictError):  # It is ending by itself.
                client.cancel(job)
            (job,) = watch(client, [job])
        try:
            client.delete(job)
        except ConflictError as error:
            error.detail += " Cancel it first, or add --force." * (error.code == "wrong_state")
            raise
        return job

    _apply(ctx, names, selector, remove, "deleted")
