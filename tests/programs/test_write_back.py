"""A write-back leaves today's results on the projection's vertices, and none of yesterday's."""
import json
import random

import pytest
from driver import TINY, plain
from programs import oracles
from programs.sample_graphs import SAMPLES, WHOLE, Sample, algo, projecting, store

LAYOUTS = pytest.mark.parametrize(
    "how", [{}, {"ranks": 2, "env": TINY}, {"ranks": 3}, {"ranks": 5, "threads": 1}],
    ids=["lone", "2-tiny", "3", "5"])
MIXED = SAMPLES[2]
SOURCE = MIXED.edges[0][0]
UNLABELLED = {"node_label_property": "@mixed_a.team", "loop_num": 0}

# A key, the call that writes it, and its results.
PARTIAL = {
    "inner": (("k_core", {"k": 3}), {row[0]: True for row in oracles.k_core(MIXED, k=3)}),
    "none": (("k_core", {"k": 99}), {}),
    "top": (("degree", {"order": "desc", "limit": 4}),
            dict(sorted(oracles.degree(MIXED), key=lambda row: -row[1])[:4])),
    "depth": (("bfs", {"ids": SOURCE}), dict(oracles.bfs(MIXED, SOURCE))),
    "side": (("lpa", UNLABELLED),
             {vertex: label for vertex, label in oracles.lpa(MIXED, **UNLABELLED) if label}),
    "component": (("wcc", {}), dict(oracles.wcc(MIXED))),
}


def writing(key, name, given, project="mixed"):
    return f"{algo(name, project=project, **given)}.write({{db: {{property: '{key}'}}}})"


def check_write_backs(shoal, vertices, how):
    """Gives most of the graph's vertices old values, writes over them, and returns the warnings."""
    old = [vertex for i, vertex in enumerate(vertices) if i % 4]
    setting = "".join(f".property('{key}', 'old', 'since', 1)" for key in PARTIAL)
    shoal.ask([f"g.V({json.dumps(old)}){setting}.iterate()"])
    script = ";".join(writing(key, *call) for key, (call, _) in PARTIAL.items())
    lines = shoal.ok("run", "-e", script, **how).stderr.splitlines()

    *read, metas, jobs = shoal.ask(
        [*(f"g.V().has('{key}').group().by(id).by(values('{key}'))" for key in PARTIAL),
         "g.V().where(properties().properties('since')).id()", "show().job()"])
    outside = {vertex: "old" for vertex in old if vertex not in MIXED.vertices}
    assert set(metas) == set(outside)
    for (key, ((name, _), results)), [found] in zip(PARTIAL.items(), read):
        written = {vertex: value for vertex, value in results.items() if vertex in vertices}
        assert found == outside | written, key
        cleared = len(set(old) - set(outside) - set(written))
        told = f'wrote "{key}" on {len(written)} vertices, and cleared it on {cleared}'
        assert f"{name}: {told}" in lines
        assert any(told in (job.get("result") or "") for job in jobs)
    shoal.ok("check")
    return {line.split(": ")[2] for line in lines if line.startswith("warning")}


@LAYOUTS
def test_vertices_of_the_projection_without_a_result_lose_the_key(shoal, how):
    store(shoal, WHOLE)
    shoal.ask([projecting(MIXED)])
    assert not check_write_backs(shoal, list(WHOLE.vertices), how)


@LAYOUTS
def test_after_a_replacement_vertices_are_found_by_id(shoal, how):
    store(shoal, WHOLE)
    shoal.ask([projecting(MIXED)])
    draw = random.Random(1)
    vertices = [*draw.sample(list(MIXED.vertices), len(MIXED.vertices) - 5), "new", 77777]
    rows = [f"{vertex},{draw.choice(['mixed_a', 'other'])}\n" for vertex in vertices]
    shoal.ok("import", "--replace", shoal.write("today.csv", "~id,~label\n" + "".join(rows)))
    assert check_write_backs(shoal, vertices, how) == {
        "5 of the projection's vertices are gone from the graph"}


@pytest.mark.parametrize("how", [{}, {"ranks": 3, "env": TINY}], ids=["lone", "tiny"])
def test_a_vertex_that_was_dropped_and_added_again_is_found_by_id(shoal, how):
    store(shoal, WHOLE)
    gone, *again = list(MIXED.vertices)[:6]
    shoal.ask([projecting(MIXED), f"g.V({json.dumps([gone, *again])}).drop()",
               *(f"g.addV('again').property(id, {json.dumps(vertex)})" for vertex in again),
               "compact().graph()"])
    assert check_write_backs(shoal, [vertex for vertex in WHOLE.vertices if vertex != gone],
                             how) == {"1 of the projection's vertices is gone from the graph"}


@pytest.mark.parametrize("ranks", [0, 3])
def test_without_ids_a_replacement_is_an_error(shoal, ranks):
    store(shoal, MIXED)
    nameless = Sample("nameless", {0: ("nameless", {})}, [])
    shoal.ask(["g.addV('nameless')", projecting(MIXED, load_id=False), projecting(nameless),
               f"g.V({json.dumps(SOURCE)}).drop()"])
    done = shoal.ok("run", "-e", writing("d", "degree", {}), ranks=ranks)
    assert f"on {len(MIXED.vertices) - 1} vertices" in done.stderr and "1 of the" in done.stderr

    shoal.ok("import", "--replace", "vertices.csv", "edges.csv")
    *_, bare, generated, keys = shoal.replies(
        ["g.addV('nameless')", writing("d", "degree", {}), writing("d", "degree", {}, "nameless"),
         "g.V().has('d')"], ranks=ranks)
    assert "no ids to find them by (load_id: false)" in bare["error"]["message"]
    assert "no ids to find them by (they were given none)" in generated["error"]["message"]
    assert plain(keys["result"]) == []


def test_components_are_not_merged_by_rounding(shoal):
    shoal.ok("import", shoal.write("g.el", f"{2**24} {2**25}\n{2**24 + 1} {2**26}\n"))
    *_, refused, stored = shoal.replies([
        "create().node_property(@vertex, 'f', float).node_property(@vertex, 'd', double)",
        writing("d", "wcc", {}, None), writing("f", "wcc", {}, None),
        "g.V().values('d', 'f').order()"])
    assert "cannot hold 16777217 exactly" in refused["error"]["message"]
    assert plain(stored["result"]) == [2**24, 2**24, 2**24 + 1, 2**24 + 1]
