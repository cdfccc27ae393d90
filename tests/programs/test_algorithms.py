"""Every algorithm against its oracle, however the work is shared out."""
import random
from itertools import combinations

import networkx as nx
import pytest
from driver import RANKS, TINY, Shoal
from once import once
from programs import oracles
from programs.sample_graphs import NUMBERS, SAMPLES, WHOLE, Sample, algo, projecting, simple, store

DIRECTIONS = ["out", "in", "both"]


def plain_calls(sample):
    source = sample.edges[0][0]
    yield from [(name, {}) for name in [
        "degree", "page_rank", "wcc", "scc", "lpa", "k_core", "triangle_counting",
        "clustering_coefficient", "closeness_centrality", "betweenness_centrality"]]
    yield "bfs", {"ids": source}
    yield "sssp", {"ids": source, "edge_property": "cost"}
    yield "lpa", {"node_label_property": "team", "node_weight_property": "mass"}
    yield from (("closeness_centrality", {"type": kind}) for kind in ("scaled", "harmonic"))
    yield "triangle_counting", {"result_type": 2}


def directed_calls(sample, direction):
    source = sample.edges[0][0]
    for name, parameters in [
        ("degree", {}), ("degree", {"edge_property": "cost"}), ("page_rank", {}),
        ("page_rank", {"edge_property": "cost", "loop_num": 3}), ("bfs", {"ids": source}),
        ("sssp", {"ids": source, "edge_property": "cost"}), ("closeness_centrality", {}),
        ("closeness_centrality", {"type": "scaled"}),
        ("closeness_centrality", {"type": "harmonic"}),
    ]:
        yield name, {"direction": direction, **parameters}


def varied_calls(sample):
    sources = [sample.edges[3][0], sample.edges[-1][1], sample.edges[3][0]]
    summed = ["cost", f"@{sample.name}_x.toll"]
    yield from (call for direction in DIRECTIONS for call in directed_calls(sample, direction))
    yield "degree", {"edge_property": summed}
    one_schema = f"@{sample.name}_x.cost"
    yield "degree", {"edge_property": one_schema}
    yield "page_rank", {"edge_property": one_schema, "weaken": 2}
    yield "sssp", {"ids": sources, "edge_property": one_schema}
    yield "lpa", {"edge_weight_property": one_schema}
    yield "lpa", {"node_weight_property": f"@{sample.name}_a.mass"}
    yield "page_rank", {"damping": 0.5, "init_value": 2, "weaken": 2, "loop_num": 2}
    yield "page_rank", {"loop_num": 0}
    yield "page_rank", {"tolerance": 0.01}
    yield "page_rank", {"normalized": True, "edge_property": summed}
    yield "page_rank", {"normalized": True, "ids": sources, "direction": "both"}
    yield "page_rank", {"normalized": True, "ids": sources, "loop_num": 2}
    yield "bfs", {"ids": sources}
    yield "sssp", {"ids": sources}
    yield "sssp", {"ids": sources, "edge_property": summed}
    yield "sssp", {"ids": sources, "edge_property": "toll", "delta": 1e-12}
    yield "sssp", {"ids": sources, "edge_property": "cost", "delta": 1e-3}
    yield "sssp", {"ids": sources, "edge_property": "cost", "delta": 1000}
    yield from (("lpa", {"loop_num": rounds}) for rounds in (0, 1, 12))
    yield "lpa", {"node_label_property": f"@{sample.name}_a.age", "loop_num": 2}
    yield "lpa", {"edge_weight_property": summed}
    yield "lpa", {"node_weight_property": "mass", "edge_weight_property": "cost", "loop_num": 12}
    yield from (("k_core", {"k": k}) for k in (0, 1, 3, 99))
    yield from (("clustering_coefficient", {"direction": side}) for side in ("out", "in"))


def with_defaults(calls):
    """Some elements of the samples lack each weight, so a weighted call is made with each rule."""
    for sample, project, (name, given) in calls:
        weighted = given.keys() & {"edge_property", "edge_weight_property", "node_weight_property"}
        for rule in [{"default_weight": "skip"}, {"default_weight": 1.5}] if weighted else [{}]:
            yield sample, project, (name, given | rule)


@once
def cases():
    """Statements and their rows. Those of a projection are together, so it is opened once."""
    calls = [(sample, sample.name, call) for sample in [*SAMPLES, WHOLE]
             for call in plain_calls(sample)]
    calls += [(sample, sample.name, call) for sample in (NUMBERS, SAMPLES[2])
              for call in varied_calls(sample)]
    calls += [(NUMBERS, side, call) for side in ("out", "in")
              for call in directed_calls(NUMBERS, side)]
    return [(algo(name, project=project, **given), getattr(oracles, name)(sample, **given))
            for sample, project, (name, given) in with_defaults(calls)]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    shoal = Shoal(tmp_path_factory.mktemp("algorithms"))
    store(shoal, WHOLE)
    shoal.ask([*map(projecting, SAMPLES),
               *(projecting(NUMBERS, side, direction=side) for side in ("out", "in"))])
    return shoal


def cells(result):
    return [list(row.values()) for row in result]


def assert_rows(result, expected, statement):
    assert len(result) == len(expected), statement
    for row, wanted in zip(cells(result), expected):
        assert row == [pytest.approx(cell, rel=1e-12) if isinstance(cell, float) else cell
                       for cell in wanted], statement


@pytest.mark.parametrize("grain", [{}, TINY], ids=["usual", "tiny"])
@pytest.mark.parametrize("ranks", RANKS)
def test_algorithms_agree_with_their_oracles(stored, ranks, grain):
    statements = [statement for statement, _ in cases()]
    results = stored.ask(statements, ranks=ranks, env=grain, threads=1 if ranks > 2 else 3)
    for (statement, expected), result in zip(cases(), results):
        assert_rows(result, expected, statement)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_oracle_of_normalized_ranks_agrees_with_networkx():
    graph = oracles.multigraph(NUMBERS, "out", "cost", "skip")
    ranks = oracles.page_rank(NUMBERS, normalized=True, tolerance=1e-13, edge_property="cost",
                              default_weight="skip")
    assert dict(ranks) == pytest.approx(nx.pagerank(graph, 0.8, tol=1e-14, max_iter=1000))


@pytest.mark.parametrize("ranks", RANKS)
def test_an_empty_graph_has_no_rows(shoal, ranks):
    names = [name for name, parameters in plain_calls(NUMBERS) if not parameters]
    statements = [*map(algo, names), algo("triangle_counting", result_type=2), algo("k_core", k=0),
                  algo("closeness_centrality", sample_rate=0.5)]
    for statement, result in zip(statements, shoal.ask(statements, ranks=ranks)):
        assert result == ([{"triangle": 0}] if statement == algo("triangle_counting") else [])


def test_a_sample_is_of_its_size_and_depends_only_on_seed_and_ids(stored):
    sample = SAMPLES[2]
    graph = simple(sample)
    n = len(graph)
    statements = [statement for seed in (None, 0, 1, 2) for statement in [
        algo("betweenness_centrality", project=sample.name, sample_size=1, seed=seed),
        algo("closeness_centrality", project=sample.name, sample_rate=1 / n, seed=seed),
        algo("betweenness_centrality", project=sample.name, sample_size=20, seed=seed)]]
    statements += [algo("betweenness_centrality", project=sample.name, sample_size=n + 1),
                   algo("closeness_centrality", project=sample.name, sample_rate=(n - 1) / n)]
    results = stored.ask(statements)
    for ranks in (2, 5):
        for result, again in zip(results, stored.ask(statements, ranks=ranks)):
            assert_rows(again, cells(result), ranks)
    assert results[0:3] == results[3:6] and results[5] != results[8] != results[11]

    def is_near(result, values):
        return dict(cells(result)) == pytest.approx(dict(values))

    lengths = dict(nx.all_pairs_shortest_path_length(graph))

    def closeness(targets):
        hops = {vertex: [row[target] for target in targets if row.get(target)]
                for vertex, row in lengths.items()}
        return {vertex: len(each) / sum(each) if each else None if graph[vertex] else 0
                for vertex, each in hops.items()}

    def from_one(source, second):
        """The source's own score comes from the second."""
        halves = {each: nx.betweenness_centrality_subset(graph, [each], list(graph))
                  for each in (source, second)}
        return {vertex: 2 * halves[second if vertex == source else source][vertex] / (n - 2)
                for vertex in graph}

    for between, close in zip(results[:-2:3], results[1:-2:3]):
        pair = next(pair for pair in combinations(graph, 2) if is_near(close, closeness(pair)))
        assert any(is_near(between, from_one(*order)) for order in (pair, pair[::-1]))
    assert is_near(results[-2], oracles.betweenness_centrality(sample))
    assert any(is_near(results[-1], oracles.closeness_centrality(sample, targets=targets))
               for targets in combinations(graph, n - 1))


@pytest.mark.parametrize("kind", ["scaled", "harmonic"])
def test_sampled_closeness_counts_the_targets_other_than_the_vertex(stored, kind):
    chain = SAMPLES[3]
    size = len(chain.vertices)
    [result] = stored.ask([algo("closeness_centrality", project=chain.name, type=kind,
                                direction="out", sample_rate=(size - 1) / size)])
    assert any(dict(cells(result)) == pytest.approx(
        dict(oracles.closeness_centrality(chain, "out", targets, kind)))
        for targets in combinations(chain.vertices, size - 1))


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_sampled_share_is_a_mean_over_the_other_sources(shoal, ranks):
    star = Sample("star", dict.fromkeys(range(5), ("v", {})),
                  [(0, leaf, "e", {}) for leaf in range(1, 5)])
    pairs = [(10, 11), (11, 12), (12, 13), (13, 10), (13, 14), (14, 15), (14, 16)]
    kite = Sample("kite", dict.fromkeys(range(10, 17), ("w", {})),
                  [(*pair, "e", {}) for pair in pairs])
    store(shoal, Sample(None, star.vertices | kite.vertices, star.edges + kite.edges))
    shoal.ask([projecting(star), projecting(kite)])
    sampled = [(sample, size, seed) for sample, sizes in [(star, range(1, 6)), (kite, (2, 3, 6))]
               for size in sizes for seed in range(8)]
    results = shoal.ask([algo("betweenness_centrality", project=sample.name, sample_size=size,
                              seed=seed) for sample, size, seed in sampled], ranks=ranks)
    for (sample, size, _), result in zip(sampled, results):
        if sample is star:
            assert cells(result) == [[0, 1], [1, 0], [2, 0], [3, 0], [4, 0]]
        else:
            assert any(dict(cells(result)) ==
                       pytest.approx(dict(oracles.betweenness_centrality(kite, sources)))
                       for sources in combinations(kite.vertices, size))


def test_tied_votes_do_not_depend_on_the_order_of_addition(shoal):
    weights = [0.1, 0.2, 0.3, 0.7, 1e-9]
    edges = [f"{voter},0,{share}" for voter, shares in [(2, weights), (1, weights[::-1])]
             for share in shares]
    edges += [f"{voter},3,{share}" for voter, shares in [(1, weights), (2, weights[::-1])]
              for share in shares]
    shoal.ok("import", shoal.write("g.csv", "\n".join(["source,target,w", *edges])))
    [result] = shoal.ask([algo("lpa", edge_weight_property="w", loop_num=1)])
    assert cells(result) == [[0, 1], [1, 0], [2, 0], [3, 1]]


def skewed():
    return nx.disjoint_union(nx.powerlaw_cluster_graph(6000, 3, 0.5, seed=1),
                             nx.gnm_random_graph(3000, 1700, seed=2))


def roads():
    """Few edges and many levels. One vertex has a long row, which fills a thread's findings."""
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(110, 110))
    graph.remove_edges_from(random.Random(1).sample(list(graph.edges), 5000))
    graph.add_edges_from((3, leaf) for leaf in range(20000, 25000))
    return graph


@once
def larger_graph(kind):
    """Its edge list, and the rows of some statements."""
    graph = {"skewed": skewed, "roads": roads}[kind]()
    graph.remove_nodes_from(list(nx.isolates(graph)))
    for source, target, properties in graph.edges(data=True):
        properties["weight"] = (source * 31 + target * 17) % 100
    lines = [f"{source} {target} {cost}\n" for source, target, cost in graph.edges(data="weight")]
    expected = {
        algo("wcc"): {vertex: least for component in nx.connected_components(graph)
                      for least in [min(component)] for vertex in component},
        algo("bfs", ids=5999): nx.single_source_shortest_path_length(graph, 5999),
        algo("sssp", ids=5999, edge_property="weight"):
            nx.single_source_dijkstra_path_length(graph, 5999),
        algo("k_core"): nx.core_number(graph),
        algo("clustering_coefficient"): nx.clustering(graph),
    }
    return "".join(lines), {text: oracles.rows(values) for text, values in expected.items()}


@pytest.mark.parametrize("ranks", [0, 3])
@pytest.mark.parametrize("kind", ["skewed", "roads"])
def test_a_larger_graph_crosses_the_usual_grain(shoal, kind, ranks):
    edges, expected = larger_graph(kind)
    shoal.ok("import", shoal.write("g.el", edges))
    for (statement, rows), result in zip(expected.items(), shoal.ask(expected, ranks=ranks)):
        assert cells(result) == rows, statement


@once
def dense_hubs():
    """A graph, and the triangles at each vertex."""
    draw = random.Random(3)
    graph = nx.Graph((int(900 * draw.random() ** 2), draw.randrange(900)) for _ in range(40000))
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph, nx.triangles(graph)


@pytest.mark.parametrize("ranks, env", [(0, None), (2, TINY), (3, None)])
def test_triangles_among_dense_hubs(shoal, ranks, env):
    """Rows begin with bitmaps of several lengths, and go on as lists."""
    graph, corners = dense_hubs()
    shoal.ok("import", shoal.write("g.el", "".join(f"{u} {v}\n" for u, v in graph.edges)))
    count, coefficients = shoal.ask([algo("triangle_counting"), algo("clustering_coefficient")],
                                    ranks=ranks, env=env)
    assert count == [{"triangle": sum(corners.values()) // 3}]
    assert cells(coefficients) == oracles.rows(
        {vertex: 2 * corners[vertex] / (k * (k - 1)) for vertex, k in graph.degree})


def test_components_of_a_long_path_take_few_supersteps(shoal):
    lines = [f"v{i:05} v{i + 1:05}\n" for i in range(5000)]
    shoal.ok("import", shoal.write("path.el", "".join(lines)))
    done = shoal.ok("run", "--format", "csv", "-e", "algo(wcc)", ranks=3)
    assert {line.split(",")[1] for line in done.stdout.split()[1:]} == {"v00000"}
    assert int(done.stderr.split("wcc: ")[1].split()[0]) < 200


def test_too_many_shortest_paths_are_an_error(shoal):
    lines = [f"{2 * level + a} {2 * level + 2 + b}\n"
             for level in range(2100) for a in (0, 1) for b in (0, 1)]
    shoal.ok("import", shoal.write("ladder.el", "".join(lines)))
    message = shoal.error("run", "-e", algo("betweenness_centrality", sample_size=1))
    assert "more than 10^308 shortest paths" in message
