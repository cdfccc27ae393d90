"""Counts the bytes sent, the balance and the memory of each number of ranks.

Nothing is timed, so there may be more ranks than cores.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

from bench import BenchmarkError, reference, report, shoal
from bench.driver import KINDS, positive
from bench.graph import BUILD, Graph
from bench.trial import Layout, Trial
from bench.workloads import DAMPING, ITERATIONS, RANK_PARAMETERS

TIMEOUT_SECONDS = 1800
HEADER = [
    "graph", "ranks", "most edges ÷ mean", "projection, MB per rank", "peak RSS, MB per rank",
    "sent to project, MB", "sent per superstep, MB",
]
# The most MB that a superstep should send, by kind, scale and ranks.
TARGETS = {("kronecker", 20, 16): 12, ("grid", 20, 16): 0.5}


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/scaling", description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, required=True, metavar="DIR", help="where graphs are cached")
    add("--kinds", nargs="+", choices=KINDS, default=KINDS[:1], help="of graph (kronecker)")
    add("--scale", type=positive, default=22, help="log2 of the vertices drawn (22)")
    add("--seed", type=int, default=1, help="of the graph (1)")
    add("--ranks", type=positive, nargs="+", default=[1, 2, 4, 8, 16], help="(1 2 4 8 16)")
    add("--build", type=Path, default=BUILD, metavar="DIR", help="has shoal and shoal-generate")
    return parser.parse_args()


def _megabytes(count: float) -> str:
    return report.number(count / 1e6)


def _figures(trial: Trial) -> list[str]:
    """A superstep sends what a run of PageRank sends beyond one of a single iteration.

    A run before those builds the tiles, which counts as projecting.
    """
    once = shoal.algorithm("page_rank", 'loop_num: 1, direction: "both"')
    ranking = shoal.algorithm("page_rank", RANK_PARAMETERS)
    statements = [
        shoal.TOPOLOGY.projection(), "show().project()", ranking.statement, once.statement,
        ranking.statement, shoal.DROP,
    ]
    process, [projected, _, tiled, first, ranked, _] = shoal.run(
        trial, shoal.TOPOLOGY.database(trial), *statements
    )
    ranking.read(trial, []).check(reference.page_rank(trial.graph, DAMPING, ITERATIONS))

    [listed] = shoal.results(process, 1)
    edges = [held["edge_in_count"] + held["edge_out_count"] for held in listed["stats"]]
    supersteps = ranked["supersteps"] - first["supersteps"]
    return [
        f"{max(edges) / mean(edges):.3f}",
        _megabytes(max(held["bytes"] for held in listed["stats"])),
        _megabytes(max(tiled["peak_resident"])),
        _megabytes(projected["bytes_sent"] + tiled["bytes_sent"] - ranked["bytes_sent"]),
        _megabytes((ranked["bytes_sent"] - first["bytes_sent"]) / supersteps),
    ]


def _rows(options: argparse.Namespace, kind: str) -> list[list[str]]:
    build = options.build.resolve()
    graph = Graph.generate(build, options.work.resolve(), kind, options.scale, options.seed)
    rows = []
    with tempfile.TemporaryDirectory(prefix="trials-", dir=graph.folder) as shared:
        for ranks in options.ranks:
            print(f"{kind}, {ranks} ranks", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=shared) as folder:
                layout = Layout(ranks, 1)
                trial = Trial(build / "shoal", graph, layout, Path(folder), TIMEOUT_SECONDS)
                rows.append([kind, str(ranks), *_figures(trial)])
    return rows


def main() -> int:
    options = _parse_options()
    try:
        rows = [row for kind in options.kinds for row in _rows(options, kind)]
    except (BenchmarkError, OSError, subprocess.CalledProcessError) as error:
        print(f"bench/scaling: {error}", file=sys.stderr)
        return 1
    print(f"Scale: {options.scale}; seed: {options.seed}. "
          "Every answer agreed with the reference.\n")
    print(report.markdown(HEADER, 1, rows))
    for kind, ranks, *_, sent in rows:
        if target := TARGETS.get((kind, options.scale, int(ranks))):
            verdict = "met" if float(sent) <= target else "missed"
            print(f"\n{kind}, {ranks} ranks: the target of {target} MB a superstep is {verdict}.")
    return 0
