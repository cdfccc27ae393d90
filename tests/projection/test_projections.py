import itertools

import pytest
from driver import RANKS, TINY, flip_byte
from scripted import EDGE_SCHEMAS, NODE_SCHEMAS, Scripted, by_id, columns, degree, project

SELECTIONS = [(NODE_SCHEMAS, EDGE_SCHEMAS), (["city", "shop"], EDGE_SCHEMAS),
              (["person", "shop"], ["visits"]), (["city"], [])]
SIDES = {"undirected": ["out", "in", "both"], "both": ["both"], "out": ["out"], "in": ["in"]}


def questions(graph):
    """For every selection and direction: the statement that makes it, and degrees to expect."""
    for number, ((nodes, edges), loaded) in enumerate(itertools.product(SELECTIONS, SIDES)):
        name = f"p{number}"
        asked = {}
        for side in SIDES[loaded]:
            asked[degree(project=name, direction=side)] = graph.degrees(side, False, nodes, edges)
            if edges:
                asked[degree(project=name, direction=side, edge_property="weight")] = \
                    graph.degrees(side, True, nodes, edges)
        yield project(name, nodes, edges, direction=loaded), asked


def expect_degrees(shoal, asked, before=(), **how):
    answers = shoal.ask([*before, *asked], **how)[len(before):]
    assert dict(zip(asked, map(by_id, answers))) == asked


@pytest.mark.parametrize("vertices, edges, grain", [(60, 300, TINY), (3, 4, {}), (900, 5000, {})])
def test_a_projection_answers_alike_in_later_jobs_of_any_size(shoal, vertices, edges, grain):
    graph = Scripted(vertices, vertices, edges)
    creations, groups = zip(*questions(graph))
    asked = {text: answer for group in groups for text, answer in group.items()}
    shoal.ask(graph.statements(), env=grain)
    expect_degrees(shoal, asked, creations, ranks=2, env=grain, threads=1)
    for ranks in [0, 0, 3, 5]:
        expect_degrees(shoal, asked, ranks=ranks, env=grain, threads=1 if ranks else 2)
    assert len(shoal.files("db/projections/*.image")) == len(creations) * (1 + 2 + 3 + 5)
    shoal.ok("check", ranks=3)


@pytest.mark.parametrize("ranks", [0, 3])
def test_later_writes_and_compaction_leave_a_projection_as_it_was(shoal, ranks):
    graph = Scripted(1)
    asked = {degree(project="p", edge_property="weight"): graph.degrees(weighted=True)}
    shoal.ask([*graph.statements(), project("p")])
    writes = ['upsert().into(@city).nodes([{_id: "new"}])', "drop().node_schema(@shop)",
              'insert().into(@knows).edges([{_from: "new", _to: "new"}])',
              "drop().edge_property(@*.weight)", "compact().graph()"]
    expect_degrees(shoal, asked, writes, ranks=ranks)
    expect_degrees(shoal, asked, ranks=2)

    pinned = len(shoal.files("db/segments/*"))
    shoal.ask(['drop().project("p")', "compact().graph()"])
    assert pinned > len(shoal.files("db/segments/*")) == 1
    assert shoal.files("db/pins/*") == shoal.files("db/projections/*.*") == []


def test_an_empty_graph_and_an_empty_selection_can_be_projected(shoal):
    asked = {degree(project=name): {} for name in ("empty", "nothing")}
    made = [project("empty"), *Scripted(2).statements(), 'create().project("nothing", {})']
    expect_degrees(shoal, asked, made, ranks=2)
    expect_degrees(shoal, asked, ranks=2)


def test_replace_swaps_a_projection_even_under_a_process_that_holds_it(shoal):
    graph = Scripted(3)
    shoal.ask([*graph.statements(), project("p")])
    with shoal.running("run", "--format", "csv", "-") as holder:
        for nodes in (["city"], ["shop"]):
            shoal.ask([project("p", nodes, replace=True)])
            print(degree(project="p", order="desc", limit=1), ";", file=holder.stdin, flush=True)
            row = next(line for line in holder.stdout if "," in line and "_id" not in line)
            assert int(row.split(",")[1]) == max(graph.degrees(nodes=nodes).values())
    assert len(shoal.files("db/pins/*")) == len(shoal.files("db/projections/*.image")) == 1


def test_without_ids_results_have_the_uuids_of_the_store(shoal):
    graph = Scripted(4)
    whole = shoal.ask([*graph.statements(), project("p", load_id=False),
                       degree(return_id_uuid="uuid")])[-1]
    for ranks in (0, 2):
        rows, = shoal.ask([degree(project="p")], ranks=ranks)
        assert sorted(map(str, rows)) == sorted(map(str, whole))


def test_a_side_that_is_not_loaded_has_degrees_of_zero_and_a_warning(shoal):
    shoal.ask([*Scripted(5).statements(), project("p", direction="in")])
    done = shoal.ok("run", "--format", "csv", "-e", degree(project="p", direction="out"))
    assert {line.split(",")[1] for line in done.stdout.splitlines()[1:]} == {"0"}
    assert "warning" in done.stderr


def test_the_list_of_projections_counts_what_each_rank_holds(shoal):
    graph = Scripted(6)
    shoal.ask(graph.statements())
    made = [project("b/../é", ["city", "shop"]), project("a", direction="out"),
            "show().projection()", 'show().project("a")']
    *_, listed, one = shoal.ask(made, ranks=3)
    assert columns(listed, "name", "graph_name", "status") == [("a", "db", "DONE"),
                                                               ("b/../é", "db", "DONE")]
    assert one == listed[:1] and '"direction": "out"}' in one[0]["config"]
    totals = [[sum(holder[key] for holder in row["stats"])
               for key in ("node_count", "edge_in_count", "edge_out_count")] for row in listed]
    kept = len(graph.edges_within(["city", "shop"]))
    assert totals == [[40, 0, 150], [len(graph.degrees(nodes=["city", "shop"])), kept, kept]]


def test_the_configuration_may_be_a_parameter(shoal):
    config = '{nodes: {"*": []}}'
    listed = shoal.ask(['create().project("p", c)', "show().project()"], "--param", f"c={config}")
    assert listed[1][0]["config"] == config


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_damaged_image_is_named_and_rebuilt(shoal, ranks):
    graph = Scripted(7)
    shoal.ask([*graph.statements(), project("p")], ranks=ranks)
    image = shoal.files("db/projections/*.image")[-1]
    whole = image.read_bytes()
    expected = sorted(f"{vertex},{count}" for vertex, count in graph.degrees().items())
    harms = [lambda: flip_byte(image, 9), lambda: image.write_bytes(whole[:len(whole) // 2])]
    if not ranks:
        harms += [lambda: image.write_bytes(b""), lambda: flip_byte(image, -3),
                  *(lambda at=at: flip_byte(image, at) for at in range(0, len(whole), 331))]
    for harm in harms:
        harm()
        done = shoal.ok("run", "--format", "csv", "-e", degree(project="p"), ranks=ranks)
        assert image.name in done.stderr and "rebuilding" in done.stderr
        assert sorted(done.stdout.split()[1:]) == expected
        assert image.read_bytes() == whole


def test_a_damaged_entry_spoils_only_its_own_projection_and_can_be_dropped(shoal):
    shoal.ask([*Scripted(9).statements(), project("bad")])
    entry, = shoal.files("db/projections/*.entry")
    flip_byte(entry, 5)
    assert entry.name in shoal.error("run", "-e", degree(project="bad"))
    shoal.ask([project("good"), degree(project="good"), 'drop().project("bad")'])
    assert columns(shoal.ask(["show().project()"])[0], "name") == [("good",)]
    assert len(shoal.files("db/pins/*")) == 1


@pytest.mark.parametrize("ranks", RANKS[::2])
def test_a_bad_statement_about_projections_leaves_nothing_behind(shoal, ranks):
    shoal.ask([*Scripted(8).statements(), project("bare", keys=[], direction="in")], ranks=ranks)
    shoal.refuses({
        project("bare"): 'projection "bare" exists',
        project("p", ["citty"]): 'no node schema "citty"; did you mean "city"?',
        project("p", keys=["age"]): 'no edge property "age"',
        project("p", direction="up"): "direction",
        project("p", load_ids=True): 'did you mean "load_id"?',
        project(""): "expected a name",
        'create().project("p", {nodes: {"city": "age"}})': "a list of properties",
        'create().project("p", 3)': "map",
        'create().project("p")': "takes 2 arguments",
        'drop().project("bear")': 'no projection "bear"',
        'show().project("bear")': 'no projection "bear"',
        degree(project="bar"): 'did you mean "bare"?',
        degree(project="bare", edge_property="weight"): 'no edge property "weight"',
        'algo(page_rank).params({project: "bare"})': "no out side",
    }, ranks=ranks)


def test_a_projection_that_loses_every_edge_to_its_nodes_warns(shoal):
    shoal.ask(['g.addV("a").as("a").addV("b").addE("e").from("a")'])
    configs = {'{nodes: {"a": []}, edges: {"e": []}}': True, '{edges: {"*": []}}': True,
               '{nodes: {"*": []}}': False, '{nodes: {"*": []}, edges: {"*": []}}': False}
    for number, (config, warns) in enumerate(configs.items()):
        told = shoal.ok("run", "-e", f'create().project("p{number}", {config})').stderr
        assert ("warning: no edge was loaded" in told) == warns, config


def test_all_keys_of_a_wide_label_are_loaded_after_some_and_again_after_a_write(shoal):
    keys = [f"k{k}" for k in range(300)]
    record = ", ".join(f"{key}: {k}" for k, key in enumerate(keys))
    total = "g.V().values().sum()"
    schema = "create()" + "".join(f'.node_property(@default, "{key}", int32)' for key in keys)
    answers = shoal.ask([schema, f"insert().into(@default).nodes([{{{record}}}, {{{record}}}])",
                         'g.V().values("k7").sum()', total, total,
                         'g.V().property("k7", 1007).iterate()', total])
    assert [answers[i] for i in (2, 3, 4, 6)] == [[14], [89700], [89700], [91700]]


@pytest.mark.parametrize("ranks", [0, 2])
def test_an_out_side_that_is_rebuilt_with_other_chunk_sizes_fits_the_saved_in_side(shoal, ranks):
    """The graph is dense enough for its degrees, which order the vertices, to be sampled."""
    graph = Scripted(9, 40, 1400)
    shoal.ask([*graph.statements(), project("p", direction="in")], ranks=ranks, env=TINY)
    weighed = degree(project="p", direction="in", edge_property="weight")
    expect_degrees(shoal, {weighed: graph.degrees("in", True)}, ranks=ranks, threads=1)
