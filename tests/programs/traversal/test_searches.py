"""Loops of which one result is enough, against NetworkX."""
import random

import networkx
import pytest
from once import once

SETUPS = [(0, None), (0, {"SHOAL_BATCH_ROWS": "16"}), (2, None), (3, None), (5, None)]
HOPS = ["out()", "out().simplePath()", "outE().inV().simplePath()"]


def dense_graph():
    """It has far too many simple paths to list. Some vertices only leave it, or only enter."""
    draw = random.Random(3)
    graph = networkx.gnm_random_graph(30, 130, seed=3, directed=True)
    graph.add_edges_from([(30 + i, draw.randrange(30)) for i in range(3)]
                         + [(draw.randrange(30), 40 + i) for i in range(3)] + [(7, 7), (41, 42)])
    return graph


def load(shoal, graph):
    lines = "".join(f"{source} {target}\n" for source, target in graph.edges)
    shoal.ok("import", "--shards", 8, shoal.write("graph.el", lines))


def distance(graph, path, goals, simple):
    """The fewest hops, and at least one, from the end of a path to a goal; or None."""
    allowed = graph.subgraph(set(graph) - set(path if simple else []))
    firsts = [each for each in graph[path[-1]] if each in allowed]
    layers = enumerate(networkx.bfs_layers(allowed, firsts) if firsts else [], 1)
    return next((hops for hops, layer in layers if set(layer) & set(goals)), None)


@once
def existence_cases():
    graph = dense_graph()
    cases = {}
    for hop in HOPS:
        simple = "simple" in hop
        for goal in (7, 30, 42):
            hops = {v: distance(graph, [v], [goal], simple) for v in graph}
            reaching = [v for v in graph if hops[v]]
            loop = f"repeat({hop}).until(hasId({goal}))"
            cases |= {
                f"where({loop}).id()": reaching,
                f"not({loop}).id()": [v for v in graph if not hops[v]],
                f"where({loop}).limit(2).count()": [min(2, len(reaching))],
                f"filter(repeat({hop}).emit().hasId({goal})).id()": reaching,
                f"filter(repeat({hop}).emit().times(2).hasId({goal})).id()":
                    [v for v in reaching if hops[v] <= 2],
                f"where(until(hasId({goal})).repeat({hop})).id()": {*reaching, goal},
                f"map({loop}.path().count(local))":
                    [hops[v] * (1 + ("outE" in hop)) + 1 for v in reaching],
                f"where(out().{loop}).id()":
                    [v for v in graph
                     if any(distance(graph, [v, w], [goal], simple) for w in graph[v]
                            if w != v or not simple)],
                f"repeat(out().where({loop})).times(2).id()":
                    [x for v in graph for w in graph[v] for x in graph[w]
                     if not (simple and (v == w or x in (v, w)))
                     and distance(graph, [v, w], [goal], simple)
                     and distance(graph, [v, w, x], [goal], simple)],
            }
    return cases


@pytest.mark.parametrize("ranks, env", SETUPS)
def test_an_existence_test_needs_one_witness(shoal, ranks, env):
    load(shoal, dense_graph())
    cases = existence_cases()
    found = shoal.ask([f"g.V().{text}" for text in cases], "--timeout=60", ranks=ranks, env=env)
    for (text, wanted), results in zip(cases.items(), found):
        assert sorted(results) == sorted(wanted), text


@pytest.mark.parametrize("ranks, env", SETUPS)
def test_the_path_of_a_search_is_a_shortest_one_with_all_that_came_before(shoal, ranks, env):
    graph = dense_graph()
    load(shoal, graph)
    [entry] = graph[30]
    starts = {"V(30)": [[30]], "V(30).out().limit(1)": [[30, entry]], "V(7, 31)": [[7], [31]]}
    cases = [(f"g.{start}.repeat({hop}).{gate.format(goal)}.limit(1).path()", paths, goal, hop)
             for start, paths in starts.items() for hop in HOPS for goal in (7, 30, 42, entry)
             for gate in ("until(hasId({}))", "emit(hasId({}))", "emit().hasId({})")]
    found = shoal.ask([case[0] for case in cases], "--timeout=60", ranks=ranks, env=env)
    for (text, paths, goal, hop), results in zip(cases, found):
        lengths = [len(path) + hops for path in paths
                   if (hops := distance(graph, path, [goal], "simple" in hop))]
        assert len(results) == bool(lengths), text
        for objects in results:
            ids = [id for kind, id in objects if kind == "v"]
            assert len(ids) == min(lengths) and ids[-1] == goal, text
            assert ids[:len(paths[0])] in paths and networkx.is_path(graph, ids), text
            assert len(objects) - len(ids) == ("outE" in hop) * (len(ids) - len(paths[0])), text


@pytest.mark.parametrize("ranks", [0, 2, 3, 5])
def test_a_deep_path_keeps_its_order_and_its_labels(shoal, ranks):
    ids = random.Random(1).sample(range(400), 400)
    load(shoal, networkx.path_graph(ids, networkx.DiGraph))
    search = f"g.V({ids[0]}).as('a').repeat(both().simplePath()).until(hasId({ids[-1]})).as('b')"
    [path], [labels], plan = shoal.ask(
        [f"{search}.limit(1).path().by(id)", f"{search}.limit(1).path().select(keys)",
         f"{search}.limit(1).path().explain()"], ranks=ranks)
    assert path == ids and labels == [["a"], *[[]] * 398, ["b"]]
    assert "trace predecessors" in [row["operator"].strip() for row in plan]
