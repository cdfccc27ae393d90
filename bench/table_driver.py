"""Times Parquet, Arrow and data frames beside CSV, DuckDB, igraph and NetworKit; see tables.md."""

import argparse
import json
import math
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np

from bench import BenchmarkError
from bench.graph import BUILD, Graph

ROOT = Path(__file__).resolve().parent.parent
THREADS = 2
SEED = 1

# The tasks of table_engines.py. The first of a part is the one that the others are compared with.
PARTS = {
    "import": {"import-parquet": "Shoal, Parquet", "import-pyarrow": "Shoal, Parquet by pyarrow",
               "import-csv": "Shoal, CSV", "import-duckdb": "DuckDB, Parquet"},
    "rows": {"rows-shoal": "Shoal"},
    "ranks": {"ranks-shoal": "Shoal, all five columns", "ranks-ends": "Shoal, the two ends",
              "ranks-igraph": "igraph, the two ends", "ranks-networkit": "NetworKit, the two ends"},
}


def run_task(task: str, folder: Path, options: argparse.Namespace) -> dict[str, float]:
    environment = {**os.environ, "PYTHONPATH": f"{options.build / 'python'}:{ROOT}",
                   "OMP_NUM_THREADS": str(THREADS)}
    done = subprocess.run([options.python, "-P", "-m", "bench.table_engines", task, folder,
                           str(THREADS)], env=environment, stdout=subprocess.PIPE)
    if done.returncode:
        raise BenchmarkError(f"{task} failed")
    seconds: dict[str, float] = json.loads(done.stdout)
    print(task, seconds, file=sys.stderr)
    return seconds


def make_inputs(options: argparse.Namespace) -> Path:
    """The generator drops repeated edges, so it draws some more."""
    folder: Path = options.work / f"tables-{options.edges}"
    if not (folder / "fingerprint").exists():
        scale = math.ceil(math.log2(options.edges / 10))
        graph = Graph.generate(options.build, options.work, "kronecker", scale, SEED,
                               draws=options.edges * 3 // 2)
        if len(graph.edges) < options.edges:
            raise BenchmarkError(f"the generator gave only {len(graph.edges):,} edges")
        folder.mkdir(exist_ok=True)
        np.save(folder / "ends.npy", graph.edges[:options.edges])
        run_task("inputs", folder, options)
    return folder


def measure(part: str, folder: Path, options: argparse.Namespace) -> Iterator[str]:
    rounds = [{task: run_task(task, folder, options) for task in PARTS[part]}
              for _ in range(options.rounds)]
    medians = {task: {key: median(each[task][key] for each in rounds) for key in seconds}
               for task, seconds in rounds[0].items()}
    first = next(iter(medians.values()))["total"]
    for task, seconds in medians.items():
        delivery = f"{seconds['delivery']:.3f}" if "delivery" in seconds else ""
        yield (f"| {part} | {PARTS[part][task]} | {seconds['total']:.3f} | "
               f"{seconds['total'] / first:.2f} | {delivery} |")


def absolute(text: str) -> Path:
    return Path(text).absolute()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/tables", description=__doc__)
    parser.add_argument("--work", type=absolute, required=True, help="caches the inputs")
    parser.add_argument("--python", type=absolute, required=True, help="has all engines' packages")
    parser.add_argument("--build", type=absolute, default=BUILD, help="Shoal's build folder")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--edges", type=int, default=10_000_000, help="(%(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="(%(default)s)")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    try:
        folder = make_inputs(options)
        print("| part | engine | seconds | ÷ first | of which delivery |\n|---|---|---|---|---|")
        for part in options.parts:
            print(*measure(part, folder, options), sep="\n", flush=True)
    except (BenchmarkError, OSError, subprocess.CalledProcessError) as error:
        print(f"bench/tables: {error}", file=sys.stderr)
        return 1
    return 0
