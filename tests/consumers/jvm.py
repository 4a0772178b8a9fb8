"""Runs the programs in java/, each with the jars of its profile in pom.xml."""

import os
import shutil
import tempfile
import zlib
from pathlib import Path

from programs import require, run

HERE = Path(__file__).parent
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


def jars(profile):
    pom = HERE / "pom.xml"
    cache = Path(os.environ["HOWDAH_CACHE"])
    folder = cache / f"consumers-{profile}-{zlib.crc32(pom.read_bytes())}"
    if not folder.is_dir():
        maven = require("mvn", "maven")
        with tempfile.TemporaryDirectory(dir=cache, prefix="staging.") as staging:
            # Maven writes target/ beside its pom, which must not happen in the checkout.
            shutil.copy(pom, staging)
            settings = [f"-P{profile}", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
            run(maven, "--batch-mode", "--quiet", *settings, COPY_JARS, cwd=staging)
            Path(staging, "jars").rename(folder)
    return folder


def run_java(program, profile, *arguments, stdin=b""):
    # Running a source file takes the compiler, which a JRE lacks.
    java = Path(require("javac", "default-jdk-headless")).resolve().with_name("java")
    # These runs are too short for the optimising compiler to pay.
    options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", jars(profile) / "*"]
    # Hive's own launcher opens this package too.
    options.append("--add-opens=java.base/java.net=ALL-UNNAMED")
    return run(java, *options, HERE / "java" / f"{program}.java", *arguments, stdin=stdin)
