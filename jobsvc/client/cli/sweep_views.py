"""Sweeps and their trials as lines for people."""

import json
from collections.abc import Mapping, Sequence

from jobsvc.client.cli.terminal import duration, paint, paint_state, printable, state_cell, table
from jobsvc.client.cli.text_chart import number, text_chart
from jobsvc.client.cli.views import INDENT, labelled, pairs, section
from jobsvc.client.client import Client
from jobsvc.client.sweeps import Sweep, Trial, Value

LONGEST_VALUE = 40


def status_line(sweep: Sweep) -> str:
    return f"{paint(sweep.name, bold=True)} {paint_state(sweep.state)}: {printable(sweep.message)}"


def progress(sweep: Sweep) -> str:
    return f"{paint(sweep.name, bold=True)} {paint_state(sweep.state)}: {_tally(sweep)}"


def hold(sweep: Sweep) -> list[str]:
    return [status_line(sweep)] * (sweep.state == "awaiting_approval")


def receipt(sweep: Sweep, page: str) -> list[str]:
    return [f"{_title(sweep)} submitted: {printable(page)}", *hold(sweep)]


def preview(sweep: Sweep) -> list[str]:
    facts = {"Each trial": pairs(sweep.resources), "If sent": sweep.message}
    return [f"{_title(sweep)} is valid (dry run: nothing was submitted)", *labelled(facts)]


def sweep_table(sweeps: Sequence[Sweep]) -> list[str]:
    rows = [
        [
            *(sweep.name, sweep.kind, state_cell(sweep.state), sweep.owner, duration(sweep.created_at)),
            *(number(sweep.best.value if sweep.best else None), _tally(sweep)),
        ]
        for sweep in sweeps
    ]
    return table([["NAME", "KIND", "STATE", "OWNER", "AGE", "BEST", "TRIALS"], *rows], cut=True)


def report(
    client: Client, sweep: Sweep, *, limit: int, sort: str = "", state: str = "", metric: str = ""
) -> list[str]:
    trials = list(client.sweeps.trials(sweep, sort=sort, state=state, limit=limit or None))
    more = (sweep.counts.get(state, 0) if state else sweep.size) - len(trials)
    facts = {
        "Id": sweep.id,
        "Kind": sweep.kind,
        "Owner": sweep.owner,
        "Trials": f"{_tally(sweep)}; at most {sweep.max_parallel} at a time",
        "Goal": sweep.metric and f"{sweep.metric['goal']} {sweep.metric['name']}",
        "Best" if sweep.finished else "Best so far": _best(sweep),
        "Duration": duration(sweep.created_at, sweep.finished_at),
        "Page": client.sweeps.page_url(sweep),
    }
    rows = _trial_table(sweep, trials) + [f"{INDENT}and {more:,} more; --limit 0 shows all"] * (more > 0)
    lines = [status_line(sweep), "", *labelled(facts), *section("Trials", rows)]
    if sweep.metric_names or metric:
        found = client.sweeps.curves(sweep, metric=metric, sort=sort, state=state)
        curves = {each["name"]: [(x, float(y)) for x, y in each["points"]] for each in found["results"]}
        lines += section(f"{found['metric']} by {found['along']}", text_chart(curves, found["limit"]))
    return lines


def _title(sweep: Sweep) -> str:
    trials = f"{sweep.size:,} trial{'s' * (sweep.size > 1)}"
    names = printable(", ".join(sweep.parameter_names))
    return f"Sweep {paint(sweep.name, bold=True)} of {trials} over {names}, {sweep.max_parallel} at a time,"


def _tally(sweep: Sweep) -> str:
    return printable(", ".join(f"{count:,} {state}" for state, count in sweep.counts.items()))


def _best(sweep: Sweep) -> str:
    if not (sweep.best and sweep.metric):
        return ""
    point = pairs(dict(zip(sweep.parameter_names, _values(sweep, sweep.best.parameters), strict=True)))
    return f"{sweep.best.name}, with {sweep.metric['name']}={number(sweep.best.value)} at {point}"


def _values(sweep: Sweep, parameters: Mapping[str, Value]) -> list[str]:
    values = (parameters[name] for name in sweep.parameter_names)
    texts = (value if isinstance(value, str) else json.dumps(value) for value in values)
    return [text if len(text) <= LONGEST_VALUE else text[: LONGEST_VALUE - 3] + "..." for text in texts]


def _trial_table(sweep: Sweep, trials: Sequence[Trial]) -> list[str]:
    best = sweep.best.number if sweep.best else None
    rows = [
        [
            *(trial.name, state_cell(trial.state), *_values(sweep, trial.parameters)),
            *(number(trial.metrics.get(name)) for name in sweep.metric_names),
            "best" if trial.number == best else trial.message * (trial.state not in ("running", "succeeded")),
        ]
        for trial in trials
    ]
    header = ["NAME", "STATE", *sweep.parameter_names, *sweep.metric_names, "NOTE"]
    return table([header, *rows], indent=INDENT, cut=True) if rows else []
