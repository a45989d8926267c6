pytest_plugins = [
    "tests.stack_fixtures",
    "tests.tenant_fixtures",
    "tests.team",
    "tests.bench",
    "tests.browser_fixtures",
    "tests.no_skips",
]
