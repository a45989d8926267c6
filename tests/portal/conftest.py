import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.portal.visitor import Visitor


@pytest.fixture
def visit(tenant):
    """Logs a person in to the portal."""
    return Visitor


@pytest.fixture
def portal(visit, owner):
    return visit(owner)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright keeps an event loop in this thread, which Django takes for asynchronous code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield playwright.chromium.launch(executable_path=chromium)
