"""scc against NetworkX, on the shapes that each of its stages is there for."""
import random
import re

import networkx as nx
import pytest
from driver import RANKS, TINY, Shoal
from programs.sample_graphs import algo


def linked(parts, draw, back=0.0):
    """The parts in a row, each with an edge to the next, and sometimes one to an earlier part."""
    graph = nx.DiGraph()
    for number, part in enumerate(parts):
        graph.add_edges_from(((number, a), (number, b)) for a, b in part.edges)
        graph.add_edge((number, 0), (number + 1, 1))
        if draw.random() < back:
            graph.add_edge((number, 1), (max(number - draw.randrange(4), 0), 0))
    return graph


def cycles(count, draw):
    return [nx.cycle_graph(draw.randrange(2, 7), nx.DiGraph) for _ in range(count)]


def with_tail(graph, length):
    """A giant that the search from a hub gives up on, and edges into and out of it."""
    nx.add_path(graph, [0, *range(-length, 0), 1])
    return graph


def shapes(draw):
    lattice = nx.DiGraph(edge[::draw.choice([1, -1])] for edge in nx.grid_2d_graph(20, 20).edges)
    dense = nx.gnp_random_graph(120, 0.4, seed=1, directed=True)
    return {
        "path": nx.path_graph(300, nx.DiGraph),
        "ring": nx.cycle_graph(300, nx.DiGraph),
        "cycles": linked(cycles(80, draw), draw, back=0.3),
        "dense_parts": linked([nx.gnp_random_graph(40, 0.3, seed=seed, directed=True)
                               for seed in range(6)], draw, back=0.3),
        "long_dense_parts": linked([nx.DiGraph((a, (a + draw.randrange(1, 20)) % 200)
                                               for a in range(200) for _ in range(9))] * 3, draw),
        "acyclic": nx.DiGraph((a, b) for a, b in dense.edges if a < b),
        "tail": with_tail(nx.gnm_random_graph(200, 500, seed=2, directed=True), 150),
        "lattice": lattice,
        **{f"sparse{edges}": nx.gnm_random_graph(300, edges, seed=edges, directed=True)
           for edges in (330, 450, 900)},
    }


def shuffled(graph, first, draw):
    ids = draw.sample(range(first, first + len(graph)), len(graph))
    return nx.DiGraph(nx.relabel_nodes(graph, dict(zip(graph, ids))).edges)


def edge_list(shoal, name, graph):
    return shoal.write(f"{name}.txt", "".join(f"{a} {b}\n" for a, b in graph.edges))


def rows_of(graph):
    return sorted([vertex, least] for component in nx.strongly_connected_components(graph)
                  for least in [min(component)] for vertex in component)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    shoal = Shoal(tmp_path_factory.mktemp("scc"))
    draw = random.Random(1)
    graphs = {name: shuffled(graph, 0, draw) for name, graph in shapes(draw).items()}
    shoal.ok("import", *(word for name, graph in graphs.items()
                         for word in ("--label", name, edge_list(shoal, name, graph))))
    vertices = {vertex for graph in graphs.values() for vertex in graph}
    for graph in graphs.values():
        graph.add_nodes_from(vertices)
    shoal.ask([f'create().project("{name}", {{nodes: {{"*": []}}, edges: {{"{name}": []}}, '
               f'direction: "{draw.choice(["out", "in", "both"])}"}})' for name in graphs])
    return shoal, {name: rows_of(graph) for name, graph in graphs.items()}


@pytest.mark.parametrize("ranks", RANKS)
def test_components_are_those_of_networkx(stored, ranks):
    shoal, expected = stored
    results = shoal.ask([algo("scc", project=name) for name in expected], ranks=ranks,
                        env=TINY if ranks in (0, 2) else {})
    for (name, rows), result in zip(expected.items(), results):
        assert [list(row.values()) for row in result] == rows, name


def test_long_graphs_take_few_supersteps(shoal):
    draw = random.Random(2)
    size = 10_000
    parts = [nx.path_graph(size, nx.DiGraph), nx.cycle_graph(size, nx.DiGraph),
             linked(cycles(size // 4, draw), draw)]
    graph = shuffled(nx.disjoint_union_all(parts), 0, draw)
    shoal.ok("import", edge_list(shoal, "long", graph))
    done = shoal.ok("run", "--format", "csv", "-e", "algo(scc)", ranks=3, threads=1)
    assert done.stdout.split()[1:] == [f"{vertex},{least}" for vertex, least in rows_of(graph)]
    assert int(re.search(r"(\d+) supersteps", done.stderr)[1]) < size / 20
