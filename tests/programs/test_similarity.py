"""algo(similarity) against a comparison of all pairs, however the work is shared out."""
import math
import random
from fractions import Fraction

import pytest
from driver import RANKS, SPILLING, TINY, Shoal
from once import once
from programs.sample_graphs import (NUMBERS, SAMPLES, WHOLE, Sample, algo, id_order, multigraph,
                                    projecting, store, tangled)

# Its sets share up to 60 neighbours, and its weights do not add up exactly.
DENSE = tangled("dense", list(range(7000, 7075)), 4000, 6)
for _number, _edge in enumerate(DENSE.edges):
    _edge[3]["cost"] = random.Random(_number).random()
GRAPH = Sample(None, {**WHOLE.vertices, **DENSE.vertices}, WHOLE.edges + DENSE.edges)


def vectors(sample, direction, names, default):
    graph = multigraph(sample, direction, names, default)
    sums = {vertex: {other: sum(Fraction(edge["weight"]) for edge in edges.values()) if names else 1
                     for other, edges in graph[vertex].items()} for vertex in graph}
    return {vertex: {other: weight for other, weight in each.items() if weight}
            for vertex, each in sums.items()}


def similarity(sample, type="jaccard", direction="both", top_k=10, min_common=1, cutoff=0,
               max_degree=math.inf, edge_property=None, default_weight=None, ids=None, order=None,
               limit=None):
    sets = vectors(sample, direction, edge_property, default_weight)
    hubs = {other for other in sets if sum(other in each for each in sets.values()) > max_degree}
    sizes = {vertex: sum(weight ** (1 + (type == "cosine")) for weight in each.values())
             for vertex, each in sets.items()}

    def score(a, b, common):
        if type == "cosine":
            dot = sum(sets[a][each] * sets[b][each] for each in common)
            return math.sqrt(dot * dot / (sizes[a] * sizes[b]))
        shared = sum(min(sets[a][each], sets[b][each]) for each in common)
        return float(shared / (sizes[a] + sizes[b] - shared if type == "jaccard"
                               else min(sizes[a], sizes[b])))

    rows = []
    for a in sorted(set(ids or sets), key=id_order):
        pairs = [(a, b, score(a, b, common)) for b in sets if b != a
                 if len(common := (sets[a].keys() & sets[b].keys()) - hubs) >= min_common]
        rows += sorted((pair for pair in pairs if pair[2] >= cutoff),
                       key=lambda pair: (-pair[2], id_order(pair[1])))[:top_k]
    if order:
        rows.sort(key=lambda row: row[2], reverse=order == "desc")
    return rows[:limit]


def calls():
    costs = {"edge_property": "cost", "default_weight": 0.5}
    for sample in SAMPLES:
        yield sample, {}
        yield sample, {"type": "overlap", "direction": "in", "top_k": 2}
        yield sample, {"type": "cosine", "direction": "out", "top_k": 10**12}
    for kind in ["jaccard", "overlap", "cosine"]:
        yield NUMBERS, {"type": kind, "top_k": 3, "min_common": 2}
        yield NUMBERS, {"type": kind, "top_k": 4, **costs}
        yield DENSE, {"type": kind, "top_k": 3}
    sources = [edge[0] for edge in NUMBERS.edges[:9]] + list(NUMBERS.vertices)[-2:]
    for parameters in [
        {"cutoff": 0.25}, {"cutoff": 1}, {"max_degree": 6}, {"max_degree": 1}, {"ids": sources},
        {"min_common": 2**40}, {"limit": 0}, {"limit": 17}, {"order": "desc", "limit": 25},
        {"order": "asc", "top_k": 2}, {"min_common": 2, "max_degree": 12, "cutoff": 0.1, **costs},
        {"edge_property": "@numbers_x.cost", "default_weight": "skip", "direction": "in"},
    ]:
        yield NUMBERS, parameters
    yield DENSE, {"type": "cosine", "edge_property": "cost", "top_k": 2}
    yield DENSE, {"edge_property": "cost", "top_k": 2, "direction": "out"}


@once
def expected_rows():
    return [similarity(sample, **parameters) for sample, parameters in calls()]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    shoal = Shoal(tmp_path_factory.mktemp("similarity"))
    store(shoal, GRAPH)
    shoal.ask([projecting(sample) for sample in [*SAMPLES, DENSE]]
              + ['create().project("none", {})', projecting(NUMBERS, "in", direction="in")])
    return shoal


def ask_all(shoal, **how):
    statements = [algo("similarity", project=sample.name, **parameters)
                  for sample, parameters in calls()]
    *found, none = shoal.ask([*statements, algo("similarity", project="none")], **how)
    assert none == []
    return [[tuple(row.values()) for row in rows] for rows in found]


@pytest.fixture(scope="module")
def on_one_thread(stored):
    return ask_all(stored, threads=1)


def test_the_pairs_are_the_best_of_all(on_one_thread):
    for (sample, parameters), found, expected in zip(calls(), on_one_thread, expected_rows()):
        assert [row[:2] for row in found] == [row[:2] for row in expected], parameters
        rounds = sample is DENSE and "edge_property" in parameters
        assert [row[2] for row in found] == pytest.approx(
            [row[2] for row in expected], rel=1e-13 * rounds, abs=0), parameters


@pytest.mark.parametrize("ranks", RANKS)
def test_no_bit_depends_on_ranks_threads_or_waves(stored, on_one_thread, ranks):
    env = {0: SPILLING, 2: {"SHOAL_BATCH_ROWS": "32"}, 3: TINY}.get(ranks)
    assert ask_all(stored, ranks=ranks, env=env) == on_one_thread


def test_no_bit_depends_on_the_order_of_the_edges(shoal, stored):
    store(shoal, Sample(None, DENSE.vertices, DENSE.edges[::-1]))
    parameters = {"edge_property": "cost", "top_k": 100}
    assert (shoal.ask([algo("similarity", **parameters)])
            == stored.ask([algo("similarity", project="dense", **parameters)]))


def test_one_side_is_enough_and_skipped_neighbours_are_counted(stored):
    sets = vectors(NUMBERS, "in", None, None).values()
    hubs = sum(sum(vertex in each for each in sets) > 5 for vertex in NUMBERS.vertices)
    done = stored.ok("run", "--format", "csv", "-e", algo(
        "similarity", project="in", direction="in", max_degree=5, return_id_uuid="both"), ranks=2)
    header, *rows = done.stdout.splitlines()
    assert header == "_from,_to,_from_uuid,_to_uuid,similarity"
    assert len(rows) == len(similarity(NUMBERS, direction="in", max_degree=5))
    assert hubs > 1 and f"max_degree skipped {hubs} neighbours" in done.stderr
    [vertices] = stored.ask([algo("degree", project="numbers", return_id_uuid="both")])
    assert ({(int(row.split(",")[i]), int(row.split(",")[i + 2])) for row in rows for i in (0, 1)}
            <= {(row["_id"], row["_uuid"]) for row in vertices})


def test_weights_may_be_as_large_or_small_as_doubles(shoal):
    shoal.ok("import", shoal.write("e.csv", "~from,~to,big:Double,small:Double,huge:Double\n"
                                            "a,x,3e200,3e-200,1e308\na,y,4e200,4e-200,1e308\n"
                                            "b,x,1e200,1e-200,1\n"))
    answers = shoal.ask([algo("similarity", direction="out", type=kind, edge_property=key, limit=1)
                         for key in ["big", "small"] for kind in ["cosine", "jaccard"]])
    assert [rows[0]["similarity"] for rows in answers] == pytest.approx([0.6, 1 / 7] * 2)
    shoal.refuses({algo("similarity", edge_property="huge"): "scale them down"})


def test_bad_parameters_are_refused(stored):
    stored.refuses({
        algo("similarity", type="dice"): "one of: jaccard overlap cosine",
        algo("similarity", top_k=0): "`top_k` must be a whole number of at least 1",
        algo("similarity", min_common=0): "`min_common` must be",
        algo("similarity", cutoff=1.5): "`cutoff` must be a number from 0 to 1",
        algo("similarity", max_degree=0): "`max_degree` must be",
        algo("similarity", ids="nobody"): '"nobody", which is no vertex',
        algo("similarity", edge_property="note"): "cannot be a weight",
        algo("similarity", edge_property="cost"): "lack the weight",
        algo("similarity", columns=["age"]): "no row for each vertex",
        algo("similarity", project="in"): "has no out side",
    })
