import signal

from jobsvc.garbage import collect_seldom

pytest_plugins = [
    "tests.stack_fixtures",
    "tests.tenant_fixtures",
    "tests.release_fixtures",
    "tests.team",
    "tests.bench",
    "tests.browser_fixtures",
    "tests.no_skips",
    "tests.quick_flush",
]


def pytest_sessionstart():
    # A run that was started in the background ignores SIGINT, and so would every command in it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    collect_seldom()
