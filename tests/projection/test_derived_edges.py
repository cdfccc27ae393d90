"""Projections whose edges are merged, or come from traversals, against plain Python."""
from collections import Counter, defaultdict

import pytest
from driver import RANKS, TINY, Shoal
from programs.sample_graphs import NUMBERS, WHOLE, algo, store

NODES = 'nodes: {numbers_a: [], numbers_b: []}'
RULES = '{count: "n", sum: ["cost", "toll"], min: {least: "cost"}, max: {most: "toll"}}'


def edge(source, target, label, properties):
    return source, target, label, frozenset(properties.items())


def merged(edges, kept=()):
    groups = defaultdict(list)
    for source, target, label, properties in edges:
        groups[source, target, label].append(properties)
    for ends, group in groups.items():
        values = {key: [each[key] for each in group if key in each]
                  for key in ["cost", "toll", *kept]}
        made = {name: function(values[key]) for name, function, key in [
            ("cost", sum, "cost"), ("toll", sum, "toll"), ("least", min, "cost"),
            ("most", max, "toll")] if values[key]}
        agreed = {key: values[key][0] for key in kept
                  if len(values[key]) == len(group) and len(set(values[key])) == 1}
        yield *ends, {"n": len(group), **made, **agreed}


def cases():
    edges, vertices = NUMBERS.edges, NUMBERS.vertices
    aged = {vertex for vertex, (_, values) in vertices.items() if "age" in values}
    sharing = [(a, b, "shares", {}) for a, x, *_ in edges for b, y, *_ in edges if x == y]
    others = [each for each in sharing if each[0] != each[1]]
    costly = [each for each in edges if each[3].get("cost", 0) > 2]
    yield (f'edges: {{"*": ["note"]}}, parallel_edges: {RULES}', merged(edges, ["note"]))
    yield (f'edges: {{numbers_x: []}}, edge_filter: has("cost", gt(2)), parallel_edges: {RULES}',
           merged(each for each in costly if each[2] == "numbers_x"))
    yield ('edges: {"*": []}, parallel_edges: {}',
           [(*ends, {}) for ends in {each[:3] for each in edges}])
    yield "edges: {shares: __.out().in()}", sharing
    yield ('edges: {shares: out().in().where(neq("_from"))}, parallel_edges: {count: "n"}',
           merged(others))
    yield ('edges: {shares: out().in().dedup()}, node_filter: has("age")',
           [(*ends, {}) for ends in {each[:3] for each in sharing} if aged >= set(ends[:2])])
    yield ('edges: {shares: g.V().out().in().simplePath().path()}',
           [(a, b, "shares", {}) for a, x, *_ in edges for b, y, *_ in edges
            if x == y and len({a, x, b}) == 3])
    yield ('edges: {back: outE().has("cost").project("_to", "cost").by(inV()).by("cost")}',
           [(a, b, "back", {"cost": values["cost"]}) for a, b, _, values in edges
            if "cost" in values])
    yield ('edges: {back: g.E().has("cost", gt(2)).project("_from", "_to", "cost", "toll")'
           '.by(inV())'
           f'.by(outV()).by("cost").by(constant(1))}}, parallel_edges: {RULES}',
           merged((b, a, "back", {"cost": values["cost"], "toll": 1})
                  for a, b, _, values in costly))
    yield ('edges: {"*": [], numbers_x: g.V().inE().has("cost", gt(2))}, edge_filter: has("toll")',
           [(a, b, "numbers_x", values) for a, b, _, values in costly]
           + [(*each[:3], {}) for each in edges if each[2] == "numbers_y" and "toll" in each[3]])
    yield 'edges: {none: out().limit(0)}, parallel_edges: {count: "n"}', []


CASES = [(config, Counter(edge(*each) for each in edges)) for config, edges in cases()]


def listing(name):
    return (f'g.with("project", "{name}").E().project("a", "b", "label", "values")'
            ".by(outV().id()).by(inV().id()).by(label).by(valueMap())")


def edges_in(rows):
    return Counter(edge(*row.values()) for row in rows)


@pytest.mark.parametrize("ranks", RANKS)
def test_the_edges_are_as_described_now_and_on_other_ranks_after_the_graph_has_gone(shoal, ranks):
    store(shoal, WHOLE)
    listings = [listing(number) for number in range(len(CASES))]
    *answers, stored = shoal.ask(
        [f'create().project("{number}", {{{NODES}, {config}}})'
         for number, (config, _) in enumerate(CASES)] + listings + ["g.E().count()"],
        ranks=ranks, env=TINY if ranks == 0 else None)
    assert stored == [len(WHOLE.edges)]
    for (config, expected), rows in zip(CASES, answers[len(CASES):]):
        assert edges_in(rows) == expected, config

    shoal.ask(["g.V().drop()", "compact().graph()"])
    shoal.ok("check")
    *later, degrees = shoal.ask(
        [*listings, algo("degree", project="4", direction="out", edge_property="n")],
        ranks=0 if ranks else 3)
    assert list(map(edges_in, later)) == [expected for _, expected in CASES]
    assert sum(row["degree_centrality"] for row in degrees) == sum(
        dict(values)["n"] for *_, values in CASES[4][1])

    shoal.ask([f'drop().project("{number}")' for number in range(len(CASES))]
              + ["compact().graph()"])
    assert not shoal.files("db/segments/*")


def test_undirected_edges_are_parallel_either_way_round(shoal):
    shoal.ok("import", "--undirected",
             shoal.write("e.csv", "from,to,w\n1,2,1\n2,1,2\n1,2,4\n2,3,8\n"))
    _, rows, ranks = shoal.ask([
        'create().project("p", {nodes: {"*": []}, edges: {"*": []}, parallel_edges: {sum: "w"}})',
        listing("p"), algo("page_rank", project="p")], ranks=2)
    assert {(frozenset((row["a"], row["b"])), row["values"]["w"]) for row in rows} == {
        (frozenset((1, 2)), 7), (frozenset((2, 3)), 8)}
    assert ranks[0]["rank"] == ranks[2]["rank"]


@pytest.mark.parametrize("ranks", [0, 3])
def test_merged_undirected_edges_keep_their_source(shoal, ranks):
    pairs = {(f"user{i}", f"item{k}"): i + k for i in range(12) for k in range(9) if (i + k) % 3}
    lines = "".join(f"{user},{item},{w}\n" * 2 for (user, item), w in pairs.items())
    shoal.ok("import", "--undirected", shoal.write("e.csv", "from,to,w\n" + lines))
    merging = 'nodes: {"*": []}, edges: {"*": []}, parallel_edges: {sum: "w"}'
    _, plain, _, filtered = shoal.ask([
        f'create().project("p", {{{merging}}})', listing("p"),
        f'create().project("q", {{{merging}, edge_filter: __.has("w")}})', listing("q"),
    ], ranks=ranks, env=TINY if ranks else None)
    for rows in plain, filtered:
        assert sorted((row["a"], row["b"], row["values"]["w"]) for row in rows) == sorted(
            (*ends, 2 * w) for ends, w in pairs.items())


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    shoal = Shoal(tmp_path_factory.mktemp("derived"))
    shoal.ok("import", shoal.write("e.csv", "~from,~to,big:Long,huge:Double,note\n"
                                            + f"1,2,{2**62},1e308,n\n" * 2))
    return shoal


@pytest.mark.parametrize("ranks", [0, 3])
def test_what_cannot_be_made_is_refused_and_leaves_nothing(stored, ranks):
    merging = 'edges: {"*": []}, parallel_edges: '
    stored.refuses({f'create().project("p", {{nodes: {{"*": []}}, {config}}})': cause
                    for config, cause in {
                        merging + '"count"': "`parallel_edges` must be a map",
                        merging + '{mean: "big"}': "takes count, sum, min and max",
                        merging + "{count: 1}": "takes count, sum, min and max",
                        merging + '{count: "_id"}': "cannot be the name of a property",
                        merging + '{min: "big", max: "big"}': 'makes "big" twice',
                        merging + '{sum: "bog"}': 'did you mean "big"',
                        merging + '{sum: "note"}': "not only numbers",
                        merging + '{sum: "big"}': "overflows",
                        merging + '{sum: "huge"}': "overflows",
                        'edges: {e: out()}, parallel_edges: {max: "big"}': 'has the key "big"',
                        "edges: g.E()": "name a schema",
                        'edges: {"*": out()}': "name one schema",
                        "edges: {e: out().id()}": "must be vertices, or maps",
                        "edges: {e: g.V().out()}": "must be edges, paths, or maps",
                        "edges: {e: g.V().out().path().by(id)}": "must be vertices",
                        'edges: {e: g.V().as("a").out().as("b").select("a", "b")}': "_from and _to",
                        'edges: {e: addE("x").to(V(1))}': "only reads",
                        "edges: {e: g.E().drop()}": "may only read",
                    }.items()}, ranks=ranks)
