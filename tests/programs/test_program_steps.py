"""Gremlin's program steps, against plain Python and NetworkX."""
from collections import Counter

import networkx as nx
import pytest
from driver import TINY
from programs import sample_graphs

SETUPS = {"0": (0, None), "2-tiny": (2, TINY), "5": (5, None)}

SAMPLE = sample_graphs.fully_propertied(
    sample_graphs.tangled("s", [*range(1, 20), "007", "a", "b", "é"], 22, 11))
VERTICES = list(SAMPLE.vertices)
OLD = [vertex for vertex, (_, held) in SAMPLE.vertices.items() if held.get("age", -1) > 1]
RED = [vertex for vertex, (_, held) in SAMPLE.vertices.items() if held.get("team") == "red"]


def arcs(direction, keeps=lambda label, held: True):
    """(from, to, properties) for each way that an edge is followed."""
    kept = [edge for edge in SAMPLE.edges if keeps(*edge[2:])]
    return [*((u, v, held) for u, v, _, held in kept if direction != "in"),
            *((v, u, held) for u, v, _, held in kept if direction != "out")]


EDGES = {
    "outE()": arcs("out"),
    "IN": arcs("in"),
    "bothE()": arcs("both"),
    "bothE('s_x')": arcs("both", lambda label, _: label == "s_x"),
    "outE().has('cost', gt(1))": arcs("out", lambda _, held: held.get("cost", 0) > 1),
    "union(outE(), inE('s_y'))": arcs("out") + arcs("in", lambda label, _: label == "s_y"),
    "outE('none')": [],
}

# How many traversers each start leaves at each vertex; None where they do not count.
STARTS = {
    "V()": None,
    "V().out()": Counter(edge[1] for edge in SAMPLE.edges),
    "V().has('age', gt(1))": Counter(OLD),
}


@pytest.fixture(params=SETUPS)
def ask(request, shoal):
    sample_graphs.store(shoal, SAMPLE)
    ranks, env = SETUPS[request.param]
    return lambda statements: shoal.ask(list(statements), ranks=ranks, env=env)


def page_rank(edges, counts, damping=0.85, times=20):
    ranks = {v: 1 / len(VERTICES) if counts is None else counts[v] for v in VERTICES}
    degrees = Counter(u for u, _, _ in edges)
    for _ in range(times):
        spread = sum(rank * (1 - damping if degrees[v] else 1) for v, rank in ranks.items())
        former, ranks = ranks, dict.fromkeys(VERTICES, spread / len(VERTICES))
        for u, v, _ in edges:
            ranks[v] += damping * former[u] / degrees[u]
        if sum(abs(ranks[v] - former[v]) for v in VERTICES) < 1e-5:
            break
    return ranks


def peer_pressure(edges, counts, times=30):
    clusters = {v: v for v in VERTICES}
    for _ in range(times):
        votes = {v: Counter() for v in VERTICES}
        for u, v, _ in [*edges, *((v, v, None) for v in VERTICES)]:
            votes[v][clusters[u]] += 1 if counts is None else counts[u]
        clusters = {v: min(+tally or [v], key=lambda each: (-tally[each], str(each)))
                    for v, tally in votes.items()}
    return clusters


def graph_of(edges, length=lambda held: 1):
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(VERTICES)
    graph.add_weighted_edges_from((u, v, length(held)) for u, v, held in edges)
    return graph


def components(edges):
    graph = graph_of(edges)
    return {v: min(map(str, nx.ancestors(graph, v) | {v})) for v in VERTICES}


def shortest_paths(edges, sources, targets, length=lambda held: 1, farthest=1e99):
    """By trying every simple path that is nowhere longer than it need be."""
    graph = graph_of(edges, length)
    found = Counter()
    for source in sources:
        distances = nx.single_source_dijkstra_path_length(graph, source)
        paths = {(source,)}
        while paths:
            found.update(p for p in paths if p[-1] in targets and distances[p[-1]] <= farthest)
            paths = {(*p, v) for p in paths for u, v, w in graph.edges(p[-1], "weight")
                     if v not in p and distances[u] + w == distances[v]}
    return found


def computed(start, step, family, edges, more=""):
    return (f"g.{start}.{step}.with({family}.edges, {edges}).with({family}.propertyName, 'p'){more}"
            ".fold().V().group().by(id).by(values('p'))")


def test_programs_follow_any_edges_from_any_start(ask):
    cases = {}
    for edges, chosen in EDGES.items():
        cases[computed("V()", "connectedComponent()", "ConnectedComponent", edges)] = \
            components(chosen)
        for start, counts in STARTS.items():
            cases[computed(start, "pageRank()", "PageRank", edges)] = \
                pytest.approx(page_rank(chosen, counts))
            cases[computed(start, "peerPressure()", "PeerPressure", edges)] = \
                peer_pressure(chosen, counts)
    cases[computed("V()", "pageRank(0.5)", "PageRank", "OUT", ".with(PageRank.times, 2)")] = \
        pytest.approx(page_rank(arcs("out"), None, 0.5, 2))
    cases[computed("V()", "peerPressure()", "PeerPressure", "BOTH",
                   ".with(PeerPressure.times, 1)")] = peer_pressure(arcs("both"), None, 1)
    for (text, wanted), [found] in zip(cases.items(), ask(cases)):
        assert found == wanted, text


def test_shortest_paths_are_all_found_once(ask):
    def cost(held):
        return held.get("cost", 0)

    to_red = ".with(ShortestPath.target, has('team', 'red'))"
    cases = {}
    for edges, chosen in EDGES.items():
        step = f"shortestPath().with(ShortestPath.edges, {edges})"
        cases[f"g.V().{step}{to_red}"] = shortest_paths(chosen, VERTICES, RED)
        cases[f"g.V().has('age', gt(1)).{step}.with(ShortestPath.distance, 'cost')"] = \
            shortest_paths(chosen, OLD, VERTICES, cost)
    both = arcs("both")
    cases["g.V().shortestPath().with(ShortestPath.maxDistance, 2)"] = \
        shortest_paths(both, VERTICES, VERTICES, farthest=2)
    cases[f"g.V().out().shortestPath(){to_red}.with(ShortestPath.maxDistance, 4.5)"
          ".with(ShortestPath.distance, values('cost').is(gt(3)))"] = \
        shortest_paths(both, STARTS["V().out()"].elements(), RED,
                       lambda held: cost(held) * (cost(held) > 3), 4.5)
    cases[f"g.V().local(shortestPath(){to_red})"] = shortest_paths(both, VERTICES, RED)
    for (text, wanted), found in zip(cases.items(), ask(cases)):
        assert Counter(tuple(vertex for _, vertex in path) for path in found) == wanted, text


def test_paths_with_edges_tell_parallel_edges_apart(ask):
    step = "shortestPath().with(ShortestPath.includeEdges)"
    ends, *answers = ask([
        "g.E().project('e', 'u', 'v').by().by(outV()).by(inV())",
        f"g.V().has('team', 'red').{step}",
        f"g.V().{step}.with(ShortestPath.target, has('team', 'red'))",
        f"g.V().{step}.with(ShortestPath.target, has('team', 'red'))"
        ".with(ShortestPath.edges, bothE().filter(identity()))"])
    joins = {row["e"]: {row["u"], row["v"]} for row in ends}
    graph = graph_of(arcs("both"))
    wanted = Counter()
    for path in shortest_paths(arcs("both"), RED, VERTICES):
        wanted[path] = 1
        for u, v in zip(path, path[1:]):
            wanted[path] *= graph.number_of_edges(u, v)
    for paths, way in zip(answers, [1, -1, -1]):
        assert len(set(map(tuple, paths))) == len(paths)
        assert Counter(tuple(vertex for _, vertex in path[::2])[::way] for path in paths) == wanted
        assert all(joins[path[i]] == {path[i - 1], path[i + 1]}
                   for path in paths for i in range(1, len(path), 2))


def test_results_are_properties_until_the_statement_ends(ask):
    named = "connectedComponent().with(ConnectedComponent.propertyName, 'team')"
    least = components(arcs("both"))
    mixed, labelled, nested, keys, after, _, projected = ask([
        f"g.V().{named}.pageRank().group().by('team')"
        ".by(values('gremlin.pageRankVertexProgram.pageRank').sum())",
        f"g.V().as('a').values('team').is('red').{named}.select('a').values('team')",
        f"g.V().map({named}.values('team'))",
        "g.V('a').peerPressure().properties().key()",
        "g.V().has('team', 'red').id()",
        sample_graphs.projecting(SAMPLE, direction="out"),
        "g.with('project', 's').V().peerPressure().with(PeerPressure.propertyName, 'p').as('a')"
        ".shortestPath().with(ShortestPath.edges, OUT).select('a').values('p')"])
    ranks = page_rank(arcs("out"), None)
    assert mixed == [pytest.approx({name: sum(ranks[v] for v in VERTICES if least[v] == name)
                                    for name in least.values()})]
    assert Counter(labelled) == Counter(least[v] for v in RED)
    assert Counter(nested) == Counter(least.values())
    assert set(keys) == {*SAMPLE.vertices["a"][1], "gremlin.peerPressureVertexProgram.cluster"}
    assert set(after) == set(RED)
    clusters = peer_pressure(arcs("out"), None)
    assert Counter(projected) == Counter(
        clusters[path[0]] for path in shortest_paths(arcs("out"), VERTICES, VERTICES))


def test_results_are_stored_only_by_property(ask):
    ranked = "pageRank().with(PageRank.propertyName, 'mass')"
    _, masses, kept, paths = ask([
        f"g.V().{ranked}.connectedComponent().property('mass', values('mass')).iterate()",
        "g.V().group().by(id).by(values('mass'))",
        "g.V().properties().key().dedup()",
        "g.E().property('cost', 2).limit(1).V().has('team', 'red').shortestPath()"
        ".with(ShortestPath.distance, 'cost').with(ShortestPath.maxDistance, 3).count()"])
    assert masses == [pytest.approx(page_rank(arcs("out"), None))]
    assert set(kept) == set(sample_graphs.VERTEX_KEYS)
    assert paths == [len(shortest_paths(arcs("both"), RED, VERTICES, farthest=1))]


def test_a_limit_stops_the_tracing_of_countless_paths(shoal):
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(40, 40))
    shoal.ok("import", shoal.write("grid.txt", "".join(f"{u} {v}\n" for u, v in grid.edges)))
    assert shoal.ask(["g.V(0).shortestPath().with(ShortestPath.target, hasId(1599)).limit(2)"
                      ".count(local)"], "--timeout", "60s", ranks=2,
                     env={"SHOAL_BATCH_ROWS": "64"}) == [[79, 79]]


def test_the_older_modulators_are_the_options(shoal):
    sample_graphs.store(shoal, SAMPLE)
    results = ".order().by(id).values('r')"
    for step, family in [("pageRank", "PageRank"), ("peerPressure", "PeerPressure")]:
        older, newer, usual, looped = shoal.ask([
            f"g.V().{step}().by(inE()).times(2).by('r')" + results,
            f"g.V().{step}().with({family}.edges, inE()).with({family}.times, 2)"
            f".with({family}.propertyName, 'r')" + results,
            f"g.V().{step}().by('r')" + results,
            f"g.V().{step}().by('r').times(1).repeat(identity())" + results], ranks=2, threads=1)
        assert older == newer != usual == looped
    shoal.refuses({"g.V().pageRank().by(id)": "its edges, as in by(outE())"})


def test_bad_options_are_refused_by_name(shoal):
    sample_graphs.store(shoal, SAMPLE)
    shoal.refuses({
        "g.V().pageRank(1.5)": "from 0 to 1",
        "g.V().pageRank().with(PageRank.times, -1)": "`times` may not be negative",
        "g.V().pageRank().with(PageRank.times, 'x')": "times(integer)",
        "g.V().pageRank().with(PageRank.propertyName, '')": "`propertyName`",
        "g.V().pageRank().with(PeerPressure.times, 1)": '"~tinkerpop.pageRank.times"',
        "g.V().peerPressure().with(PeerPressure.edges, out())": "must give edges",
        "g.V().connectedComponent().with(ConnectedComponent.edges, out().outE())":
            "the vertex that it starts from",
        "g.V().shortestPath().with(ShortestPath.distance, 'note')": "must give numbers",
        "g.V().shortestPath().with(ShortestPath.distance, constant(-1))": "not negative",
        "g.V().id().shortestPath()": "needs a vertex",
        "g.addV().pageRank()": "added or dropped",
        "g.V('a').addE('e').to(V('b')).inV().shortestPath()": "added or dropped",
        "g.V().sideEffect(outE().drop()).connectedComponent()": "added or dropped",
        "g.V('a').property('p', 1).pageRank().with(PageRank.propertyName, 'p')": "has written",
    }, ranks=2)
