"""import --delete and --dry-run, and export --since, whose files an import applies."""
import shutil

import pytest
from driver import RANKS, TINY

EDGES = "g.E().project('e').by(union(outV().id(), inV().id(), label(), values('day')).fold())"
WHOLE = ["g.V().order().by(id).project('id', 'label', 'p').by(id).by(label)"
         ".by(properties().project('k', 'v', 'm').by(key).by(value).by(valueMap()).fold())",
         "g.E().order().by(id).elementMap()"]


def edges(shoal):
    return sorted(" ".join(map(str, row["e"])) for row in shoal.ask([EDGES])[0])


@pytest.fixture
def graph(shoal):
    shoal.ok("import", shoal.write("v.csv", "~id,~label,n:Int\na,u,1\nb,u,2\nc,w,3\nd,w,4\n"),
             shoal.write("e.csv", "~id,~from,~to,~label,day:Int\n1,a,b,pays,1\n2,a,b,pays,2\n"
                                  "3,a,b,likes,\n4,b,c,pays,1\n5,c,d,pays,1\n"),
             "--undirected", "--label", "near", shoal.write("n.txt", "d a\nb d\n"))
    return shoal


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize("listed, gone, not_found", [
    ("id\nc\nnobody\nc\n", ["b c pays 1", "c d pays 1"], 1),
    ("source,target\na,b\nb,a\na,d\nd,a\nx,a\n", ["a b likes", "a b pays 1", "a b pays 2",
                                                  "d a near"], 2),
    ("source,target,day\na,b,2\nb,c,9\n", ["a b pays 2"], 1),
    ("~id,~from,~to,~label\n1,a,b,pays\n,a,b,likes\n4,b,c,likes\n", ["a b likes", "a b pays 1"], 1),
], ids=["vertices", "ends", "properties", "ids"])
def test_a_record_deletes_what_it_names(graph, ranks, listed, gone, not_found):
    if ranks in (2, 5) and not listed.startswith("source,target\n"):
        pytest.skip("two and five ranks take one list")
    before = edges(graph)
    done = graph.ok("import", "--delete", graph.write("gone.csv", listed), ranks=ranks, env=TINY)
    assert f"+ {not_found} not found" in done.stderr and f"{len(gone)} edges deleted" in done.stderr
    assert edges(graph) == [edge for edge in before if edge not in gone]
    graph.ok("check")


def test_a_list_deletes_no_more_and_no_less_than_it_says(shoal):
    shoal.ok("import", shoal.write("e.csv", "~from,~to,~label,day:Int,share:Float\n"
                                            "a,b,edge,1,\na,b,pays,2,\nb,c,pays,3,\nb,c,pays,4,\n"
                                            "c,d,pays,5,0.1\nc,d,pays,6,0.2\nd,a,pays,7,\n"
                                            "a,c,pays,8,\na,c,likes,9,\n"))
    lists = ["~from,~to,~label\na,b,edge\n", "Source,Target,Day\nb,c,3\n",
             "source,target,label\na,c,likes\n",
             "source,target,share\nc,d,0.1\n", "SOURCE,TARGET,_PROPERTY\nd,a,day\n"]
    shoal.ok("import", *(f"--delete={shoal.write(f'{i}.csv', text)}"
                         for i, text in enumerate(lists)), ranks=2)
    assert edges(shoal) == ["a b pays 2", "a c pays 8", "b c pays 4", "c d pays 6", "d a pays"]

    bare = shoal.write("bare.txt", "a\nb\n")
    assert "--format vertices" in shoal.error("import", "--delete", bare)
    assert "2 vertices" in shoal.ok("import", "--format", "vertices", "--delete", bare).stderr


def test_deletions_come_first_and_in_the_same_commit(graph):
    gone, before = graph.write("gone.txt", "id\na\n"), graph.stored()
    assert "bad.csv:2" in graph.error("import", "--delete", gone, "--dangling", "fail",
                                      graph.write("bad.csv", "source,target\nb,a\n"), ranks=2)
    assert 'typo.csv:2: no edge has the property "dya"' in graph.error(
        "import", "--delete", graph.write("typo.csv", "source,target,dya\na,b,2\n"), ranks=2)
    assert "--replace" in graph.error("import", "--replace", "--delete", gone, status=2)
    assert graph.stored() == before
    graph.ok("import", graph.write("new.csv", "~id,~label\na,again\n"), "--delete", gone, ranks=2)
    assert graph.ask(["g.V('a').label()", "g.V('a').bothE()"]) == [["again"], []]


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_dry_run_gives_the_account_and_commits_nothing(graph, ranks):
    words = ["--rejects", "rejects.csv", graph.write("new.csv", "id\nb\nz\n"),
             "--delete", graph.write("gone.csv", "id\nc\n")]
    before = graph.stored()
    dry = graph.ok("import", "--dry-run", *words, ranks=ranks).stderr
    rejected = (graph.folder / "rejects.csv").read_text()
    assert graph.stored() == before and "new.csv,2" in rejected
    wet = graph.ok("import", *words, ranks=ranks).stderr
    assert dry.replace("this was a dry run, and nothing was committed\n", "") == wet

    listed = set(graph.files("*")) | set(graph.files(".*"))
    assert "4 loaded" in graph.ok("import", "--dry-run", "v.csv", db="other", ranks=ranks).stderr
    assert set(graph.files("*")) | set(graph.files(".*")) == listed


@pytest.mark.parametrize("ranks, path", [(0, "delta"), (2, "delta.json"), (3, "delta.csv.gz"),
                                         (5, "delta.graphml")])
def test_an_import_of_the_changes_gives_the_later_version(graph, ranks, path):
    rich = path.endswith("json")
    graph.ask(["create().node_property(@u, 'tag', string, {cardinality: 'list'})",
               "g.V('b').property('tag', 'x').iterate()",
               *["g.V('d').property('n', 4, 'since', 2020).iterate()"] * rich,
               "create().snapshot('s')"])
    shutil.copytree(graph.folder / "db", graph.folder / "copy")
    graph.ask(["g.V('c').drop()", "g.addV('new').property(id, 'c').addE('pays').to(V('a'))",
               "g.V('a').properties('n').drop()", "g.V('d').property('n', 40)",
               "g.V('b').property(single, 'tag', 'y')", "g.E('1', '3').property('day', 7)",
               "g.E('2').properties().drop()", "g.V('d').outE('near').drop()",
               *["g.V('b').property('tag', 'y')", "compact().graph()"] * rich])
    for _ in range(2):
        graph.ok("export", "--since", "s", path, ranks=ranks, env=TINY)
    graph.ok("import", "--incremental", path, db="copy", ranks=ranks)
    applied, wanted = graph.ask(WHOLE, db="copy"), graph.ask(WHOLE)
    if path.endswith("graphml"):  # Its ids are text.
        wanted[1][-1]["id"] = str(wanted[1][-1]["id"])
    assert applied == wanted


def test_only_the_scores_that_changed_are_written(graph):
    degrees = "algo(degree).params().write({db: {property: 'degree'}})"
    graph.ask([degrees, "create().snapshot('s')", "g.V('a').addE('pays').to(V('a'))",
               "create().snapshot('t')", degrees])
    graph.ok("export", "--since", "t", "delta")
    lines = {path.name: path.read_text().splitlines()[1:] for path in graph.files("delta/*")}
    assert lines == {"vertices.csv": ["a,u,6,"], "edges.csv": [], "shoal-delete-edges.csv": [],
                     "shoal-delete-vertices.csv": []}

    assert "0 vertices and 1 edges" in graph.ok("export", "--since", "s", "--snapshot", "t",
                                                "delta").stderr
    assert "4 vertices and 7 edges" in graph.ok("export", "--snapshot", "s", "old.json").stderr
    assert "no ids" in graph.error("export", "--since", "s", "delta.txt", status=2)
    assert "needs a folder" in graph.error("export", "--since", "s", "-", status=2)
