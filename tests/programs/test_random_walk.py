"""algo(random_walk): the steps have node2vec's probabilities, and depend on the seed alone."""
import random
from collections import Counter, defaultdict

import pytest
from driver import RANKS, TINY, Shoal
from programs.sample_graphs import (SAMPLES, WHOLE, Sample, algo, dress, id_order, multigraph,
                                    projecting, store, tangled)
from scipy.stats import chi2

SMALL = tangled("small", list(range(8000, 8021)), 22, 7)
# Its hub has a row that is searched by halves.
WHEEL = dress("wheel", range(9000, 9041),
              [pair for spoke in range(40)
               for pair in [(9040, 9000 + spoke), (9000 + spoke, 9000 + (spoke + 1) % 40)]],
              random.Random(8))
GRAPH = Sample(None, {**WHOLE.vertices, **SMALL.vertices, **WHEEL.vertices},
               WHOLE.edges + SMALL.edges + WHEEL.edges)
COSTS = {"edge_property": "cost", "default_weight": 1}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    shoal = Shoal(tmp_path_factory.mktemp("walks"))
    store(shoal, GRAPH)
    shoal.ask([projecting(sample) for sample in [*SAMPLES, SMALL, WHEEL]]
              + ['create().project("none", {})'])
    return shoal


def weights_of(sample, direction="both", edge_property=None, default_weight=None, **_):
    graph = multigraph(sample, direction, edge_property, default_weight)
    return {vertex: {other: total for other, edges in graph[vertex].items()
                     if (total := sum(edge["weight"] for edge in edges.values()))}
            for vertex in graph}


def misfit(walks, weights, p=1, q=1, **_):
    """The p-value of Pearson's test, over the steps from each pair of previous and present vertex.
    Steps that are expected less than five times are pooled."""
    taken = defaultdict(Counter)
    for walk in walks:
        for previous, present, following in zip([None, *walk], walk, walk[1:]):
            taken[previous, present][following] += 1
    statistic = freedom = rare_expected = rare_seen = 0
    for (previous, present), counts in taken.items():
        shares = {other: weight / (1 if previous is None else p if other == previous
                                   else 1 if other in weights[previous] else q)
                  for other, weight in weights[present].items()}
        assert counts.keys() <= shares.keys()
        expected = {other: counts.total() * share / sum(shares.values())
                    for other, share in shares.items()}
        common = [other for other in expected if expected[other] >= 5]
        statistic += sum((counts[other] - expected[other]) ** 2 / expected[other]
                         for other in common)
        freedom += max(len(common) - 1, 0)
        rare_expected += sum(expected[other] for other in expected if other not in common)
        rare_seen += sum(counts[other] for other in expected if other not in common)
    assert freedom >= 10
    return chi2.sf(statistic + (rare_seen - rare_expected) ** 2 / (rare_expected + 1), freedom + 1)


@pytest.mark.parametrize("parameters", [
    {}, {"p": 0.25, "q": 4}, {"p": 4, "q": 0.25, **COSTS}, {"p": 0.5, "direction": "out", **COSTS},
    {"p": 1e9, "q": 1e9, **COSTS}, {"p": 1e-3, "q": 1e-3}, {"q": 3, "direction": "in"},
    {"p": 0.1, "q": 5, "project": "wheel", **COSTS}], ids=str)
def test_steps_have_the_probabilities_of_node2vec(stored, parameters):
    _, *rows = stored.table(algo("random_walk", walk_length=20, walk_num=200,
                                 **{"project": "small", **parameters}))
    walks = [[int(vertex) for vertex in walk.strip("[]").split(",")] for _, walk in rows]
    weights = weights_of(WHEEL if "project" in parameters else SMALL, **parameters)
    assert misfit(walks, weights, **parameters) > 1e-3
    assert misfit(walks, weights, **{**parameters, "p": parameters.get("p", 1) * 1.3}) < 1e-6


def calls():
    short = {"walk_length": 6, "walk_num": 2}
    for sample in SAMPLES:
        yield sample, short
        yield sample, {**short, "p": 2, "q": 0.5, "direction": "out", "seed": -7}
    yield SAMPLES[0], {**short, "p": 0.3, "q": 1000, **COSTS}
    yield SAMPLES[2], {**short, "q": 0.01, "edge_property": "toll", "default_weight": "skip"}
    yield SAMPLES[1], {"walk_length": 1, "walk_num": 3}
    yield WHEEL, {**short, "p": 0.1, "q": 5}
    yield SMALL, {"walk_length": 3, "walk_num": 150, "ids": [8003, 8001]}


def ask_all(shoal, **how):
    statements = [algo("random_walk", project=sample.name, **parameters)
                  for sample, parameters in calls()]
    *found, none = shoal.ask([*statements, algo("random_walk", project="none")], **how)
    assert none == []
    return found


@pytest.fixture(scope="module")
def on_one_thread(stored):
    return ask_all(stored, threads=1)


def test_walks_follow_edges_until_they_are_long_enough_or_cannot_go_on(on_one_thread):
    for (sample, parameters), rows in zip(calls(), on_one_thread):
        weights = weights_of(sample, **parameters)
        starts = sorted(parameters.get("ids", sample.vertices), key=id_order)
        assert [(row["_id"], row["walk"][0]) for row in rows] == [
            (start, start) for start in starts for _ in range(parameters["walk_num"])]
        for walk in (row["walk"] for row in rows):
            assert all(b in weights[a] for a, b in zip(walk, walk[1:]))
            assert len(walk) == parameters["walk_length"] or not weights[walk[-1]]


@pytest.mark.parametrize("ranks", RANKS)
def test_walks_do_not_depend_on_ranks_threads_or_waves(stored, on_one_thread, ranks):
    assert ask_all(stored, ranks=ranks, env=TINY if ranks in (0, 2) else None) == on_one_thread


def test_a_walk_depends_on_its_seed_start_and_number_alone(shoal, stored):
    store(shoal, Sample(None, SMALL.vertices, SMALL.edges[::-1]))
    start = SMALL.edges[0][0]
    common = {"walk_length": 30, "q": 2, **COSTS}
    [alone] = shoal.ask([algo("random_walk", ids=start, walk_num=3, **common)])
    every, other_seed, first = stored.ask([
        algo("random_walk", walk_num=5, **common),
        algo("random_walk", ids=start, walk_num=3, seed=1, **common),
        algo("random_walk", walk_num=10**6, ids=start, limit=2, **common)])
    assert [row for row in every if row["_id"] == start][:3] == alone
    assert first == alone[:2]
    assert len({tuple(row["walk"]) for row in alone + other_seed}) == 6


def test_endless_walks_can_be_stopped(stored):
    endless = algo("random_walk", walk_length=10**6, walk_num=10**6)
    message = stored.error("run", "--timeout", "0.3", "-e",
                           endless + '.write({file: {filename: "walks.csv"}})')
    assert "time" in message and not stored.files("walks.csv*")


def test_bad_parameters_are_refused(stored):
    stored.refuses({
        algo("random_walk", walk_length=0): "`walk_length` must be a whole number from 1",
        algo("random_walk", walk_num=10**7): "`walk_num` must be",
        algo("random_walk", p=0): "`p` must be a number from 1e-09",
        algo("random_walk", q=-1): "`q` must be",
        algo("random_walk", seed=0.5): "`seed` must be",
        algo("random_walk", ids="nobody"): '"nobody", which is no vertex',
        algo("random_walk", edge_property="cost"): "lack the weight",
        'algo(random_walk).write({db: {property: "w"}})': "no row for each vertex",
        'algo(random_walk).write({db: {edge: "w"}})': "gives no pairs",
    })
