"""leiden and louvain, held against NetworkX's modularity and against planted communities."""
import json
import random
import re
from collections import defaultdict

import networkx as nx
import pytest
from driver import TINY, Shoal, plain
from programs.sample_graphs import (NUMBERS, SAMPLES, Sample, algo, id_order, multigraph,
                                    projecting, store)

METHODS = ["leiden", "louvain"]
SUMMARY = re.compile(r"supersteps?, modularity (\S+), \d+ levels?, (\d+) communit")


def sample_of(name, graph, first, team=lambda vertex: None):
    """Its ids are shuffled, and begin at `first`."""
    numbers = range(first, first + len(graph))
    ids = dict(zip(graph, random.Random(first).sample(numbers, len(graph))))
    vertices = {ids[vertex]: (name, {"team": team(vertex)} if team(vertex) else {})
                for vertex in graph}
    return Sample(name, vertices, [(ids[a], ids[b], name, {"cost": cost})
                                   for a, b, cost in graph.edges(data="cost", default=1.0)])


def weighted_ring():
    """Only the weights, which span 600 orders of magnitude, tell the pairs."""
    ring = nx.cycle_graph(12)
    nx.set_edge_attributes(ring, {edge: 1e300 if min(edge) % 2 == 0 and edge != (0, 11) else 1e-300
                                  for edge in ring.edges}, "cost")
    return ring


KARATE = sample_of("karate", nx.karate_club_graph(), 10_000)
CLIQUES = sample_of("cliques", nx.ring_of_cliques(10, 5), 11_000, lambda vertex: "all")
PAIRS = sample_of("pairs", nx.Graph((i, i + 1) for i in range(0, 400, 2)), 12_000)
RING = sample_of("ring", weighted_ring(), 13_000)
PLANTED = sample_of("planted", nx.planted_partition_graph(8, 25, 0.5, 0.02, seed=1), 14_000,
                    lambda vertex: f"t{vertex // 25}")
LATTICE = sample_of("lattice", nx.grid_2d_graph(18, 18), 15_000)
LONERS = sample_of("loners", nx.empty_graph(3), 16_000, lambda vertex: "all")
# Every way to halve this ring is as good, so one that it starts from stays.
HALVES = sample_of("halves", nx.cycle_graph(16), 17_000, lambda vertex: f"h{vertex // 8}")
GRAPHS = [*SAMPLES, KARATE, CLIQUES, PAIRS, RING, PLANTED, LATTICE, LONERS, HALVES]

CALLS = {
    **{sample.name: (sample, {}) for sample in GRAPHS},
    **{f"karate {seed}": (KARATE, {"seed": seed}) for seed in (1, -2)},
    "other lattice": (LATTICE, {"seed": 1}),
    "skipped": (NUMBERS, {"edge_property": "cost", "default_weight": "skip"}),
    "summed": (NUMBERS, {"edge_property": ["cost", "toll"], "default_weight": 1.5}),
    "weighted ring": (RING, {"edge_property": "cost"}),
    "fine": (KARATE, {"resolution": 3}),
    "finest": (KARATE, {"resolution": 1e300}),
    "coarsest": (SAMPLES[1], {"resolution": 0}),
    "from teams": (SAMPLES[2], {"node_label_property": "team"}),
    "from one team": (CLIQUES, {"node_label_property": "team"}),
    "loners of one team": (LONERS, {"node_label_property": "team"}),
    "from halves": (HALVES, {"node_label_property": "team", "resolution": 0.3}),
}
CASES = [(method, name) for name in CALLS for method in METHODS]


def answers(shoal, cases, **how):
    """By case, the community of each vertex, the modularity and the count on stderr."""
    script = ";".join(algo(method, project=CALLS[name][0].name, **CALLS[name][1])
                      for method, name in cases)
    done = shoal.ok("run", "--format", "graphson", "-e", script, **how)
    results = [plain(json.loads(line)["result"]) for line in done.stdout.splitlines()]
    return {case: ({row["_id"]: row["community_id"] for row in rows}, float(quality), int(count))
            for case, rows, (quality, count)
            in zip(cases, results, SUMMARY.findall(done.stderr), strict=True)}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    shoal = Shoal(tmp_path_factory.mktemp("communities"))
    store(shoal, Sample(None, {vertex: rest for sample in GRAPHS
                               for vertex, rest in sample.vertices.items()},
                        [edge for sample in GRAPHS for edge in sample.edges]))
    shoal.ask(list(map(projecting, GRAPHS)))
    return shoal


@pytest.fixture(scope="module")
def found(stored):
    return answers(stored, CASES, threads=1)


def groups(labels):
    members = defaultdict(set)
    for vertex, label in labels.items():
        members[label].add(vertex)
    return members


def partition(labels):
    return set(map(frozenset, groups(labels).values()))


def graph_of(name):
    sample, given = CALLS[name]
    arcs = multigraph(sample, "out", given.get("edge_property"), given.get("default_weight"))
    heaviest = max((weight for *_, weight in arcs.edges(data="weight")), default=1)
    graph = nx.MultiGraph()
    graph.add_nodes_from(arcs)
    graph.add_weighted_edges_from((a, b, weight / heaviest)
                                  for a, b, weight in arcs.edges(data="weight") if weight)
    return graph


@pytest.mark.parametrize("method", METHODS)
def test_communities_have_the_modularity_that_is_reported_and_their_least_id(found, method):
    for name, (sample, given) in CALLS.items():
        labels, modularity, count = found[method, name]
        graph, members = graph_of(name), groups(labels)
        assert list(labels) == sorted(sample.vertices, key=id_order), name
        assert all(label == min(group, key=id_order) for label, group in members.items()), name
        assert count == len(members), name
        expected = sample.edges and nx.community.modularity(
            graph, members.values(), resolution=given.get("resolution", 1))
        assert modularity == pytest.approx(expected or 0, abs=1e-6, rel=1e-5), name
        assert method == "louvain" or all(nx.is_connected(graph.subgraph(group))
                                          for group in members.values()), name


@pytest.mark.parametrize("method", METHODS)
def test_modularity_is_near_that_of_networkx(found, method):
    for name, (sample, given) in CALLS.items():
        if sample.edges and "node_label_property" not in given and name != "finest":
            graph, resolution = graph_of(name), given.get("resolution", 1)
            theirs = min(nx.community.modularity(
                graph, nx.community.louvain_communities(graph, resolution=resolution, seed=seed),
                resolution=resolution) for seed in range(3))
            assert found[method, name][1] >= theirs - 0.02, name


@pytest.mark.parametrize("method", METHODS)
def test_plain_communities_are_found_exactly(found, method):
    def communities(name):
        return partition(found[method, name][0])

    for name in ("pair", "pairs", "loners", "loners of one team", "coarsest"):
        assert communities(name) == set(map(frozenset, nx.connected_components(graph_of(name))))
    assert communities("cliques") == {frozenset(clique) for clique
                                      in nx.find_cliques(graph_of("cliques")) if len(clique) == 5}
    assert communities("weighted ring") == {frozenset(edge[:2]) for edge in RING.edges
                                            if edge[3]["cost"] > 1}
    assert len(communities("finest")) == len(KARATE.vertices)
    assert communities("lattice") != communities("other lattice")
    for name, sample in ("planted", PLANTED), ("from halves", HALVES):
        assert communities(name) == partition({vertex: keys["team"] for vertex, (_, keys)
                                               in sample.vertices.items()})


def test_leiden_splits_a_community_that_it_starts_from(found):
    assert found["leiden", "from one team"] == found["leiden", "cliques"]


@pytest.mark.parametrize("ranks, env, step", [(0, TINY, 1), (2, {}, 1), (3, TINY, 3), (5, {}, 5)])
def test_answers_do_not_depend_on_ranks_or_threads(stored, found, ranks, env, step):
    cases = CASES[::step]
    again = answers(stored, cases, ranks=ranks, env=env, threads=1 if ranks else 3)
    assert again == {case: found[case] for case in cases}


def test_answers_do_not_depend_on_the_order_or_direction_of_edges(shoal):
    """This graph is large enough for coarse levels that stay spread, and have few classes."""
    lines = (shoal.folder / shoal.generate("a.txt", "--kind=uniform", "--scale=15",
                                           "--edge-factor=5")).read_text().splitlines()
    shoal.write("b.txt", "".join(" ".join(line.split()[::-1]) + "\n" for line in lines[::-1]))
    shoal.ok("import", "a.txt")
    shoal.ok("import", "--shards", "7", "b.txt", db="other")
    script = "algo(leiden).params({seed: 5, loop_num: 2}); algo(louvain).params({loop_num: 1})"
    assert shoal.table(script) == shoal.table(script, db="other", ranks=3, threads=1)


def test_bad_parameters_are_refused(stored):
    stored.refuses({
        algo("leiden", resolution=-1): "`resolution` must be a number of at least 0",
        algo("leiden", loop_num=0): "`loop_num` must be a whole number of at least 1",
        algo("louvain", seed=0.5): "`seed` must be a whole number",
        algo("leiden", edge_property="note"): "cannot be a weight",
        algo("leiden", edge_property="toll"): "lack the weight",
        algo("louvain", default_weight=1): "needs `edge_property`",
        algo("leiden", node_label_property="teams"): '"teams"',
    })


@pytest.mark.parametrize("ranks", [0, 2])
def test_an_empty_graph_has_no_rows(shoal, ranks):
    shoal.ok("import", shoal.write("one.txt", "1 2\n"))
    statements = ["g.V().drop()", *(f"algo({name})" for name in [*METHODS, "scc", "fast_rp"])]
    assert shoal.ask(statements, ranks=ranks) == [[]] * len(statements)
