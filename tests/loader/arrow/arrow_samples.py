"""Writes the files of test_arrow_import.py into the current folder."""
import datetime as dt
import os
import random
import uuid
from decimal import Decimal

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

MOMENT = dt.datetime(2024, 7, 1, 12, 30, 15, 250000)


def write(name, columns, **how):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    pq.write_table(pa.table(columns), name, **how)


def write_ipc(name, table, opener=pa.ipc.new_file, rows=None, **how):
    with opener(name, table.schema, **how) as writer:
        writer.write_table(table, rows)


def typed(value, kind):
    """A column of two rows, of which the second is null."""
    return pa.array([value, None], kind)


TYPES = {
    "id": [1, 2],
    "bool": typed(True, pa.bool_()),
    "int8": typed(-8, pa.int8()),
    "int16": typed(-16, pa.int16()),
    "int32": typed(-32, pa.int32()),
    "int64": typed(-2**63, pa.int64()),
    "uint8": typed(255, pa.uint8()),
    "uint16": typed(65535, pa.uint16()),
    "uint32": typed(2**32 - 1, pa.uint32()),
    "uint64": typed(2**64 - 1, pa.uint64()),
    "half": typed(-1.5, pa.float32()).cast(pa.float16()),
    "float": typed(0.25, pa.float32()),
    "double": typed(0.1, pa.float64()),
    "decimal": typed(Decimal("-0.050"), pa.decimal128(9, 3)),
    "wide": typed(Decimal("9" * 70 + ".25"), pa.decimal256(76, 2)),
    "day": typed(dt.date(1969, 12, 31), pa.date32()),
    "seconds": typed(dt.datetime(1900, 1, 1, 0, 0, 1), pa.timestamp("s")),
    "milli": typed(MOMENT, pa.timestamp("ms", "UTC")),
    "micro": typed(-1, pa.timestamp("us")),
    "nano": typed(1, pa.timestamp("ns")),
    "zoned": typed(MOMENT, pa.timestamp("us", "Europe/Oslo")),
    "text": typed("Zoë", pa.string()),
    "empty": typed("", pa.large_string()),
    "digits": typed("007", pa.string()),
    "category": typed("red", pa.string()).dictionary_encode(),
    "uuid": typed(uuid.UUID(int=0x0123456789ABCDEF0123456789ABCDEF).bytes, pa.uuid()),
    "list": typed([1, None, 3], pa.list_(pa.int64())),
    "none": typed([], pa.large_list(pa.string())),
    "struct": typed({"a": 1, "b": ["x"]}, None),
    "map": typed([(1, "one")], pa.map_(pa.int64(), pa.string())),
    "null": pa.nulls(2),
}

IPC_TYPES = {
    "id": [1, 2],
    "view": typed("longer than twelve bytes", pa.string_view()),
    "short": typed("short", pa.string_view()),
    "fixed": typed([1.0, 2.0], pa.list_(pa.float64(), 2)),
    "listed": typed([7], pa.list_view(pa.int64())),
    "runs": pa.RunEndEncodedArray.from_arrays([1, 2], ["run", None]),
    "union": pa.UnionArray.from_dense(pa.array([1, 0], pa.int8()), pa.array([0, 0], pa.int32()),
                                      [pa.array([None], pa.int64()), pa.array(["member"])]),
    "small": typed(Decimal("1.5"), pa.decimal32(3, 1)),
    "hundreds": typed(Decimal("1200"), pa.decimal128(4, -2)),
    "date64": typed(dt.date(2024, 2, 29), pa.date64()),
}


def write_types():
    write("types.parquet", TYPES)
    write_ipc("types.feather", pa.table(TYPES), options=pa.ipc.IpcWriteOptions(compression="lz4"))
    write_ipc("ipc.arrow", pa.table(IPC_TYPES), pa.ipc.new_stream)
    times = [dt.datetime(1, 1, 1), dt.datetime(9999, 12, 31, 23, 59, 59, 999999)]
    old = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    write("int96/far.parquet", {"id": [1, 2], "at": times}, **old)
    write("int96/near.parquet", {"id": [3], "at": pa.array([7], pa.timestamp("ns"))}, **old)
    duckdb.sql("""copy (select 1::ubigint id, 12.50::decimal(18, 2) price, date '2024-02-29' "day",
        timestamptz '2024-07-01 12:00:00+02' "at", [1, 2] as list, {'k': 'v'} as "struct",
        '00000000-0000-0000-0000-00000000000f'::uuid as uuid, 'b'::enum('a', 'b') letter)
        to 'duckdb.parquet'""")


def write_graph():
    """The same graph in each layout, and as CSV."""
    draw = random.Random(1)
    names = [f"n{i}" if i % 3 else str(i) for i in range(40)]
    vertices = pa.table({
        "id": names, "~label": [draw.choice(["a", "b", "a;b", None]) for _ in names],
        "age": [draw.choice([None, draw.randrange(90)]) for _ in names]})
    edges = pa.table({
        "source": draw.choices(names, k=300), "target": draw.choices(names, k=300),
        "weight": [draw.random() for _ in range(300)],
        "note": draw.choices([None, "é", "a note that is longer than thirty-two bytes"], k=300),
        "year": draw.choices([2023, 2024, None], k=300), "kind": draw.choices(["x/y", "z"], k=300)})
    for name, table in {"vertices": vertices, "edges": edges}.items():
        pa.csv.write_csv(table, f"{name}.csv")
        write_ipc(f"{name}.arrow", table, rows=17)
        write_ipc(f"{name}.arrows", table, pa.ipc.new_stream, rows=17)
        pq.write_table(table, f"{name}.parquet", row_group_size=23)
    codecs = ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]
    write("codecs/part-0.parquet", edges.slice(0, 0))
    for i, codec in enumerate(codecs):
        write(f"codecs/part-{i + 1}.{codec}", edges.slice(50 * i, 50), compression=codec,
              data_page_version=f"{1 + i % 2}.0")
    open("codecs/_SUCCESS", "w").close()
    pq.write_to_dataset(edges, "hive", partition_cols=["year", "kind"])
    duckdb.sql("copy edges to 'hive-duckdb' (format parquet, partition_by (year, kind))")


def write_headers():
    write("users.parquet", {"user": pa.array([1, 2], pa.int32()), "name": ["ann", "bo"]})
    write("ratings.parquet", {"user": [1, 2], "movie": [2, 2], "stars": [5, 4]})
    write("links.parquet", {"fromAccount": [1], "toAccount": [2], "Type": ["Undirected"]})
    write("neo4j.parquet", {"key:ID(P)": ["a"], ":LABEL": [["X", "Y"]], "n:int": [3],
                            "tags:string[]": [["s", "t"]], "odd:Int:Any": ["kept"]})
    frame = pd.DataFrame({"src": [1.0, 2.0, None, 4.5, 2.0**60], "dst": [2, 3, 4, 5, 6]})
    frame.to_parquet("gaps.parquet", row_group_size=2)


def write_faults():
    write("binary.parquet", {"id": [1], "blob": [b"text"]})
    write("duration.parquet", {"id": [1], "took": [[dt.timedelta(1)]]})
    write("twice.parquet", pa.table([[1], [2], [3]], ["id", "a", "a"]))
    bad = pa.array([b"ok", b"\xc3", b"\xa9"]).view(pa.string())
    write("latin.parquet", {"id": [1, 2, 3], "name": bad})
    write("flipped.parquet", {"id": range(100), "name": [f"name {i:03}" for i in range(100)]},
          compression="none", write_page_checksum=True, write_statistics=False)
    content = open("flipped.parquet", "rb").read()
    open("flipped.parquet", "wb").write(content.replace(b"name 050", b"name 051"))
    open("cut.parquet", "wb").write(content[:-20])
    open("nothing.parquet", "wb").close()
    write("delta/part-0.parquet", {"id": [1]})
    os.mkdir("delta/_delta_log")


write_types()
write_graph()
write_headers()
write_faults()
