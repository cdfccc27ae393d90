"""What algorithms take from traversals and give to later statements."""
from collections import Counter

import pytest
from driver import RANKS, TINY, Shoal
from programs.sample_graphs import NUMBERS, WHOLE, algo, projecting, store

SIMILAR = 'g.E().hasLabel("similar").project("a", "b", "score").by(outV().id()).by(inV().id())' \
    '.by(coalesce(values("score"), constant(-1)))'


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    shoal = Shoal(tmp_path_factory.mktemp("composing"))
    store(shoal, WHOLE)
    shoal.ask([projecting(NUMBERS)])
    return shoal


def from_traversal(name, traversal, **parameters):
    return algo(name, ids="?", **parameters).replace('"?"', traversal)


def bag(rows):
    return Counter(tuple(row.values()) for row in rows)


@pytest.mark.parametrize("ranks", RANKS)
def test_a_traversal_stands_for_the_list_of_its_ids(stored, ranks):
    red = [vertex for vertex, (_, values) in WHOLE.vertices.items() if values.get("team") == "red"]
    reached = [target for source, target, *_ in WHOLE.edges if source in red]
    cases = [
        (name, 'g.V().has("team", "red")', red, parameters) for name, parameters in [
            ("bfs", {}), ("sssp", {"edge_property": "cost", "default_weight": 1}),
            ("page_rank", {"normalized": True, "loop_num": 0}), ("similarity", {"top_k": 2}),
            ("random_walk", {"walk_length": 3, "walk_num": 1})]]
    cases += [
        ("bfs", 'g.V().has("team", "red").out().toList()', reached, {"direction": "in"}),
        ("bfs", 'g.V(g.V().has("team", "red").id().toList()).out().id()', reached, {}),
        ("bfs", 'g.inject("-20", 4.0, "nobody")', [-20, 4], {}),
        ("bfs", 'g.V().has("team", "red")', [each for each in red if each in NUMBERS.vertices],
         {"project": "numbers"}),
        ("bfs", 'g.with("project", "numbers").V()', list(NUMBERS.vertices), {})]
    answers = stored.ask([statement for name, traversal, ids, parameters in cases for statement in (
        from_traversal(name, traversal, **parameters), algo(name, ids=ids, **parameters))],
        ranks=ranks, env=TINY if ranks == 2 else None)
    assert all(answers) and answers[::2] == answers[1::2]


def test_vertices_that_the_projection_lacks_are_counted(stored):
    done = stored.ok("run", "-e", from_traversal("bfs", "g.V()", project="numbers"))
    total = len(WHOLE.vertices)
    assert f"lacks {total - len(NUMBERS.vertices)} of the {total} vertices" in done.stderr


def test_a_traversal_that_gives_no_sources_is_refused(stored):
    stored.refuses({
        from_traversal("bfs", 'g.V().has("age", 99)'): "gives no vertex of the graph",
        from_traversal("bfs", "g.E()"): "must give vertices or their ids",
        from_traversal("bfs", 'has("age")'): "begins with g",
        from_traversal("bfs", 'g.addV("x")'): "may only read",
        from_traversal("bfs", "g.V().otu()"): 'no step "otu"',
        "algo(page_rank).params({damping: g.V().count()})": "`damping` must be a number",
    }, ranks=2)
    script = 'g.addV("x"); ' + from_traversal("bfs", "g.V().otu()")
    assert "otu" in stored.error("run", "-e", script)
    assert stored.ask(['g.V().hasLabel("x").count()']) == [[0]]


@pytest.mark.parametrize("ranks", RANKS)
def test_sizes_count_the_vertices_of_each_community(stored, ranks):
    cases = [("wcc", {}), ("wcc", {"project": "numbers"}), ("lpa", {}), ("scc", {}),
             ("leiden", {}), ("louvain", {}),
             ("lpa", {"node_label_property": "team", "loop_num": 0})]
    answers = iter(stored.ask([
        algo(name, **parameters, **more) for name, parameters in cases
        for more in ({}, {"size": True}, {"min_size": 4}, {"size": True, "min_size": 3, "limit": 9})
    ], ranks=ranks))
    for _ in cases:
        labels = [tuple(row.values()) for row in next(answers)]
        sizes = Counter(label for _, label in labels if label is not None)
        sized = [(vertex, label, sizes.get(label)) for vertex, label in labels]
        assert [[tuple(row.values()) for row in next(answers)] for _ in range(3)] == [
            sized, [row[:2] for row in sized if sizes[row[1]] >= 4],
            [row for row in sized if sizes[row[1]] >= 3][:9]]


def test_min_size_holds_for_what_is_stored(shoal):
    shoal.ok("import", shoal.write("e.csv", "from,to\n1,2\n2,3\n4,5\n"))
    write = '.write({db: {property: "c"}})'
    assert shoal.ask([algo("wcc") + write, algo("wcc", min_size=3) + write,
                      'g.V().has("c").id().order()'])[-1] == [1, 2, 3]
    shoal.refuses({algo("wcc", min_size=0): "`min_size` must be",
                   algo("degree", size=True): 'no parameter "size"'})


@pytest.mark.parametrize("ranks", RANKS)
def test_pairs_replace_the_edges_among_the_projected_vertices(shoal, ranks):
    store(shoal, WHOLE)
    write = '.write({db: {edge: "similar", property: "score"}})'
    weighted = {"edge_property": "cost", "default_weight": 1, "top_k": 2}
    best = {"project": "numbers", "order": "desc", "limit": 5}
    _, whole, few, _, first, _, again, _, _, narrowed, _, emptied = shoal.ask([
        projecting(NUMBERS), algo("similarity", **weighted), algo("similarity", **best),
        algo("similarity", **weighted) + write, SIMILAR,
        algo("similarity", **weighted) + write, SIMILAR,
        'g.V(-20).addE("similar").to(V("p")).iterate()',
        algo("similarity", **best) + write, SIMILAR,
        algo("similarity", min_common=1000) + write, SIMILAR,
    ], ranks=ranks, env=TINY if ranks == 3 else None)
    assert bag(first) == bag(again) == bag(whole)
    outside = bag(row for row in whole if row["_from"] not in NUMBERS.vertices)
    assert bag(narrowed) == outside + bag(few) + Counter([(-20, "p", -1)])
    assert emptied == []
    shoal.ok("check")


def test_pairs_of_an_older_projection_are_stored_by_id(shoal):
    edges = "from,to\na,x\nb,x\nc,x\n"
    shoal.ok("import", shoal.write("old.csv", edges))
    shoal.ask(['create().project("p", {nodes: {"*": []}, edges: {"*": []}})'])
    shoal.ok("import", "--replace", shoal.write("new.csv", edges.replace("c,", "d,")))
    statement = algo("similarity", project="p") + \
        '.write({db: {edge: "similar"}, file: {filename: "pairs.csv"}})'
    done = shoal.ok("run", "-e", f"{statement}; {statement}", ranks=2)
    assert 'wrote 2 "similar" edges in place of 2' in done.stderr
    assert "4 of the pairs had a vertex that is gone" in done.stderr
    assert bag(shoal.ask([SIMILAR])[0]) == Counter([("a", "b", -1), ("b", "a", -1)])
    assert len((shoal.folder / "pairs.csv").read_text().splitlines()) == 7


def test_pairs_that_cannot_be_stored_are_refused_and_change_nothing(shoal):
    shoal.ok("import", shoal.write("e.csv", "~from,~to,~label\na,x,bought\nb,x,bought\n"))
    shoal.ask(['create().edge_schema("ranked")', 'create().edge_property(@ranked, "n", int32)'])
    shoal.refuses({f"algo(similarity).write({{db: {target}}})": cause for target, cause in {
        '{property: "score"}': "stored as edges",
        '{edge: ""}': "name of a schema",
        '{edge: "@similar"}': "name of a schema",
        '{edge: "similar", property: "_from"}': "cannot be the name of a property",
        '{edge: "ranked", property: "n"}': "declared as int32",
        '{edge: "bought"}': "all that it has to read"}.items()})
    shoal.refuses({'algo(wcc).write({db: {edge: "e", property: "c"}})': "gives no pairs"})
    write = '.write({db: {edge: "similar", property: "score"}})'
    shoal.ask([algo("similarity") + write])
    shoal.refuses({algo("similarity", **weights) + write: "only they have" for weights in [
        {"edge_property": "@similar.score"}, {"edge_property": "score", "default_weight": "skip"},
        {"edge_property": "score", "default_weight": 1}]})


def test_an_unknown_name_leads_only_to_an_algorithm_of_that_meaning(stored):
    advice = {
        "pagerank": '"page_rank"?', "PageRank": '"page_rank"?', "connected_components": '"wcc"?',
        "WCC": '"wcc"?', "label_propagation": '"lpa"?', "nodeSimilarity": '"similarity"?',
        "simliarity": '"similarity"?', "cosine": '"similarity" with type: "cosine"?',
        "degre": '"degree"?', "lcc": '"clustering_coefficient"?', "dijkstra": '"sssp"?',
        "SCC": '"scc"?', "strongly_connected_components": '"scc"?', "lieden": '"leiden"?',
        "fastRP": '"fast_rp"?'}
    unknown = ["dfs", "bcc", "apsp", "slpa", "s_core", "k_truss", "edge_betweenness_centrality",
               "eigenvector_centrality", "biconnected_components", "x" * 300]
    stored.refuses({f"algo({name})": f"did you mean {meant}" for name, meant in advice.items()}
                   | {f"algo({name})": "show().algo() lists them" for name in unknown})


@pytest.mark.parametrize("ranks", [0, 3])
def test_composed_statements_see_recent_writes_and_follow_a_transaction(shoal, ranks):
    shoal.ok("import", shoal.write("e.csv", "from,to\na,x\nb,x\n"))
    write = from_traversal("similarity", 'g.V().where(out("edge"))') + \
        '.write({db: {edge: "similar"}})'
    count = 'g.E().hasLabel("similar").count()'
    answers = shoal.ask([
        "g.V().out().count()", 'g.addV("vertex").property(id, "c").addE("edge").to(V("x"))',
        'create().project("p", {nodes: {"*": []}, edges: {shares: out().in()}})',
        "g.tx().begin()", write, write, count, "g.tx().rollback()", count,
        "g.tx().begin()", write, write, "g.tx().commit()", count,
        'g.with("project", "p").E().count()'], ranks=ranks)
    assert [answers[i] for i in (6, 8, 13, 14)] == [[6], [0], [6], [9]]
    shoal.ok("check")
