"""Weights that are missing, and those at the ends of a double's range, against exact fractions."""
import random
from fractions import Fraction

import pytest
from driver import CACHED, TINY, plain
from programs import oracles
from programs.sample_graphs import NUMBERS, Sample, algo, projecting, store

LAYOUTS = pytest.mark.parametrize(
    "how", [{}, {"ranks": 2, "env": TINY}, {"ranks": 3}, {"ranks": 5, "threads": 1}],
    ids=["lone", "2-tiny", "3", "5"])

MAGNITUDES = [5e-324, 1e-310, 1e-200, 1, 1e200, 2e307]


def values(result):
    return {vertex: value for vertex, value in map(dict.values, result)}


def of_edges(edges):
    return Sample("s", {end: ("v", {}) for edge in edges for end in edge[:2]},
                  [(source, target, "e", {"cost": cost}) for source, target, cost in edges])


def exact(sample):
    def convert(properties):
        return {key: Fraction(value) for key, value in properties.items()}

    return Sample(sample.name,
                  {vertex: (label, convert(held))
                   for vertex, (label, held) in sample.vertices.items()},
                  [(*edge[:3], convert(edge[3])) for edge in sample.edges])


def clusters(magnitudes):
    """A tangle of 8 vertices for each pair of an edge's and a vertex's magnitude."""
    draw = random.Random(1)
    sample = Sample("s", {}, [])
    for of_edge, of_vertex in magnitudes:
        ids = range(len(sample.vertices), len(sample.vertices) + 8)
        sample.vertices.update(
            {vertex: ("v", {"mass": of_vertex * draw.choice([0, 1, 2, 4, 8])}) for vertex in ids})
        sample.edges.extend((draw.choice(ids[1:]), draw.choice(ids), "e",
                             {"cost": of_edge * draw.choice([0, 1, 2, 4, 8])}) for _ in range(24))
    return sample


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_missing_weight_is_an_error_with_the_count(shoal, ranks):
    store(shoal, NUMBERS)
    costless = [edge for edge in NUMBERS.edges if "cost" not in edge[3]]
    massless = sum("mass" not in held for _, held in NUMBERS.vertices.values())
    counts = {'"cost"': ("cost", len(costless)),
              '"@numbers_x.cost"': ("@numbers_x.cost",
                                    sum(edge[2] == "numbers_x" for edge in costless)),
              '"cost" + "toll"': (["cost", "toll"],
                                  sum("toll" not in edge[3] for edge in costless))}
    advice = "; set `default_weight`"
    causes = {algo("lpa", node_weight_property="mass"):
              f'{massless} vertices lack the weight "mass"{advice}'}
    for shown, (names, count) in counts.items():
        causes |= dict.fromkeys(
            [algo("degree", edge_property=names), algo("page_rank", edge_property=names),
             algo("sssp", ids=2, edge_property=names), algo("lpa", edge_weight_property=names)],
            f"{count} edges lack the weight {shown}{advice}")
    shoal.refuses(causes, ranks=ranks)


def test_other_schemas_need_no_weight(shoal):
    shoal.ok("import", shoal.write("e.csv", "~from,~to,~label,km\n1,2,road,4\n2,3,rail,\n"))
    far, sums = shoal.ask([algo("sssp", ids=1, edge_property="@road.km"),
                           algo("degree", edge_property="km", default_weight=-1)])
    assert values(far) == {1: 0, 2: 4}
    assert values(sums) == {1: 4, 2: 3, 3: -1}


@LAYOUTS
def test_ranks_depend_only_on_the_ratios_of_weights(shoal, how):
    sample = clusters((magnitude, 1) for magnitude in MAGNITUDES)
    sample.edges.extend((8 * i, 8 * i + 9, "e", {"cost": magnitude})
                        for i, magnitude in enumerate(MAGNITUDES[:-1]))
    store(shoal, sample)
    shoal.ask([projecting(sample, side, direction=side) for side in ("out", "in", "both")])
    calls = [(project, {"edge_property": "cost", "direction": side, **more})
             for side in ("out", "in", "both") for project in sorted({side, "both"})
             for more in [{}, {"weaken": 2}, {"normalized": True},
                          {"normalized": True, "ids": [1, 44]}]]
    results = shoal.ask([algo("page_rank", project=project, **given) for project, given in calls],
                        **how)
    for (_, given), result in zip(calls, results):
        wanted = dict(oracles.page_rank(exact(sample), **given))
        assert values(result) == pytest.approx(wanted, rel=1e-12, abs=1e-300), given


@LAYOUTS
def test_votes_depend_only_on_the_ratios_of_weights(shoal, how):
    sample = clusters((a, b) for a in MAGNITUDES for b in MAGNITUDES)
    store(shoal, sample)
    edges, vertices = {"edge_weight_property": "cost"}, {"node_weight_property": "mass"}
    calls = [{**given, "loop_num": 1} for given in (edges, vertices, edges | vertices)]
    for given, result in zip(calls, shoal.ask([algo("lpa", **each) for each in calls], **how)):
        assert values(result) == dict(oracles.lpa(exact(sample), **given)), given


@LAYOUTS
def test_a_distance_is_right_or_overflows_with_an_error(shoal, how):
    """From 1, only detours overflow. From 10, the one way to 12 does."""
    sample = of_edges([(1, 2, 1e308), (2, 3, 1e308), (1, 3, 1.5e308), (3, 4, 1), (1, 5, 1e-310),
                       (5, 6, 5e-324), (10, 11, 1e308), (11, 12, 1e308)])
    store(shoal, sample)
    paths = "shortestPath().with(ShortestPath.distance, 'cost')"
    calls = [{"ids": 1, "edge_property": "cost", "direction": side} for side in ("out", "both")]
    *results, found, near = shoal.ask(
        [*(algo("sssp", **given) for given in calls), f"g.V(1).{paths}.count()",
         f"g.V(10).{paths}.with(ShortestPath.maxDistance, 1.5e308).count()"], **how)
    for given, result in zip(calls, results):
        assert values(result) == dict(oracles.sssp(sample, **given))
    assert (found, near) == ([6], [2])
    shoal.refuses(dict.fromkeys(
        [algo("sssp", ids=10, edge_property="cost"),
         algo("sssp", ids=12, edge_property="cost", direction="in"), f"g.V(10).{paths}"],
        "a distance overflows"), **how)


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_sum_is_right_or_overflows_with_an_error(shoal, ranks):
    store(shoal, of_edges([(1, 2, 1e308), (1, 3, 1e308), (1, 4, -1e308), (1, 5, -1e308),
                           (1, 6, 1e308), (7, 6, 1e308)]))
    *_, sums = shoal.ask(["g.V(7).outE().property('tiny', 1e-400m).property('huge', 1e400m)",
                          algo("degree", edge_property="cost", direction="out", limit=1)],
                         ranks=ranks)
    assert values(sums) == {1: 1e308}
    shoal.refuses({
        algo("degree", edge_property="cost"): "a sum of weights overflows",
        algo("page_rank", init_value=1.7e308): "the ranks overflow",
        **{algo("degree", edge_property=names, default_weight=0): "out of the range of a double"
           for names in ("tiny", "huge", ["cost", "@e.cost"])}}, ranks=ranks)


@pytest.mark.parametrize("ranks", [0, 3])
def test_only_values_that_are_there_can_disqualify_a_weight(shoal, ranks):
    shoal.ok("import", shoal.write("e.csv", "from,to,w\n1,2,3\n2,3,4\n"))
    degrees = algo("degree", edge_property="w", direction="out")
    _, refused, _, filtered, _, repaired = shoal.replies([
        'g.V(2).outE().property("w", "unknown").iterate()', degrees,
        'create().project("p", {nodes: {"*": []}, edges: {"*": ["w"]}, '
        'edge_filter: __.has("w", gt(0))})',
        algo("degree", edge_property="w", direction="out", project="p"),
        'g.V(2).outE().property("w", 5).iterate()', degrees], ranks=ranks)
    assert "@edge.w cannot be a weight: it holds string values" in refused["error"]["message"]
    assert [row["degree_centrality"] for row in plain(filtered["result"])] == [3, 0, 0]
    assert [row["degree_centrality"] for row in plain(repaired["result"])] == [3, 5, 0]


# Weights on either side of the limits of 1, 2 and 4 bytes.
OUTLIERS = {"byte": 255, "short": 256, "longest": 65535, "float": 65536, "half": 0.5,
            "odd": 2**24 + 1, "tenth": 0.1}


@pytest.mark.parametrize("how", [{}, {"ranks": 3, "env": TINY}], ids=["lone", "3-tiny"])
def test_one_late_weight_decides_the_width_of_all(shoal, how):
    """The second run maps the weights that the first has saved."""
    draw = random.Random(2)
    pairs = [(draw.randrange(vertex), vertex) for vertex in range(1, 40)]
    edges = [(*pair, "e", dict.fromkeys([*OUTLIERS, "gap"], draw.randrange(200))) for pair in pairs]
    sample = Sample("s", dict.fromkeys(range(41), ("v", {})), [*edges, (39, 40, "e", OUTLIERS)])
    lines = [["~from", "~to", *(f"{key}:Double" for key in [*OUTLIERS, "gap"])],
             *([*edge[:2], *(edge[3].get(key, "") for key in [*OUTLIERS, "gap"])]
               for edge in sample.edges)]
    shoal.ok("import", shoal.write("e.csv", "".join(",".join(map(str, line)) + "\n"
                                                    for line in lines)))
    weightings = [*({"edge_property": key} for key in OUTLIERS),
                  {"edge_property": ["byte", "gap"]},
                  *({"edge_property": "gap", "default_weight": default}
                    for default in (3, 300, 0.1, "skip"))]
    calls = [(name, {**weighting, **given}) for weighting in weightings
             for name, given in [("sssp", {"ids": 0, "direction": "both"}),
                                 ("sssp", {"ids": 40, "direction": "in"}),
                                 ("degree", {"direction": "in"})]]
    how = {**how, "env": {**how.get("env", {}), **CACHED}}
    for _ in range(2):
        results = shoal.ask([algo(name, **given) for name, given in calls], **how)
        for (name, given), result in zip(calls, results):
            assert values(result) == dict(getattr(oracles, name)(sample, **given)), (name, given)
        assert shoal.files("db/cache/*.weights-*")
