"""Chromium, and Django's live server for the pages that need no worker."""

import shutil

import pytest
from django.core.signals import request_finished, request_started
from playwright.sync_api import sync_playwright

from sandbox.waiting import wait_for


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright keeps an event loop in this thread, which Django takes for asynchronous code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def site(live_server, transactional_db):
    """The live server's address."""
    requests = []

    def count(signal, **details):
        requests.append(1 if signal is request_started else -1)

    for signal in (request_started, request_finished):
        signal.connect(count)
    yield live_server.url
    wait_for(lambda: sum(requests) <= 0, 60, "the last requests, before the database is emptied")
