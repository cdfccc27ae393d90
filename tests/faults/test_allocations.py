"""One allocation after another fails, on one rank; see starved.c."""
import json
import subprocess
from collections import namedtuple

import pytest
from arrow import needs_arrow
from driver import BUILD, CACHED, ENVIRONMENT, assert_sane, hashable, leak_check, plain
from scripted import project
from shop import FILES, FILTERED, assert_tidy, contents, stock

ADMISSION = "the database has been changed nonetheless"
PROBE = 'g.V().union(elementMap(), outE().elementMap())'

# A write that fails after its commit is run again, so those that can must do no harm twice.
STATEMENTS = {
    "schemas": [
        'create().node_schema("shop").node_property(@shop, "size", int32)',
        'insert().into(@shop).nodes([{_id: "a", size: 1}, {}])',
        'insert().into(@knows).edges([{_from: "a", _to: 1, weight: 3.5}])',
        'upsert().into(@shop).nodes([{_id: "a", size: 2}])',
        'insert().overwrite().into(@shop).nodes([{_id: "a"}])',
        "find().nodes({@person && age > 25}) as n return n{*}",
        "show().schema()", "show().property()", "show().graph()", "show().job(1)",
        "drop().node_schema(@city).edge_property(@knows.since)", "compact().graph()"],
    "projections": [
        project("q", replace=True), FILTERED.format("q"), "show().project()",
        'g.with("project", "p").V(1).out().values("name")', 'drop().project("q")'],
    "algorithms": [
        'algo(degree).params({order: "desc", limit: 3, columns: ["name"]})',
        'algo(page_rank).write({db: {property: "rank"}, file: {filename: "ranks.csv"}})',
        "algo(wcc)", "algo(bfs).params({ids: 1})", "algo(lpa)", "algo(k_core)",
        'algo(sssp).params({ids: 1, edge_property: "weight", default_weight: 1})',
        'algo(bfs).params({project: "p", ids: 1}).write({db: {property: "rank"}})',
        "algo(triangle_counting).params({result_type: 2})", "algo(clustering_coefficient)",
        "algo(closeness_centrality)", "algo(betweenness_centrality)", 'show().algo("lpa")'],
    "communities": [
        'algo(leiden).params({loop_num: 1, node_label_property: "age"})', "algo(scc)",
        'algo(fast_rp).params({dimension: 2, edge_property: "weight", default_weight: 1})'],
    "composing": [
        'algo(similarity).params({max_degree: 3, order: "desc"}).write({db: {edge: "knows"}})',
        'algo(similarity).params({edge_property: "weight", default_weight: 1, limit: 0})',
        'algo(random_walk).params({walk_length: 3, walk_num: 1, q: 99}).write({file: '
        '{filename: "walks.csv"}})',
        'algo(wcc).params({size: true})',
        'create().project("q", {nodes: {"*": []}, edges: {"*": []}, replace: true, '
        'parallel_edges: {count: "n", sum: "weight"}})'],
    "traversals": [
        'g.V().out().out().count()',
        'g.V().group().by(label).by(bothE().values("weight").sum())',
        'g.V().order().by(both().dedup().count(), desc).by(id).limit(3).valueMap(true)',
        'g.V(1).repeat(out().simplePath()).emit().times(3).path().by("name")',
        'g.V().match(as("a").out("knows").as("b"), as("b").out("read").as("c")).select("a", "c")',
        'g.V().aggregate("all").by("age").has("name", regex("^a")).cap("all").count(local)',
        'g.V().coalesce(out("wrote"), in("lives")).tree().unfold().count()',
        'g.withSack(1n).V(1).outE().sack(sum).by(constant(2.5m)).sack()',
        'g.V().out().explain()'],
    "writes": [
        'g.V(1).as("a").addV("shop").property(list, "tag", "x", "since", 1).addE("of").to("a")',
        'g.V().hasLabel("book").property("age", 3)', "g.V(3).drop()"],
}

COMMANDS = {
    "csv": ["import", "--replace", "--rejects", "rejects.csv", "--dangling", "skip", *FILES],
    "edges": ["import", "--incremental", "edges.txt"],
    "graphson": ["import", "--replace", "sample.json"],
    "graphml": ["import", "--replace", "sample.graphml"],
    "export": ["export", "--format", "graphson", "out.json.gz"],
    "export to a folder": ["export", "--format", "csv", "--project", "p", "out/"],
    "check": ["check"],
}

Trial = namedtuple("Trial", "memory descriptors allocation error")


def starve(shoal, words, ranks, rank, sample):
    """The finished process, and the trials as rank 0 saw them, once all ranks agree."""
    line = [str(BUILD / "shoal-starved") if word == str(BUILD / "shoal") else word
            for word in shoal.line(words[0], ["--quiet", *words[1:]], ranks, threads=1)]
    env = {**ENVIRONMENT, "STARVED_LOG": "log", "STARVED_RANK": str(rank),
           "STARVED_SAMPLE": str(sample), **({} if ranks else leak_check(0))}
    # Unlike a kill, the signal of `timeout` lets mpirun end the ranks.
    done = subprocess.run(["timeout", "-k", "5", "300" if sample else "3600", *line], env=env,
                          cwd=shoal.folder, stdin=subprocess.DEVNULL, text=True,
                          capture_output=True)
    assert_sane(done.stderr)
    assert done.returncode in (0, 1), done.stderr[-4000:]
    logs = [[Trial(*map(int, cells[:3]), cells[3])
             for cells in (row.split("\t", 3) for row in path.read_text().splitlines())]
            for path in shoal.files("log*")]
    for log in logs:
        assert [trial.error.removesuffix(f"; {ADMISSION}") for trial in log] == [
            trial.error.removesuffix(f"; {ADMISSION}") for trial in logs[0]]
        for earlier, trial in zip(log, log[1:]):
            assert trial.descriptors == earlier.descriptors, earlier
        for trial in log:
            assert not trial.error or (trial.allocation and "out of memory" in trial.error), trial
    assert done.stderr.count("error: ") == sum(bool(trial.error) for trial in logs[0])
    return done, logs


def answer(reply):
    assert "error" not in reply, reply
    return sorted(map(hashable, plain(reply["result"])), key=repr)


def sweep_statements(shoal, statements, ranks, rank, sample, probe=PROBE):
    stock(shoal)
    script = shoal.write("script.uql", "".join(f"{text};\n" for text in [probe, *statements]))
    done, logs = starve(shoal, ["run", "--format", "graphson", "--keep-going", script],
                        ranks, rank, sample)
    first, *replies = map(json.loads, done.stdout.splitlines())
    assert len(replies) == 2 * len(logs[0])

    # A traversal that runs out of memory on vectors goes on step by step, to the same answer.
    graph, final, recovered = answer(first), [], []
    for trial, reply, probe in zip(logs[0], replies[::2], replies[1::2]):
        if trial.error:
            assert reply["error"]["kind"] == "limit"
            assert ADMISSION in trial.error or answer(probe) == graph, trial
        elif trial.allocation:
            assert answer(probe) == graph, trial
            recovered.append((len(final), reply))
        else:
            final.append(reply)
        graph = answer(probe)

    for index, reply in recovered:
        text = statements[index]
        assert text.startswith(("g.", "find()")), text
        assert "explain()" in text or answer(reply) == answer(final[index]), text

    # Footers are kept, and the buffer of results may grow, but not with each failure.
    for log in logs:
        grown = [earlier for told, earlier, trial in zip(logs[0], log, log[1:])
                 if trial.memory > earlier.memory and told.allocation
                 and ADMISSION not in told.error]
        assert len(grown) <= len(statements), grown

    starved = contents(shoal)
    shoal.ask(['create().node_schema("next")'])
    assert_tidy(shoal)
    (shoal.folder / "db").rename(shoal.folder / "starved")
    stock(shoal)
    for text, reply, expected in zip(statements, final, shoal.replies(statements, ranks=ranks),
                                     strict=True):
        assert "show()" in text or answer(reply) == answer(expected), text
    assert contents(shoal) == starved
    return len(logs[0]) - len(statements)


def sweep_command(shoal, words, ranks, rank, sample):
    def outcome():
        written = {path.name: path.read_bytes() for pattern in ("out*", "out/*", ".*", "rej*")
                   for path in shoal.files(pattern) if path.is_file()}
        return written, shoal.ask(["g.V().count()", "g.E().count()"])

    stock(shoal)
    shoal.write("edges.txt", "1 2 0.5\n2 x 1\n")
    shoal.ok("export", "--format", "graphml", "sample.graphml")
    done, logs = starve(shoal, words, ranks, rank, sample)
    assert done.returncode == 0 and not any(trial.memory for log in logs for trial in log)
    assert all(trial.error for trial in logs[0] if trial.allocation)
    starved = outcome()
    shoal.ask(['create().node_schema("next")'])
    assert_tidy(shoal)
    (shoal.folder / "db").rename(shoal.folder / "starved")
    stock(shoal)
    shoal.ok(*words, ranks=ranks)
    assert outcome() == starved
    return len(logs[0]) - 1


def sweep(shoal, kind, *where):
    if kind in STATEMENTS:
        return sweep_statements(shoal, STATEMENTS[kind], *where)
    return sweep_command(shoal, COMMANDS[kind], *where)


@pytest.mark.parametrize("kind, ranks, rank", [
    *((kind, 0, 0) for kind in [*STATEMENTS, *COMMANDS]), ("projections", 2, 1)])
def test_a_sample_of_allocations_can_fail(shoal, kind, ranks, rank, record_property):
    points = sweep(shoal, kind, ranks, rank, 23 if ranks else 7)
    record_property("fault points", points)
    assert points > 5


ARROW_STATEMENTS = [
    'g.with("output", "maps.parquet").V().project("a", "b").by(elementMap()).by(out().fold())',
    'g.with("output", "map.arrow").inject([(1): "a"]).sideEffect(V(1).property("age", 3))',
    'algo(degree).write({file: {filename: "degrees.arrows"}})']


@needs_arrow
@pytest.mark.parametrize("ranks, rank, sample", [
    (0, 0, 7), *(pytest.param(*where, marks=pytest.mark.long)
                 for where in [(0, 0, 1), (2, 0, 3), (2, 1, 3)])])
@pytest.mark.parametrize("sweeper, words", [
    (sweep_statements, ARROW_STATEMENTS), (sweep_command, ["export", "--format", "arrow", "out/"])])
def test_allocations_for_arrow_files_can_fail(shoal, sweeper, words, ranks, rank, sample,
                                              record_property):
    points = sweeper(shoal, words, ranks, rank, sample)
    record_property("fault points", points)
    assert points > 5


# Each adds much to the cache: sides, columns and derived forms.
BUILDING = [
    'g.V().inE().has("weight", gt(1)).outV().has("age", gt(20)).groupCount().by("name")',
    'g.with("project", "p").V().inE().order().by(id).valueMap(true)',
    "algo(clustering_coefficient)"]


@pytest.mark.parametrize("text", BUILDING)
@pytest.mark.parametrize("ranks, rank, sample", [
    (0, 0, 3), (2, 0, 11), (3, 2, 17),
    *(pytest.param(*where, 0, marks=pytest.mark.long) for where in [(0, 0), (2, 0), (3, 2)])])
def test_what_a_failure_leaves_in_the_cache_serves_the_same_statement(
        shoal, text, ranks, rank, sample, record_property):
    points = sweep_statements(shoal, [text], ranks, rank, sample, probe=text)
    record_property("fault points", points)
    assert points > 5


@pytest.mark.long
@pytest.mark.parametrize("kind", [*STATEMENTS, *COMMANDS])
@pytest.mark.parametrize("ranks, rank", [(0, 0), (2, 0), (2, 1)])
def test_every_allocation_can_fail(shoal, kind, ranks, rank, record_property):
    points = sweep(shoal, kind, ranks, rank, 0)
    record_property("fault points", points)
    assert points > 5


@pytest.mark.parametrize("ranks, rank, sample", [
    (0, 0, 7), *(pytest.param(*where, 0, marks=pytest.mark.long) for where in [(0, 0), (2, 1)])])
def test_an_allocation_can_fail_while_images_are_saved_or_mapped(
        shoal, ranks, rank, sample, monkeypatch):
    for name, value in CACHED.items():
        monkeypatch.setitem(ENVIRONMENT, name, value)
    statements = [*BUILDING, "algo(page_rank)",
                  'algo(sssp).params({ids: 1, edge_property: "weight", default_weight: 1})']
    assert sweep_statements(shoal, statements, ranks, rank, sample) > 5
