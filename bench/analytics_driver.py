"""Asks Shoal and DuckDB the same questions, checks that they agree, and prints their times."""

import argparse
import json
import math
import sys
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from bench import BenchmarkError, literature, report, shoal
from bench.graph import Graph
from bench.questions import QUESTIONS, Shape
from bench.trial import Layout, Trial, print_in_work_folder

BUILD = Path(__file__).resolve().parent.parent / "build"
TIMER = Path(__file__).resolve().with_name("duckdb_timer.py")
PROJECT = 'create().project("p", {nodes: {"*": ["*"]}, edges: {"*": ["*"]}})'
TOLERANCE = 1e-9

Rows = list[list[Any]]


@dataclass(frozen=True)
class Times:
    """The medians for one question, in seconds."""

    duckdb: float
    spellings: dict[str, float]

    @property
    def ratios(self) -> list[float]:
        return [self.duckdb / seconds for seconds in self.spellings.values()]

    @property
    def spread(self) -> float:
        return max(self.spellings.values()) / min(self.spellings.values())


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/analytics", description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, required=True, metavar="DIR", help="where files are written")
    add("--duckdb", type=Path, required=True, metavar="PYTHON", help="a Python that has DuckDB")
    add("--scale", type=float, default=1, help=f"1 is {literature.PAPERS:,} papers (1)")
    add("--ranks", type=int, default=1, help="of Shoal (1)")
    add("--cores", type=int, default=2, help="DuckDB's threads, which Shoal's ranks share (2)")
    add("--rounds", type=int, default=5, help="timed runs of each query (5)")
    add("--questions", nargs="+", choices=QUESTIONS, default=list(QUESTIONS), metavar="NAME",
        help=f"some of: {', '.join(QUESTIONS)}")
    add("--seed", type=int, default=1, help="of the data (1)")
    add("--timeout", type=float, default=600, help="seconds for each process (600)")
    add("--build", type=Path, default=BUILD, metavar="DIR", help="has shoal")
    options = parser.parse_args()
    amounts = options.scale, options.ranks, options.cores, options.rounds, options.timeout
    if not all(0 < amount < math.inf for amount in amounts) or options.seed < 0:
        parser.error("--scale, --ranks, --cores, --rounds and --timeout must be above 0, and "
                     "--seed at least 0")
    return options


def rows_of(results: list[Any], shape: Shape) -> Rows:
    if shape == Shape.GROUPS:
        return [list(entry) for groups in results for entry in groups.items()]
    return [list(each.values()) if isinstance(each, dict) else [each] for each in results]


def _same(found: Any, expected: Any) -> bool:
    if isinstance(found, float) and isinstance(expected, float):
        return math.isclose(found, expected, rel_tol=TOLERANCE)
    return bool(found == expected)


def check(name: str, found: Rows, expected: Rows, shape: Shape) -> None:
    if shape != Shape.RANKING:
        found, expected = sorted(found), sorted(expected)
    if len(found) != len(expected):
        raise BenchmarkError(f"{name}: Shoal gave {len(found)} rows, and DuckDB {len(expected)}")
    for ours, theirs in zip(found, expected):
        if len(ours) != len(theirs) or not all(map(_same, ours, theirs)):
            raise BenchmarkError(f"{name}: Shoal gave the row {ours}, and DuckDB {theirs}")


def _ask_duckdb(options: argparse.Namespace, trial: Trial) -> Any:
    request = trial.folder / "request.json"
    request.write_text(json.dumps({
        "threads": options.cores,
        "runs": 1 + options.rounds,
        "loading": literature.loading_sql(trial.folder),
        "queries": {name: QUESTIONS[name].sql for name in options.questions},
    }))
    alone = replace(trial, layout=Layout(1, options.cores))
    return json.loads(alone.launch(options.duckdb.absolute(), TIMER, request).stdout)


def _ask_shoal(options: argparse.Namespace, trial: Trial, name: str, duckdb: Any) -> Times:
    question = QUESTIONS[name]
    medians = {}
    for spelling, steps in question.spellings.items():
        runs = [shoal.traversal(steps).statement] * (1 + options.rounds)
        process, costs = shoal.run(trial, trial.folder / "db", *runs)
        for run in range(len(runs)):
            found = rows_of(shoal.results(process, run), question.shape)
            check(f"{name}, {spelling}", found, duckdb["rows"], question.shape)
        medians[spelling] = median(sum(each["seconds"].values()) for each in costs[1:])
        print(f"{name}, {spelling}: {medians[spelling]:.4f} s", file=sys.stderr)
    return Times(median(duckdb["seconds"][1:]), medians)


def tables(results: dict[str, Times]) -> str:
    rows = []
    for name, times in results.items():
        for (spelling, seconds), ratio in zip(times.spellings.items(), times.ratios):
            spread = f"{times.spread:.2f}" if len(times.spellings) > 1 else report.ABSENT
            rows.append([f"`{name}`", QUESTIONS[name].kind, spelling,
                         *map(report.number, (times.duckdb * 1e3, seconds * 1e3, ratio)), spread])
    header = ["question", "kind", "spelling", "DuckDB, ms", "Shoal, ms", "DuckDB ÷ Shoal", "spread"]

    every = results.values()
    summary = (geometric_mean(geometric_mean(times.ratios) for times in every),
               min(min(times.ratios) for times in every), max(times.spread for times in every))
    titles = ["geometric mean of the ratios", "worst ratio", "widest spread"]
    return "\n\n".join([report.markdown(header, 3, rows),
                        report.markdown(titles, 0, [list(map(report.number, summary))])])


def _compare(options: argparse.Namespace, folder: Path) -> str:
    layout = Layout(options.ranks, max(1, options.cores // options.ranks))
    trial = Trial(options.build.resolve() / "shoal", Graph(folder), layout, folder, options.timeout)
    sizes = literature.write(folder, options.scale, options.seed)
    duckdb = _ask_duckdb(options, trial)

    trial.launch(trial.location, "import", "--db", "db", *(f"{label}.csv" for label in sizes))
    shoal.run(trial, folder / "db", PROJECT)
    results = {name: _ask_shoal(options, trial, name, answer)
               for name, answer in duckdb["queries"].items()}

    vertices, edges = (sum(sizes[label] for label in labels)
                       for labels in (literature.VERTICES, literature.EDGES))
    return (f"Hardware: {report.hardware()}.\nShoal: {layout}; DuckDB {duckdb['version']}, "
            f"threads: {options.cores}.\n{vertices:,} vertices and {edges:,} edges; medians; "
            f"rounds: {options.rounds}; seed: {options.seed}.\n\n{tables(results)}")


def main() -> int:
    options = _parse_options()
    return print_in_work_folder("bench/analytics", options.work, partial(_compare, options))
