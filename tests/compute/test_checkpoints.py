"""--checkpoint-every and --resume."""
import contextlib
import os
import random
import shutil
import signal
import time
from pathlib import Path

import pytest

from driver import Shoal, flip_byte

ALWAYS = ["--checkpoint-every", "0.001ms"]
LENGTH = 1500

# On a long strip these take thousands of supersteps, and what they forget stays forgotten.
PAGE_RANK = 'algo(page_rank).params({project: "strip", damping: 1, loop_num: 2000, ' \
    'direction: "both", normalized: true})'
PROGRAMS = [
    PAGE_RANK,
    'algo(bfs).params({project: "strip", ids: 0})',
    'algo(sssp).params({project: "strip", ids: 0, edge_property: "weight", delta: 3})',
    'algo(lpa).params({project: "strip", loop_num: 2000})',
    'algo(k_core).params({project: "strip"})',
    'algo(closeness_centrality).params({project: "strip", sample_rate: 0.05})',
    'algo(betweenness_centrality).params({project: "tangle"})',
]
# These take some seventy supersteps.
SHORT_PROGRAMS = [
    'algo(triangle_counting).params({project: "knot"})',
    'algo(triangle_counting).params({project: "knot", result_type: 2})',
    'algo(clustering_coefficient).params({project: "knot", direction: "out"})',
    'algo(leiden).params({project: "knot"})',
    'algo(louvain).params({project: "knot", edge_property: "weight"})',
    'algo(fast_rp).params({project: "knot", dimension: 2, iteration_weights: %s})' % ([1] * 70),
]
# This has rounds only on several ranks.
SPREAD_PROGRAMS = ['algo(scc).params({project: "rings"})']


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    shoal = Shoal(tmp_path_factory.mktemp("checkpoints"))
    draw = random.Random(7)
    strip = [(v, v + 1) for v in range(LENGTH)] + [(v, v + 2) for v in range(900, LENGTH, 7)]
    tangle = [(v, draw.randrange(LENGTH)) for v in range(LENGTH) for _ in range(3)]
    knot = [(v, v + draw.randrange(20)) for v in range(LENGTH) for _ in range(5)]
    order = random.Random(8).sample(range(LENGTH), LENGTH)
    rings = [*zip(order, order[1:]), *zip(order[299::300], order[::300])]
    graphs = {"strip": strip, "tangle": tangle, "knot": knot, "rings": rings}
    for name, edges in graphs.items():
        shoal.write(f"{name}.txt", "".join(f"{a} {b} {draw.randint(1, 9)}\n" for a, b in edges))
    shoal.ok("import", *(word for name in graphs for word in ("--label", name, f"{name}.txt")))
    shoal.ask([f'create().project("{name}", {{nodes: {{"*": []}}, edges: {{"{name}": ["*"]}}}})'
               for name in graphs])
    return shoal.folder / "db"


@pytest.fixture
def graph(shoal, template):
    shutil.copytree(template, shoal.folder / "db")
    return shoal


def headers(shoal):
    return shoal.files("db/checkpoints/*.header")


def await_checkpoints(shoal, process, count, others=()):
    """Waits until the process has replaced its checkpoint so often. False if it finishes first."""
    seen = set()
    while len(seen) < count and process.poll() is None:
        with contextlib.suppress(FileNotFoundError):
            seen |= {path.read_bytes() for path in headers(shoal) if path not in others}
        time.sleep(0.002)
    assert not process.poll(), process.stderr.read()
    return process.poll() is None


def kill_a_rank(shoal, script, *words, ranks=0, after=3):
    """A job that finishes before the signal reaches it is run again."""
    others = headers(shoal)
    for _ in range(20):
        with shoal.running("run", *ALWAYS, *words, "--output", "lost.csv", "-e", script,
                           ranks=ranks) as process:
            if await_checkpoints(shoal, process, after, others):
                children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
                with contextlib.suppress(IndexError, ProcessLookupError):
                    os.kill(int(children.split()[-1]) if ranks else process.pid, signal.SIGKILL)
            if process.wait(60) != 0 and headers(shoal) != others:
                return
    pytest.fail(f"{script} was never caught running")


def run(shoal, script, *words, **how):
    return shoal.ok("run", "--format", "csv", *words, "-e", script, **how)


@pytest.mark.parametrize("ranks", [0, 3])
def test_every_long_algorithm_resumes_to_the_same_result(graph, ranks):
    programs = PROGRAMS + SHORT_PROGRAMS + (SPREAD_PROGRAMS if ranks else [])
    script = ";".join(programs)
    whole = run(graph, script, ranks=ranks)
    for text in programs:
        kill_a_rank(graph, text, ranks=ranks, after=12 if "strip" in text else 3)
    assert len(headers(graph)) == len(programs)
    graph.ok("check")

    resumed = run(graph, script, "--resume", ranks=ranks, threads=3)
    assert resumed.stderr.count("resuming after superstep") == len(programs), resumed.stderr
    assert resumed.stdout == whole.stdout
    assert graph.files("db/checkpoints/*") == []


def test_a_script_does_not_repeat_its_writes_and_survives_two_kills(graph):
    script = 'insert().into(@vertex).nodes([{_id: "new"}]);' \
        'create().project("p", {nodes: {"*": []}, edges: {"strip": []}});' \
        'algo(degree).params({limit: 1});' + PAGE_RANK.replace("strip", "p")
    kill_a_rank(graph, script)
    with graph.running("run", *ALWAYS, "--resume", "-e", script) as process:
        assert any("resuming" in line for line in process.stderr)
        process.terminate()
        assert process.wait(60) == 1
    resumed = run(graph, script, "--resume")
    assert resumed.stderr.count("took effect before the checkpoint") == 2
    assert "resuming after superstep" in resumed.stderr and "warning" not in resumed.stderr
    assert resumed.stdout == run(graph, script.split(";", 2)[2]).stdout


def test_a_checkpoint_of_something_else_is_not_used(graph):
    text = "algo(page_rank).params({damping: d, loop_num: 2000})"
    half = ["--param", "d=0.5"]
    assert "no checkpoint to resume" in run(graph, text, *half, "--resume").stderr

    def starts_over(reason, *words, **how):
        done = run(graph, text, *words, "--resume", **how)
        assert reason in done.stderr and "resuming" not in done.stderr
        assert done.stdout == run(graph, text, *words, **how).stdout

    kill_a_rank(graph, text, *half)
    starts_over("of another statement, or other --param values", "--param", "d=0.9")
    starts_over("it is of 1 rank, and this job has 2", *half, ranks=2)
    kill_a_rank(graph, text, *half)
    graph.ask(['insert().into(@strip).edges([{_from: 0, _to: 9}])'])
    starts_over("another version of the graph", *half)
    assert graph.files("db/checkpoints/*") == []


def test_damage_is_an_error_that_names_the_file(graph):
    kill_a_rank(graph, PAGE_RANK)
    [header] = headers(graph)
    [state] = [path for path in graph.files("db/checkpoints/*.state")
               if bytes.fromhex(path.name.split(".")[1])[::-1] in header.read_bytes()]
    for path, damage in [(header, lambda: flip_byte(header, 20)),
                         (state, lambda: flip_byte(state, 100)),
                         (state, lambda: os.truncate(state, 100)), (state, state.unlink)]:
        sound = path.read_bytes()
        damage()
        assert path.name in graph.error("run", "--resume", "-e", PAGE_RANK)
        assert path.name in graph.error("check")
        path.write_bytes(sound)
    assert "resuming" in run(graph, PAGE_RANK, "--resume").stderr


def test_two_jobs_of_one_statement_leave_each_other_alone(graph):
    text = 'algo(page_rank).params({loop_num: 1000000000})'
    with graph.running("run", *ALWAYS, "-e", text) as first:
        assert await_checkpoints(graph, first, 2)
        with graph.running("run", *ALWAYS, "-e", text) as second:
            assert "another job is running this statement" in second.stderr.readline()
        graph.ok("check")
        assert first.poll() is None
    assert len(headers(graph)) == 1
