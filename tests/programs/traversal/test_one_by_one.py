"""What TinkerPop gets by taking one traverser at a time: endless loops that a limit ends, visited
sets, and pages of one sequence."""
from collections import Counter

import networkx
import pytest
from driver import TINY

SETUPS = [(0, 2, None), (0, 3, TINY), (2, 2, None), (3, 2, TINY), (5, 1, None)]
setups = pytest.mark.parametrize("ranks, threads, env", SETUPS)


def load(shoal, graph):
    rows = "".join(f"{a},{b},{(a + b) % 5}\n" for a, b in graph.edges())
    shoal.ok("import", "--shards", 8, shoal.write("edges.csv", "source,target,w\n" + rows))


@setups
def test_an_edge_is_read_at_its_owner_after_children_that_move_it(shoal, ranks, threads, env):
    ring = networkx.cycle_graph(1000, networkx.DiGraph)
    load(shoal, ring)
    [found] = shoal.ask(["g.E().filter(project('x', 'y').by(outV().out()).by(inV().id()))"
                         ".values('w').sum()"], ranks=ranks, threads=threads, env=env)
    assert found == [sum((a + b) % 5 for a, b in ring.edges)]


@setups
def test_a_limit_ends_a_loop_with_side_effects_after_its_level(shoal, ranks, threads, env):
    load(shoal, networkx.cycle_graph(9, networkx.DiGraph))
    cases = {
        "g.V(0).repeat(both().aggregate('x')).until(hasId(2)).limit(1).cap('x').unfold().id()":
            [0, 0, 1, 2, 7, 8],
        "g.V(0).repeat(both().groupCount('m').by(id)).emit().limit(1).cap('m')": [{1: 1, 8: 1}],
        "g.V(0).repeat(out()).emit().groupCount('m').by(id).limit(2).cap('m')": [{1: 1, 2: 1}],
        "g.V(0, 4).local(repeat(out().store('x')).emit().limit(2)).id()": [1, 2, 5, 6],
        "g.V(0, 4).where(repeat(both().store('x')).until(hasId(1))).id()": [0, 4],
        "g.V(0).repeat(both().store('x')).times(2).limit(1).cap('x').count(local)": [6],
        "g.V(0).repeat(out().property('seen', 1)).until(hasId(3)).limit(1).id()": [3],
        "g.V(0).repeat(out().property('more', 1)).emit().limit(2).count()": [2],
        "g.V().has('more').id()": [1, 2],
    }
    answers = shoal.ask(list(cases), "--timeout", "20", ranks=ranks, threads=threads, env=env)
    assert [sorted(found, key=repr) for found in answers] == list(cases.values())


@setups
def test_a_visited_set_admits_each_vertex_once(shoal, ranks, threads, env):
    graph = networkx.gnm_random_graph(14, 40, seed=1)
    load(shoal, graph)
    bodies = ["where(without('x')).local(aggregate('x'))", "where(without('x')).store('x')",
              "not(where(within('x'))).aggregate(local, 'x')",
              "filter(where(without('x'))).as('v').sideEffect(aggregate('x'))",
              "where(without('x')).by(id).by().local(aggregate('x').by(id))",
              "not(select('x').unfold().where(eq('v'))).store('x')"]
    texts = [f"g.V(0).repeat(both().as('v').{body}).emit().id()" for body in bodies]
    texts.append("g.V().both().where(without('x')).store('x').id()")
    for found in shoal.ask(texts, "--timeout", "60", ranks=ranks, threads=threads, env=env):
        assert sorted(found) == sorted(networkx.node_connected_component(graph, 0))


STREAMS = ["V()", "V().out()", "V().both().both()", "V().as('a').out().out().path()",
           "V().out().dedup()", "E().values('w')", "V().union(out(), inE())",
           "V().repeat(out()).emit().times(2)", "V().order().by(both().count())",
           "V().order().by(both().count()).out()", "V().local(out().limit(2))",
           "V().out().groupCount().by(id).unfold()", "V().aggregate('x').both().barrier()"]


@setups
def test_pages_neither_overlap_nor_miss(shoal, ranks, threads, env):
    vertices = 12 if env else 1500
    load(shoal, networkx.gnm_random_graph(vertices, 3 * vertices, seed=2, directed=True))
    how = {"ranks": ranks, "threads": threads, "env": env}
    wholes = shoal.ask([f"g.{stream}" for stream in STREAMS], **how)
    texts = []
    for stream, whole in zip(STREAMS, wholes):
        low, high = len(whole) // 3, len(whole) - len(whole) // 4
        texts += [f"g.{stream}.{window}" for window in (
            f"limit({low})", f"range({low}, {high})", f"skip({high})",
            f"tail({len(whole) - high})", f"skip({low}).limit({high - low})")]
    pages = [Counter(map(repr, page)) for page in shoal.ask(texts, **how)]
    for number, (stream, whole) in enumerate(zip(STREAMS, wholes)):
        first, middle, last, tail, skipped = pages[5 * number:5 * number + 5]
        assert first + middle + last == Counter(map(repr, whole)), stream
        assert (tail, skipped) == (last, middle), stream


@setups
def test_the_windows_of_a_child_cut_one_sequence(shoal, ranks, threads, env):
    load(shoal, networkx.gnm_random_graph(30, 200, seed=3, directed=True))
    for child in ("out()", "both().has('w').identity()", "outE().values('w')",
                  "out().out().order().by(id)"):
        texts = [f"g.V().order().by(id).map({child}.{window}.fold())"
                 for window in ("identity()", "limit(2)", "skip(2)", "tail(1)")]
        for whole, first, rest, tail in zip(*shoal.ask(texts, ranks=ranks, threads=threads,
                                                       env=env)):
            assert sorted(first + rest) == sorted(whole), child
            assert tail == (first + rest)[-1:], child


def test_an_exit_before_a_second_loop_belongs_to_it(shoal):
    load(shoal, networkx.path_graph(9, networkx.DiGraph))
    cases = {"repeat(out()).times(1).until(hasId(4)).repeat(out())": [4],
             "repeat(out()).until(hasId(2)).times(3).repeat(out())": [5],
             "times(1).repeat(out()).until(hasId(3)).emit().repeat(out())": [1, 2, 3],
             "repeat(out()).times(2).emit().repeat(out()).times(1)": [2, 3],
             "repeat(out()).times(5).until(hasId(3))": [3]}
    answers = shoal.ask([f"g.V(0).{text}.id()" for text in cases])
    assert list(map(sorted, answers)) == list(cases.values())


def test_a_real_without_a_fraction_finds_the_integer_id(shoal):
    load(shoal, networkx.path_graph(4, networkx.DiGraph))
    assert shoal.ask(["g.V(1.0).id()", "g.V().out().hasId(2.0, 2.5).id()", "g.V(1.5).id()",
                      "g.V().hasId(neq(1.0)).count()"], ranks=2) == [[1], [2], [], [3]]


@setups
def test_a_limit_outside_a_child_does_not_cut_the_effects_of_its_bounded_loop(shoal, ranks, threads,
                                                                              env):
    load(shoal, networkx.cycle_graph(9, networkx.DiGraph))
    text = "g.V().flatMap(repeat(out().aggregate('x')).emit().times(3)).limit(2).cap('x')"
    assert shoal.ask([text + ".count(local)"], ranks=ranks, threads=threads, env=env) == [[27]]
