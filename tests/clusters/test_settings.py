"""An administrator's settings, which no job can override, cost at most an error."""

import pytest
from harness import BOOK_ROWS, Client, books, check_folder

JOIN = ["join", "--strategy", "shuffle", "--reducers", "3", "--left", "l", "--right", "r"]
JOIN += ["--left-columns", "k,n", "--right-columns", "k,x", "--engine", "hadoop", "--to", "-"]
HASHING = "org.apache.hadoop.mapred.lib.HashPartitioner"


def client_with(folder, fixed, **more):
    """A mount table makes a local folder one that only Hadoop's own commands reach."""
    (folder / "store").mkdir()
    mount = {"fs.viewfs.mounttable.m.link./s": f"file://{folder}/store"}
    return Client(folder, mount | fixed | more, final=fixed)


def write_sides(folder, last="200"):
    (folder / "l").write_text("".join(f"ké{n},\t{n}\n" for n in range(199)) + f"ké199,\t{last}\n")
    (folder / "r").write_text("".join(f"ké{n},\tx\n" for n in range(200)))


def test_a_forgiven_failure_is_still_an_error(tmp_path):
    write_sides(tmp_path, "lots")
    client = client_with(tmp_path, {"stream.non.zero.exit.is.failure": "false"})
    done = client.attempt("howdah", *JOIN, "--group", "--sum n")
    assert (done.returncode, done.stdout) == (1, "")
    assert '"lots"' in done.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("mapred.partitioner.class", HASHING),
        ("mapreduce.partition.keypartitioner.options", "-k2,2"),
        ("stream.map.output.field.separator", ","),
        ("stream.reduce.input.field.separator", ","),
        ("stream.reduce.output", "text"),
        ("mapreduce.job.reduces", "0"),
        ("mapreduce.job.reduces", "2"),
        ("mapred.combiner.class", "org.apache.hadoop.mapred.lib.FieldSelectionMapReduce"),
        ("mapred.output.format.class", "org.apache.hadoop.mapred.SequenceFileOutputFormat"),
    ],
)
def test_a_setting_gives_the_right_rows_or_an_error(name, value, tmp_path):
    write_sides(tmp_path, "199")
    done = client_with(tmp_path, {name: value}).attempt(
        "howdah", *JOIN, "--staging", "viewfs://m/s"
    )
    expected = [] if done.returncode else [f"ké{n},\t{n}\tx" for n in range(200)]
    assert sorted(done.stdout.splitlines()) == sorted(expected)
    assert not list(tmp_path.glob("store/*"))


DIRECT = """
import org.apache.hadoop.mapred.*;

/** Promotes nothing from the folders of tasks, as the committers for object stores do. */
public class Direct extends OutputCommitter {
  public void setupJob(JobContext job) {}
  public void setupTask(TaskAttemptContext task) {}
  public boolean needsTaskCommit(TaskAttemptContext task) { return false; }
  public void commitTask(TaskAttemptContext task) {}
  public void abortTask(TaskAttemptContext task) {}
}
"""


@pytest.mark.parametrize("is_final", [False, True])
def test_a_direct_committer_drops_nothing(is_final, tmp_path):
    committer = {"mapred.output.committer.class": "Direct"}
    client = client_with(tmp_path, committer if is_final else {}, **committer)
    (tmp_path / "conf/Direct.java").write_text(DIRECT)
    client.run(
        "javac", "-proc:none", "-cp", client.run("hadoop", "classpath").strip(), "conf/Direct.java"
    )
    document, rows = books(range(1, 2001))
    (tmp_path / "in.xml").write_bytes(document)
    job = ["--input", "in.xml", *BOOK_ROWS, "--split-size", "40K", "--into", "viewfs://m/s/t"]
    done = client.attempt("howdah", "convert", *job)
    if done.returncode:
        assert is_final and not list(tmp_path.glob("store/t/*"))
    else:
        check_folder(client, "viewfs://m/s/t", rows, rejects=4, least_parts=2)


def test_output_stays_plain_where_compression_is_final(tmp_path):
    client = client_with(tmp_path, {"mapreduce.output.fileoutputformat.compress": "true"})
    document, rows = books(range(1, 2001))
    (tmp_path / "in.xml").write_bytes(document)
    job = ["--input", "in.xml", *BOOK_ROWS, "--split-size", "40K", "--output", "viewfs://m/s/o"]
    check_folder(client, client.run("howdah", "convert", *job).strip(), rows, 4, least_parts=2)


@pytest.mark.parametrize("mount", ["tmp", "user/someone"])
def test_a_mount_table_as_the_default_is_staged_in_tmp_or_else_at_home(mount, tmp_path):
    settings = {
        "fs.defaultFS": "viewfs://m/",
        "fs.viewfs.mounttable.m.link./a": f"file://{tmp_path}/store",
        f"fs.viewfs.mounttable.m.link./{mount}": f"file://{tmp_path}/scratch",
    }
    client = client_with(tmp_path, {}, **settings)
    client.environment |= {"USER": "someone", "HADOOP_CLIENT_OPTS": "-verbose:gc"}
    (tmp_path / "scratch").mkdir()
    (tmp_path / "store/in").write_text("1\n2\n")
    assert client.run("howdah", "convert", "--input", "viewfs://m/a/in", "--to", "-") == "1\n2\n"
