"""A reader stands still before each file that it opens, while all that it might read goes."""
import json

import pytest
from driver import assert_sane
from scripted import project
from shop import FILTERED, GRAPH, PROJECTED, SNAPSHOT, assert_tidy, stock, unordered
from spoiler import Spoiler

UPHEAVAL = ["g.V(1).drop()", "compact().graph()", FILTERED.format("p"), 'drop().project("q")',
            "clear().job(1)", "g.tx().begin()", 'create().snapshot("t")', "g.V().drop()",
            'restore().snapshot("t")', 'drop().snapshot("t")', 'drop().snapshot("s")',
            'create().snapshot("s")', "g.tx().commit()",
            *[f'g.V(2).property("age", {age}).iterate()' for age in range(18, 27)],
            "compact().graph()"]
RUN = ["run", "--format", "graphson", "-e"]
READS = {
    "graph": [*RUN, GRAPH[0]],
    "projection": [*RUN, PROJECTED.format("p")],
    "snapshot": [*RUN, SNAPSHOT],
    "projections": [*RUN, "show().project()"],
    "jobs": [*RUN, "show().job()"],
    "export": ["export", "--format", "graphson", "--project", "p", "out.json"],
    "check": ["check"],
}


def sweep(shoal, read, ranks, is_wanted):
    def answer(stdout):
        if read == "export":
            return (shoal.folder / "out.json").read_text()
        is_graph = read in ("graph", "projection", "snapshot")
        return unordered(json.loads(stdout)) if is_graph else None

    stock(shoal)
    shoal.ask([project("q"), 'create().snapshot("s")'])
    # `run` begins by tidying up, and may keep writers waiting meanwhile.
    reader = Spoiler(shoal, [*RUN, ""], ranks)
    assert reader.run(reads=1).returncode == 0
    start = len(reader.logged()) if READS[read][0] == "run" else 0

    reader.restore()
    reader.words = READS[read]
    old = answer(reader.run(reads=1).stdout)
    calls = [number for number, line in enumerate(reader.logged(), 1)
             if number > start and line.startswith(("read", "lease")) and is_wanted(line)]
    shoal.ask(UPHEAVAL)
    new = answer(reader.run().stdout)
    assert calls and (old is None or old != new)

    for call in calls:
        with reader.paused(call, reads=1) as job:
            story = reader.logged()[-1]
            shoal.ask(UPHEAVAL)
            reader.resume()
            stdout, stderr = job.communicate(timeout=60)
        assert_sane(stderr)
        assert job.returncode == 0 and answer(stdout) in (old, new), (story, stderr)
    shoal.ask(['create().node_schema("next")'])
    assert_tidy(shoal)
    return len(calls)


@pytest.mark.parametrize("read", READS)
def test_a_reader_sees_one_version_whenever_others_write_and_compact(shoal, read):
    sweep(shoal, read, 0, lambda call: "/segments/" not in call)


@pytest.mark.long
@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize("ranks", [0, 3])
def test_others_may_write_and_compact_at_any_call_of_a_reader(shoal, read, ranks, record_property):
    record_property("fault points", sweep(shoal, read, ranks, bool))
