"""Times barriers in memory, and with a quarter of what they then used beyond the projection.

    python3 bench/spilling.py --work DIR [--ranks N]

Times are the CPU seconds of the whole job, user and system, and the least of the rounds.
"""
import argparse
import json
import resource
import subprocess
from pathlib import Path
from typing import NamedTuple

BUILD = Path(__file__).resolve().parent.parent / "build"

PATHS = "V().as('a').out().out().as('c')"
PAIRS = f"{PATHS}.select('a', 'c')"
STEPS = "g.with('rewrites', false)"
TRAVERSALS = {
    "order": f"{STEPS}.{PATHS}.order().by(id).by(select('a').id()).skip(1).select('a').id().max()",
    "dedup, vectors": f"g.{PATHS}.dedup('a', 'c').count()",
    "groupCount, vectors": f"g.{PAIRS}.groupCount().unfold().order().by(values, desc).limit(5)"
                           ".select(values)",
    "dedup, then order": f"g.{PAIRS}.dedup().order().by(select('c').id()).skip(1).count()",
    "dedup, steps": f"{STEPS}.{PATHS}.dedup('a', 'c').count()",
    "groupCount, steps": f"g.{PATHS}.map(select('a', 'c').select(values)).groupCount()"
                         ".select(values).max(local)",
    "group, steps": f"g.{PATHS}.group().by(select('a', 'c').select(values)).by(id().max())"
                    ".select(values).sum(local)",
}


class Run(NamedTuple):
    seconds: float
    peak: int
    spilled: int
    printed: bytes


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(options: argparse.Namespace, traversal: str, *flags: str) -> Run:
    launcher = ["mpirun", "-np", str(options.ranks)] if options.ranks > 1 else []
    before = children_seconds()
    printed = subprocess.check_output(
        [*launcher, str(BUILD / "shoal"), "run", "--db", "db", "--threads", str(options.threads),
         "--quiet", "--spill", ".", "--report", "report.json", *flags, "-e", traversal],
        cwd=options.work)
    seconds = children_seconds() - before
    [cost] = json.loads((options.work / "report.json").read_text())["statements"]
    return Run(seconds, max(cost["peak_memory"]), cost["bytes_spilled"], printed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    edges = subprocess.check_output([str(BUILD / "shoal-generate"), "--kind", "uniform",
                                     "--scale", "15"])
    (options.work / "graph.el").write_bytes(edges)
    subprocess.check_call([str(BUILD / "shoal"), "import", "--db", "db", "--replace", "--quiet",
                           "graph.el"], cwd=options.work)

    projection = run(options, f"{STEPS}.V().count()").peak
    print(f"The projection takes {projection >> 20} MB.")
    print("| barrier | peak MB | seconds | with a quarter | ratio | MB spilled |")
    for name, traversal in TRAVERSALS.items():
        roomy = min(run(options, traversal) for _ in range(options.rounds))
        limit = projection + (roomy.peak - projection) // 4
        tight = min(run(options, traversal, "--memory", str(limit)) for _ in range(options.rounds))
        assert tight.printed == roomy.printed and not roomy.spilled, name
        print(f"| {name} | {roomy.peak >> 20} | {roomy.seconds:.2f} | {tight.seconds:.2f} "
              f"| {tight.seconds / roomy.seconds:.1f} | {tight.spilled >> 20} |", flush=True)


if __name__ == "__main__":
    main()
