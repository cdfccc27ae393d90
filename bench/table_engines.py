"""The timed parts of bench/tables, run by a Python that has the packages of all engines.

    python -m bench.table_engines TASK FOLDER THREADS

A task prints its seconds as JSON, and fails if its answer is wrong. `write_inputs` comes first.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas
import pyarrow
import pyarrow.csv
import pyarrow.parquet

from bench import BenchmarkError

Seconds = dict[str, float]

SEED = 1
CATEGORIES = 1000
DAMPING = 0.85
TOLERANCE = 1e-7  # Of the sum of an iteration's changes.
MOST_ERROR = 1e-6  # Of the sum of the differences from the reference.

ROWS = ("g.E().project('source', 'target', 'amount', 'quantity', 'category')"
        ".by(outV().id()).by(inV().id()).by('amount').by('quantity').by('category')")
PAGE_RANK = (f"algo(page_rank).params({{damping: {DAMPING}, tolerance: {TOLERANCE}, "
             f"normalized: true}})")


def fingerprint(frame: Any) -> int:
    """Of all cells of all rows, in any order."""
    columns = frame[["source", "target", "amount", "quantity", "category"]]
    return int(pandas.util.hash_pandas_object(columns, index=False).to_numpy().sum())


def check_rows(folder: Path, table: Any) -> None:
    if fingerprint(table.to_pandas()) != int((folder / "fingerprint").read_text()):
        raise BenchmarkError("the rows are not those of the input")


def reference_ranks(edges: Any) -> Any:
    sources, targets = edges.T
    count = edges.max() + 1
    degrees = np.bincount(sources, minlength=count)
    former, ranks = np.zeros(count), np.full(count, 1 / count)
    while np.abs(ranks - former).sum() > TOLERANCE / 1000:
        former = ranks
        ranks = DAMPING * np.bincount(targets, (former / degrees.clip(1))[sources], count)
        ranks += (1 - ranks.sum()) / count
    return ranks


def write_inputs(folder: Path, threads: int) -> Seconds:
    """From ends.npy. The ids become 0 to n - 1, so that the peers need not map them."""
    edges = np.unique(np.load(folder / "ends.npy"), return_inverse=True)[1].reshape(-1, 2)
    draw = np.random.default_rng(SEED)
    names = pyarrow.array([f"category {number}" for number in range(CATEGORIES)])
    table = pyarrow.table({"source": edges[:, 0], "target": edges[:, 1],
                           "amount": draw.integers(1, 100_000, len(edges)) / 100,
                           "quantity": draw.integers(1, 100, len(edges)),
                           "category": names.take(draw.integers(0, CATEGORIES, len(edges)))})
    pyarrow.parquet.write_table(table, folder / "edges.parquet")
    unquoted = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(table, folder / "edges.csv", unquoted)
    np.save(folder / "ranks.npy", reference_ranks(edges))
    (folder / "fingerprint").write_text(str(fingerprint(table.to_pandas())))
    return {}


def import_shoal(name: str, by_pyarrow: bool, folder: Path, threads: int) -> Seconds:
    shoal = import_module("shoal")
    program = Path(shoal.__path__[0]) / "bin/shoal"
    command = [sys.executable, "-m", "shoal"] if by_pyarrow else [str(program)]
    with TemporaryDirectory(dir=folder) as scratch:
        began = time.perf_counter()
        subprocess.run([*command, "import", "--quiet", f"--db={scratch}/db", f"--threads={threads}",
                        str(folder / name)], check=True)
        seconds = time.perf_counter() - began
        with shoal.open(f"{scratch}/db", progress=False) as database:
            check_rows(folder, database.run(ROWS).to_arrow())
    return {"total": seconds}


def import_duckdb(folder: Path, threads: int) -> Seconds:
    duckdb = import_module("duckdb")
    with TemporaryDirectory(dir=folder) as scratch:
        began = time.perf_counter()
        with duckdb.connect(f"{scratch}/db", config={"threads": threads}) as connection:
            connection.execute("SET enable_progress_bar = false")
            connection.execute("CREATE TABLE edges AS FROM read_parquet(?)",
                               [str(folder / "edges.parquet")])
        seconds = time.perf_counter() - began
        with duckdb.connect(f"{scratch}/db") as connection:
            check_rows(folder, pyarrow.table(connection.sql("FROM edges")))
    return {"total": seconds}


def deliver_rows(folder: Path, threads: int) -> Seconds:
    """The first run projects the graph."""
    with import_module("shoal").open(threads=threads, progress=False) as database:
        database.load(folder / "edges.parquet")
        database.run(ROWS)
        began = time.perf_counter()
        result = database.run(ROWS)
        returned = time.perf_counter()
        table = result.to_arrow()
        ended = time.perf_counter()
    check_rows(folder, table)
    return {"total": ended - began, "delivery": result.seconds["write"] + ended - returned}


def rank_shoal(shoal: Any, frame: Any, threads: int) -> Any:
    with shoal.open(threads=threads, progress=False) as database:
        database.load(edges=frame)
        return database.run(PAGE_RANK).to_pandas()


def rank_igraph(igraph: Any, frame: Any, threads: int) -> Any:
    graph = igraph.Graph(edges=frame[["source", "target"]].to_numpy(), directed=True)
    return pandas.DataFrame({"_id": np.arange(graph.vcount()),
                             "rank": graph.pagerank(damping=DAMPING)})


def rank_networkit(networkit: Any, frame: Any, threads: int) -> Any:
    networkit.setNumberOfThreads(threads)
    ends = tuple(frame[name].to_numpy().view(np.uint64) for name in ("source", "target"))
    graph = networkit.Graph(int(max(each.max() for each in ends)) + 1, directed=True)
    graph.addEdges(ends)
    centrality = networkit.centrality
    ranking = centrality.PageRank(graph, DAMPING, TOLERANCE,
                                  distributeSinks=centrality.SinkHandling.DistributeSinks)
    ranking.norm = centrality.Norm.L1_NORM
    return pandas.DataFrame({"_id": np.arange(graph.numberOfNodes()),
                             "rank": ranking.run().scores()})


def time_ranks(package: str, rank: Callable[[Any, Any, int], Any], columns: list[str] | None,
               folder: Path, threads: int) -> Seconds:
    engine = import_module(package)
    frame = pandas.read_parquet(folder / "edges.parquet", columns=columns)
    began = time.perf_counter()
    ranks = rank(engine, frame, threads)
    seconds = time.perf_counter() - began
    expected = np.load(folder / "ranks.npy")
    ranks = ranks.sort_values("_id")
    if (not np.array_equal(ranks["_id"], np.arange(len(expected)))
            or not np.abs(ranks["rank"].to_numpy() - expected).sum() <= MOST_ERROR):
        raise BenchmarkError(f"{package} gave other ranks than a power iteration")
    return {"total": seconds}


ENDS = ["source", "target"]
TASKS: dict[str, Callable[[Path, int], Seconds]] = {
    "inputs": write_inputs,
    "import-parquet": partial(import_shoal, "edges.parquet", False),
    "import-pyarrow": partial(import_shoal, "edges.parquet", True),
    "import-csv": partial(import_shoal, "edges.csv", False),
    "import-duckdb": import_duckdb,
    "rows-shoal": deliver_rows,
    "ranks-shoal": partial(time_ranks, "shoal", rank_shoal, None),
    "ranks-ends": partial(time_ranks, "shoal", rank_shoal, ENDS),
    "ranks-igraph": partial(time_ranks, "igraph", rank_igraph, ENDS),
    "ranks-networkit": partial(time_ranks, "networkit", rank_networkit, ENDS),
}

if __name__ == "__main__":
    print(json.dumps(TASKS[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]))))
