import pytest

from jobsvc.specs.status.occupancy import seconds_by_day
from jobsvc.specs.status.pods import Run
from tests.specs.attempts import at, container, pod, stamp

NOW, DAY = 1000, 86400


def run(start, end=None):
    return Run(started_at=stamp(start), finished_at=stamp(end) if end else "")


def ran(*containers, phase="Running", **fields):
    return pod("worker-0", *containers, phase=phase, accepted_at=stamp(5), **fields)


CASES = {
    "still pulling its image": (ran(container(), phase="Pending"), []),
    "could not start": (ran(container(run=Run(finished_at=stamp(9))), phase="Failed"), []),
    "running": (ran(container(run=run(10))), [990]),
    "ended, and deleted later": (ran(container(run=run(10, 70)), phase="Succeeded", gone_at=at(500)), [60]),
    "from an init container to the last to end": (
        ran(
            container("fetch", init=True, run=run(10, 20)),
            container(run=run(25, 50)),
            container("b", run=run(25, 70)),
            phase="Succeeded",
        ),
        [60],
    ),
    "held through a restart": (
        ran(container(restarts=1, previous_run=run(10, 20), run=run(30, 70)), phase="Succeeded"),
        [60],
    ),
    "its first run is forgotten": (
        ran(container(restarts=2, previous_run=run(30, 40), run=run(60, 70)), phase="Succeeded"),
        [65],
    ),
    "vanished while running": (ran(container(run=run(10)), gone_at=at(70)), [60]),
    "lost with its node": (ran(container(run=run(10)), phase="Failed", disrupted_at=stamp(70)), [60]),
    "over two midnights": (ran(container(run=run(-10, DAY + 20)), phase="Succeeded"), [10, DAY, 20]),
    "on a node whose clock is ahead": (ran(container(run=run(NOW + 5))), []),
}


@pytest.mark.parametrize(("seen", "seconds"), CASES.values(), ids=CASES)
def test_the_seconds_that_a_pod_held_its_resources(seen, seconds):
    by_day = dict(seconds_by_day(seen, at(NOW)))

    assert list(by_day.values()) == seconds
    assert [(day - min(by_day)).days for day in by_day] == list(range(len(seconds)))
