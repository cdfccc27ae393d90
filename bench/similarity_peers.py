"""The items most like each item by the Jaccard index of their customers, in DuckDB or in SciPy.

It is run by a Python that has the peer and NumPy, and imports nothing of ours:

    similarity_peers.py duckdb|scipy PURCHASES.csv ANSWER.npy TOP_K CORES

It prints JSON: the peer's `version`, and the seconds to `load` the file and to `compute`.
"""

import json
import multiprocessing
import sys
import time
from typing import Any

import numpy as np

# Each pair is counted once. Ranking in an aggregate is faster than in a window.
QUERY = """
CREATE TABLE answer AS
WITH bought AS MATERIALIZED (SELECT DISTINCT customer, item FROM purchases),
sizes AS MATERIALIZED (SELECT item, count(*)::INTEGER AS size FROM bought GROUP BY item),
common AS (
    SELECT a.item AS a, b.item AS b, count(*)::INTEGER AS n
    FROM bought a JOIN bought b ON a.customer = b.customer AND a.item < b.item GROUP BY ALL),
scored AS MATERIALIZED (
    SELECT a, b, n / (x.size + y.size - n) AS score
    FROM common JOIN sizes x ON x.item = a JOIN sizes y ON y.item = b),
best AS (
    SELECT a, unnest(min({{'negated': -score, 'b': b}}, {top_k})) AS pair
    FROM (FROM scored UNION ALL SELECT b, a, score FROM scored) GROUP BY a)
SELECT a, pair.b AS b, -pair.negated AS score FROM best ORDER BY a, score DESC, b
"""

# Items whose products are formed at once.
BLOCK = 500


def in_duckdb(path: str, top_k: int, cores: int) -> tuple[str, float, float, Any]:
    import duckdb

    connection = duckdb.connect(config={"threads": cores})
    connection.execute("SET enable_progress_bar = false")
    start = time.perf_counter()
    connection.execute("CREATE TABLE purchases AS FROM read_csv(?, header = true, "
                       "columns = {'customer': 'INTEGER', 'item': 'INTEGER'})", [path])
    loaded = time.perf_counter()
    connection.execute(QUERY.format(top_k=top_k))
    computed = time.perf_counter()
    columns = connection.execute("FROM answer").fetchnumpy()
    return (duckdb.__version__, loaded - start, computed - loaded,
            np.column_stack(list(columns.values())))


class SparseProduct:
    """Multiplies blocks of the items' rows by the transpose. Forked workers inherit the arrays."""

    by_item: Any
    by_customer: Any
    sizes: Any
    top_k: int

    @classmethod
    def best_of_block(cls, first: int) -> Any:
        common = cls.by_item[first:first + BLOCK] @ cls.by_customer
        items = np.repeat(np.arange(first, first + common.shape[0], dtype=np.int32),
                          np.diff(common.indptr))
        scores = common.data / (cls.sizes[items] + cls.sizes[common.indices] - common.data)
        scores[items == common.indices] = -1

        least = np.zeros(common.shape[0])
        for row, (begin, end) in enumerate(zip(common.indptr[:-1], common.indptr[1:])):
            if end - begin > cls.top_k:
                least[row] = np.partition(scores[begin:end], -cls.top_k)[-cls.top_k]
        kept = np.flatnonzero(scores >= np.repeat(least, np.diff(common.indptr)))
        kept = kept[np.lexsort((common.indices[kept], -scores[kept], items[kept]))]
        kept = kept[np.arange(len(kept)) - np.searchsorted(items[kept], items[kept]) < cls.top_k]
        return np.column_stack([items[kept], common.indices[kept], scores[kept]])


def in_scipy(path: str, top_k: int, cores: int) -> tuple[str, float, float, Any]:
    import scipy.sparse

    start = time.perf_counter()
    customers, items = np.loadtxt(path, np.int32, delimiter=",", skiprows=1, unpack=True)
    loaded = time.perf_counter()
    by_item = scipy.sparse.csr_matrix((np.ones(len(items), np.int32), (items, customers)))
    by_item.data[:] = 1
    SparseProduct.by_item, SparseProduct.by_customer = by_item, by_item.T.tocsr()
    SparseProduct.sizes, SparseProduct.top_k = np.diff(by_item.indptr), top_k
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        blocks = pool.map(SparseProduct.best_of_block, range(0, by_item.shape[0], BLOCK), 1)
    answer = np.concatenate(blocks)
    return scipy.__version__, loaded - start, time.perf_counter() - loaded, answer


def main() -> None:
    peer, purchases, output, top_k, cores = sys.argv[1:]
    method = {"duckdb": in_duckdb, "scipy": in_scipy}[peer]
    version, load, compute, answer = method(purchases, int(top_k), int(cores))
    np.save(output, answer)
    json.dump({"version": version, "load": load, "compute": compute}, sys.stdout)


if __name__ == "__main__":
    main()
