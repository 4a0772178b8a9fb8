"""Makes a skip a failure in CI, where it would hide a consumer that is never tested."""

import os

import pytest

pytest_plugins = ["spark_session"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        _file, _line, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"CI=true allows no skips. {reason}"
    return report
