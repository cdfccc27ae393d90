"""Times queries in DuckDB. It is run by a Python that has DuckDB, and imports nothing of ours.

Its argument is a JSON file of `threads`, `runs`, the statements of `loading`, and `queries` by
name. It prints JSON: DuckDB's `version`, and for each query its `rows` and each run's `seconds`.
"""

import json
import sys
import time
from pathlib import Path

import duckdb


def main() -> None:
    request = json.loads(Path(sys.argv[1]).read_text())
    connection = duckdb.connect(config={"threads": request["threads"]})
    connection.execute("SET enable_progress_bar = false")
    for statement in request["loading"]:
        connection.execute(statement)

    answers = {}
    for name, query in request["queries"].items():
        seconds = []
        for _ in range(request["runs"]):
            start = time.perf_counter()
            rows = connection.execute(query).fetchall()
            seconds.append(time.perf_counter() - start)
        answers[name] = {"rows": rows, "seconds": seconds}
    json.dump({"version": duckdb.__version__, "queries": answers}, sys.stdout)


if __name__ == "__main__":
    main()
