"""Users' programs, against plain Python and NetworkX."""
import functools
import operator
import shutil
import subprocess
from collections import Counter

import networkx as nx
import pytest
from driver import BUILD, ROOT, TINY
from programs import sample_graphs
from programs.sample_graphs import algo, id_order

SAMPLE = sample_graphs.fully_propertied(
    sample_graphs.tangled("s", [*range(-3, 30), "007", "a", "b", "é"], 50, 12))
HELD = {vertex: held for vertex, (_, held) in SAMPLE.vertices.items()}
GRAPH = sample_graphs.multigraph(SAMPLE)
PLUGINS = [f"--plugin={BUILD / name}.so"
           for name in ["test-programs", "shoal-islands", "shoal-page-rank"]]
SETUPS = {"0": (0, None), "2-tiny": (2, TINY), "3": (3, None), "5-tiny": (5, TINY)}

COMBINERS = {"sum": (operator.add, 0), "min": (min, None), "max": (max, None),
             "or": (operator.or_, 0), "and": (operator.and_, -1),
             "real_sum": (operator.add, 0), "real_min": (min, None), "real_max": (max, None)}


def compiled(source, target, include=ROOT / "include"):
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", "-Wall", "-Werror", f"-I{include}", source,
                    "-o", target], check=True)
    return f"--plugin={target}"


def by_id(columns, values):
    """The rows of an algorithm, of {vertex: its cells or its one cell}."""
    return [dict(zip(["_id", *columns], [vertex, *(cells if len(columns) > 1 else [cells])]))
            for vertex, cells in sorted(values.items(), key=lambda item: id_order(item[0]))]


def told(combine, identity):
    heard = {}
    for vertex in GRAPH:
        ages = [HELD[u]["age"] for u, _ in GRAPH.in_edges(vertex) if "age" in HELD[u]] * 2
        word = functools.reduce(combine, ages) if ages else identity
        heard[vertex] = 0 if word == identity else word
    return by_id(["heard"], heard)


def islands():
    return {vertex: min(members, key=id_order)
            for members in nx.weakly_connected_components(GRAPH) for vertex in members}


def message_cases():
    cases = {algo(f"tell_{name}"): told(*rule) for name, rule in COMBINERS.items()}
    cases[algo("gossip")] = by_id(["count", "last"], {
        v: (GRAPH.out_degree(v), max(GRAPH[v], key=id_order, default=None)) for v in GRAPH})
    for name in ["dense", "sparse", "uncombined"]:
        cases[algo(f"address_{name}", to="é")] = by_id(["total"], {
            v: 2 * (GRAPH.in_degree(v) + 100 + 10000 * len(GRAPH) * (v == "é")) for v in GRAPH})
    source = SAMPLE.edges[0][0]
    for default in ("skip", 2):
        given = {"edge_property": "cost", "default_weight": default}
        roads = sample_graphs.multigraph(SAMPLE, "both", "cost", default)
        cases[algo("distances", source=source, **given)] = by_id(
            ["far"], nx.single_source_dijkstra_path_length(roads, source))
        leaving = sample_graphs.multigraph(SAMPLE, "out", "cost", default)
        cases[algo("lengths", **given)] = by_id(["sum"], dict(leaving.out_degree(weight="weight")))
    cases[algo("islands")] = by_id(["island"], islands())
    return cases


def global_and_table_cases():
    bits = functools.reduce(operator.and_, (held.get("age", 0) | 12 for held in HELD.values()))
    shown = (-3 * len(SAMPLE.edges), -max(degree for _, degree in GRAPH.out_degree), bits)
    masses = sorted((-held["mass"], "team" in held, held.get("team")) for held in HELD.values()
                    if "mass" in held)
    teams = {team: [mass for mass, _, its in masses if its == team] for _, _, team in masses}
    sizes = sorted(Counter(islands().values()).items(), reverse=True,
                   key=lambda item: (item[1], id_order(item[0])))
    return {
        algo("census"): by_id(["sum", "least", "bits"], dict.fromkeys(GRAPH, shown)),
        algo("census", map_reduce="medians"): [
            {"team": team, "median": teams[team][len(teams[team]) // 2]}
            for team in ["9", "10", "green", "red", "é"]],
        algo("islands", map_reduce="sizes", least=2, order="desc"): [
            {"island": island, "size": size} for island, size in sizes if size >= 2],
        algo("islands", map_reduce="sizes", order="desc", limit=1): [
            {"island": sizes[0][0], "size": sizes[0][1]}],
    }, [mass for mass, _, _ in masses]


@pytest.mark.parametrize("setup", SETUPS)
def test_programs_agree_with_their_oracles(shoal, setup):
    sample_graphs.store(shoal, SAMPLE)
    tables, masses = global_and_table_cases()
    cases = message_cases() | tables
    cases["g.V().program('islands').group().by(id).by(values('island'))"] = [islands()]
    cases["g.V('a').program('address_dense').with('to', 'a').program('census').with('rounds', 1)"
          ".values('total', 'sum').order()"] = [
        -len(SAMPLE.edges), 2 * (GRAPH.in_degree("a") + 100 + 10000 * len(GRAPH))]
    source = SAMPLE.edges[0][0]
    cases[f"g.V().program('distances').with('source', {source!r}).with('edge_property', 'cost')"
          ".with('default_weight', 2)"
          ".has('far').project('_id', 'far').by(id).by('far').order().by(select('_id'))"] = cases[
        algo("distances", source=source, edge_property="cost", default_weight=2)]
    ranks, env = SETUPS[setup]
    *answers, listed, ours, theirs, _, stored = shoal.ask(
        [*cases, algo("census", map_reduce="masses"),
         algo("plugin_page_rank", damping=0.85, loop_num=7),
         algo("page_rank", damping=0.85, loop_num=7, normalized=True, direction="both"),
         "algo(islands).write({db: {property: 'kept'}})",
         "g.V().group().by(id).by(values('kept'))"],
        *PLUGINS, ranks=ranks, env=env)
    for (text, wanted), found in zip(cases.items(), answers):
        assert found == wanted, text
    assert [row["mass"] for row in listed] == masses
    assert ours == [{**row, "rank": pytest.approx(row["rank"])} for row in theirs]
    assert stored == [islands()]


def test_programs_run_on_the_empty_graph(shoal):
    assert shoal.ask([algo("gossip"), algo("islands", map_reduce="sizes"),
                      algo("plugin_page_rank", damping=0.5, loop_num=2)],
                     *PLUGINS, ranks=2) == [[], [], []]


@pytest.mark.parametrize("p, q", [("p", "q"), (-4, 7)])
def test_programs_run_on_more_ranks_than_vertices(shoal, p, q):
    shoal.ok("import", shoal.write("pair.el", f"{q} {p}\n"))
    cases = {
        algo("address_uncombined", to=q): by_id(["total"], {p: 202, q: 40200}),
        algo("islands", map_reduce="sizes"): [{"island": p, "size": 2}],
        algo("gossip"): by_id(["count", "last"], {p: (0, None), q: (1, p)}),
        algo("gossip", map_reduce="pairs"): [{"vertex": p, "last": None}, {"vertex": q, "last": p}],
    }
    assert shoal.ask(cases, *PLUGINS, ranks=5) == list(cases.values())


@pytest.mark.parametrize("ranks", [0, 2])
def test_programs_resume_from_a_checkpoint(shoal, ranks):
    sample_graphs.store(shoal, SAMPLE)
    statements = [
        *(algo(f"address_{name}", to="é") for name in ["dense", "sparse", "uncombined"]),
        algo("distances", source=SAMPLE.edges[0][0], edge_property="cost", default_weight=2),
        algo("census")]
    for text in statements:
        assert "SIGTERM" in shoal.error("run", *PLUGINS, "--checkpoint-every=0.001ms", "-e", text,
                                        ranks=ranks, env={"OUTAGE": "1"})
    whole = ["run", *PLUGINS, "--format=csv", "-e", ";".join(statements)]
    resumed = shoal.ok(*whole, "--resume", ranks=ranks)
    assert resumed.stderr.count("resuming after superstep 2") == len(statements), resumed.stderr
    assert resumed.stdout == shoal.ok(*whole).stdout


def test_a_run_is_listed_reported_and_bounded(shoal):
    sample_graphs.store(shoal, SAMPLE)
    done = shoal.ok("run", *PLUGINS, "--format=csv", "-e", "show().algo(); show().algo(islands);"
                    f"{algo('census')}; {algo('census', max_supersteps=2)}")
    assert "\nislands," in done.stdout and "the least size that is listed" in done.stdout
    assert "census: 4 supersteps, residual 0\n" in done.stderr
    assert "census: 2 supersteps, residual 2; it stopped before it converged" in done.stderr
    assert "--timeout" in shoal.error("run", *PLUGINS, "--timeout=0.2s", "-e",
                                      algo("misuse", how="forever"), ranks=2)


def test_an_estimate_says_that_it_leaves_out_the_plugin(shoal):
    sample_graphs.store(shoal, SAMPLE)
    done = shoal.ok("run", *PLUGINS, "-e",
                    "algo(islands).estimate(); g.V().program('islands').estimate()")
    assert done.stderr.count("the projection alone") == done.stdout.count("peak_memory") == 2


def test_misuse_is_an_error_and_the_next_statement_runs(shoal):
    sample_graphs.store(shoal, SAMPLE)
    causes = {algo("misuse", how=how): cause for how, cause in {
        "property": "no property at index 7", "vertex": "shoal_send was given vertex",
        "id": 'the id "nobody", which no vertex has', "inbox": "shoal_inbox needs a combiner",
        "emit": "shoal_emit is for map", "stored": 'shoal_load for "age"',
        "fail": "algo(misuse): vertex 5 objects"}.items()}
    causes |= {
        algo("misuse"): "needs `how`",
        algo("census", rounds=0): "`rounds` must be a whole number from 1",
        algo("census", map_reduce="x"): "one of: medians masses",
        algo("distances", source="nobody"): '"nobody", which is no vertex',
        algo("distances", source="a", edge_property="note"): "note",
        algo("distances", source="a", edge_property="cost"): 'edges lack the weight "cost"',
        algo("distances", source=SAMPLE.edges[0][0], edge_property="cost",
             default_weight=1e308): "a message overflows",
        "algo(islands).params({map_reduce: 'sizes'}).write({db: {property: 'p'}})": "no row for",
        "g.V().program('island')": 'did you mean "islands"',
        "g.V().program('wcc')": "algo(wcc)",
        "g.V().program('census').with('round', 1)": 'did you mean "rounds"',
        "g.V().program('census').with('rounds', __.count())": "`rounds` must be",
        "g.V().program('census').with('map_reduce', 'masses')": "needs algo(census)",
    }
    *replies, last = shoal.replies([*causes, algo("islands")], *PLUGINS, ranks=3)
    for (text, cause), reply in zip(causes.items(), replies):
        assert cause in reply["error"]["message"], text
    assert len(last["result"]) == len(GRAPH)


def test_a_plugin_for_another_version_is_refused_before_any_work(shoal):
    shutil.copytree(ROOT / "include", shoal.folder / "include")
    for header in shoal.files("include/shoal/*.h"):
        header.write_text(header.read_text().replace("API_VERSION 1", "API_VERSION 99")
                          + "#define shoal_send shoal_send_later\nvoid shoal_send();\n")
    plugin = compiled(ROOT / "examples/plugin.c", shoal.folder / "new.so", shoal.folder / "include")
    message = shoal.error("run", plugin, "-e", "g.addV()", ranks=2)
    assert "new.so was built for API version 99, and this Shoal has version 1" in message
    assert not shoal.files("db")


@pytest.mark.parametrize("fields, cause", [
    (None, "is not a plugin"),
    ('"wcc", .execute = run', "that of another algorithm"),
    ('"my"', "`execute` is missing"),
    ('"my", .execute = run, .combiner = {SHOAL_OWN}', "`combiner` must be"),
    ('"my", .execute = run, .weighted = true', "`weighted` needs"),
    ('"my", .execute = run, .parameters = (shoal_parameter[]){{"limit", SHOAL_REAL}, {0}}',
     "`limit` is the name of another"),
    ('"my", .execute = run, .properties = (shoal_property[]){{"p", SHOAL_TEXT}, {0}}',
     "`p` must be of type"),
    ('"my", .execute = run, .properties = (shoal_property[]){{"_id", SHOAL_REAL}, {0}}',
     "`_id` is empty, or the name of another column"),
    *((f'"my", .execute = run, .parameters = (shoal_parameter[]){{{{"p", {rest}}}, {{0}}}}', cause)
      for rest, cause in [('SHOAL_BOOL, "yes"', "`p` has a `fallback` that"),
                          ('SHOAL_INTEGER, "1.5"', "`p` has a `fallback` that"),
                          ('SHOAL_REAL, "2", .most = 1', "`p` has a `fallback` that"),
                          ("SHOAL_REAL, .least = 1", "`p` has `least` above `most`")]),
    ('"my", .execute = run, .map_reduces = (shoal_map_reduce[]){'
     '{"t", "k", "k", SHOAL_REAL, run}, {0}}', "`t` has two columns of one name"),
    ('"my", .execute = run, .map_reduces = (shoal_map_reduce[]){{"t", "k", "v", SHOAL_REAL, run},'
     '{"T", "k", "v", SHOAL_REAL, run}, {0}}', "`T` is the name of another MapReduce"),
])
def test_a_bad_descriptor_is_refused_by_name(shoal, fields, cause):
    source = shoal.write("my.c", "#include <shoal/program.h>\n"
                         "void run(const shoal_job *job, shoal_block *block) {}\n"
                         + (f"SHOAL_PLUGIN(&(shoal_program){{{fields}}});" if fields else ""))
    compiled(shoal.folder / source, shoal.folder / "my.so")
    assert cause in shoal.error("run", "--plugin", "my.so", "-e", "g.V()")


def test_a_missing_plugin_is_named(shoal):
    assert "cannot load the plugin no.so" in shoal.error("run", "--plugin=no.so", "-e", "g.V()")
