"""Finds the items most like each item in Shoal, DuckDB and SciPy, compares their answers, and
prints their times."""

import argparse
import json
import math
import shutil
import sys
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from numpy.typing import NDArray

from bench import BenchmarkError, report, shoal
from bench.graph import Graph
from bench.trial import Layout, Trial, print_in_work_folder

BUILD = Path(__file__).resolve().parent.parent / "build"
PEERS = Path(__file__).resolve().with_name("similarity_peers.py")
PEER_NAMES = {"duckdb": "DuckDB", "scipy": "SciPy"}

ITEMS, CUSTOMERS, PURCHASES = 100_000, 1_000_000, 10_000_000
POPULARITY_EXPONENT = 0.8
ACTIVITY_SIGMA = 0.8
TOP_K = 10

SIMILARITY = (f'algo(similarity).params({{direction: "in", top_k: {TOP_K}}})'
              '.write({file: {filename: "answer.csv"}})')

# Rows of item, other item and score.
Pairs = NDArray[np.float64]


@dataclass(frozen=True)
class Times:
    """In seconds: from the loaded purchases to the pairs, and from the file to the pairs."""

    compute: float
    whole: float
    megabytes: float


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/similarity", description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, required=True, metavar="DIR", help="keeps the purchases")
    for peer, name in PEER_NAMES.items():
        add(f"--{peer}", type=Path, metavar="PYTHON", help=f"a Python that has {name} and NumPy")
    add("--scale", type=float, default=1, help=f"1 is {PURCHASES:,} purchases (1)")
    add("--cores", type=int, default=2, help="threads of one rank, then ranks of one thread (2)")
    add("--rounds", type=int, default=3, help="timed runs of each (3)")
    add("--once-over", type=float, default=15, metavar="SECONDS",
        help="a peer that takes longer is run only once (15)")
    add("--seed", type=int, default=1, help="of the data (1)")
    add("--timeout", type=float, default=600, help="seconds for each process (600)")
    add("--build", type=Path, default=BUILD, metavar="DIR", help="has shoal")
    options = parser.parse_args()
    amounts = options.cores, options.rounds, options.timeout
    if not all(0 < amount < math.inf for amount in amounts) or options.seed < 0:
        parser.error("--cores, --rounds and --timeout must be above 0, and --seed at least 0")
    if not 1e-3 <= options.scale <= 100:
        parser.error("--scale must be from 0.001 to 100")
    if not options.duckdb and not options.scipy:
        parser.error("name a peer, by --duckdb or --scipy")
    return options


def write_purchases(path: Path, scale: float, seed: int) -> None:
    """Items are numbered from 0 in no order of popularity, and customers after them."""
    draw = np.random.default_rng(seed)
    items, customers, count = (round(size * scale) for size in (ITEMS, CUSTOMERS, PURCHASES))
    popularity = draw.permutation(np.arange(1, items + 1) ** -POPULARITY_EXPONENT)
    activity = draw.lognormal(0, ACTIVITY_SIGMA, customers)
    buyers, bought = (
        draw.permutation(np.repeat(np.arange(len(weights)),
                                   draw.multinomial(count, weights / weights.sum())))
        for weights in (activity, popularity))
    unfinished = path.with_suffix(".tmp")
    with unfinished.open("w") as file:
        file.write("from,to\n")
        file.writelines(map("{},{}\n".format, (buyers + items).tolist(), bought.tolist()))
    unfinished.rename(path)


def check(found: Pairs, expected: Pairs, who: str) -> None:
    """Every engine divides the same two integers, so the scores must be equal."""
    if found.shape != expected.shape:
        raise BenchmarkError(f"{who} gave {len(found)} pairs, and Shoal {len(expected)}")
    differing = np.flatnonzero((found != expected).any(axis=1))
    if len(differing):
        row = differing[0]
        raise BenchmarkError(f"{who} gave the pair {found[row]}, and Shoal {expected[row]}")


def _run_shoal(trial: Trial, purchases: Path) -> tuple[Times, Pairs]:
    database = trial.folder / "db"
    shutil.rmtree(database, ignore_errors=True)
    imported = trial.launch(trial.location, "import", "--db", database, "--threads",
                            trial.layout.threads, purchases)
    process, [costs] = shoal.run(trial, database, SIMILARITY)
    phases = ", ".join(f"{phase} {seconds:.3f}" for phase, seconds in costs["seconds"].items())
    print(f"Shoal, {trial.layout}: import {imported.seconds:.3f}, {phases}", file=sys.stderr)
    times = Times(sum(costs["seconds"].values()), imported.seconds + process.seconds,
                  max(imported.megabytes, process.megabytes))
    return times, np.loadtxt(trial.folder / "answer.csv", delimiter=",", skiprows=1)


def _run_peer(trial: Trial, purchases: Path, peer: str, python: Path) -> tuple[str, Times, Pairs]:
    process = trial.launch(python.absolute(), PEERS, peer, purchases, "answer.npy", TOP_K,
                           trial.layout.threads)
    said = json.loads(process.stdout)
    name = f"{PEER_NAMES[peer]} {said['version']}"
    print(f"{name}: load {said['load']:.3f}, compute {said['compute']:.3f}", file=sys.stderr)
    times = Times(said["compute"], process.seconds, process.megabytes)
    return name, times, np.load(trial.folder / "answer.npy")


def _measure(options: argparse.Namespace, trial: Trial, purchases: Path) -> dict[str, list[Times]]:
    samples: dict[str, list[Times]] = {}
    peers = [peer for peer in PEER_NAMES if getattr(options, peer)]
    expected = None
    for _ in range(options.rounds):
        for layout in dict.fromkeys([trial.layout, Layout(options.cores, 1)]):
            times, pairs = _run_shoal(replace(trial, layout=layout), purchases)
            expected = pairs if expected is None else expected
            check(pairs, expected, f"Shoal on {layout}")
            samples.setdefault(f"Shoal, {layout}", []).append(times)
        for peer in list(peers):
            name, times, pairs = _run_peer(trial, purchases, peer, getattr(options, peer))
            assert expected is not None
            check(pairs, expected, name)
            samples.setdefault(name, []).append(times)
            if times.whole > options.once_over:
                peers.remove(peer)
    return samples


def table(samples: dict[str, list[Times]]) -> str:
    medians = {name: Times(median(each.compute for each in times),
                           median(each.whole for each in times),
                           max(each.megabytes for each in times))
               for name, times in samples.items()}
    first = next(iter(medians.values()))
    rows = [[name, *map(report.number, (times.compute, times.compute / first.compute, times.whole,
                                        times.whole / first.whole, times.megabytes))]
            for name, times in medians.items()]
    header = ["engine", "loaded to pairs, s", "÷ first row", "file to pairs, s", "÷ first row",
              "peak RSS, MB"]
    return report.markdown(header, 1, rows)


def _compare(options: argparse.Namespace, folder: Path) -> str:
    purchases = folder.parent / f"purchases-{options.scale:g}-{options.seed}.csv"
    if not purchases.exists():
        write_purchases(purchases, options.scale, options.seed)
    trial = Trial(options.build.resolve() / "shoal", Graph(folder), Layout(1, options.cores),
                  folder, options.timeout)
    return (f"Hardware: {report.hardware()}.\nThe top {TOP_K} of {round(ITEMS * options.scale):,} "
            f"items, from {round(PURCHASES * options.scale):,} purchases; medians; rounds: "
            f"{options.rounds}; seed: {options.seed}.\n\n"
            f"{table(_measure(options, trial, purchases))}")


def main() -> int:
    options = _parse_options()
    return print_in_work_folder("bench/similarity", options.work, partial(_compare, options))
