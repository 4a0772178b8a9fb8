"""Spark, and a hook: in CI a skip fails, as it would hide a consumer that is never tested."""

import os

import pytest
from programs import require


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        _file, _line, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"CI=true allows no skips. {reason}"
    return report


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    require("java", "default-jdk-headless")
    from pyspark.sql import SparkSession

    home = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.master": "local[1]",
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(home / "warehouse"),
        "spark.driver.extraJavaOptions": f"-Dderby.system.home={home}",
    }
    session = SparkSession.builder.config(map=settings).enableHiveSupport().getOrCreate()
    yield session
    session.stop()
