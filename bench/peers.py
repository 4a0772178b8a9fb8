"""Each job as a user of another tool would write it, on one thread: peers.py PEER INPUT OUTPUT…

Each imports just its own library, since start-up is part of what is measured.
"""

import sys
from collections.abc import Callable
from typing import Any

BUSINESS = (
    "SELECT business_id, name, full_address, stars, attributes.WiFi, attributes.Parking.lot FROM"
)
TOTALS = (
    "SELECT c.title, sum(likes), max(likes), sum(views), max(views) FROM {videos} AS v"
    " JOIN ({categories}) AS c ON v.category_id = c.id GROUP BY c.title"
)


def xmltodict_records(source: str, target: str) -> None:
    import orjson
    import xmltodict

    with open(source, "rb") as xml, open(target, "wb", buffering=1 << 17) as out:

        def write(path: list[tuple[str, Any]], item: Any) -> bool:
            out.write(orjson.dumps({path[-1][0]: item}, option=orjson.OPT_APPEND_NEWLINE))
            return True

        xmltodict.parse(xml, item_depth=2, item_callback=write)


def xml2arrow_books(source: str, target: str) -> None:
    from pathlib import Path

    import pyarrow.parquet
    from xml2arrow import XmlToArrowParser

    pyarrow.set_cpu_count(1)
    books = XmlToArrowParser(Path(__file__).with_name("books.yaml")).parse(source)["books"]
    pyarrow.parquet.write_table(pyarrow.Table.from_batches([books]), target)


def flatterer_tables(source: str, target: str) -> None:
    import flatterer

    flatterer.flatten(source, target, parquet=True, csv=False, ndjson=True, force=True, threads=1)


def duckdb_copy(query: str, target: str) -> None:
    import duckdb

    options = "FORMAT csv, HEADER false, USE_TMP_FILE false"
    duckdb.connect(config={"threads": 1}).execute(f"COPY ({query}) TO '{target}' ({options})")


def clickhouse_write(query: str, target: str) -> None:
    import chdb

    settings = "max_threads = 1, input_format_parallel_parsing = 0"
    with open(target, "wb") as out:
        out.write(chdb.query(f"{query} SETTINGS {settings}", "TabSeparated").bytes())


def duckdb_businesses(source: str, target: str) -> None:
    columns = (
        "{business_id: 'VARCHAR', name: 'VARCHAR', full_address: 'VARCHAR', stars: 'DOUBLE',"
        " attributes: 'STRUCT(WiFi VARCHAR, Parking STRUCT(lot BOOLEAN))'}"
    )
    table = f"read_json('{source}', format = 'newline_delimited', columns = {columns})"
    duckdb_copy(f"{BUSINESS} {table}", target)


def duckdb_functions(source: str, target: str) -> None:
    columns = (
        "{business_id: 'VARCHAR', name: 'VARCHAR', city: 'VARCHAR', state: 'VARCHAR',"
        " stars: 'DECIMAL(2, 1)', latitude: 'DECIMAL(10, 7)', review_count: 'INTEGER',"
        " attributes: 'STRUCT(WiFi VARCHAR)'}"
    )
    query = (
        "SELECT business_id, upper(name), substr(city, 1, 3), round(latitude * stars, 2)"
        f" FROM read_json('{source}', format = 'newline_delimited', columns = {columns})"
        " WHERE review_count > 100 AND (state IN ('NV', 'AZ') OR attributes.WiFi IS NOT NULL)"
    )
    duckdb_copy(query, target)


def clickhouse_businesses(source: str, target: str) -> None:
    columns = (
        "business_id String, name String, full_address String, stars Nullable(Float64),"
        " attributes Tuple(WiFi Nullable(String), Parking Tuple(lot Nullable(Bool)))"
    )
    clickhouse_write(f"{BUSINESS} file('{source}', JSONEachRow, '{columns}')", target)


def duckdb_youtube(source: str, target: str) -> None:
    categories = (
        "SELECT item.id::INT AS id, item.snippet.title AS title"
        " FROM (SELECT unnest(items) AS item FROM read_json('categories.json'))"
    )
    videos = f"read_csv('{source}', header = true, delim = ',', quote = '\"', escape = '\"')"
    duckdb_copy(TOTALS.format(videos=videos, categories=categories), target)


def clickhouse_youtube(source: str, target: str) -> None:
    items = "items Array(Tuple(id String, snippet Tuple(title String)))"
    categories = (
        "SELECT toInt64(item.id) AS id, item.snippet.title AS title"
        f" FROM file('categories.json', JSONEachRow, '{items}') ARRAY JOIN items AS item"
    )
    videos = f"file('{source}', CSVWithNames, 'category_id Int64, likes Int64, views Int64')"
    clickhouse_write(TOTALS.format(videos=videos, categories=categories), target)


def duckdb_orders(source: str, target: str, users: str, query: str) -> None:
    def table(file: str, columns: str) -> str:
        return f"read_csv('{file}', header = true, columns = {{user: 'VARCHAR', {columns}}})"

    orders = table(source, "category: 'INTEGER', quantity: 'INTEGER', price: 'DECIMAL(9, 2)'")
    users = table(users, "name: 'VARCHAR', city: 'VARCHAR'")
    sums = "sum(quantity), sum(price)"
    queries = {
        "few": f"category, {sums} FROM {orders}",
        "many": f"user, {sums} FROM {orders}",
        "distinct": f"category, count(DISTINCT user) FROM {orders}",
        "join": f"city, {sums} FROM {orders} AS o JOIN {users} AS u USING (user)",
    }
    duckdb_copy(f"SELECT {queries[query]} GROUP BY 1", target)


def spark_books(source: str, target: str) -> None:
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[1]",
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    schema = (
        "_id string, title string, isbn string, price struct<_VALUE: double, _currency: string>,"
        " publisher struct<city: string>"
    )
    reader = spark.read.format("xml").options(rowTag="book", ignoreSurroundingSpaces=False)
    books = reader.schema(schema).load(source)
    books.select("_id", "title", "isbn", "price._VALUE", "publisher.city").write.parquet(
        target, "overwrite"
    )
    spark.stop()
    # The JVM's time counts only once it has been waited for. It ends when its input does.
    jvm = spark.sparkContext._gateway.proc
    jvm.stdin.close()
    jvm.wait()


def xmltodict_documents(source: str, target: str, copies: str) -> None:
    import orjson
    import xmltodict

    with open(target, "wb", buffering=1 << 17) as out:
        for _ in range(int(copies)):
            with open(source, "rb") as xml:
                out.write(orjson.dumps(xmltodict.parse(xml), option=orjson.OPT_APPEND_NEWLINE))


def duckdb_members(source: str, target: str, names: str) -> None:
    columns = ", ".join(f"\"{name}\": 'VARCHAR'" for name in names.split(","))
    duckdb_copy(
        f"FROM read_json('{source}', format = 'newline_delimited', columns = {{{columns}}})", target
    )


def duckdb_cells(source: str, target: str) -> None:
    options = "header = true, all_varchar = true, delim = ',', quote = '\"', escape = '\"'"
    duckdb_copy(f"FROM read_csv('{source}', {options})", target)


PEERS: dict[str, Callable[..., None]] = {
    "duckdb-orders": duckdb_orders,
    "spark": spark_books,
    "xmltodict-documents": xmltodict_documents,
    "duckdb-members": duckdb_members,
    "duckdb-cells": duckdb_cells,
    "xmltodict": xmltodict_records,
    "duckdb-businesses": duckdb_businesses,
    "xml2arrow": xml2arrow_books,
    "flatterer": flatterer_tables,
    "duckdb-functions": duckdb_functions,
    "clickhouse-businesses": clickhouse_businesses,
    "duckdb-youtube": duckdb_youtube,
    "clickhouse-youtube": clickhouse_youtube,
}

if __name__ == "__main__":
    PEERS[sys.argv[1]](*sys.argv[2:])
