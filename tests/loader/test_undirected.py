"""Labels whose edges have no direction: how an import decides, and what an export says."""
import random

import networkx
import pytest
from driver import RANKS, TINY
from imported import load, pairs, read_back
from scripted import columns


def graphml(default, edges):
    return (f'<graphml><graph edgedefault="{default}"><node id="a"/><node id="b"/><node id="c"/>\n'
            + "".join(f"<edge {edge}/>\n" for edge in edges) + "</graph></graphml>\n")


def undirected_labels(shoal, **how):
    rows = columns(shoal.ask(["show().graph()"], **how)[0], "section", "name", "detail")
    return [name for section, name, detail in rows if (section, detail) == ("edges", "undirected")]


BACKWARDS = graphml("undirected", ['source="b" target="a"'])
SYMMETRIC = "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n"


@pytest.mark.parametrize("name, text, flags, undirected", [
    ("g.graphml", BACKWARDS, [], True), ("g.graphml", BACKWARDS, ["--directed"], False),
    ("g.graphml", graphml("directed", ['source="b" target="a"']), ["--undirected"], True),
    ("g.mtx", SYMMETRIC, [], True), ("out.g", "% sym unweighted\n2 1\n", [], True),
    ("g.txt", "2 1\n", [], False), ("g.csv", "from,to\n2,1\n", ["--undirected"], True)])
def test_a_file_or_a_flag_makes_a_label_undirected(shoal, name, text, flags, undirected):
    assert pairs(load(shoal, name, text, *flags)) in ([("b", "a")], [(2, 1)])
    assert undirected_labels(shoal) == ["edge"] * undirected


def test_edges_that_state_nothing_follow_their_label(shoal):
    shoal.write("e.txt", "1 2\n")
    done = shoal.ok("import", "--label=pays", "e.txt", "--label=knows", "e.txt", "--undirected",
                    "e.txt", ranks=2)
    assert 'edges "knows": 2 read = 2 loaded + 0 rejected; undirected\n' in done.stderr
    shoal.ok("import", "--label=knows", "e.txt")
    shoal.ok("run", "-e", 'g.addE("knows").from(V(1)).to(V(1)).iterate(); compact().graph()')
    assert undirected_labels(shoal, ranks=2) == ["knows"]
    shoal.ok("import", "--replace", "--label=knows", "e.txt")
    assert undirected_labels(shoal) == []


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_conflict_stops_the_import_until_a_flag_settles_it(shoal, ranks):
    shoal.write("mixed.graphml", graphml("undirected", [
        'source="a" target="b"', 'source="b" target="c" directed="true"']))
    assert shoal.error("import", "mixed.graphml", ranks=ranks).startswith(
        'mixed.graphml:3: this "edge" edge is directed, and the one at mixed.graphml:2 is '
        "undirected")
    shoal.ok("import", "--directed", "mixed.graphml")
    before = shoal.stored()
    assert shoal.error("import", shoal.write("g.mtx", SYMMETRIC), ranks=ranks).startswith(
        'g.mtx:3: this edge is undirected, and the label "edge" is directed in the database')
    assert shoal.stored() == before
    assert "becomes undirected, also for the 2 edges" in shoal.ok(
        "import", "--quiet", "--undirected", "g.mtx", ranks=ranks).stderr
    assert undirected_labels(shoal) == ["edge"]


@pytest.mark.parametrize("ranks", RANKS)
def test_a_list_with_every_edge_both_ways_is_stored_once(shoal, ranks):
    draw = random.Random(ranks)
    edges = [(*sorted(draw.sample(range(30), 2)), draw.randrange(2)) for _ in range(150)]
    loops = [(3, 3, 1), (4, 4, 0)]
    listed = edges + [(b, a, weight) for a, b, weight in edges] + loops * (1 + ranks % 2)
    draw.shuffle(listed)
    for part in range(2):
        shoal.write(f"parts/{part}.txt", "".join("%d %d %d\n" % edge for edge in listed[part::2]))
    done = shoal.ok("import", "--undirected", "parts", ranks=ranks, env=TINY)
    assert f"152 loaded + {len(listed) - 152} listed again in reverse + 0 rejected" in done.stderr
    assert sorted((a, b, values["weight"]) for a, b, _, values in read_back(shoal).edges) == sorted(
        edges + loops)
    assert "152 unchanged" in shoal.ok("import", "--incremental", "parts", ranks=ranks).stderr


@pytest.mark.parametrize("name, text, flags", [
    ("one_lacks_it.txt", "1 2\n2 1\n2 3\n", ["--undirected"]),
    ("weights_differ.txt", "1 2 5\n2 1 6\n", ["--undirected"]),
    ("ids_differ.csv", "id,from,to\nx,1,2\ny,2,1\n", ["--undirected"]),
    ("out.says_so", "% sym positive\n1 2\n2 1\n", [])])
def test_other_edges_in_reverse_are_parallel_edges(shoal, name, text, flags):
    assert pairs(load(shoal, name, text, *flags))[:2] == [(1, 2), (2, 1)]


def test_an_update_finds_an_edge_from_either_end(shoal):
    load(shoal, "e.csv", "id,from,to,w\nx,1,2,1\n,3,2,1\n", "--undirected")
    shoal.write("e.csv", "id,from,to,w\nx,2,1,7\n,2,3,1\n")
    assert "(0 added, 1 updated, 1 unchanged)" in shoal.ok("import", "--incremental", "e.csv",
                                                           ranks=2).stderr
    assert "--match-edges" in shoal.error("import", "--incremental",
                                          shoal.write("e.csv", "from,to,w\n2,3,4\n"))
    shoal.ask(['upsert().into(@edge).edges([{_id: "x", _from: 2, _to: 1, w: 8}, '
               "{_from: 2, _to: 3, w: 9}])"], ranks=3)
    assert read_back(shoal).edges == [(1, 2, "edge", {"w": 8}), (3, 2, "edge", {"w": 9})]


def test_graphml_is_exported_with_the_directions(shoal):
    shoal.ok("import", "--label=knows", "--undirected", shoal.write("e.txt", "1 2\n3 2\n"))
    assert "warning" not in shoal.ok("export", "all.graphml", ranks=2).stderr
    graph = networkx.read_graphml(shoal.folder / "all.graphml")
    assert not graph.is_directed() and sorted(graph["2"]) == ["1", "3"]

    shoal.ok("import", "--label=pays", "e.txt")
    shoal.ok("export", "mixed.graphml", ranks=2, env=TINY)
    shoal.ok("import", "mixed.graphml", db="copy")
    assert undirected_labels(shoal, db="copy") == ["knows"]
    for path in ("g.json", "g.csv", "g.txt"):
        assert 'undirected, as those of "knows"' in shoal.ok("export", "--quiet", path).stderr
