"""fast_rp against matrix products, and against planted communities."""
import networkx as nx
import numpy as np
import pytest
from driver import RANKS, TINY, Shoal
from programs.sample_graphs import SAMPLES, Sample, algo, id_order, multigraph, store

MIXED = SAMPLES[2]
IDS = sorted(MIXED.vertices, key=id_order)
CALLS = [
    {},
    {"dimension": 1, "iteration_weights": 1},
    {"dimension": 33, "iteration_weights": [0.5, 0, -2, 1], "direction": "out", "seed": 7},
    {"dimension": 8, "edge_property": "cost", "default_weight": "skip"},
    {"dimension": 40, "edge_property": ["cost", "toll"], "default_weight": 2, "direction": "in"},
]


def matrices(shoal, calls, **how):
    results = shoal.ask([algo("fast_rp", **given) for given in calls], **how)
    return [np.array([row["embedding"] for row in rows]) for rows in results]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    shoal = Shoal(tmp_path_factory.mktemp("fast_rp"))
    store(shoal, MIXED)
    return shoal, matrices(shoal, CALLS, threads=1)


def unit_rows(matrix, order=2):
    lengths = np.linalg.norm(matrix, order, axis=1, keepdims=True)
    return matrix / np.where(lengths > 1e-14, lengths, np.inf)


def test_embeddings_are_sums_of_powers_of_the_transition_matrix(stored, shoal):
    """If a vertex has only a self-loop, its embedding shows the vector that it starts with."""
    store(shoal, Sample(None, MIXED.vertices, [(vertex, vertex, "loop", {}) for vertex in IDS]))
    starts = matrices(shoal, [{"iteration_weights": [1], "dimension": given.get("dimension"),
                               "seed": given.get("seed")} for given in CALLS])
    signs = np.sign(starts[0])
    assert signs.shape == (len(IDS), 128) and len(np.unique(signs, axis=0)) == len(IDS)
    assert [np.mean(signs == sign) for sign in (-1, 1)] == pytest.approx([1 / 6] * 2, abs=0.02)
    assert not np.array_equal(np.sign(starts[2]), signs[:, :33])

    for given, start, found in zip(CALLS, starts, stored[1]):
        graph = multigraph(MIXED, given.get("direction", "both"), given.get("edge_property"),
                           given.get("default_weight"))
        transitions = unit_rows(nx.to_numpy_array(graph, IDS), 1)
        vectors, expected = np.sign(start), 0
        for weight in np.ravel(given.get("iteration_weights", [0, 1, 1])):
            vectors = transitions @ vectors
            expected = expected + weight * unit_rows(vectors)
        assert found == pytest.approx(expected, abs=1e-5), given


@pytest.mark.parametrize("ranks", RANKS)
def test_embeddings_do_not_depend_on_ranks_or_threads(stored, ranks):
    shoal, expected = stored
    for found, wanted in zip(matrices(shoal, CALLS, ranks=ranks, env=TINY), expected):
        assert np.array_equal(found, wanted)


def test_the_nearest_embedding_is_of_the_same_planted_community(shoal):
    graph = nx.planted_partition_graph(6, 40, 0.3, 0.02, seed=1)
    shoal.ok("import", shoal.write("edges.txt", "".join(f"{a} {b}\n" for a, b in graph.edges)))
    shoal.ask(['algo(fast_rp).write({db: {property: "vector"}})'])
    [stored] = shoal.ask(['g.V().order().by(id).values("vector")'])
    vectors = unit_rows(np.array(stored))
    nearest = np.argmax(vectors @ vectors.T - 2 * np.eye(len(graph)), axis=1)
    assert np.mean(nearest // 40 == np.arange(len(graph)) // 40) > 0.98


def test_bad_parameters_are_refused(stored):
    stored[0].refuses({
        algo("fast_rp", dimension=0): "`dimension` must be a whole number from 1 to 16384",
        algo("fast_rp", iteration_weights=[1, "x"]): "must be a list of numbers",
        algo("fast_rp", iteration_weights=[1e9]): "from -1000 to 1000",
        **{algo("fast_rp", iteration_weights=weights): "from 1 to 100 numbers, not all of them 0"
           for weights in ([], [0, 0], [1] * 101)},
        algo("fast_rp", edge_property="cost"): "lack the weight",
    })
