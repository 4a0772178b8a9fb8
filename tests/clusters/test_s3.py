"""Loads from and to S3, which SeaweedFS serves."""

import json
import os
import re

import pytest
from harness import BOOK_ROWS, Client, await_true, books, check_folder

ENDPOINT = "http://127.0.0.1:18333"
SETTINGS = {
    "fs.s3a.endpoint": ENDPOINT,
    "fs.s3a.endpoint.region": "us-east-1",
    "fs.s3a.path.style.access": "true",
    "fs.s3a.cross.region.access.enabled": "false",
    "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    "fs.s3a.access.key": "test",
    "fs.s3a.secret.key": "test-secret",
    "fs.s3a.block.size": "64K",
}


def request(client, target, *options):
    signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", "test:test-secret"]
    signed += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    url = f"{ENDPOINT}/{target}"
    return client.attempt("curl", "--noproxy", "*", "--fail", *signed, *options, url)


def put(client, key, content=b""):
    (client.folder / "object").write_bytes(content)
    sent = ["--request", "PUT", "--data-binary", "@object", "-H", "Content-Type: text/plain"]
    return request(client, key, *sent).returncode == 0


def objects(client):
    """Ask the store itself, as SeaweedFS shows Hadoop emptied folders that S3 would not have."""
    listing = request(client, "lake?list-type=2").stdout
    assert "<IsTruncated>false<" in listing
    return re.findall("<Key>([^<]*)</Key>", listing)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s3")
    client = Client(folder, SETTINGS, HADOOP_CLASSPATH=f"{os.environ['S3_JARS']}/*")
    keys = [{"accessKey": "test", "secretKey": "test-secret"}]
    identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    (folder / "data").mkdir()
    weed = "weed server -dir=data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -s3"
    weed += " -s3.port=18333 -s3.port.iceberg=0 -s3.config=s3.json -master.volumeSizeLimitMB=64"
    with client.serving("weed", 18333, *weed.split(), "-volume.max=30"):
        await_true(lambda: put(client, "lake"), "the bucket")
        await_true(lambda: put(client, "lake/probe", b"1"), "a volume")
        yield client


def test_a_split_load_is_appended_to_and_replaced(client):
    (monday, first), (tuesday, second) = books(range(1, 4001)), books(range(4001, 5001))
    load = ["howdah", "convert", *BOOK_ROWS, "--into", "s3a://lake/table", "--input"]
    assert put(client, "lake/landing/monday.xml", monday)
    client.run(*load, "s3a://lake/landing", "--append")
    check_folder(client, "s3a://lake/table", first, rejects=8, least_parts=3)

    assert put(client, "lake/landing/tuesday.xml", tuesday)
    for _ in range(2):
        client.run(*load, "s3a://lake/landing", "--append")
    check_folder(client, "s3a://lake/table", first + second, rejects=10, least_parts=4)

    client.run(*load, "s3a://lake/landing/tuesday.xml", "--overwrite")
    check_folder(client, "s3a://lake/table", second, rejects=2, least_parts=1)
    stored = objects(client)
    assert "table/_manifest.json" in stored
    assert [key for key in stored if ".howdah" in key] == []


def test_a_job_that_is_staged_elsewhere_is_marked_after_its_parts(client):
    document, rows = books(range(1, 1001))
    assert put(client, "lake/one.xml", document)
    (client.folder / "stage").mkdir()
    staging = ["-D", f"fs.viewfs.mounttable.m.link./s=file://{client.folder}/stage"]
    staging += ["--staging", "viewfs://m/s"]
    job = ["--input", "s3a://lake/one.xml", *BOOK_ROWS, "--output", "s3a://lake/runs", *staging]
    folder = client.run("howdah", "convert", *job).strip()
    check_folder(client, folder, rows, rejects=2, least_parts=1)
    mark, part = map(
        int, client.fs("-stat", "%Y", f"{folder}/_SUCCESS", f"{folder}/part-*").split()
    )
    assert mark >= part


def test_a_name_with_a_colon_is_read(client):
    (large, first), (small, second) = books(range(1, 3001)), books(range(3001, 3100))
    assert put(client, "lake/hours/2024-05-01T10%3A00.xml", large)
    assert put(client, "lake/hours/11%3A00.xml", small)
    job = ["--input", "s3a://lake/hours", *BOOK_ROWS, "--to", "-"]
    assert sorted(client.run("howdah", "convert", *job).splitlines()) == first + second
