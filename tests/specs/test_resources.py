from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobsvc.specs.quantities import format_quantity, parse_quantity
from jobsvc.specs.resources import format_resources, job_requests, pod_requests
from tests.specs.builders import GONE, MASTER, check, edited


@pytest.mark.parametrize(
    ("written", "amount"),
    [
        ("500m", "0.5"),
        (0.1, "0.1"),
        ("1.5Ki", "1536"),
        ("1k", "1000"),
        ("1E", "1e18"),
        ("1E3", "1000"),
        ("+.5", "0.5"),
        ("1e-12", "1e-9"),
    ],
)
def test_quantities(written, amount):
    assert parse_quantity(written) == Decimal(amount)


@pytest.mark.parametrize(
    "written", ["1K", "1_0", "NaN", "-1", "", "1 Gi", "1gi", "1\n", "٣", True, "9Ei", "1e999999999"]
)
def test_not_quantities(written):
    with pytest.raises(ValueError, match=r"quantity|larger"):
        parse_quantity(written)


@settings(derandomize=True, deadline=None)
@given(
    st.decimals(0, 10**15, places=9) | st.integers(0, 2**20).map(lambda n: Decimal(n * 1024)), st.booleans()
)
def test_formatting_loses_nothing(amount, in_bytes):
    assert parse_quantity(format_quantity(amount, in_bytes=in_bytes)) == amount


def asks(cpu, **more):
    return {"resources": {"requests": {"cpu": cpu}}, **more}


SIDECAR = asks(1, restartPolicy="Always")
PODS = {
    "containers-add-up": ({"containers": [asks(1), asks("500m")]}, "1500m"),
    "a-limit-stands-in": ({"containers": [{"resources": {"limits": {"cpu": 3}}}]}, "3"),
    "a-request-wins": ({"containers": [{"resources": {"limits": {"cpu": 3}, "requests": {"cpu": 0}}}]}, "0"),
    "the-largest-init": ({"initContainers": [asks(4), asks(3)], "containers": [asks(2)]}, "4"),
    "a-sidecar-stays": ({"initContainers": [SIDECAR], "containers": [asks(2)]}, "3"),
    "init-after-a-sidecar": ({"initContainers": [SIDECAR, asks(4)], "containers": [asks(2)]}, "5"),
    "init-before-a-sidecar": ({"initContainers": [asks(4), SIDECAR], "containers": [asks(2)]}, "4"),
    "overhead": ({"containers": [asks(1)], "overhead": {"cpu": "250m"}}, "1250m"),
    "pod-request": ({"containers": [asks(1)], **asks(6)}, "6"),
    "pod-limit-alone": ({"containers": [{}], "resources": {"limits": {"cpu": 6}}}, "6"),
    "pod-limit-over-requests": ({"containers": [asks(1)], "resources": {"limits": {"cpu": 6}}}, "1"),
}


@pytest.mark.parametrize(("spec", "cpu"), PODS.values(), ids=PODS)
def test_a_pod_is_counted_as_kubernetes_counts_it(spec, cpu):
    assert format_resources(pod_requests(spec)) == {"cpu": cpu}


def test_an_elastic_job_counts_at_its_largest():
    plan = check(edited({MASTER: GONE, "spec.elasticPolicy": {"minReplicas": 1, "maxReplicas": 250}})).plan
    assert format_resources(job_requests(plan)) == {
        "cpu": "1000",
        "memory": "2000Gi",
        "nvidia.com/gpu": "500",
    }
