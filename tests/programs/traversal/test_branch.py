"""choose, branch, union, repeat, and the steps that refuse."""
import random

import networkx
import pytest
from driver import TINY

PEOPLE = "g.V().hasLabel('person')"


def test_choices(gremlin):
    gremlin.check({
        f"{PEOPLE}.choose(has('age', gt(30)), values('name'), constant('young'))":
            ["ada", "cy", "young", "young", "young"],
        "g.V(1, 5).choose(out('lives'), out('lives')).id()": ["oslo", 5],
        "g.V().values('age').choose(gt(30), constant('old'))": ["old", "old", 25, 25],
        "g.V().choose(hasLabel('book'), count(), hasLabel('city').count())": [2, 2],
        "g.V().choose(T.label).option('book', values('pages')).option('person', discard())":
            [320, 96, ("v", "oslo"), ("v", "lima")],
        f"{PEOPLE}.choose(values('age')).option(none, constant('else')).option(25L, constant('a'))"
        ".option(lt(40), constant('b')).option(Pick.unproductive, values('name'))":
            ["a", "a", "b", "else", "ed"],
        f"{PEOPLE}.choose(values('age')).option(none, values('age'))": [36, 25, 41, 25, ("v", 5)],
        f"{PEOPLE}.choose(out('knows').out('lives').count()).option(2, id()).option(none, none())":
            [1],
        "g.inject(null, 1).choose(identity()).option(null, constant('null'))": ["null", 1],
        "g.V(1, 2, 3, 5).branch(values('age')).option(25, constant('a')).option(lt(40), id())"
        ".option(none, constant('else')).option(any, label()).option(unproductive, values('name'))":
            ["a", 1, 2, "else", "ed"] + ["person"] * 4,
        "g.V().branch(identity()).option(out('wrote'), count()).option(hasLabel('city'), id())":
            [3, "oslo", "lima"],
        "g.V().branch(label())": [],
        "g.union(V(1).values('name'), V(10).in('wrote').id(), constant(7))": ["ada", 1, 2, 7],
        "g.union()": [],
        "g.union(V(1), inject(2)).path()": [[("v", 1)], [2]],
        "g.V(1, 5).local(union(out().count(), in().count()))": [5, 1, 0, 0],
        "g.V(1, 5).coalesce(out('lives').id(), values('name'), fail())": ["oslo", "ed"],
        "g.V(1, 5).optional(out('lives')).path().by(id)": [[1, "oslo"], [5]],
    }, ordered={
        "g.inject(3, 1, 2).choose(gt(1), union(identity(), constant(0)), constant(9))":
            [3, 0, 9, 2, 0],
    })


def test_exits_before_and_after_the_body(gremlin):
    walk = "repeat(out('knows'))"
    gremlin.check({
        f"g.V(2).{walk}.times(2).id()": [1, 4],
        f"g.V(2).{walk}.times(0).id()": [3],
        f"g.V(2).times(0).{walk}.id()": [2],
        f"g.V(2).{walk}.emit().times(2).id()": [3, 1, 4],
        f"g.V(2).emit().{walk}.times(2).id()": [2, 3, 1, 4],
        f"g.V(2).times(2).{walk}.emit().id()": [3, 1, 4, 1, 4],
        f"g.V(2).emit().times(2).{walk}.id()": [2, 3, 1, 4],
        f"g.V(2).until(has('age', 25)).{walk}.id()": [2],
        f"g.V(2).{walk}.until(has('age', 25)).id()": [4, 2, 2],
        f"g.V(2).{walk}.until(loops().is(2)).emit(loops().is(1)).id()": [3, 1, 4],
        "g.V(2).repeat(out('knows').simplePath()).id()": [],
        "g.V(2).repeat(out('knows').dedup()).emit().id()": [3, 1, 4, 2],
        "g.V(2).repeat(out('knows').order().by(id, desc).limit(1)).emit().times(3).id()": [3, 4, 4],
        "g.V(2).repeat('a', repeat('b', out('knows').filter(loops('a').is(0))).emit().times(2))"
        ".emit().times(2).id()": [3, 1, 4],
        "g.V(2).repeat(groupCount('n').by(loops()).out('knows')).times(3).cap('n')":
            [{0: 1, 1: 1, 2: 2}],
        "g.V(4).repeat(out('knows')).times(300).path().unfold().count()": [301],
        "g.V(2, 4, 5).local(repeat(out('knows').dedup()).emit().count())": [4, 1, 0],
    })


def test_a_limit_ends_an_endless_loop(gremlin):
    gremlin.check({
        "g.V(2, 3).until(hasId(3)).repeat(out('knows')).limit(1).path().by(id)": [[3]],
    }, ordered={
        "g.inject(1, 5).emit().repeat(math('_ + 1')).limit(3)": [1, 2.0, 3.0],
        "g.V(2).repeat(out('knows').order().by(id, desc)).emit().limit(3).id()": [3, 4, 1],
        "g.V(4, 2).order().by(id).repeat(out('knows')).until(hasId(4)).limit(1).path().by(id)":
            [[2, 3, 4]],
    })


def test_the_last_to_leave_a_loop_are_the_deepest(gremlin):
    gremlin.check({
        "g.V(2).repeat(out('knows').simplePath()).emit().tail(2).path().by(id)":
            [[2, 3, 1], [2, 3, 4]],
        "g.V(1, 4, 5).local(emit().repeat(out('knows').simplePath()).path().tail().count(local))":
            [4, 1, 1],
        "g.V().repeat(both()).times(20).emit().tail(7).count()": [7],
        "g.V().tail(-1)": [],
    })


def test_a_body_reduces_only_on_request(gremlin_once):
    loop = "V(1).repeat(out('lives').fold().unfold()).times(1).id()"
    gremlin_once.refuses({f"g.{loop}": "fold() cannot be a step of repeat()"})
    gremlin_once.check({f"g.withoutStrategies(StandardVerificationStrategy).{loop}": ["oslo"]})


def test_refusals(gremlin):
    gremlin.refuses({
        "g.V().out().has('name', 'lima').fail('no way to Lima')": "no way to Lima",
        "g.V().fail('on the way').discard()": "on the way",
        "g.V().coalesce(values('age'), fail())": "fail() step triggered",
        "g.V().choose(label()).option(any, id())": "has no Pick.any",
        "g.V().choose(label()).option(out(), id())": "use branch()",
        "g.V().repeat(loops('b')).times(1)": 'is named "b"',
        "g.V().repeat(aggregate('x').cap('x')).times(2)": "cap() cannot be a step of repeat()",
        "g.V().repeat(inject(1)).times(2)": "inject() cannot stand inside repeat()",
        "g.V().emit().out()": "must stand next to a repeat()",
        "g.call('tinker.search').with('search', 'ada')": "no services",
        "g.io('graph.xml').read()": "shoal import",
    })


@pytest.mark.parametrize("ranks, width, layers, batch, memory", [
    (0, 7, 6, 128, "6M"), (2, 7, 6, 128, "6M"), (3, 9, 4, 8, "1G")])
def test_the_first_path_to_leave_a_loop_is_a_shortest_one(shoal, ranks, width, layers, batch,
                                                          memory):
    """The later levels are too large for the memory, or grow too fast to be worth keeping."""
    graph = networkx.DiGraph()
    graph.add_edges_from((0, width + k) for k in range(width))
    graph.add_edges_from((layer * width + i, (layer + 1) * width + k)
                         for layer in range(1, layers) for i in range(width) for k in range(width))
    last = layers * width
    graph.add_edges_from([(last, 1), (last + 1, 2), (2, 1), (last + 2, 3)])
    edges = list(graph.edges)
    random.Random(1).shuffle(edges)
    shoal.ok("import", shoal.write("layers.el", "".join(f"{a} {b}\n" for a, b in edges)))

    search = "g.with('rewrites', false).V(0).repeat(out().simplePath())"
    [path], none, [emitted], [entered] = shoal.ask([
        f"{search}.until(hasId(1)).limit(1).path().by(id)",
        f"{search}.until(hasId(-1)).limit(1)",
        f"{search}.emit().limit({10**12}).count()",
        f"g.V(0){'.out()' * layers}.repeat(out().simplePath()).emit().limit({10**12}).count()",
    ], "--memory", memory, ranks=ranks, env={"SHOAL_BATCH_ROWS": str(batch)})
    assert networkx.is_path(graph, path) and (path[0], path[-1]) == (0, 1)
    assert len(path) - 1 == networkx.shortest_path_length(graph, 0, 1)
    assert none == []
    assert entered == 4 * width**(layers - 1)
    assert emitted == sum(width**n for n in range(1, layers + 1)) + entered


@pytest.mark.parametrize("ranks, env", [(0, None), (0, TINY), (3, None)])
def test_a_search_for_one_path_visits_each_vertex_once(shoal, ranks, env):
    """The grid has far too many simple paths to try."""
    grid = networkx.convert_node_labels_to_integers(networkx.grid_2d_graph(12, 12))
    grid.add_edges_from([(200, 201), (300, 302), (301, 302)])
    shoal.ok("import", shoal.write("grid.el", "".join(f"{a} {b}\n" for a, b in grid.edges)))
    search = "repeat(both().simplePath()).until"
    [corners], [detour], [nearest], none, back, own, rival, [walk], lengths = shoal.ask([
        f"g.V(0).{search}(hasId(143)).path().by(id).limit(1)",
        "g.V(0).repeat(bothE().otherV().hasId(without(1, 13)).simplePath()).until(hasId(2))"
        ".limit(1).path().count(local)",
        f"g.V().hasId(lt(12)).{search}(hasId(137, 200)).path().by(id).next()",
        f"g.V(0, 1).{search}(hasId(200)).limit(1)",
        f"g.V(0).{search}(hasId(0)).limit(1)",
        f"g.V(300, 301).{search}(hasId(300)).limit(1).path().by(id)",
        f"g.V(300, 301).{search}(hasId(301)).limit(1).path().by(id)",
        "g.V(200).repeat(both()).until(hasId(200)).limit(1).path().by(id)",
        f"g.V(0, 77, 142, 200).local({search}(hasId(143)).limit(1).path().count(local))",
    ], "--timeout", "60", ranks=ranks, env=env)
    assert networkx.is_simple_path(grid, corners) and (corners[-1], len(corners)) == (143, 23)
    assert detour == 2 * networkx.shortest_path_length(grid.subgraph(set(grid) - {1, 13}), 0, 2) + 1
    assert nearest == list(range(5, 138, 12))
    assert none == back == []
    assert (own, rival, walk) == ([[301, 302, 300]], [[300, 302, 301]], [200, 201, 200])
    assert sorted(lengths) == [2, 12, 23]
