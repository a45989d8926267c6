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


def pytest_collection_finish():
    collect_seldom()
