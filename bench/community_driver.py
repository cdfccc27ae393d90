"""Times leiden, louvain and scc beside GVE-Leiden, NetworKit and igraph; see communities.md."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import BinaryIO

import numpy as np
from scipy.sparse import coo_array, csgraph

from bench import BenchmarkError, shoal
from bench.graph import BUILD, EDGE_LIST, Array, Graph
from bench.trial import Layout, Trial, find_number, find_numbers

PEERS = Path(__file__).with_name("community_peers.py")
THREADS = 2
LAYOUTS = [Layout(1, THREADS), Layout(THREADS, 1)]
ALGORITHMS = ["leiden", "louvain", "scc"]
GRAPHS = ["lfr", "kronecker", "grid"]
SEED = 1
REPEAT_SECONDS = 15  # An engine that has taken this long, loading included, is not run again.


@dataclass(frozen=True)
class Run:
    algorithm: str
    engine: str
    seconds: float
    count: int
    modularity: float | None = None
    whole_seconds: float | None = None


def open_graph(kind: str, options: argparse.Namespace) -> Graph:
    if kind != "lfr":
        scale = getattr(options, kind)
        return Graph.generate(options.shoal.parent, options.work, kind, scale, SEED)
    graph = Graph(options.work / f"lfr-{options.lfr}-seed-{SEED}")
    if not options.python and not graph.edge_list.exists():
        raise BenchmarkError("the LFR graph is made by NetworKit; give --python, or other --graphs")
    command = [options.python, PEERS, "lfr", str(options.lfr), str(SEED)]
    graph.file(EDGE_LIST, lambda out: subprocess.run(command, stdout=out, check=True))
    return graph


def modularity(graph: Graph, labels: Array) -> float:
    ends = labels[graph.edges]
    shares = np.bincount(ends.ravel()) / ends.size
    return float(np.mean(ends[:, 0] == ends[:, 1]) - shares @ shares)


def least_of_components(vertices: int, edges: Array, connection: str) -> Array:
    matrix = coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(vertices, vertices))
    _, components = csgraph.connected_components(matrix.tocsr(), connection=connection)
    least: Array = np.unique(components, return_index=True)[1][components]
    return least


def check(algorithm: str, graph: Graph, labels: Array) -> None:
    """Strong components are SciPy's, and each community of leiden is one component."""
    if algorithm == "scc":
        expected = least_of_components(len(labels), graph.edges, "strong")
    elif algorithm == "leiden":
        ends = labels[graph.edges]
        expected = least_of_components(len(labels), graph.edges[ends[:, 0] == ends[:, 1]], "weak")
    else:
        return
    if not np.array_equal(labels, expected):
        raise BenchmarkError(f"{algorithm} gave a wrong answer on {graph.folder.name}")


def run_shoal(trial: Trial, algorithm: str) -> list[Run]:
    """The whole job opens the database, projects the graph, and writes a row for each vertex."""
    statement = f'algo({algorithm}).write({{file: {{filename: "{shoal.RESULT_FILE}"}}}})'
    process, [costs] = shoal.run(trial, shoal.TOPOLOGY.database(trial), statement)
    return [Run(algorithm, f"Shoal, {trial.layout}", costs["seconds"]["compute"], 0,
                whole_seconds=process.seconds)]


def measure_shoal(trial: Trial, algorithm: str, rounds: int) -> Iterator[Run]:
    first = None
    for layout in LAYOUTS:
        [run] = repeat(rounds, lambda: run_shoal(replace(trial, layout=layout), algorithm))
        written = (trial.folder / shoal.RESULT_FILE).read_bytes()
        if first is None:
            first = written
            labels = np.array(written.replace(b",", b" ").split()[3::2], dtype=np.uint32)
            check(algorithm, trial.graph, labels)
            quality = None if algorithm == "scc" else modularity(trial.graph, labels)
        elif written != first:
            raise BenchmarkError(f"{algorithm} gave another answer on {layout}")
        yield replace(run, count=len(np.unique(labels)), modularity=quality)


def run_gve(trial: Trial, program: Path) -> list[Run]:
    """One process runs both GVE-Louvain and GVE-Leiden."""
    graph = trial.graph

    def write_matrix(out: BinaryIO) -> None:
        out.write(b"%%MatrixMarket matrix coordinate pattern symmetric\n")
        out.write(b"%d %d %d\n" % (graph.vertex_count, graph.vertex_count, len(graph.edges)))
        for block in np.array_split(graph.edges, 100):
            out.write(b"%d %d\n" * len(block) % tuple((block + 1).ravel().tolist()))

    printed = trial.launch(program, graph.file("edges.mtx", write_matrix), 1, 0).stdout
    if find_number(r"OMP_NUM_THREADS=(\d+)", printed) != THREADS:
        raise BenchmarkError(f"{program} must be built with -DMAX_THREADS={THREADS}")
    return [
        Run(name, f"GVE-{name.title()}", milliseconds / 1000, int(count), quality)
        for name in ("leiden", "louvain")
        for milliseconds, quality, count in find_numbers(
            rf"^{{([\d.]+)ms, .* (\S+) modularity, \d+/(\d+) disconnected}} {name}", printed)
    ]


def run_python(trial: Trial, python: Path, algorithm: str) -> list[Run]:
    engine = {"leiden": "NetworKit ParallelLeiden", "louvain": "NetworKit PLM", "scc": "igraph"}
    edges = trial.graph.file("edges.npy", lambda out: np.save(out, trial.graph.edges))
    found = json.loads(trial.launch(python, PEERS, algorithm, edges, THREADS).stdout)
    return [Run(algorithm, engine[algorithm], **found)]


def repeat(rounds: int, measure: Callable[[], list[Run]]) -> list[Run]:
    """For each of the runs that `measure` gives, the medians over the rounds."""
    began = time.perf_counter()
    samples = [measure()]
    while len(samples) < rounds and time.perf_counter() - began < REPEAT_SECONDS:
        samples.append(measure())
    print(*samples, sep="\n", file=sys.stderr)
    return [replace(runs[0], seconds=median(run.seconds for run in runs),
                    whole_seconds=median(run.whole_seconds or 0 for run in runs) or None)
            for runs in zip(*samples)]


def measure_graph(graph: Graph, options: argparse.Namespace) -> list[Run]:
    trial = Trial(options.shoal, graph, LAYOUTS[0], graph.folder / "communities", options.timeout)
    trial.folder.mkdir(exist_ok=True)
    shoal.TOPOLOGY.database(trial)
    runs: list[Run] = []
    for algorithm in options.algorithms:
        runs += measure_shoal(trial, algorithm, options.rounds)
        if options.python:
            runs += repeat(options.rounds, lambda: run_python(trial, options.python, algorithm))
    if options.gve and set(options.algorithms) != {"scc"}:
        runs += repeat(options.rounds, lambda: run_gve(trial, options.gve))
    if len({run.count for run in runs if run.algorithm == "scc"}) > 1:
        raise BenchmarkError(f"igraph finds another number of components on {graph.folder.name}")
    return runs


def table(graph: Graph, algorithms: list[str], runs: list[Run]) -> Iterator[str]:
    yield f"### {graph.folder.name}: {graph.vertex_count:,} vertices, {len(graph.edges):,} edges\n"
    yield "| algorithm | engine | compute, s | ÷ Shoal | whole job, s | modularity | count |"
    yield "|---|---|---|---|---|---|---|"
    for algorithm in algorithms:
        rows = [run for run in runs if run.algorithm == algorithm]
        for run in rows:
            whole = "" if run.whole_seconds is None else f"{run.whole_seconds:.2f}"
            quality = "" if run.modularity is None else f"{run.modularity:.4f}"
            yield (f"| `{algorithm}` | {run.engine} | {run.seconds:.3f} | "
                   f"{run.seconds / rows[0].seconds:.2f} | {whole} | {quality} | {run.count:,} |")
    yield ""


def absolute(text: str) -> Path:
    return Path(text).absolute()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/communities", description=__doc__)
    parser.add_argument("--work", type=absolute, required=True, help="caches the graphs")
    parser.add_argument("--shoal", type=absolute, default=BUILD / "shoal")
    parser.add_argument("--gve", type=absolute, help="the program of GVE-Leiden")
    parser.add_argument("--python", type=absolute, help="a Python with NetworKit and igraph")
    parser.add_argument("--graphs", nargs="+", choices=GRAPHS, default=GRAPHS)
    parser.add_argument("--algorithms", nargs="+", choices=ALGORITHMS, default=ALGORITHMS)
    parser.add_argument("--lfr", type=int, default=1_000_000, help="its vertices (%(default)s)")
    parser.add_argument("--kronecker", type=int, default=20, help="its scale (%(default)s)")
    parser.add_argument("--grid", type=int, default=22, help="its scale (%(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="(%(default)s)")
    parser.add_argument("--timeout", type=float, default=900, help="seconds for one process")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    try:
        for kind in options.graphs:
            graph = open_graph(kind, options)
            print(*table(graph, options.algorithms, measure_graph(graph, options)), sep="\n",
                  flush=True)
    except (BenchmarkError, OSError, subprocess.CalledProcessError) as error:
        print(f"bench/communities: {error}", file=sys.stderr)
        return 1
    return 0
