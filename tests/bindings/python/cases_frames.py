"""Data frames, Arrow files and NetworkX. It runs alone and under mpirun; see test_package.py."""
import os
import warnings
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import duckdb
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import shoal

USERS = {"id": [7, 8, 9], "name": ["ann", "bo", None], "big": [2**62 + 1, None, 3]}
ORDERS = {"source": [7, 7, 8, 7], "target": [8, 9, 9, 8], "amount": [5.5, 20.0, 7.5, 5.5]}
EDGES = ("g.E().project('source', 'target', 'amount').by(outV().id()).by(inV().id()).by('amount')"
         ".select(values)")


@pytest.fixture
def db():
    with shoal.open(threads=2) as database:
        yield database


@pytest.fixture
def folder(db):
    """The same on all ranks. Rank 0 alone writes to it, before a call that all make."""
    return Path(db.path).parent


def rows(columns):
    return sorted(map(list, zip(*columns.values())))


@pytest.mark.parametrize("frame", [
    pa.table, pl.DataFrame, pl.LazyFrame, lambda columns: pa.table(columns).to_reader(1),
    lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    lambda columns: duckdb.from_arrow(pa.table(columns), connection=duckdb.connect())])
def test_any_table_loads_once_though_all_ranks_have_it(db, frame):
    turned = {name: np.roll(column, db.rank) for name, column in ORDERS.items()}
    db.load(vertices=frame(USERS), edges=frame(turned))
    assert sorted(db.run(EDGES)) == rows(ORDERS)
    assert db.run("g.V().order().by(id).valueMap().by(unfold())").to_list() == [
        {"name": "ann", "big": 2**62 + 1}, {"name": "bo"}, {"big": 3}]


def test_each_rank_loads_its_own_part(db, folder):
    ring = np.arange(5)  # Each column has the same values on all ranks.
    db.load(edges=pd.DataFrame({"source": ring, "target": np.roll(ring, db.rank)}))
    db.load(edges={"last": pd.DataFrame(ORDERS) if db.rank == db.ranks - 1 else None})
    db.load(edges={"few": pd.DataFrame(ORDERS)[db.rank * 3:db.rank * 3 + 3]})
    db.load(edges={"alike": pd.DataFrame(ORDERS)}, own_parts=True)
    pq.write_table(pa.table(ORDERS), folder / f"{db.rank}.parquet")
    db.load(folder / f"{db.rank}.parquet", label="file")
    assert db.run("g.E().groupCount().by(label)").to_list() == [
        {"edge": 5 * db.ranks, "last": 4, "few": min(4, 3 * db.ranks), "alike": 4 * db.ranks,
         "file": 4 * db.ranks}]


def test_page_rank_is_networkxs(db):
    graph = nx.gnm_random_graph(40, 100, seed=1, directed=True)
    db.load(vertices=pd.DataFrame({"id": list(graph)}),
            edges=nx.to_pandas_edgelist(graph)[db.rank::db.ranks])
    result = db.run("algo(page_rank).params({damping: 0.85, normalized: true, tolerance: 1e-12})")
    ranks = np.linalg.matrix_power(nx.google_matrix(graph), 256)[0]
    expected = pytest.approx(dict(zip(graph, ranks)))
    for frame in (result.to_pandas(), result.to_polars(), result.batches().read_pandas(),
                  result.to_arrow().to_pydict(), duckdb.sql("FROM result").df()):
        assert dict(zip(frame["_id"], frame["rank"])) == expected


def test_rows_go_to_the_ranks_that_were_asked_for(db):
    db.load(vertices=pa.table({"id": range(100)}))
    assert db.query("g.V().id()", ranks="first").num_rows == (0 if db.rank else 100)
    mine = db.query("g.V().id()", ranks="spread").to_arrow().rename_columns(["id"])
    db.load(vertices=mine, replace=True)
    assert sorted(db.run("g.V().id()")) == list(range(100))


def test_an_index_is_a_column_unless_it_numbers_the_rows(db):
    users = pd.DataFrame({"id": [1, 2, 3], "n": [4, 5, 6]})
    db.load(vertices=[users[2:0:-2], users[:1].set_index("id"),
                      users[1:2].set_index("id", drop=False)])
    db.load(vertices=pd.DataFrame({0: [7]}, index=["x"]), id="index")
    edges = pd.DataFrame({"source": [1], "target": [2], "w": [8]})
    db.load(edges=edges.set_index(["source", "target"]))
    assert dict(db.run("g.V().group().by(id).by(valueMap().by(unfold())).unfold()")) == {
        1: {"n": 4}, 2: {"n": 5}, 3: {"n": 6}, "x": {"0": 7}}
    assert db.run("g.V(1).outE().valueMap()").to_list() == [{"w": 8}]


@pytest.mark.parametrize("ids", [pd.RangeIndex(1, 4), pd.RangeIndex(9, -5, -5), [5, 1, 9],
                                 ["x", "y", "z"]])
def test_an_index_that_pandas_wrote_is_read_as_the_frames(db, folder, ids):
    users = pd.DataFrame({"age": [30, 40, 50]}, index=pd.Index(ids, name="user"))
    pairs = pd.DataFrame({"w": [7], "a": ids[0], "b": ids[2]}).set_index(["a", "b"])
    if db.rank == 0:
        users.to_parquet(folder / "users.parquet", row_group_size=2)
        pairs.to_parquet(folder / "pairs.parquet")
    for vertices in (folder / "users.parquet", pa.table(users)):
        db.load(vertices=vertices, edges=folder / "pairs.parquet", replace=True)
        ages = db.run("g.V().group().by(id).by(values('age').sum()).unfold()")
        assert dict(ages) == users.age.to_dict()
        assert db.run("g.V(x).outE().has('w', 7).inV().id()", x=ids[0]).to_list() == [ids[2]]


def test_a_range_that_no_longer_fits_its_rows_is_refused(db):
    table = pa.table(pd.DataFrame({"id": [7, 8, 9]}).rename_axis("row"))[1:]
    with pytest.raises(shoal.InvalidError, match='"row" only as a range for 3 rows'):
        db.load(table)
    db.load(table, ignore="row")
    assert sorted(db.run("g.V().id()")) == [8, 9]


def test_a_pattern_loads_each_file_once(db, folder):
    if db.rank == 0:
        pq.write_to_dataset(pa.table({**ORDERS, "_day": [1, 1, 2, 2]}), folder / "orders", ["_day"])
    for pattern in ("orders", "orders/**", "**/**/*.parquet"):
        db.load(folder / pattern, replace=True)
        assert sorted(db.run("g.E().values('_day')")) == [1, 1, 2, 2]


def test_columns_of_objects_come_back_to_pandas(db):
    noon, key = datetime(2024, 1, 2, 12), UUID(int=5)
    db.load(vertices=pd.DataFrame({"id": [1, 2], "at": [date(2024, 1, 1), noon], 0: 1,
                                   "key": pa.array([key.bytes, None], pa.uuid()).to_pandas(
                                       types_mapper=pd.ArrowDtype)}), ignore=[0])
    frame = db.run("g.V().order().by(id).valueMap().by(unfold())").to_pandas()
    assert frame.to_dict("list") == {"at": [datetime(2024, 1, 1), noon], "key": [key, None]}


def test_a_time_that_python_cannot_hold_is_named(db):
    db.load(vertices=pa.table({"id": [1], "until": pa.array([2**31 - 1], pa.date32())}))
    with pytest.raises(shoal.UnsupportedError, match="years 1 to 9999"):
        db.run("g.V().values('until')").to_list()


def test_types_survive_the_way_in_and_out(db):
    row = {"id": 1, "day": date(2024, 2, 29), "local": datetime(2024, 2, 29, 13, 5),
           "at": datetime(2024, 2, 29, 13, 5, tzinfo=timezone.utc), "price": Decimal("1.50"),
           "tags": ["a", "b"], "ok": True, "kind": "x"}
    db.load(vertices=pd.DataFrame([row]).astype({"kind": "category"}))
    del row["id"]
    result = db.run("g.V().valueMap().by(unfold())")
    assert result.to_list() == [row]
    assert result.to_arrow().to_pylist() == result.to_polars().to_dicts() == [row]


def test_pandas_gets_whole_integers_and_mixed_values(db):
    db.load(vertices=pa.table(USERS))
    frame = db.run("g.V().order().by(id).project('id', 'big', 'either').by(id).by('big')"
                   ".by(coalesce(values('name'), id()))").to_pandas()
    assert frame["big"].tolist() == [2**62 + 1, pd.NA, 3]
    assert frame["either"].tolist() == ["ann", "bo", 9]


def test_the_values_of_other_libraries_are_parameters(db):
    moment = pd.Timestamp("2024-02-29 13:05:00.000001")
    given = [np.int8(1), np.float32(0.5), np.bool_(True), np.array([[1], [2]]), pd.NA, pd.NaT,
             pd.Series([1, None], dtype="Int64"), pl.Series(["a"]), pa.array([2, None]), moment,
             np.array([moment, None], dtype="datetime64[ns]")]
    assert db.run("g.inject(0).constant(x)", x=given).to_list() == [[
        1, 0.5, True, [[1], [2]], None, None, [1, None], ["a"], [2, None], moment,
        [moment, None]]]
    with pytest.raises(TypeError, match="one of its columns"):
        db.run("g.V(x)", x=pd.DataFrame(USERS))


def test_a_bad_table_on_one_rank_loads_nothing_on_any(db):
    def breaks():
        yield pa.record_batch(ORDERS)
        raise RuntimeError("the source is gone")

    good = pa.table(ORDERS)
    for bad, cause in [(pd.DataFrame({"source": [1, "a"], "target": 2}), 'column "source"'),
                       (pa.table({**ORDERS, "target": [1, 2, None, 3]}), "target"),
                       (pa.RecordBatchReader.from_batches(good.schema, breaks()), "is gone")]:
        with pytest.raises(shoal.Error, match=cause):
            db.load(edges=bad if db.rank == db.ranks - 1 else good)
        assert db.run("g.V().count()").to_list() == [0]


def test_a_table_that_asks_the_database_while_it_is_loaded_is_refused(db):
    def batches():
        yield pa.record_batch(ORDERS)
        db.run("g.V()")

    with pytest.raises(shoal.Error, match="cannot use the same database"):
        db.load(pa.RecordBatchReader.from_batches(pa.table(ORDERS).schema, batches()))


@pytest.mark.parametrize("ending", ["parquet", "arrow", "arrows"])
def test_files_are_written_and_read_through_pyarrow(db, folder, ending):
    db.load(edges=pa.table(ORDERS))
    path = folder / f"edges.{ending}"
    db.run(EDGES.replace("g.", "g.with('output', path).", 1).removesuffix(".select(values)"),
           path=str(path))
    db.load(path, replace=True)
    assert sorted(db.run(EDGES)) == rows(ORDERS)


def test_a_folder_of_partitions_loads_and_a_damaged_file_does_not(db, folder):
    table = pa.table({**ORDERS, "at": [datetime(9999, 12, 31), *[datetime(2024, 1, 1)] * 3]})
    if db.rank == 0:
        pq.write_to_dataset(table.append_column("year", [[1, 1, 2, 2]]), folder / "orders",
                            ["year"], use_deprecated_int96_timestamps=True, row_group_size=1)
        pq.write_table(table, folder / "bad.parquet", write_page_checksum=True)
        chunk = pq.read_metadata(folder / "bad.parquet").row_group(0).column(2)
        with open(folder / "bad.parquet", "rb+") as file:
            file.seek(chunk.dictionary_page_offset + chunk.total_compressed_size - 1)
            file.write(b"\xee")
    db.load(f"{folder}/orders/")
    with pytest.raises(shoal.Error, match='bad.parquet.*column "amount" is damaged') as caught:
        db.load(folder / "bad.parquet")
    assert "Traceback" not in str(caught.value)
    assert sorted(db.run(EDGES)) == rows(ORDERS)
    assert db.run("g.E().values('year').sum()").to_list() == [6]
    assert db.run("g.E().values('at').max()").to_list()[0].date() == date(9999, 12, 31)
    db.export(folder / "out", format="parquet")
    db.load(folder / "out", replace=True)
    assert sorted(db.run(EDGES)) == rows(ORDERS) and os.listdir(folder / "out")


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_a_graph_of_networkx_comes_back(db, kind):
    graph = kind()
    graph.add_nodes_from([(1, {"label": "user", "id": "own", "x": 1}),
                          ("two", {"x": "text", "dc:date": "May", "~id": 2, " y": 3}), 3, "03"])
    graph.add_edges_from([(1, "two", {"source": 0.5, "label": "knows"}), (1, "two"), ("two", 1),
                          (3, 3, {"tags": ["a"]})])
    db.from_networkx(graph)
    back = db.to_networkx()
    assert type(back) is kind and dict(back.nodes(data=True)) == dict(graph.nodes(data=True))

    def edges(each):
        return sorted(repr((sorted(ends, key=str) if not each.is_directed() else ends,
                            sorted(data.items()))) for *ends, data in each.edges(data=True))
    assert edges(back) == edges(graph)


def test_a_part_of_the_graph_goes_to_networkx(db):
    db.load(edges=pa.table(ORDERS))
    assert list(db.to_networkx("g.V(ids)", ids=[8, 9]).edges(data="amount")) == [(8, 9, 7.5)]
    paths = db.to_networkx("g.V(9).inE().outV().path()")
    assert sorted(paths.edges) == [(7, 9), (8, 9)]
    assert not db.to_networkx("g.V(0)")
    with warnings.catch_warnings(action="ignore"):
        assert not db.from_networkx(nx.Graph())
    with pytest.raises(TypeError, match="relabel_nodes"):
        db.from_networkx(nx.grid_2d_graph(2, 2))
