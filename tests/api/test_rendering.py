from datetime import UTC, datetime
from decimal import Decimal
from uuid import uuid4

import pytest
from rest_framework import renderers
from rest_framework.exceptions import ErrorDetail

from api.renderers import JSONRenderer
from jobsvc.jobs.states import State


@pytest.mark.parametrize(
    "data",
    [
        None,
        {"text": 'it\'s "名前" \\ \n\x01', "state": State.QUEUED, "error": ErrorDetail("no", "code")},
        {"at": datetime(2026, 1, 2, 3, 4, 5, 6789, UTC), "id": uuid4(), 1: None},
        [Decimal("1.5"), 0.25, 2**63 - 1, True, (1, 2), {3}],
    ],
)
def test_a_response_is_byte_for_byte_what_drf_would_send(data):
    assert JSONRenderer().render(data) == renderers.JSONRenderer().render(data)
