"""Algorithms on undirected labels must act as if each such edge were stored both ways."""
import random

import networkx as nx
import pytest
from driver import BUILD, RANKS, TINY

DRAW = random.Random(3)
EDGES = {label: [(DRAW.randrange(25), DRAW.randrange(25), DRAW.randint(1, 9)) for _ in range(40)]
         + [(7, 7, 2)] for label in ("knows", "pays")}
PLUGINS = [f"--plugin={BUILD / name}.so" for name in ["test-programs", "shoal-page-rank"]]
RANKING = "normalized: true, damping: 0.85, tolerance: 1e-13"


def both_ways(edges):
    return edges + [(b, a, weight) for a, b, weight in edges]


def listed(shoal, name, edges):
    return shoal.write(name, "from,to,weight,age\n" + "".join("%d,%d,%d,1\n" % e for e in edges))


def stock(shoal, mixed):
    """Returns the directed graph that it is equivalent to, which the database "twice" holds."""
    words = ["--label=pays", listed(shoal, "pays.csv", EDGES["pays"])] * mixed + ["--label=knows"]
    shoal.ok("import", *words, "--undirected", listed(shoal, "once.csv", EDGES["knows"]))
    shoal.ok("import", *words, listed(shoal, "twice.csv", both_ways(EDGES["knows"])), db="twice")
    graph = nx.MultiDiGraph()
    graph.add_weighted_edges_from(both_ways(EDGES["knows"]) + EDGES["pays"] * mixed)
    return graph


def by_vertex(rows):
    return {row["_id"]: [value for key, value in row.items() if key != "_id"][0] for row in rows}


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize("mixed", [False, True])
def test_programs_follow_undirected_edges_both_ways(shoal, mixed, ranks):
    graph = stock(shoal, mixed)
    ranked = 'V().pageRank().group().by(id).by(values("gremlin.pageRankVertexProgram.pageRank")' \
             ".sum())"
    traversals = [
        "g." + ranked,
        'g.withStrategies(SubgraphStrategy(edges: __.has("weight", gt(3)))).' + ranked,
        'g.V().peerPressure().group().by(id).by(values("gremlin.peerPressureVertexProgram.cluster")'
        ".sum())"]
    plugins = ["algo(gossip)"]
    plain, weighted, either_way, *others = shoal.ask([
        f"algo(page_rank).params({{{RANKING}}})",
        f'algo(page_rank).params({{{RANKING}, edge_property: "weight"}})',
        "algo(plugin_page_rank).params({damping: 0.85, loop_num: 150})", *traversals, *plugins],
        *PLUGINS, ranks=ranks, env=TINY if ranks == 2 else None)
    for rows, weight in ((plain, None), (weighted, "weight")):
        assert by_vertex(rows) == pytest.approx(
            nx.pagerank(graph, weight=weight, tol=1e-14, max_iter=1000))
    # This plugin follows every edge both ways, and must not take an undirected one four times.
    all_both_ways = nx.MultiDiGraph(edge[:2] for edge in both_ways(
        EDGES["knows"] + EDGES["pays"] * mixed))
    assert by_vertex(either_way) == pytest.approx(
        nx.pagerank(all_both_ways, tol=1e-14, max_iter=1000))
    for got, expected in zip(others, shoal.ask([*traversals, *plugins], *PLUGINS, db="twice")):
        got, expected = (by_vertex(r) if "_id" in r[0] else r[0] for r in (got, expected))
        assert got == pytest.approx(expected)


@pytest.mark.parametrize("mixed, ranks", [(False, 0), (True, 0), (True, 3)])
def test_an_undirected_edge_is_a_cycle_of_two(shoal, mixed, ranks):
    knows = [(a, b + 100, 1) for a, b, _ in EDGES["knows"][:12]]
    pays = [(a + 100 * (weight % 2), b, 1) for a, b, weight in EDGES["pays"]] * mixed
    shoal.ok("import", *["--label=pays", listed(shoal, "pays.csv", pays)] * mixed,
             "--label=knows", "--undirected", listed(shoal, "knows.csv", knows))
    graph = nx.DiGraph(edge[:2] for edge in both_ways(knows) + pays)
    assert by_vertex(shoal.ask(["algo(scc)"], ranks=ranks)[0]) == {
        vertex: min(part) for part in nx.strongly_connected_components(graph) for vertex in part}


def test_a_direction_that_is_asked_for_follows_edges_as_they_are_stored(shoal):
    stock(shoal, False)
    shoal.ok("import", "--label=knows", "once.csv", db="once")
    statements = ['algo(page_rank).params({direction: "out"})',
                  'g.V().pageRank().with(PageRank.edges, outE()).with(PageRank.propertyName, "r")'
                  '.order().by(id).values("r")']
    assert shoal.ask(statements) == shoal.ask(statements, db="once")
    assert "edges are undirected" in shoal.ok("run", "-e", statements[0]).stderr
    assert "warning" not in shoal.ok("run", "-e", 'algo(degree); algo(wcc)').stderr


def test_a_projection_keeps_the_directions_that_it_was_made_with(shoal):
    stock(shoal, False)
    config = 'nodes: {"*": []}, edges: {"*": []}'
    *_, expected = shoal.ask([f'create().project("p", {{{config}}})',
                              f'create().project("half", {{{config}, direction: "out"}})',
                              "algo(page_rank)"])
    shoal.ok("import", "--replace", "--label=knows", "once.csv")
    assert shoal.ask(['algo(page_rank).params({project: "p"})']) == [expected]
    assert 'the "knows" edges are undirected' in shoal.error(
        "run", "-e", 'algo(page_rank).params({project: "half"})')
