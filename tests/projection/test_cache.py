"""What a process keeps between statements. A statement that finds all it needs there spends no time
in the project phase."""
import json

import pytest

from driver import Shoal, plain
from memory import MEGABYTE, assert_within
from scripted import Scripted, degree, project

pytestmark = pytest.mark.parametrize("ranks", [0, 2, 3])

NAMES = ["a", "b", "c"]
JOIN = 'g.V().inE().has("weight", gt(3)).outV().outE().has("weight", lt(9)).inV().dedup().count()'
STEPS = 'g.with("rewrites", false).V().inE().has("weight", 3).count()'
# It runs step by step, and has begun to print when it needs the most memory.
GATHERING = "g.V().union(id().is(lt(9)), out().path().count(local).fold().sum(local))"
ENDLESS = "g.V().repeat(both().simplePath()).times(30).path().count(local).max()"
ENDLESS_JOIN = ('g.V().as("a").both().as("b").both().as("c").both().as("d").both()'
                '.where(neq("a")).where(neq("b")).where(lt("c")).by(id).where(gt("a")).by(id)'
                '.count()')


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    shoal = Shoal(tmp_path_factory.mktemp("cache"))
    shoal.ok("import", shoal.generate("edges.txt", "--scale=16", "--weights"))
    shoal.ask([project(name) for name in NAMES])
    return shoal


def run(shoal, statements, *words, **how):
    """The reply to each statement, with its cost."""
    replies = shoal.replies(statements, "--report=report.json", *words, **how)
    costs = json.loads((shoal.folder / "report.json").read_text())["statements"]
    return [reply | cost for reply, cost in zip(replies, costs, strict=True)]


def projected(outcomes):
    return [outcome["seconds"]["project"] > 0 for outcome in outcomes]


def results(outcomes):
    return [plain(outcome["result"]) for outcome in outcomes]


def megabytes(outcome):
    return max(outcome["peak_memory"]) // MEGABYTE + 1


def top(name):
    return degree(project=name, order="desc", limit=1)


@pytest.mark.parametrize("failing, cause", [
    *((text.replace("g.", 'g.with("evaluationTimeout", 700).', 1), "evaluationTimeout")
      for text in (ENDLESS, ENDLESS_JOIN)),
    ('g.V().out().fail("no")', "no"),
    ('algo(wcc).write({file: {filename: "missing/out.csv"}})', "missing")])
def test_an_error_leaves_the_cache_as_it_was(graph, ranks, failing, cause):
    warm = [JOIN, STEPS, "algo(page_rank).params({loop_num: 30, limit: 1})", top("a")]
    graph.ask([top("a")], ranks=ranks)
    outcomes = run(graph, [*warm, failing, *warm], ranks=ranks)
    assert cause in outcomes[4]["error"]["message"]
    assert projected(outcomes[:4]) == [True] * 4
    assert projected(outcomes[5:]) == [False] * 4
    assert results(outcomes[5:]) == results(outcomes[:4])


def test_a_statement_that_can_never_fit_leaves_the_projection(graph, ranks):
    small = degree(direction="out", limit=1)
    [alone] = run(graph, [small], ranks=ranks)
    large = "algo(clustering_coefficient)"
    outcomes = run(graph, [small, large, small], f"--memory={megabytes(alone)}M", ranks=ranks)
    assert "the statement needs about" in outcomes[1]["error"]["message"]
    assert projected(outcomes[::2]) == [True, False]


def test_many_projections_stay(graph, ranks):
    statements = [*map(top, NAMES), degree(order="desc", limit=1)]
    outcomes = run(graph, statements * 2, ranks=ranks)
    assert projected(outcomes) == [True] * 4 + [False] * 4
    assert results(outcomes) == results(outcomes[:1]) * 8


def test_the_least_recently_used_projection_makes_way(graph, ranks):
    graph.ask(list(map(top, NAMES)), ranks=ranks)
    [alone] = run(graph, [top("a")], ranks=ranks)
    image = max(path.stat().st_size for path in graph.files(f"db/projections/*-of-{ranks or 1}.*"))
    limit = max(alone["peak_memory"]) + image * 3 // 2
    outcomes = run(graph, list(map(top, "abacacb")), f"--memory={limit}", ranks=ranks)
    assert projected(outcomes) == [True, True, False, True, False, False, True]
    assert results(outcomes) == results([alone]) * 7


def test_the_number_of_named_projections_is_bounded(shoal, ranks):
    names = [f"p{i}" for i in range(65)]
    shoal.ask([*Scripted(1, 6, 9).statements(), *map(project, names)], ranks=ranks)
    outcomes = run(shoal, list(map(top, [*names, "p1", "p0", "p1", "p2"])), ranks=ranks)
    assert projected(outcomes[65:]) == [False, True, False, True]


def test_a_name_follows_its_latest_version_and_spares_the_others(shoal, ranks):
    def count(name):
        return f'g.with("project", "{name}").V().count()'

    shoal.ask([*Scripted(2).statements(), project("b")], ranks=ranks)
    outcomes = run(shoal, [count("b"), project("a"), count("a"), "g.addV()", count("a"),
                           project("a", replace=True), count("a"), 'drop().project("a")',
                           count("a"), count("b")], ranks=ranks)
    assert results(outcomes[2:7:2]) == [[40], [40], [41]]
    assert 'no projection "a"' in outcomes[8]["error"]["message"]
    assert results(outcomes[9:]) == [[40]] and projected(outcomes[9:]) == [False]


@pytest.mark.parametrize("later", ["algo(triangle_counting)", GATHERING])
def test_derived_forms_make_way_without_a_restart(graph, ranks, later):
    how = {"ranks": ranks, "threads": 1}  # With more, the peak varies by as much as the forms take.

    # It leaves in the projection all that JOIN does, but no derived form.
    columns = 'g.with("rewrites", false).V().outE().has("weight", 3).count()'
    _, alone = run(graph, [columns, later], **how)
    _, joined, _, again = run(graph, [columns, JOIN, later, JOIN], **how)
    assert projected([joined, again]) == [True, False]

    # Under a limit it may do with less.
    _, alone = run(graph, [columns, later], f"--memory={megabytes(alone) + 2}M", **how)
    limit = megabytes(alone)
    done = graph.ok("run", f"--memory={limit}M", "--report=report.json", "-e",
                    f"{columns}; {JOIN}; {later}; {JOIN}", **how)
    costs = json.loads((graph.folder / "report.json").read_text())["statements"]
    assert "memory is short" not in done.stderr
    assert projected(costs[3:]) == [True]
    for cost in costs:
        assert_within(cost, limit)
