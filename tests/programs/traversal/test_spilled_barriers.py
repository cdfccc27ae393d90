"""Barriers that do not fit in memory spill, and give the results that Python computes."""
import contextlib
import json
import os
import resource
import subprocess
import time
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

import numpy
import pytest
from driver import BUILD, ENVIRONMENT, RANKS, SANITIZED, Shoal, plain

FORCED = {"SHOAL_BATCH_ROWS": "48", "SHOAL_SPILL_BYTES": "3000"}
STEPS = "g.with('rewrites', false)"
SORT = "g.E().values('n').order().skip(1).count()"


class Edges:
    """Random edges with a number `n`, of which few are equal, a smaller `k`, and a text `t`."""

    def __init__(self, folder, count):
        random = Random(count)
        self.shoal = Shoal(folder)
        self.rows = [(random.randrange(300), random.randrange(300), random.randrange(count) * 99991,
                      random.randrange(count // 4), f"t{random.randrange(count // 2)}")
                     for _ in range(count)]
        lines = [",".join(map(str, row)) + "\n" for row in self.rows]
        self.shoal.ok("import", self.shoal.write("e.csv", "from,to,n,k,t\n" + "".join(lines)))
        self.spill = folder / "spill"
        self.spill.mkdir()

    def column(self, name):
        return [row[["from", "to", "n", "k", "t"].index(name)] for row in self.rows]

    def ask(self, statements, *words, **how):
        """The results of each, and the bytes that it spilled."""
        results = self.shoal.ask(statements, "--spill", self.spill, "--report", "report.json",
                                 *words, **how)
        costs = json.loads((self.shoal.folder / "report.json").read_text())["statements"]
        assert not list(self.spill.iterdir())
        return zip(results, [cost["bytes_spilled"] for cost in costs])

    def check(self, cases, *words, **how):
        for (text, wanted), (found, spilled) in zip(cases.items(),
                                                    self.ask(list(cases), *words, **how)):
            assert found == wanted, text
            assert spilled > 0, text


@pytest.fixture(scope="module")
def edges(tmp_path_factory):
    return Edges(tmp_path_factory.mktemp("edges"), 5000)


def grouped(keys, values):
    groups = defaultdict(list)
    for key, value in zip(keys, values):
        groups[key].append(value)
    return groups


@pytest.mark.parametrize("ranks", RANKS)
def test_sorts(edges, ranks):
    n, k, t = map(edges.column, "nkt")
    edges.check({
        "g.E().values('n').order()": sorted(n),
        "g.E().values('t').order().by(desc)": sorted(t, reverse=True),
        "g.E().order().by('k', desc).by('t').values('t')":
            [text for _, text in sorted(zip((-key for key in k), t))],
        # Ties keep the former order.
        "g.E().order().by('n').order().by('k').values('n')": [x for _, x in sorted(zip(k, n))],
        f"{STEPS}.E().values('n').order().range(5000, 5100)": sorted(n)[5000:5100],
        f"{STEPS}.E().values('t').order().tail(300)": sorted(t)[-300:],
        "g.E().values('n').order().skip(11000)": sorted(n)[11000:],
        "g.V().order().by(id).local(outE().values('n').order().skip(1).fold())":
            [sorted(group)[1:] for _, group in sorted(grouped(edges.column("from"), n).items())],
    }, ranks=ranks, env=FORCED)


@pytest.mark.parametrize("ranks", [0, 3])
def test_ties_fall_as_in_memory(edges, ranks):
    statement = ["g.E().order().by('k').values('t')"]
    [(spilled, written)] = edges.ask(statement, ranks=ranks, threads=1, env=FORCED)
    [(kept, unwritten)] = edges.ask(statement, ranks=ranks, threads=1,
                                    env={"SHOAL_BATCH_ROWS": FORCED["SHOAL_BATCH_ROWS"]})
    assert spilled == kept and unwritten == 0 < written


@pytest.mark.parametrize("source", ["g", STEPS])
@pytest.mark.parametrize("ranks", RANKS)
def test_groups_and_distinct_rows(edges, ranks, source):
    n, k, t = map(edges.column, "nkt")
    counts = Counter(n)
    by_n = grouped(n, k)
    cases = {
        "E().values('n').dedup().count()": [len(counts)],
        "E().values('n').dedup().order()": sorted(counts),
        "E().project('k', 't').by('k').by('t').dedup().count()": [len(set(zip(k, t)))],
        "E().groupCount().by('n')": [counts],
        "E().groupCount().by('n').unfold().order().by(values, desc).by(keys).limit(5).select(keys)":
            sorted(counts, key=lambda key: (-counts[key], key))[:5],
        "E().groupCount().by('n').unfold().groupCount().by(values)": [Counter(counts.values())],
        "E().order().by('n').by('t').dedup().by('k').values('t')":
            [texts[0] for texts in grouped(*list(zip(*sorted(
                zip(k, t, n), key=lambda row: (row[2], row[1], row[0]))))[:2]).values()],
        "E().group().by('n').by(values('k').sum())": [{x: sum(ks) for x, ks in by_n.items()}],
        "E().group().by('n').by(values('k').min())": [{x: min(ks) for x, ks in by_n.items()}],
        "E().group().by('t').by(values('n').order().fold())":
            [{text: sorted(group) for text, group in grouped(t, n).items()}],
    }
    edges.check({f"{source}.{text}": wanted for text, wanted in cases.items()}, ranks=ranks,
                threads=1 if ranks > 2 else 2, env=FORCED)


@pytest.mark.parametrize("ranks", RANKS)
def test_joins_and_distinct_neighbours(shoal, ranks):
    size = 2000
    shoal.ok("import", shoal.write("v.csv", "~id,~label,k:Int,m:Int\n" + "".join(
        f"{i},v,{i % 700},{i * 7 % 900}\n" for i in range(size))),
        shoal.write("e.csv", "~from,~to,~label\n" + "".join(
            f"{i},{(i + step) % size},e\n" for i in range(size) for step in range(1, 9))))
    by_key = grouped((i % 700 for i in range(size)), range(size))
    cases = {"g.V().as('a').V().where(eq('a')).by('k').by('m').math('a * _').by(id).sum()":
             sum(i * sum(by_key[i * 7 % 900]) for i in range(size)),
             "g.V().as('a').out().out().as('c').dedup('a', 'c').count()": 15 * size}
    found = shoal.ask(list(cases), "--report", "report.json", ranks=ranks, env=FORCED)
    assert found == [[wanted] for wanted in cases.values()]
    for cost in json.loads((shoal.folder / "report.json").read_text())["statements"]:
        assert cost["bytes_spilled"] > 0


@pytest.mark.parametrize("ranks", [0, 3])
def test_arrays_by_key_are_read_in_slices(edges, ranks):
    found = edges.ask(["g.E().groupCount().by('k')",
                       "g.V().as('a').out().as('b').dedup('a', 'b').count()"],
                      ranks=ranks, env=FORCED)
    assert [result for result, _ in found] == [[Counter(edges.column("k"))],
                                               [len({row[:2] for row in edges.rows})]]


@pytest.mark.parametrize("steps", [f"{STEPS}.E().values('n').dedup()",
                                   "g.E().groupCount().by('n').unfold().select(keys)"])
def test_windows_of_spilled_distinct_rows_fit_together(edges, steps):
    windows = [f"{steps}.range({low}, {low + 3000})" for low in range(0, 12000, 3000)]
    pages, spilled = zip(*edges.ask(windows, ranks=2, env=FORCED))
    assert sorted(sum(pages, [])) == sorted(set(edges.column("n"))) and all(spilled)


@pytest.mark.parametrize("ranks", [0, 2])
def test_rows_that_must_all_stay_in_memory_fail_without_spilling(edges, ranks):
    paths = "g.V().repeat(both()).times(9)"
    statements = [f"{paths}.tree()", f"{paths}.path().order().fold().as('all')",
                  f"{paths}.path().addV()", f"{paths}.path().sideEffect(addV())"]
    no_files = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 24,) * 2)}
    line = edges.shoal.line("run", ["--spill", edges.spill, "--memory", "8M", "--keep-going",
                                    "--format", "graphson", "-e", ";".join(statements)], ranks)
    done = subprocess.run(line, cwd=edges.shoal.folder, capture_output=True, timeout=120,
                          env={**ENVIRONMENT, "SHOAL_BATCH_ROWS": "256"}, **no_files)
    messages = [json.loads(reply)["error"]["message"] for reply in done.stdout.splitlines()]
    assert [message[:13] for message in messages] == ["out of memory"] * len(statements)


@pytest.mark.skipif(SANITIZED, reason="every allocation is larger")
@pytest.mark.parametrize("ranks", [0, 2])
def test_barriers_finish_in_a_fraction_of_their_memory(shoal, ranks):
    name = shoal.generate("graph.el", "--scale", "11")
    shoal.ok("import", name)
    sources, targets = numpy.fromfile(shoal.folder / name, numpy.int64, sep=" ").reshape(-1, 2).T
    neighbours = grouped(sources.tolist(), targets.tolist())
    ends = [Counter(c for b in row for c in neighbours.get(b, ())) for row in neighbours.values()]
    paths = "V().as('a').out().out().as('c')"
    pairs = f"{paths}.select('a', 'c').by(id)"
    cases = {
        f"g.{pairs}.dedup().count()": sum(map(len, ends)),
        f"{STEPS}.{paths}.dedup('a', 'c').count()": sum(map(len, ends)),
        f"g.{pairs}.groupCount().select(values).max(local)":
            max(max(counts.values(), default=0) for counts in ends),
        f"g.{paths}.order().by(id).by(select('a').id()).skip(1).select('a').count()":
            sum(counts.total() for counts in ends) - 1,
    }
    found = shoal.ask(list(cases), "--memory", "6M", "--report", "report.json", ranks=ranks,
                      env={"SHOAL_BATCH_ROWS": "256"})
    assert found == [[wanted] for wanted in cases.values()]
    for cost in json.loads((shoal.folder / "report.json").read_text())["statements"]:
        assert cost["bytes_spilled"] > 0


def open_files(process, folder):
    targets = []
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(link))
    return [target for target in targets if target.startswith(str(folder))]


def wait_for_file(process, folder):
    deadline = time.monotonic() + 30
    while not open_files(process, folder):
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.mark.parametrize("statement, cause", [
    ("g.E().values('n').order().fail('enough')", "enough"),
    ("g.V().repeat(both()).times(9).path().order()", "timeout"),
    ("g.V().repeat(both()).times(9).path().dedup().count()", "timeout"),
])
def test_files_end_with_a_statement_that_fails_or_is_stopped(edges, statement, cause):
    with edges.shoal.running("run", "--spill", edges.spill, "--keep-going", "--timeout", "1",
                             "--format", "csv", "-", env=FORCED) as process:
        print(f"{statement};\ng.inject('done');", file=process.stdin, flush=True)
        if cause == "timeout":
            wait_for_file(process, edges.spill)
        assert any("done" in line for line in process.stdout)
        assert not open_files(process, edges.spill) and not list(edges.spill.iterdir())
        process.stdin.close()
        assert cause in process.stderr.read()


def test_a_file_that_cannot_grow_is_an_error_of_its_statement(edges):
    """The limit on a file's size stands in for a full disk."""
    statements = [SORT, "g.E().values('n').dedup().count()", f"{STEPS}.E().groupCount().by('n')"]
    line = edges.shoal.line("run", ["--spill", edges.spill, "--keep-going", "--format", "graphson",
                                    "-e", ";".join([*statements, "g.E().count()"])])
    done = subprocess.run(
        line, cwd=edges.shoal.folder, env={**ENVIRONMENT, **FORCED}, capture_output=True,
        timeout=120, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))
    *failed, last = map(json.loads, done.stdout.splitlines())
    assert [reply["error"]["message"] for reply in failed] == [
        f"cannot write a spill file in {edges.spill} (see --spill): File too large"] * 3
    assert plain(last["result"]) == [len(edges.rows)] and not list(edges.spill.iterdir())


def test_spilling_leaves_part_of_the_disk_free(edges):
    env = {**FORCED, "LD_PRELOAD": str(BUILD / "libdisk_faults.so"), "FAULT_FREE_PERCENT": "4"}
    assert "the disk would have less than" in edges.shoal.error("run", "-e", SORT, env=env)
    edges.check({SORT: [len(edges.rows) - 1]}, env={**env, "FAULT_FREE_PERCENT": "6"})


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_missing_folder_is_named(edges, ranks):
    assert (edges.shoal.error("run", "--spill", "nowhere", "-e", SORT, ranks=ranks)
            == "cannot spill to nowhere: No such file or directory")


def test_the_default_folder_is_tmpdir(edges):
    statement = "g.V().repeat(both()).times(9).path().order()"
    with edges.shoal.running("run", "-e", statement,
                             env={**FORCED, "TMPDIR": str(edges.spill)}) as process:
        wait_for_file(process, edges.spill)
        process.kill()
    assert not list(edges.spill.iterdir())


def test_a_missing_tmpdir_is_passed_over(edges):
    [cost] = edges.shoal.costs("run", "-e", SORT, env={**FORCED, "TMPDIR": "nowhere"})
    assert cost["bytes_spilled"] > 0
