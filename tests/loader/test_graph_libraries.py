"""Seeded random graphs go through the writers and readers of NetworkX and igraph."""
import random

import igraph
import networkx
import numpy
import pytest
import scipy.io
from driver import RANKS, TINY
from imported import exactly, in_order, read_back

WORDS = ["dark blue", "a, b; c", "it's \"so\"", "<李 & é>", "{x}", "# 1", "007", "NA", "back\\slash"]


def random_graph(seed, name=int, kind=networkx.MultiDiGraph):
    """It has loops and isolated vertices, and parallel edges if its kind can."""
    draw = random.Random(seed)

    def properties():
        return {key: value for key, value in [
            ("real", numpy.float64(draw.choice([draw.random(), 0.1, 1e300]))),
            ("count", numpy.int64(draw.choice([3, draw.getrandbits(50)]))),
            ("note", draw.choice(WORDS)), ("flag", draw.random() < 0.5)] if draw.random() < 0.8}

    graph = kind()
    graph.add_nodes_from((name(i), properties()) for i in range(30))
    for _ in range(120):
        graph.add_edge(name(draw.randrange(25)), name(draw.randrange(25)),
                       weight=draw.randint(1, 9999) / 1000, **properties())
    return graph


def native(properties):
    return {key: value.item() if isinstance(value, numpy.generic) else value
            for key, value in properties.items()}


def edges_of(graph, name=lambda id: id, keys=None):
    return in_order([(name(source), name(target), "edge",
                      {key: one for key, one in native(data).items() if not keys or key in keys})
                     for source, target, data in graph.edges(data=True)])


def imported(shoal, name, ranks=0):
    shoal.ok("import", "--replace", name, ranks=ranks, env=TINY)
    return read_back(shoal)


def hashtag(i):
    return f"#tag{i}" if i % 3 else f"user_{i}é"


@pytest.mark.parametrize("ranks, name, delimiter", [
    (0, hashtag, " "), (2, int, " "), (3, hashtag, ","), (5, "Route {}".format, "\t")])
def test_edge_lists_of_networkx(shoal, ranks, name, delimiter):
    graph = random_graph(ranks, name)
    networkx.write_edgelist(graph, shoal.folder / "all.bz2", delimiter=delimiter)
    assert exactly(imported(shoal, "all.bz2", ranks).edges) == exactly(edges_of(graph))
    networkx.write_weighted_edgelist(graph, shoal.folder / "weights", delimiter=delimiter)
    assert exactly(imported(shoal, "weights").edges) == exactly(edges_of(graph, keys=["weight"]))


@pytest.mark.parametrize("ranks", RANKS)
def test_graphml_of_networkx_comes_back_to_both_libraries(shoal, ranks):
    graph = random_graph(ranks, hashtag)
    networkx.write_graphml(graph, shoal.folder / "in.graphml")
    stored = imported(shoal, "in.graphml", ranks)
    vertices = {id: native(data) for id, data in graph.nodes(data=True)}
    assert exactly({id: data for id, (_, data) in stored.vertices.items()}) == exactly(vertices)
    assert exactly(stored.edges) == exactly(edges_of(graph))

    shoal.ok("export", "out.graphml", ranks=ranks)
    keys = ["weight", "real", "count", "note", "flag"]
    back = networkx.read_graphml(shoal.folder / "out.graphml", force_multigraph=True)
    assert dict(back.nodes(data=True)) == {id: {**data, "labelV": "vertex"}
                                           for id, data in vertices.items()}
    other = igraph.Graph.Read_GraphML(str(shoal.folder / "out.graphml"))
    assert sorted((edge.source_vertex["id"], edge.target_vertex["id"], edge["weight"], edge["note"])
                  for edge in other.es) == sorted(
        (source, target, data["weight"], data.get("note", ""))
        for source, target, data in graph.edges(data=True))
    assert edges_of(back, keys=keys) == edges_of(graph)


def test_a_key_of_several_types_opens_in_both_libraries(shoal):
    shoal.ok("run", "-e", 'g.addV().property(id, "a").property("n", 1).property("x", 1)'
                          '.addV().property(id, "b").property("n", 2.5d).property("x", "big")')
    shoal.ok("export", "out.graphml")
    wanted = [("a", 1.0, "1"), ("b", 2.5, "big")]
    back = networkx.read_graphml(shoal.folder / "out.graphml")
    assert sorted((id, data["n"], data["x"]) for id, data in back.nodes(data=True)) == wanted
    other = igraph.Graph.Read_GraphML(str(shoal.folder / "out.graphml"))
    assert sorted(zip(other.vs["id"], other.vs["n"], other.vs["x"])) == wanted


def as_igraph(graph):
    other = igraph.Graph(len(graph), list(graph.edges()), directed=True)
    other.vs["name"] = [f"v{i}" for i in graph]
    other.es["weight"] = [weight for _, _, weight in graph.edges(data="weight")]
    return other


@pytest.mark.parametrize("format, name, keys", [
    ("edgelist", int, ["none"]), ("ncol", "v{}".format, ["weight"]),
    ("graphml", "n{}".format, ["weight"]), ("graphmlz", "n{}".format, ["weight"])])
def test_files_of_igraph(shoal, format, name, keys):
    graph = random_graph(format)
    as_igraph(graph).write(str(shoal.folder / "graph"), format)
    assert exactly(imported(shoal, "graph", 2).edges) == exactly(edges_of(graph, name, keys))


def test_an_exported_edge_list_opens_in_both_libraries(shoal):
    graph = random_graph(7, "v{}".format)
    networkx.write_weighted_edgelist(graph, shoal.folder / "in.txt")
    shoal.ok("import", "in.txt")
    shoal.ok("export", "--format", "edges", "out.txt", ranks=3)
    wanted = sorted(graph.edges(data="weight"))
    back = networkx.read_weighted_edgelist(shoal.folder / "out.txt", create_using=type(graph))
    assert sorted(back.edges(data="weight")) == wanted
    other = igraph.Graph.Read_Ncol(str(shoal.folder / "out.txt"))
    assert sorted((edge.source_vertex["name"], edge.target_vertex["name"], edge["weight"])
                  for edge in other.es) == wanted


def test_matrices_of_scipy_and_arrays_of_numpy(shoal):
    graph = random_graph(8, kind=networkx.DiGraph)
    scipy.io.mmwrite(shoal.folder / "g.mtx", networkx.to_scipy_sparse_array(graph), precision=17)
    stored = imported(shoal, "g.mtx")
    assert set(stored.vertices) == set(range(1, 31))
    assert stored.edges == edges_of(graph, lambda id: id + 1, ["weight"])
    numpy.savetxt(shoal.folder / "g.txt", list(graph.edges(data="weight")), header="u v w")
    assert exactly(imported(shoal, "g.txt").edges) == exactly(edges_of(graph, keys=["weight"]))


def by_igraph(format, **how):
    return lambda graph, path: as_igraph(graph).write(path, format, **how)


@pytest.mark.parametrize("write, name", [
    (networkx.write_pajek, "Pajek"), (by_igraph("pajek"), "Pajek"),
    (networkx.write_gml, "GML"), (by_igraph("gml"), "GML"), (networkx.write_gexf, "gexf"),
    (by_igraph("lgl"), "LGL"), (by_igraph("lgl", names=None), "LGL"),
    (by_igraph("lgl", weights=None), "LGL"), (by_igraph("dot"), "DOT"), (by_igraph("leda"), "LEDA"),
    (by_igraph("dimacs", source=0, target=1, capacity="weight"), "DIMACS"),
    (by_igraph("adjacency"), "adjacency matrix"), (networkx.write_adjlist, "adjacency list"),
    (networkx.write_multiline_adjlist, "adjacency list")])
def test_their_other_formats_are_refused_by_name(shoal, write, name):
    graph = networkx.gnm_random_graph(12, 30, seed=9, directed=True)
    networkx.set_edge_attributes(graph, 2, "weight")
    write(graph, str(shoal.folder / "graph"))
    assert name in shoal.error("import", "graph")


def unordered(edges):
    return sorted((*sorted((source, target)), weight) for source, target, weight in edges)


@pytest.mark.parametrize("ranks, write", [
    (0, networkx.write_graphml),
    (3, lambda graph, path: igraph.Graph.from_networkx(graph).write_graphml(path))])
def test_an_undirected_graph_stays_so_in_both_libraries(shoal, ranks, write):
    drawn = random_graph(ranks, "n{}".format, networkx.MultiGraph)
    graph = networkx.MultiGraph()
    graph.add_nodes_from(drawn)
    graph.add_weighted_edges_from(drawn.edges(data="weight"))
    write(graph, str(shoal.folder / "in.graphml"))
    shoal.ok("import", "in.graphml", ranks=ranks, env=TINY)
    shoal.ok("export", "out.graphml", ranks=ranks)

    wanted = unordered(graph.edges(data="weight"))
    back = networkx.read_graphml(shoal.folder / "out.graphml", force_multigraph=True)
    assert not back.is_directed() and set(back) == set(graph)
    assert unordered(back.edges(data="weight")) == wanted
    other = igraph.Graph.Read_GraphML(str(shoal.folder / "out.graphml"))
    assert not other.is_directed()
    assert unordered((edge.source_vertex["id"], edge.target_vertex["id"], edge["weight"])
                     for edge in other.es) == wanted
