"""Whole jobs on Hadoop's local job runner, and on the mini-cluster."""

import os
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator

from loads import FIELDS
from measure import HERE, SCRATCH, Finding, Settings, line_digest, pair, require_same, run, workload
from speed import BUSINESS_FIELDS, RECORDS, youtube_job

ORG_JSON = "20250517"


def use_hadoop() -> None:
    if "HADOOP_HOME" not in os.environ:
        home = subprocess.check_output([HERE.parent / "scripts/get-hadoop"], text=True)
        os.environ["HADOOP_HOME"] = home.strip()


def streaming(generic: str, rest: str) -> str:
    """A map-only job with the buffers, splits and threads that the driver's has."""
    return (
        'rm -rf out; "$HADOOP_HOME/bin/hadoop" jar'
        ' "$HADOOP_HOME"/share/hadoop/tools/lib/hadoop-streaming-*[0-9].jar'
        f" -D io.file.buffer.size=1048576 -D fs.local.block.size={128 << 20}"
        f" -D mapreduce.local.map.tasks.maximum=2 {generic} {rest} -numReduceTasks 0 -output out"
    )


def build_java_mapper() -> str:
    jar = f"json-{ORG_JSON}.jar"
    if not (SCRATCH / jar).exists():
        run(f"mvn -q dependency:copy -Dartifact=org.json:json:{ORG_JSON} -DoutputDirectory=.")
    class_path = f'"$("$HADOOP_HOME/bin/hadoop" classpath):{jar}"'
    run(f'javac -proc:none -cp {class_path} -d classes "$BENCH/OrgJsonMapper.java"')
    return f"{SCRATCH}/classes:{SCRATCH / jar}"


def whole_job(settings: Settings) -> Iterator[Finding]:
    use_hadoop()
    file = workload("catalog", 1000)
    ours = (
        "rm -rf ours; howdah convert --engine hadoop"
        f" --input {file} --map 'xml2json --record book' --output ours"
    )
    drain = streaming(
        r"-D stream.map.input=rawbytes -D textinputformat.record.delimiter=$'\n  <book '",
        f"-input {file} -mapper 'wc -c'",
    )
    pairs = pair(ours, drain, settings.runs, cores=2)
    case = "Hadoop job, 1 GB of catalog, against"
    cost = f"**{1 / pairs.ratio:.2f}×** its cost: {pairs}"
    yield Finding(f"{case} one that only drains", cost, "at most 1.5×", 1 / pairs.ratio <= 1.5)

    java = streaming(
        "-D 'textinputformat.record.delimiter=</book>'", f"-input {file} -mapper OrgJsonMapper"
    )
    java = f"export HADOOP_CLASSPATH='{build_java_mapper()}'; {java}"
    pairs = pair(ours, java, settings.runs, cores=2)
    run(
        "cmp <(cat ours/*/part-* | json2tsv -f book.@id,book.title,book.author | sort)"
        " <(cat out/part-* | json2tsv -f book.id,book.title,book.author | sort) && rm -r ours out"
    )
    faster = f"**{pairs.ratio:.1f}×**: {pairs}"
    yield Finding(f"{case} a Java mapper with org.json", faster, "3×", pairs.ratio >= 3)


def on_hdfs(settings: Settings) -> Iterator[Finding]:
    """In elapsed time, as the tasks are no children of ours. The mini-cluster must be up."""
    client = '"$BENCH/../scripts/cluster" run'
    if run(f"{client} true", may_fail=True).status:
        print("hdfs: skipped, as the mini-cluster is not up", file=sys.stderr)
        return
    file, folder = workload("catalog", 1000), "hdfs:///user/howdah/bench"
    copies = max(settings.megabytes // 100, 1)
    # The mini-cluster's own blocks are tiny, so that small tests have many splits. Each block that
    # is written costs a new connection to the DataNodes, so the results need the usual size too.
    blocks = "-D dfs.blocksize=128m"
    put = f"hadoop fs {blocks} -put -f {file} {folder}/in/$copy"
    upload = f"hadoop fs -mkdir -p {folder}/in && for copy in $(seq {copies}); do {put}; done"
    run(f"{client} bash -ec '{upload}' && sync", cores=2)
    drain = (
        """bash -c 'hadoop jar /opt/hadoop/share/hadoop/tools/lib/*streaming-*[0-9].jar "$@"' -"""
        f" {blocks} -D io.file.buffer.size=1048576 -D stream.map.input=rawbytes"
        r" -D textinputformat.record.delimiter=$'\n  <book '"
        f" -input {folder}/in -mapper 'wc -c' -numReduceTasks 0 -output {folder}/drain-$RANDOM"
    )
    books = "xml2json --record book"
    pipelines = {"five fields": f"{books} | json2tsv -f {FIELDS}", "all its JSON": books}
    for case, pipeline in pipelines.items():
        paths = f"--input {folder}/in --output {folder}/ours"
        ours = f"howdah convert {blocks} {paths} --map '{pipeline}'"
        pairs = pair(f"{client} {ours} >printed", f"{client} {drain}", settings.runs, cores=2)
        run(f'{client} hadoop fs -cat "$(cat printed)/part-*" >answer', cores=2)
        run(f"for _ in $(seq {copies}); do <{file} {pipeline}; done >expected")
        require_same(f"On HDFS, {case}", line_digest("answer"), line_digest("expected"))
        walls = [[cost.wall for cost in costs] for costs in (pairs.ours, pairs.theirs)]
        ratio = statistics.median(own / drained for own, drained in zip(*walls, strict=True))
        own, drained = map(statistics.median, walls)
        yield Finding(
            f"On HDFS and YARN, {copies} GB of catalog to {case}, against a job that only drains",
            f"**{ratio:.2f}×** its time: {own:.0f} s against {drained:.0f} s elapsed",
            "at most 1.5×",
            ratio <= 1.5,
        )
    run(f"{client} hadoop fs -rm -r {folder}; rm printed answer expected")


def splits(_: Settings) -> Iterator[Finding]:
    use_hadoop()
    pipelines = {kind: f"xml2json --record {name}" for kind, name in RECORDS.items()}
    for kind, pipeline in (pipelines | {"businesses": f"json2tsv -f {BUSINESS_FIELDS}"}).items():
        file = workload(kind, 200)
        job = f"howdah convert --engine hadoop --input {file} --map '{pipeline}' --split-size 8M"
        cost = run(f"rm -rf ours; {pipeline} {file} >answer && {job} --output ours", cores=2)
        require_same(kind, line_digest("ours/*/part-*"), line_digest("answer"))
        parts = sum(part.stat().st_size > 0 for part in SCRATCH.glob("ours/*/part-*"))
        yield Finding(
            f"Hadoop, 200 MB of {kind}",
            f"the pipe's records, from {parts} splits",
            "20 splits, no fallback",
            parts >= 20 and "read whole" not in cost.stderr,
        )


def shuffle(_: Settings) -> Iterator[Finding]:
    use_hadoop()
    file = workload("videos", 500)
    run(f"{youtube_job(file)} --to - >answer", cores=2)
    for reducers in (1, 7):
        job = f"{youtube_job(file)} --engine hadoop --reducers {reducers} --to - >ours.tsv"
        [shuffled] = map(int, re.findall(r"(\d+) bytes shuffled", run(job, cores=2).stderr))
        require_same(f"{reducers} reducers", line_digest("ours.tsv"), line_digest("answer"))
        yield Finding(
            f"Hadoop, join and group of 500 MB, `--reducers {reducers}`",
            f"the local engine's rows; {shuffled} bytes shuffled",
            "under 0.1% of the input",
            shuffled < 500_000,
        )
