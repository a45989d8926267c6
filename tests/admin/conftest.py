import pytest

from tests.admin.pages import Admin


@pytest.fixture
def admin(platform_admin):
    return Admin(platform_admin.user)
