"""HDFS and YARN with Kerberos, each with one node, and an encryption zone."""

from contextlib import ExitStack

import pytest
from harness import BOOK_ROWS, Client, await_true, books, check_folder

REALM = "HOWDAH.TEST"
SERVICE = f"hadoop/localhost@{REALM}"
KERBEROS = """
[libdefaults]
default_realm = {realm}
dns_lookup_kdc = false
dns_canonicalize_hostname = false
rdns = false
udp_preference_limit = 1
[realms]
{realm} = {{
  kdc = 127.0.0.1:18088
  kdc_listen = 127.0.0.1:18088
  kdc_tcp_listen = 127.0.0.1:18088
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
"""


def settings(folder, home, jvm):
    keytab, task = folder / "keytab", f"-Xmx256m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC {jvm}"
    classes = f"{folder}/conf,{home}/share/hadoop/common/lib/*"
    daemons = {"dfs.namenode": ".kerberos", "dfs.datanode": ".kerberos"}
    daemons |= {"yarn.resourcemanager": "", "yarn.nodemanager": ""}
    return {
        **{f"{daemon}{kind}.principal": SERVICE for daemon, kind in daemons.items()},
        **{f"{daemon}.keytab{'.file' * bool(kind)}": keytab for daemon, kind in daemons.items()},
        "dfs.web.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
        "dfs.web.authentication.kerberos.keytab": keytab,
        "hadoop.security.authentication": "kerberos",
        "hadoop.security.key.provider.path": f"jceks://file{folder}/keys.jceks",
        "hadoop.http.authentication.signature.secret.file": keytab,
        "fs.defaultFS": "hdfs://localhost:18020",
        "dfs.replication": 1,
        "dfs.block.access.token.enable": "true",
        "dfs.data.transfer.protection": "authentication",
        "ignore.secure.ports.for.testing": "true",
        "mapreduce.framework.name": "yarn",
        "mapreduce.application.classpath": classes,
        "mapreduce.map.java.opts": task,
        "yarn.application.classpath": classes,
        "yarn.app.mapreduce.am.command-opts": f"{task} --add-opens=java.base/java.lang=ALL-UNNAMED",
        "yarn.app.mapreduce.am.resource.mb": 2048,
        "yarn.app.mapreduce.am.staging-dir": "/user",
        "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": 200,
        "yarn.resourcemanager.hostname": "localhost",
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
        "yarn.scheduler.capacity.root.queues": "default",
        "yarn.scheduler.capacity.root.default.capacity": 100,
        "yarn.nodemanager.aux-services": "mapreduce_shuffle",
        "yarn.nodemanager.hostname": "localhost",
        "yarn.nodemanager.resource.memory-mb": 4096,
        "yarn.nodemanager.log-dirs": folder / "logs",
        "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
        # YARN's usual limits on memory stay on, and they count a task's own JVM for files.
        "mapreduce.map.memory.mb": 1024,
    }


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kerberos")
    conf = folder / "krb5.conf"
    conf.write_text(KERBEROS.format(realm=REALM, folder=folder))
    jvm = f"-Djava.security.krb5.conf={conf} -XX:CompressedClassSpaceSize=64m"
    jvm += " -XX:ReservedCodeCacheSize=32m"
    variables = {"KRB5_CONFIG": conf, "KRB5_KDC_PROFILE": conf, "KRB5CCNAME": folder / "ticket"}
    variables |= {"HADOOP_OPTS": f"{jvm} -XX:TieredStopAtLevel=1", "USER": "alice"}
    client = Client(folder, settings(folder, Client(folder, {}).home, jvm), **variables)
    client.run("kdb5_util", "create", "-s", "-P", "test")
    for principal in [SERVICE, f"HTTP/localhost@{REALM}", "alice"]:
        client.run("kadmin.local", "addprinc", "-randkey", principal)
        client.run("kadmin.local", "ktadd", "-k", "keytab", principal)
    with ExitStack() as servers:
        servers.enter_context(client.serving("kdc", 18088, "krb5kdc", "-n"))
        client.run("kinit", "-k", "-t", "keytab", SERVICE)
        client.run("hadoop", "key", "create", "zone")
        client.run("hdfs", "namenode", "-format", "-force")
        for port, *command in [
            (18020, "hdfs", "namenode"),
            (9867, "hdfs", "datanode"),
            (8032, "yarn", "resourcemanager"),
            (8042, "yarn", "nodemanager"),
        ]:
            servers.enter_context(client.serving(command[1], port, *command))
        await_true(lambda: "Total Nodes:1" in client.run("yarn", "node", "-list"), "the node")
        client.fs("-mkdir", "-p", "/user/alice", "/user/history", "/secret")
        client.run("hdfs", "crypto", "-createZone", "-keyName", "zone", "-path", "/secret")
        client.fs("-chown", "alice", "/user/alice", "/user/history", "/secret")
        client.run("kinit", "-k", "-t", "keytab", "alice")
        yield client


def test_a_split_job_with_rejects_runs_as_the_user(client):
    document, rows = books(range(1, 4001))
    client.fs("-put", "-", "/user/alice/in.xml", stdin=document)
    job = ["--input", "hdfs:///user/alice/in.xml", *BOOK_ROWS, "--split-size", "64K"]
    folder = client.run("howdah", "convert", *job, "--output", "hdfs:///user/alice/out").strip()
    check_folder(client, folder, rows, rejects=8, least_parts=3)
    assert set(client.fs("-stat", "%u", f"{folder}/*").split()) == {"alice"}


def test_a_task_s_own_message_comes_through_where_there_is_no_tmp(client):
    client.fs("-put", "-", "/user/alice/bad.xml", stdin=books(range(499, 502))[0])
    job = ["--input", "hdfs:///user/alice/bad.xml", *BOOK_ROWS[:2], "--to", "-"]
    done = client.attempt("howdah", "convert", *job, "-D", "mapreduce.map.maxattempts=1")
    assert done.returncode == 1, done.stderr
    assert "xml2json: hdfs:///user/alice/bad.xml:6" in done.stderr


def test_data_of_an_encryption_zone_is_staged_in_it(client):
    document, rows = books(range(1, 100))
    client.fs("-put", "-", "/secret/in.xml", stdin=document)
    job = ["howdah", "convert", "--input", "hdfs:///secret/in.xml", *BOOK_ROWS, "--to", "-"]
    assert "-output hdfs:///secret/.howdah-" in client.run(*job, "--dry-run")
    assert client.run(*job).splitlines() == rows
