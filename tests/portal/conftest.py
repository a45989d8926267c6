import pytest

from tests.portal.visitor import Visitor


@pytest.fixture
def visit(tenant):
    """Logs a person in to the portal."""
    return Visitor


@pytest.fixture
def portal(visit, owner):
    return visit(owner)
