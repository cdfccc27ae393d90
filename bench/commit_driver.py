"""Prints whether the cost of a commit follows its change, and not the graph or its history."""

import argparse
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np

from bench import BenchmarkError, report
from bench.trial import print_in_work_folder

BUILD = Path(__file__).resolve().parent.parent / "build"
EDGES_PER_VERTEX = 10
WINDOW = 100
NEW = 10**9  # Ids from here on are not in the graph.

# Runs a statement, and gives its seconds and its rows.
Ask = Callable[[str], tuple[float, list[Any]]]

SMALL_COMMITS = {
    "`addV()`": "g.addV('default').property(id, {n}).property('k', {n}).iterate()",
    "`insert()`": "insert().into(@default).nodes([{{_id: {n}, k: {n}}}])",
}

# A write, and a read that must give one row. `v` and `w` are stored vertices, and `n` is new.
PAIRS = {
    "`addV()`, read by id": ("g.addV('user').property(id, {n}).property('score', {n})",
                             "g.V({n}).values('score')"),
    "`addV()`, read by a value": ("g.addV('user').property('score', {n})",
                                  "g.V().has('score', {n})"),
    "`addE()`, then a hop": ("g.V({v}).addE('pays').to(V({w})).property('amount', {n})",
                             "g.V({v}).outE().has('amount', {n}).inV()"),
    "`property()`": ("g.V({v}).property('score', {n})", "g.V({v}).has('score', {n})"),
    "`insert()` of an edge, then a hop": (
        "insert().into(@pays).edges([{{_from: {v}, _to: {w}, amount: {n}}}])",
        "g.V({v}).outE().has('amount', {n}).inV()"),
    "`drop()` of an edge": ("g.V({v}).outE().limit(1).drop()", "g.V({v}).outE().count()"),
    "`drop()` of a vertex": ("g.V({v}).drop()", "g.V({v}).count().is(0)"),
}


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/commits", description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, required=True, metavar="DIR", help="where files are written")
    add("--edges", type=int, default=10_000_000, help="of the large graph (10000000)")
    add("--commits", type=int, default=10_000, help="small ones in a row (10000)")
    add("--pairs", type=int, default=100, help="of each write and its read (100)")
    add("--rounds", type=int, default=3, help="runs of each import (3)")
    add("--threads", type=int, default=2, help="of the one rank (2)")
    add("--build", type=Path, default=BUILD, metavar="DIR", help="has shoal")
    options = parser.parse_args()
    if options.edges < 10_000 or options.commits < 2 * WINDOW or min(options.pairs,
                                                                     options.rounds) < 1:
        parser.error(f"--edges must be at least 10000, --commits {2 * WINDOW}, and the others 1")
    return options


def _line(options: argparse.Namespace, db: Path, command: str, *words: str) -> list[str]:
    return [str(options.build.resolve() / "shoal"), command, "--db", str(db), "--quiet",
            "--threads", str(options.threads), *words]


@contextmanager
def _session(options: argparse.Namespace, db: Path) -> Iterator[Ask]:
    line = _line(options, db, "run", "--format", "graphson", "-")
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:
        def ask(statement: str) -> tuple[float, list[Any]]:
            assert job.stdin and job.stdout
            began = time.perf_counter()
            job.stdin.write(statement + ";\n")
            job.stdin.flush()
            reply = job.stdout.readline()
            seconds = time.perf_counter() - began
            if not reply or "error" in json.loads(reply):
                raise BenchmarkError(f"`{statement}` failed: {reply}")
            return seconds, json.loads(reply)["result"]

        yield ask


def _time_syncs(folder: Path) -> float:
    """Those of a commit: of a new segment and a new manifest, and of the folder after each."""
    total = 0.0
    for name in ("segment", "manifest"):
        with open(folder / f"{name}.tmp", "wb", buffering=0) as file:
            file.write(bytes(1000))
            began = time.perf_counter()
            os.fsync(file.fileno())
            total += time.perf_counter() - began
        os.rename(folder / f"{name}.tmp", folder / name)
        descriptor = os.open(folder, os.O_RDONLY)
        began = time.perf_counter()
        os.fsync(descriptor)
        total += time.perf_counter() - began
        os.close(descriptor)
    return total


def _history(options: argparse.Namespace, folder: Path) -> str:
    rows = []
    for name, statement in SMALL_COMMITS.items():
        shutil.rmtree(folder / "small", ignore_errors=True)
        with _session(options, folder / "small") as ask:
            ask("create().node_property(@default, 'k', int64)")
            seconds = [ask(statement.format(n=n))[0] for n in range(options.commits)]
        early, late = mean(seconds[WINDOW // 2:WINDOW * 3 // 2]), mean(seconds[-WINDOW:])
        rows.append([name, *map(report.number, (early * 1e3, late * 1e3, late / early,
                                                mean(seconds) * 1e3, max(seconds) * 1e3))])
    return report.markdown(["small commit", "around the 100th, ms", "the last 100, ms",
                            "last ÷ 100th", "mean of all, ms", "slowest, ms"], 1, rows)


def _write_files(folder: Path, name: str, vertices: Any, edges: Any) -> list[str]:
    words = []
    for label, header, table in (("user", "id,score", vertices),
                                 ("pays", "source,target,amount", edges)):
        path = folder / f"{name}-{label}.csv"
        with open(path, "w") as file:
            file.write(header + "\n")
            for piece in np.array_split(table, len(table) // 100_000 + 1):
                file.write(("%d," * (table.shape[1] - 1) + "%d\n") * len(piece)
                           % tuple(piece.ravel().tolist()))
        words += ["--label", label, str(path)]
    return words


def _write_graph(options: argparse.Namespace, folder: Path) -> tuple[list[str], list[str]]:
    """The whole, and a delta of 1%, of which half is new and half changes stored elements."""
    chance = np.random.default_rng(1)
    count = options.edges // EDGES_PER_VERTEX
    vertices = np.column_stack([np.arange(count), chance.integers(1000, size=count)])
    edges = chance.integers([count, count, 1000], size=(options.edges, 3))
    new_vertices = np.column_stack([count + np.arange(count // 200), np.zeros(count // 200, int)])
    new_edges = chance.integers([count + count // 200] * 2 + [1000], size=(len(edges) // 200, 3))
    return (_write_files(folder, "whole", vertices, edges),
            _write_files(folder, "delta", np.vstack([vertices[::200] + [0, 1], new_vertices]),
                         np.vstack([edges[::200] + [0, 0, 1], new_edges])))


def _import(options: argparse.Namespace, db: Path, *words: str) -> float:
    began = time.perf_counter()
    done = subprocess.run(_line(options, db, "import", *words), capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchmarkError(f"`shoal import` failed:\n{done.stderr}")
    return time.perf_counter() - began


def _deltas(options: argparse.Namespace, folder: Path) -> str:
    whole, delta = _write_graph(options, folder)
    samples = []
    for _ in range(options.rounds):
        shutil.rmtree(folder / "large", ignore_errors=True)
        samples.append((_import(options, folder / "large", *whole),
                        _import(options, folder / "large", "--incremental", "--match-edges", "ends",
                                *delta)))
    all_of_it = median(sample[0] for sample in samples)
    a_hundredth = median(sample[1] for sample in samples)
    return report.markdown(["whole import, s", "delta of 1%, s", "delta ÷ whole"], 0, [
        list(map(report.number, (all_of_it, a_hundredth, a_hundredth / all_of_it)))])


def _pairs(options: argparse.Namespace, folder: Path) -> str:
    rows = []
    with _session(options, folder / "large") as ask:
        ask("g.V(0).outE().values('amount')")
        for kind, (name, (write, read)) in enumerate(PAIRS.items()):
            seconds, syncs = [], []
            for i in range(kind * options.pairs, (kind + 1) * options.pairs):
                names = {"n": NEW + i, "v": i, "w": options.edges // EDGES_PER_VERTEX - 1 - i}
                writing, _ = ask(write.format(**names))
                reading, found = ask(read.format(**names))
                if len(found) != 1:
                    raise BenchmarkError(f"`{read.format(**names)}` gave {found}")
                seconds.append(writing + reading)
                syncs.append(_time_syncs(folder))
            rows.append([name, *(report.number(each * 1e3) for each in (
                median(seconds), median(syncs), median(seconds) - median(syncs), max(seconds)))])
    return report.markdown(["write and read", "median, ms", "its syncs, ms", "the rest, ms",
                            "slowest, ms"], 1, rows)


def main() -> int:
    options = _parse_options()
    return print_in_work_folder("bench/commits", options.work, lambda folder: "\n\n".join(
        [report.hardware(), _history(options, folder), _deltas(options, folder),
         _pairs(options, folder)]))
