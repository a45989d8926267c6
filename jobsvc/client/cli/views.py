"""Jobs, pods and events as lines for people."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from jobsvc.client.cli.terminal import (
    Cell,
    duration,
    last_drawn,
    local_time,
    paint,
    paint_state,
    printable,
    severity,
    state_cell,
    table,
)
from jobsvc.client.cli.text_chart import number
from jobsvc.client.models import DryRun, Event, Finding, Job, JobSummary, Pipeline, Pod

INDENT = "  "
_PHASE_COLOURS = {"Running": "cyan", "Succeeded": "green", "Failed": "red"}


def status_line(job: JobSummary) -> str:
    return f"{paint(job.name, bold=True)} {paint_state(job.state)}: {printable(job.message)}"


def job_table(jobs: Sequence[JobSummary], *, wide: bool = False, metrics: Sequence[str] = ()) -> list[str]:
    header = [
        "NAME",
        "KIND",
        "STATE",
        "GPUS",
        "AGE",
        "DURATION",
        *metrics,
        *["OWNER", "ID", "REASON"] * wide,
        "MESSAGE",
    ]
    rows = [
        [
            *(job.name, job.kind, state_cell(job.state), job.resources.get("nvidia.com/gpu")),
            *(duration(job.created_at), duration(job.started_at, job.finished_at)),
            *(number(job.metrics.get(name)) for name in metrics),
            *[job.owner, job.id, job.reason] * wide,
            job.message,
        ]
        for job in jobs
    ]
    return table([header, *rows], cut=not wide)


def pod_table(pods: Sequence[Pod], indent: str = "") -> list[str]:
    rows = [
        [
            pod.name,
            pod.role,
            _pod_status(pod),
            pod.restarts,
            duration(pod.created_at),
            pod.node,
            _last_wrote(pod),
        ]
        for pod in pods
    ]
    return table([["POD", "ROLE", "STATUS", "RESTARTS", "AGE", "NODE", "LAST WROTE"], *rows], indent=indent)


def _last_wrote(pod: Pod) -> str:
    return f"{duration(pod.wrote_at)} ago" if pod.wrote_at else ""


def _pod_status(pod: Pod) -> Cell:
    if pod.stopped:
        return Cell("Stopping" if pod.phase == "Running" and not pod.gone_at else "Stopped")
    for container in pod.containers:
        if container.exit_code:
            return Cell(f"{container.reason or 'Error'} (exit {container.exit_code})", "red")
    if pod.gone_at and pod.phase not in ("Succeeded", "Failed"):
        return Cell("Gone")
    waiting = next((each.waiting_reason for each in pod.containers if each.waiting_reason), "")
    return Cell(waiting, "yellow") if waiting else Cell(pod.phase, _PHASE_COLOURS.get(pod.phase, "yellow"))


def event_table(events: Sequence[Event], indent: str = "") -> list[str]:
    rows = [
        [
            local_time(event.at),
            state_cell(event.state),
            Cell(event.reason, "yellow" if event.warning else None),
            (f"{event.object}: " if event.object else "")
            + event.message
            + (f" ({event.count} times)" if event.count > 1 else ""),
        ]
        for event in events
    ]
    return table([["TIME", "STATE", "REASON", "MESSAGE"], *rows], indent=indent)


def start_estimate(job: JobSummary) -> str:
    at = job.estimated_start_at
    return f"in about {duration(datetime.now(UTC), at)}" if at else ""


def pipeline_table(pipeline: Pipeline, indent: str = "") -> list[str]:
    rows = [
        [
            side,
            link.name if link.type == "job" else f"{link.type}/{link.name}",
            state_cell(link.state),
            link.condition,
        ]
        for side, links in (("before", pipeline.before), ("after", pipeline.after))
        for link in links
    ]
    return table([["COMES", "NAME", "STATE", "CONDITION"], *rows], indent=indent) if rows else []


def description(job: Job, page: str) -> list[str]:
    def ago(moment: datetime | None) -> str:
        return f"{local_time(moment)} ({duration(moment)} ago)" if moment else ""

    facts = {
        "Reason": job.reason,
        "Id": job.id,
        "Kind": f"{job.kind}, on the {job.backend} backend",
        "Owner": job.owner,
        "Resources": pairs(job.resources),
        "Metrics": pairs({name: number(value) for name, value in job.metrics.items()}),
        "Labels": pairs(job.labels),
        "Priority": job.priority,
        "Cluster": job.cluster,
        "Preemptible": job.preemptible and ("yes, and borrowing" if job.borrowed else "yes"),
        "Starts": job.queue_position and (start_estimate(job) or "unknown"),
        "Attempt": job.attempt,
        "Submitted": ago(job.created_at),
        "Started": ago(job.started_at),
        "Finished": ago(job.finished_at),
        "Duration": duration(job.started_at, job.finished_at),
        "Deadline": job.deadline_at and not job.finished and local_time(job.deadline_at),
        "Page": page,
    }
    return [status_line(job), "", *labelled(facts)]


def labelled(facts: Mapping[str, object]) -> list[str]:
    width = max(map(len, facts)) + 2
    return [f"{label + ':':{width}}{printable(str(value))}" for label, value in facts.items() if value]


def pairs(values: Mapping[str, object]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())


def section(title: str, lines: Sequence[str]) -> list[str]:
    return ["", paint(f"{title}:", bold=True), *lines] if lines else []


def finding_line(label: str, finding: Finding) -> str:
    return f"{severity(label)}: {printable(f'{finding} [{finding.code}]')}"


def findings(found: Sequence[Finding]) -> list[str]:
    return [printable(f"{INDENT}{finding} [{finding.code}]") for finding in found]


def failure(job: Job, *, with_log: bool = True) -> Iterator[str]:
    if not (first := job.failure):
        return
    facts = [f"container {first.container}" * bool(first.container), f"node {first.node}" * bool(first.node)]
    facts += [f"exit code {first.exit_code}" * (first.exit_code is not None), first.signal]
    doubt = ", though another pod may have failed first" * first.order_uncertain
    yield printable(f"{INDENT}Pod {first.pod} ({', '.join(filter(None, facts)) or 'never started'}){doubt}")
    if with_log:
        yield from (f"{INDENT}| {last_drawn(line)}" for line in first.last_lines)
    if first.hint.lower() not in job.message.lower():
        yield printable(f"{INDENT}{first.hint}")
    yield printable(f"{INDENT}Its whole log: jobsvc logs {job.name} --pod {first.pod}")


def receipt(job: Job, page: str) -> list[str]:
    if isinstance(job, DryRun):
        return _preview(job)
    held = [status_line(job)] * (job.state != "queued")
    return [f"{printable(job.kind)} {paint(job.name, bold=True)} submitted: {printable(page)}", *held]


def _preview(job: DryRun) -> list[str]:
    objects = [printable(f"{INDENT}{each['kind']} {each['metadata']['name']}") for each in job.objects]
    facts = {
        "Backend": job.backend,
        "Resources": pairs(job.resources),
        "If sent": job.message,
    }
    return [
        f"{printable(job.kind)} {paint(job.name, bold=True)} is valid (dry run: nothing was submitted)",
        *labelled(facts),
        *section("Changes", findings(job.changes)),
        *section("Objects", objects),
    ]
