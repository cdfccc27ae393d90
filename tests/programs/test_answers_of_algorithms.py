"""The parameters that all algorithms take, the write-backs, and what is refused."""
import csv
import json

import pytest
from driver import TINY, plain
from programs import oracles
from programs.sample_graphs import SAMPLES, WHOLE, algo, id_order, projecting, store

LAYOUTS = pytest.mark.parametrize("how", [{}, {"ranks": 3, "env": TINY}], ids=["lone", "tiny"])
MIXED = SAMPLES[2]


@pytest.fixture
def stored(shoal):
    store(shoal, WHOLE)
    return shoal


def cells(result):
    return [list(row.values()) for row in result]


def by_result(rows, order):
    return sorted(rows, key=lambda row: id_order(row[1]), reverse=order == "desc")


def written(statement, **targets):
    return f"{statement}.write({json.dumps(targets)})"


@LAYOUTS
def test_rows_are_ordered_and_then_limited_with_ties_by_id(stored, how):
    expected = {algo(name, order=order, limit=limit):
                by_result(getattr(oracles, name)(WHOLE), order)[:limit if limit >= 0 else None]
                for name in ("degree", "wcc") for order in ("asc", "desc")
                for limit in (-1, 0, 1, 9, 10**6)}
    triangles = oracles.triangle_counting(WHOLE, result_type=2)
    expected |= {
        algo("degree", limit=4): oracles.degree(WHOLE)[:4],
        algo("k_core", k=2, order="desc", limit=4): oracles.k_core(WHOLE, k=2)[:4],
        algo("triangle_counting", result_type=2, limit=4): triangles[:4],
        algo("triangle_counting", result_type=2, order="desc"): triangles[::-1],
    }
    for (statement, rows), result in zip(expected.items(), stored.ask(expected, **how)):
        assert cells(result) == rows, statement


@LAYOUTS
def test_rows_name_vertices_as_asked_and_add_stored_columns(stored, how):
    both, uuids, columns, corners, corner_uuids, _, nameless, nameless_corners = stored.ask([
        algo("degree", return_id_uuid="both"),
        algo("degree", return_id_uuid="uuid"),
        algo("k_core", k=0, columns=["team", "@mixed_a.age"]),
        algo("triangle_counting", result_type=2, return_id_uuid="both"),
        algo("triangle_counting", result_type=2, return_id_uuid="uuid"),
        projecting(WHOLE, "nameless", load_id=False),
        algo("degree", project="nameless"),
        algo("triangle_counting", project="nameless", result_type=2)], **how)

    uuid_of = {row["_id"]: row["_uuid"] for row in both}
    assert [[row["_id"], row["degree_centrality"]] for row in both] == oracles.degree(WHOLE)
    assert len(set(uuid_of.values())) == len(WHOLE.vertices)
    assert uuids == nameless == [
        {"_uuid": row["_uuid"], "degree_centrality": row["degree_centrality"]} for row in both]
    assert {row["_id"]: (row.get("team"), row.get("age")) for row in columns} == {
        vertex: (properties.get("team"), properties.get("age") if label == "mixed_a" else None)
        for vertex, (label, properties) in WHOLE.vertices.items()}

    triangles = oracles.triangle_counting(WHOLE, result_type=2)
    assert cells(corners) == [[*ids, *map(uuid_of.get, ids)] for ids in triangles]
    assert cells(corner_uuids) == sorted(row[3:] for row in cells(corners))
    assert corner_uuids == nameless_corners
    assert list(corner_uuids[0]) == ["_uuid1", "_uuid2", "_uuid3"]


@LAYOUTS
def test_rows_without_a_value_come_last_in_either_order(stored, how):
    given = {"node_label_property": "@mixed_a.age", "loop_num": 0}
    rows = oracles.lpa(WHOLE, **given)
    expected = {algo("lpa", **given, order=order, limit=limit):
                [*by_result([row for row in rows if row[1] is not None], order),
                 *(row for row in rows if row[1] is None)][:limit]
                for order in ("asc", "desc") for limit in (3, 1000)}
    for (statement, wanted), result in zip(expected.items(), stored.ask(expected, **how)):
        assert [row["_id"] for row in result] == [vertex for vertex, _ in wanted], statement


def test_a_stored_column_does_not_hide_another_of_its_name(stored):
    names = ["rank", "@mixed_a.age", "@mixed_b.age"]
    _, [row] = stored.ask(["g.V().property('rank', 7).iterate()",
                           algo("page_rank", loop_num=0, limit=1, columns=names)])
    assert list(row) == ["_id", "rank", "stored.rank", "age", "mixed_b.age"]
    assert (row["rank"], row["stored.rank"]) == (0.2, 7)


@LAYOUTS
def test_results_are_written_to_files_and_to_the_vertices_that_have_one(stored, how):
    source = MIXED.edges[0][0]
    unlabelled = {"node_label_property": "@mixed_a.team", "loop_num": 1}
    expected = {
        "component": (algo("wcc"), oracles.wcc(WHOLE)),
        "depth": (algo("bfs", ids=source), oracles.bfs(WHOLE, source)),
        "far": (algo("sssp", ids=source, edge_property="cost", default_weight="skip"),
                oracles.sssp(WHOLE, source, edge_property="cost", default_weight="skip")),
        "top": (algo("degree", order="desc", limit=5),
                by_result(oracles.degree(WHOLE), "desc")[:5]),
        "first": (algo("degree", limit=5), oracles.degree(WHOLE)[:5]),
        "inner": (algo("k_core", k=3), [[row[0], True] for row in oracles.k_core(WHOLE, k=3)]),
        "side": (algo("lpa", project="mixed", **unlabelled), oracles.lpa(MIXED, **unlabelled)),
    }
    stored.ask([projecting(MIXED),
                *(written(statement, db={"property": key}, file={"filename": f"{key}.csv"})
                  for key, (statement, _) in expected.items())], **how)

    [read] = stored.ask([algo("k_core", k=0, columns=list(expected))], ranks=2)
    for key, (_, rows) in expected.items():
        assert {row["_id"]: row[key] for row in read if row.get(key) is not None} == {
            vertex: value for vertex, value in rows if value is not None}, key
    for key, heading in [("component", "community_id"), ("top", "degree_centrality")]:
        lines = list(csv.reader((stored.folder / f"{key}.csv").read_text().splitlines()))
        assert lines == [["_id", heading], *(list(map(str, row)) for row in expected[key][1])]


@pytest.mark.parametrize("how", [{"ranks": 2}, {"ranks": 5, "threads": 1, "env": TINY}],
                         ids=["2", "5-tiny"])
def test_files_of_results_are_the_same_on_any_number_of_ranks(stored, how):
    """The ids are integers and text. The search from "p" leaves most ranks without a row."""
    statements = [algo("wcc"), algo("bfs", ids="p"), algo("k_core", k=3), algo("k_core", k=99),
                  algo("degree", edge_property="cost", default_weight=0, columns=["team", "mass"])]
    names = {f"{number}.{ending}": statement for number, statement in enumerate(statements)
             for ending in ("csv", "jsonl", "graphson", "table")}

    def files(**layout):
        stored.ask([written(statement, file={"filename": name})
                    for name, statement in names.items()], **layout)
        return {name: (stored.folder / name).read_bytes() for name in names}

    lone = files()
    assert [json.loads(line)["_id"] for line in lone["0.jsonl"].splitlines()] == sorted(
        WHOLE.vertices, key=id_order)
    assert files(**how) == lone


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_run_tells_its_supersteps_and_whether_it_converged(shoal, ranks):
    shoal.ok("import", shoal.write("g.el", "1 2\n2 3\n3 1\n"))
    unconverged = "; it stopped before it converged"
    halving = {"damping": 0.5, "init_value": 0, "tolerance": 0.2}
    told = {
        algo("page_rank", **halving): "page_rank: 4 supersteps, residual 0.188",
        algo("page_rank", **halving, loop_num=2):
            f"warning: page_rank: 2 supersteps, residual 0.75{unconverged}",
        algo("lpa"): "lpa: 3 supersteps, residual 0",
        algo("lpa", loop_num=1): f"warning: lpa: 1 superstep, residual 3{unconverged}",
    }
    lines = shoal.ok("run", "-e", ";".join(told), ranks=ranks).stderr.splitlines()
    assert [line for line in lines if "superstep" in line] == list(told.values())


REFUSED = {
    algo("bfs"): "needs `ids`",
    algo("bfs", ids=[2, "nobody"]): '`ids` names "nobody"',
    algo("sssp", ids=12345, edge_property="cost"): "`ids` names 12345",
    algo("bfs", ids=[]): "`ids` must be a vertex id",
    algo("bfs", ids=2, direction="up"): "`direction` must be one of: out in both",
    algo("sssp", ids=2, edge_property="note"): ".note cannot be a weight",
    algo("sssp", ids=2, edge_property="absent"): '"absent"',
    algo("sssp", ids=2, edge_property="debt"): 'weight "debt" of an edge is negative: -2',
    algo("sssp", ids=2, default_weight=1): "`default_weight` needs `edge_property`",
    algo("lpa", default_weight=1): "needs `edge_weight_property` or `node_weight_property`",
    algo("sssp", ids=2, edge_property="cost", default_weight=-1): "a number of at least 0",
    algo("degree", edge_property="cost", default_weight="none"): '`default_weight` must be "skip"',
    algo("sssp", ids=2, delta=0): "`delta` must be a number above 0",
    algo("page_rank", edge_property="debt"): 'weight "debt" of an edge is negative',
    algo("page_rank", damping=1.5): "`damping` must be a number from 0 to 1",
    algo("page_rank", ids=2): "`ids` needs normalized",
    algo("lpa", node_weight_property="age"): 'weight "age" of a vertex is negative',
    algo("lpa", node_weight_property="team"): ".team cannot be a weight",
    algo("lpa", edge_weight_property="debt"): 'weight "debt" of an edge is negative',
    algo("lpa", node_label_property="absent"): '"absent"',
    algo("lpa", loop_num=-1): "`loop_num` must be a whole number of at least 0",
    algo("k_core", k=1.5): "`k` must be a whole number",
    algo("triangle_counting", result_type=3): "`result_type` must be a whole number from 1 to 2",
    algo("triangle_counting", columns="team"): "no row for each vertex",
    written(algo("triangle_counting"), db={"property": "t"}): "no row for each vertex",
    algo("closeness_centrality", sample_rate=0): "`sample_rate` must be a number above 0, up to 1",
    algo("betweenness_centrality", sample_size=0): "`sample_size` must be a whole number",
    algo("wcc", direction="out"): 'no parameter "direction"',
    algo("wc"): 'did you mean "wcc"',
    'show().algo("lap")': 'no algorithm "lap"',
    algo("bfs", project="out", ids=MIXED.edges[0][0]): "no in side",
    **{algo(name, project="out"): "no in side" for name in [
        "wcc", "lpa", "k_core", "triangle_counting", "clustering_coefficient",
        "closeness_centrality", "betweenness_centrality"]},
}


@pytest.mark.parametrize("ranks", [0, 3])
def test_bad_parameters_are_refused_by_name_and_the_run_goes_on(stored, ranks):
    stored.ok("import", stored.write("debts.csv", "~from,~to,~label,debt:Int\n2,4,owes,-2\n"))
    _, *replies, last = stored.replies(
        [projecting(MIXED, "out", direction="out"), *REFUSED, algo("triangle_counting")],
        ranks=ranks)
    for (statement, cause), reply in zip(REFUSED.items(), replies):
        assert reply["error"]["kind"] == "invalid" and cause in reply["error"]["message"], statement
    assert plain(last["result"])[0]["triangle"] > 0
