"""The option `--no-skips`, with which a machine that lacks something cannot pass by skipping tests."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail every test that would be skipped")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return fail_if_skipped((yield), collector.config)


def fail_if_skipped(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("no_skips"):
        _, _, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"{reason} (not allowed with --no-skips)"
    return report
