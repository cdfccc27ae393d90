"""Runs Shoal and its peers in turn on the same graphs, checks answers, and prints the medians."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

from bench import BenchmarkError, chart, report
from bench.answers import Expected
from bench.engines import ENGINES, PEERS, SHOAL, Engine
from bench.goals import Case, Medians
from bench.graph import BUILD, Graph
from bench.trial import Layout, Sample, TimedOut, Trial
from bench.workloads import WORKLOADS, Size

KINDS = ["kronecker", "uniform", "grid", "path"]
SMALL_SCALE = 16
PATH_VERTICES = 100_000

# Bytes of memory and page cache that cover what a whole job of any engine takes.
TOUCHED_PER_EDGE, TOUCHED_PER_VERTEX = 40, 150


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number above 0')
    return int(text)


def _layout(text: str) -> Layout:
    match = re.fullmatch(r"([1-9]\d*)x([1-9]\d*)", text)
    if not match:
        raise argparse.ArgumentTypeError(f'"{text}" is not RANKSxTHREADS, such as 2x1')
    return Layout(int(match[1]), int(match[2]))


def _existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, required=True, metavar="DIR", help="where graphs are cached")
    add("--kinds", nargs="+", choices=KINDS, default=KINDS[:1], help="of graph (kronecker)")
    add("--scale", type=positive, default=22, help="log2 of the vertices drawn (22)")
    add("--seed", type=int, default=1, help="of the graph (1)")
    add("--rounds", type=positive, default=3, help="runs of each engine (3)")
    add("--layouts", type=_layout, nargs="+", default=[Layout(1, 2), Layout(2, 1)],
        metavar="RANKSxTHREADS", help="(1x2 2x1)")
    add("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), metavar="NAME",
        help=f"any of {', '.join(WORKLOADS)} (all)")
    add("--chart", type=Path, metavar="FILE", help="draw the ratios as SVG")
    add("--timeout", type=positive, default=1800, metavar="SECONDS", help="per process (1800)")
    add("--once-over", type=positive, metavar="SECONDS",
        help="do not repeat a run of a peer that took longer")
    add("--without-shoal", action="store_true", help="run only the peers and the baselines")
    add("--build", type=_existing, default=str(BUILD), metavar="DIR",
        help="the folder of this project's programs (build)")
    for engine in ENGINES:
        add(f"--{engine.flag}", type=_existing, metavar="PATH", help=engine.location)

    options = parser.parse_args()
    if options.chart and not options.chart.parent.is_dir():
        parser.error(f"--chart: {options.chart.parent} is not a folder")
    return options


def with_yardsticks(names: list[str]) -> list[str]:
    """The named workloads and those that they are held against, in the order of the table."""
    wanted = {*names, *(needed for name in names for needed in WORKLOADS[name].needs)}
    return [name for name in WORKLOADS if name in wanted]


def _location(options: argparse.Namespace, engine: Engine) -> Path | None:
    if engine == SHOAL and options.without_shoal:
        return None
    given: Path | None = getattr(options, engine.flag)
    return given or (options.build / engine.built if engine.built else None)


def _plan(options: argparse.Namespace) -> dict[tuple[str, int, int], list[str]]:
    """The workloads of each graph, by its kind, scale and draws."""
    plan: dict[tuple[str, int, int], list[str]] = {}
    for name in with_yardsticks(options.workloads):
        size = WORKLOADS[name].size
        if size == Size.PATH:
            graphs = [("path", min(options.scale, PATH_VERTICES.bit_length()), PATH_VERTICES)]
        else:
            scale = options.scale if size == Size.FULL else min(options.scale, SMALL_SCALE)
            graphs = [(kind, scale, 0) for kind in dict.fromkeys(options.kinds)]
        for graph in graphs:
            plan.setdefault(graph, []).append(name)
    return plan


def _checked_sample(case: Case, engine: Engine, trial: Trial, expected: Expected) -> Sample | None:
    """None if a peer runs out of time, which says only that it is not the fastest."""
    title = f"{case}, {engine.name}"
    try:
        sample, answer = WORKLOADS[case.workload].jobs[engine].run(trial)
        answer.check(expected)
    except (BenchmarkError, OSError, ValueError) as error:
        if isinstance(error, TimedOut) and engine in PEERS:
            return None
        raise BenchmarkError(f"{title}: {error}") from error
    figures = "; ".join(f"{measure.value}: {value:.4g}" for measure, value in sample.items())
    print(f"{title}: {figures}", file=sys.stderr)
    return sample


def _measure(
    options: argparse.Namespace, graph: Graph, cases: list[Case], notes: list[str]
) -> Medians:
    """Rounds are the outer loop, so that a slow spell of the machine falls on every engine."""
    expected = {name: WORKLOADS[name].expected(graph) for name in {c.workload for c in cases}}
    runs = {
        (case, engine): location
        for case in cases for engine in WORKLOADS[case.workload].jobs
        if (location := _location(options, engine))
        and (engine.distributed or case.layout.ranks == 1)
    }

    touched = len(graph.edges) * TOUCHED_PER_EDGE + graph.vertex_count * TOUCHED_PER_VERTEX
    samples: dict[Case, dict[Engine, list[Sample]]] = {}
    with tempfile.TemporaryDirectory(prefix="trials-", dir=graph.folder) as shared:
        for round_number, (case, engine) in product(range(options.rounds), runs):
            if not (location := runs.get((case, engine))):
                continue
            began = time.monotonic()
            with tempfile.TemporaryDirectory(dir=shared) as folder:
                trial = Trial(location, graph, case.layout, Path(folder), options.timeout, touched)
                sample = _checked_sample(case, engine, trial, expected[case.workload])
            if not sample:
                notes.append(f"- {case}: {engine.name} was stopped after {options.timeout} s.")
                del runs[case, engine]
                continue
            samples.setdefault(case, {}).setdefault(engine, []).append(sample)
            slow = options.once_over and time.monotonic() - began > options.once_over
            if slow and engine in PEERS and round_number == 0:
                notes.append(f"- {case}: {engine.name} was run once.")
                del runs[case, engine]
    return {case: {engine: report.medians(rounds) for engine, rounds in engines.items()}
            for case, engines in samples.items()}


def _benchmark(options: argparse.Namespace) -> None:
    results: Medians = {}
    notes = []
    for (kind, scale, draws), names in _plan(options).items():
        print(f"preparing {kind}, scale {scale}, and the expected answers", file=sys.stderr)
        work = options.work.resolve()
        graph = Graph.generate(options.build, work, kind, scale, options.seed, draws)
        notes.append(
            f"- {kind}, scale {scale}: {graph.vertex_count:,} vertices, {len(graph.edges):,} edges"
            f", {graph.edge_list.stat().st_size / 1e6:,.1f} MB of text; for {', '.join(names)}."
        )
        cases = [Case(name, kind, layout) for name in names for layout in options.layouts]
        results |= _measure(options, graph, cases, notes)

    outcomes = report.outcomes(results)
    print(
        f"Hardware: {report.hardware()}.\n"
        f"Medians; rounds: {options.rounds}; seed: {options.seed}. "
        "Every answer agreed with the reference. A ratio above 1 favours Shoal.\n"
    )
    print(*notes, sep="\n", end="\n\n")
    if outcomes:
        print(report.summary(outcomes), end="\n\n")
    print(report.sections(results))
    if options.chart:
        options.chart.write_text(chart.draw(outcomes), encoding="utf-8")


def main() -> int:
    try:
        _benchmark(_parse_options())
    except (BenchmarkError, OSError, subprocess.CalledProcessError) as error:
        print(f"bench/run: {error}", file=sys.stderr)
        return 1
    return 0
