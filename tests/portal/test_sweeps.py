import math
import re

import pytest

from jobsvc.jobs.models import Job
from jobsvc.portal.line_chart import Line, line_chart
from jobsvc.sweeps.models import Sweep
from tests.manifests import BUSYBOX, pytorch_job
from tests.portal.visitor import Html, text_of
from tests.queries import queries_of
from tests.sweeps.playing import Playing

MARKUP = "<img src=x onerror=alert(1)>"
FORM = {
    "name": "lr",
    "job": f"form: pytorch\r\nimage: {BUSYBOX}\r\ncommand: ls\r\n",
    "max_parallel": 2,
    "goal": "minimize",
}


def test_the_page_names_the_best_sorts_and_draws_without_the_outlier(owner, portal):
    sweep = Playing(owner, parameters={"NOTE": ["b", MARKUP, "a"]})
    job = sweep.job(1)
    for number, losses in enumerate([(1, 0.5), (1, 0.25), (1, 1e30, math.nan)]):
        sweep.end(number, *losses)

    page = Html(portal.get(sweep.path))

    assert f"0.25 lr-1 at NOTE={MARKUP}" in page.text
    assert "x" not in page.values("src")
    assert [path for path in page.values("d") if path.endswith("h0")] == [
        "M0,0h0",
        "M0,0 50,62.5h0",
        "M0,0 50,93.75h0",
    ]
    by_note = Html(portal.get(f"{sweep.path}?sort=-NOTE"))
    assert [id for id in by_note.values("id") if id.startswith("trial-")] == ["trial-0", "trial-2", "trial-1"]
    assert re.search(r"loss by the order of its values\s*0\.25", text_of(portal.get(f"jobs/{job.id}")))
    assert re.search(r"lr-0 Succeeded 0\.5 .* lr-1 Succeeded 0\.25", text_of(portal.get("jobs?sort=-loss")))


def test_a_large_sweeps_page_takes_the_statements_of_a_small_ones(owner, portal):
    small, large = Playing(owner, indexes="0-99"), Playing(owner, name="large", indexes="0-9999")
    portal.get(small.path)

    assert len(queries_of(portal.get, large.path)) == len(queries_of(portal.get, small.path))
    assert "large-9999" in text_of(portal.get(f"{large.path}?cursor=9950"))


@pytest.mark.parametrize(
    ("way", "points"),
    [("parameters", "A=1,2\r\n\r\nB=3"), ("points", "A\tB\r\n1\t3\r\n2\t3"), ("indexes", "1-2")],
)
def test_the_form_makes_a_sweep(portal, way, points):
    response = portal.post("sweeps/new", FORM | {"way": way, "points": points, "metric": "loss"})

    assert "2 trials of a PyTorchJob, 2 at a time" in text_of(response)
    assert Sweep.objects.get().metric_names == ["loss"]


def test_a_refused_form_keeps_what_was_typed(portal):
    text = text_of(portal.post("sweeps/new", FORM | {"way": "points", "points": "A;B\r\n0,1;2"}))

    assert ('line 2 has "0,1" for A' in text, "A;B 0,1;2" in text, BUSYBOX in text) == (True, True, True)


def test_an_approver_finds_a_held_sweep(owner, member, visit, tenant):
    tenant.approval_rules.create(name="all")
    sweep, approver = Playing(owner, indexes="0-99", max_parallel=3), visit(member("approver"))

    text = text_of(approver.get("approvals"))
    assert ("Approvals 1" in text, "3 at a time" in text, "Nothing to approve" in text) == (True, True, False)
    approver.post(f"{sweep.path}/approve")
    assert sweep["state"] == "running"


def test_selected_jobs_are_suspended_and_resumed(owner, portal):
    chosen = {"job": ",".join(owner.submit(pytorch_job(name))["id"] for name in "ab")}

    assert "Suspended 2 jobs." in text_of(portal.post("jobs/suspend", chosen))
    assert "Resumed 2 jobs." in text_of(portal.post("jobs/resume", chosen))
    assert {job.state for job in Job.objects.all()} == {"queued"}


@pytest.mark.parametrize("ys", [[0], [5, 5], [-1e299, 1e299], [1e-320, 2e-320], [1, 1 + 1e-15], [1e308, 3]])
def test_a_chart_keeps_any_values_within_its_box(ys):
    chart = line_chart([Line("loss", list(enumerate(ys)))])

    places = [float(each) for each in re.findall(r"-?[\d.]+", chart.lines[0].path.removesuffix("h0"))]
    assert places
    assert all(0 <= place <= 100 for place in places)
    assert 2 <= len(chart.y_ticks) <= 7


@pytest.mark.parametrize("steps", [[1], [1, 2], [0, 1, 2, 3]])
def test_a_short_curve_has_ticks_at_whole_steps(steps):
    chart = line_chart([Line("loss", [(step, 0.5) for step in steps])])

    assert [label for label, _ in chart.x_ticks] == list(map(str, steps))
