"""A local Spark with Hive's catalogue, as a fixture."""

import pytest
from programs import require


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
