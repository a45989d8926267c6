import pytest

from jobsvc.specs.readable import number, percent, share, size
from jobsvc.utilisation.figures import advise
from jobsvc.utilisation.tallies import with_reading
from tests.utilisation.running import GIB, running_pod

FITTING = {"cpu_cores": 7, "memory_bytes": 50 * GIB, "gpu_percent": 90, "busy_gpus": 8}
SMALL = {"memory_bytes": 3 * GIB}


def measured(changes, readings=3):
    tallies = {}
    for _ in range(readings):
        tallies = with_reading(tallies, FITTING | changes)
    return running_pod("p", role="worker", cpus=8, memory_bytes=64 * GIB, gpus=8), tallies


@pytest.mark.parametrize(
    ("pods", "expected"),
    [
        pytest.param([measured({})], None, id="it fits"),
        pytest.param([measured(SMALL)], "Pod p peaked at 3 of 64 GiB", id="spare memory"),
        pytest.param([measured({"memory_bytes": 70 * GIB})], "evicts it first", id="too little memory"),
        pytest.param([measured({"cpu_cores": 0.25})], "peaked at 0.25 of 8 CPU cores", id="spare cpu"),
        pytest.param([measured({"cpu_cores": 20})], "used 20 of 8 CPU cores", id="too little cpu"),
        pytest.param(
            [measured({"busy_gpus": 1, "gpu_percent": 12})], "used 1 of its 8 GPUs", id="one process"
        ),
        pytest.param([measured({"gpu_percent": 12})], "were 12% busy", id="starved gpus"),
        pytest.param([measured(SMALL)] * 2, "The busiest worker pod peaked at 3", id="a role"),
        pytest.param([measured(SMALL), measured({})], None, id="one of the role needs it"),
        pytest.param([measured(SMALL), measured({}, 0)], None, id="one of the role is unknown"),
        pytest.param([measured(SMALL, 2)], None, id="it has only begun"),
    ],
)
def test_advice(pods, expected):
    messages = [each.message for each in advise(pods)]

    assert [expected in message for message in messages] == ([True] if expected else [])


@pytest.mark.parametrize(
    ("write", "used", "requested", "text"),
    [
        (size, 3 * GIB, 64 * GIB, "3 of 64 GiB"),
        (size, GIB / 2, 64 * GIB, "512 MiB of 64 GiB"),
        (size, None, GIB, "unknown of 1 GiB"),
        (size, 0, None, "0 B"),
        (number, 0.256, 0.5, "0.26 of 0.5"),
        (percent, None, 100, "unknown"),
        (percent, 0, 100, "0%"),
    ],
)
def test_amounts_as_people_read_them(write, used, requested, text):
    assert share(write, used, requested) == text
