"""Prints what many labels or keys add to the CPU time of an import, a projection and a hop."""

import argparse
import json
import random
import resource
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median

from bench import BenchmarkError, report

BUILD = Path(__file__).resolve().parent.parent / "build"
KEYS_OF_A_VERTEX = 3
PROJECT = 'create().project("all", {nodes: {"*": ["*"]}, edges: {"*": ["*"]}})'
HOP = "g.V().out().count()"

# Writes a graph of a size, with so many labels or keys, into a folder, and gives its files.
Writer = Callable[[Path, int, int, random.Random], list[str]]


def _write_labels(folder: Path, size: int, labels: int, chance: random.Random) -> list[str]:
    pick = chance.randrange
    with open(folder / "vertices.csv", "w") as file:
        file.write("~id,~label,age:Int\n")
        file.writelines(f"{id},v{pick(labels)},{pick(100)}\n" for id in range(size))
    with open(folder / "edges.csv", "w") as file:
        file.write("~from,~to,~label,weight:Int\n")
        file.writelines(f"{pick(size)},{pick(size)},e{pick(labels)},{pick(100)}\n"
                        for _ in range(size))
    return ["vertices.csv", "edges.csv"]


def _write_keys(folder: Path, size: int, keys: int, chance: random.Random) -> list[str]:
    with open(folder / "graph.json", "w") as file:
        for id in range(size):
            properties = {f"k{key}": [{"value": chance.randrange(100)}]
                          for key in chance.sample(range(keys), KEYS_OF_A_VERTEX)}
            edges = {"e": [{"inV": chance.randrange(size)}]}
            vertex = {"id": id, "label": "v", "outE": edges, "properties": properties}
            file.write(json.dumps(vertex) + "\n")
    return ["graph.json"]


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/schemas", description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, required=True, metavar="DIR", help="where files are written")
    add("--size", type=int, default=100_000, help="vertices, and as many edges (100000)")
    add("--labels", type=int, default=10_000, help="of vertices, and as many of edges (10000)")
    add("--keys", type=int, default=5_000, help=f"of which a vertex has {KEYS_OF_A_VERTEX} (5000)")
    add("--threads", type=int, default=2, help="of the one rank (2)")
    add("--rounds", type=int, default=5, help="runs of each job (5)")
    add("--seed", type=int, default=1, help="of the graphs (1)")
    add("--build", type=Path, default=BUILD, metavar="DIR", help="has shoal")
    options = parser.parse_args()
    if min(options.size, options.labels, options.rounds) < 1 or options.keys < KEYS_OF_A_VERTEX:
        parser.error(f"--size, --labels and --rounds must be above 0, and --keys at least "
                     f"{KEYS_OF_A_VERTEX}")
    return options


def _run(options: argparse.Namespace, folder: Path, *words: str) -> tuple[float, str]:
    """The CPU time of the whole process, and what it printed. Idle threads sleep."""
    line = ["env", "OMP_WAIT_POLICY=passive", str(options.build.resolve() / "shoal"), *words,
            "--db", "db", "--threads", str(options.threads)]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(line, cwd=folder, text=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        raise BenchmarkError(f"`shoal {words[0]}` failed:\n{done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def _time_jobs(options: argparse.Namespace, folder: Path, files: list[str]) -> dict[str, float]:
    shutil.rmtree(folder / "db", ignore_errors=True)
    importing, _ = _run(options, folder, "import", *files)
    hopping, count = _run(options, folder, "run", "--format", "jsonl", "-e", HOP)
    if count.strip() != str(options.size):
        raise BenchmarkError(f"`{HOP}` gave {count.strip()}, and not {options.size}")
    projecting, _ = _run(options, folder, "run", "-e", PROJECT)
    return {"import": importing, "project": projecting, "hop": hopping}


def _compare(options: argparse.Namespace, name: str, write: Writer, few: int,
             many: int) -> list[str]:
    graphs = []
    for count in (few, many):
        folder = options.work / f"{name}-{count}"
        folder.mkdir(parents=True, exist_ok=True)
        graphs.append((folder, write(folder, options.size, count, random.Random(options.seed))))
    rounds = [[_time_jobs(options, *graph) for graph in graphs] for _ in range(options.rounds)]

    rows = []
    for job in rounds[0][0]:
        low, high = (median(times[job] for times in side) for side in zip(*rounds))
        rows.append(f"| {name}: {few:,} and {many:,} | {job} | {low:.3f} | {high:.3f} "
                    f"| {high / low:.1f} |")
    return rows


def main() -> int:
    options = _parse_options()
    try:
        rows = [*_compare(options, "labels", _write_labels, 1, options.labels),
                *_compare(options, "keys", _write_keys, KEYS_OF_A_VERTEX, options.keys)]
    except (BenchmarkError, OSError) as error:
        print(f"bench/schemas: {error}", file=sys.stderr)
        return 1

    print(f"Hardware: {report.hardware()}.\n{options.size:,} vertices and edges; medians; "
          f"rounds: {options.rounds}; seed: {options.seed}.\n")
    print("| graphs | job | few, CPU s | many, CPU s | many ÷ few |")
    print("| --- | --- | ---: | ---: | ---: |")
    print(*rows, sep="\n")
    return 0
