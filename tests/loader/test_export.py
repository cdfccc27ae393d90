"""shoal export: what other tools read from its files, and how those files come to be."""
import csv
import gzip
import random
import resource
import subprocess

import networkx
import pytest
from driver import BUILD, ENVIRONMENT, RANKS, TINY
from loader.random_graphs import (Edge, Graph, Property, Vertex, canonical, from_graphson,
                                  to_graphson)


def text(content):
    return "string", content


def number(content):
    return "g:Int64", content


def values(*contents, metas=None):
    return [Property(content, number(9), metas or {}) for content in contents]


TRICKY = '=cmd("a,b")\r\n<&]]>é'
ANN, BOB, LONE = number(1), text("bob b"), number(3)
SMALL = Graph(
    [Vertex(ANN, "person", {"note": values(text(TRICKY)), "size": values(("g:Int32", 5)),
                            "mail": values(text("a;b"), text("c"), metas={"since": number(1)})}),
     Vertex(BOB, "person", {"size": values(text("large")), "note": values(text("\x07"))}),
     Vertex(LONE, "vertex", {})],
    [Edge(text("e1"), "knows", ANN, BOB, {"weight": ("g:Double", "0.5")}),
     Edge(text("e2"), "edge", BOB, BOB, {"at": ("g:Date", 1500)})])


@pytest.fixture
def small(shoal):
    shoal.ok("import", shoal.write("small.json", to_graphson(SMALL)))
    return shoal


def warnings_of(done):
    return [line.split("cannot hold ")[1] for line in done.stderr.splitlines()
            if line.startswith("warning: ")]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def import_random_edges(shoal, vertices, count):
    draw = random.Random(1)
    edges = [(draw.randrange(vertices), draw.randrange(vertices)) for _ in range(count)]
    shoal.ok("import", shoal.write("edges.txt", "".join(f"{a} {b}\n" for a, b in edges)))
    return sorted(edges)


def test_networkx_reads_the_graphml_and_the_losses_are_named(small):
    done = small.ok("export", "out.graphml", ranks=3)
    graph = networkx.read_graphml(small.folder / "out.graphml")
    assert dict(graph.nodes(data=True)) == {
        "1": {"labelV": "person", "note": TRICKY, "size": "5", "mail": "a;b"},
        "bob b": {"labelV": "person", "size": "large", "note": "␇"}, "3": {"labelV": "vertex"}}
    assert sorted(graph.edges(data=True)) == [
        ("1", "bob b", {"id": "e1", "labelE": "knows", "weight": 0.5}),
        ("bob b", "bob b", {"id": "e2", "labelE": "edge", "at": "1970-01-01T00:00:01.500Z"})]
    assert warnings_of(done) == [
        'the further values of multi-properties: 1 left out (vertex "mail": 1)',
        'meta-properties: 2 left out (vertex "mail": 2)',
        'the ids of vertex properties: 5 left out '
        '(vertex "mail": 1, vertex "note": 2, vertex "size": 2)',
        'the type of some values: 2 written as text or a wider type '
        '(vertex "size": 1, edge "at": 1)',
        'control characters: 1 written as their symbols, such as ␀ (vertex "note": 1)']


def test_csv_has_neptunes_headers_and_leaves_formulas_alone(small):
    small.ok("export", "--format", "csv", "out", ranks=2)

    def rows(name):
        with open(small.folder / "out" / name, newline="") as file:
            header, *rest = csv.reader(file)
        return [header, *sorted(rest)]

    assert names_in(small.folder / "out") == ["edges.csv", "vertices.csv"]
    assert rows("vertices.csv") == [
        ["~id", "~label", "mail:String[]", "note:String", "size:Int", "size:String"],
        ["1", "person", "a\\;b;c", TRICKY, "5", ""], ["3", "vertex", "", "", "", ""],
        ["bob b", "person", "", "\x07", "", "large"]]
    assert rows("edges.csv") == [
        ["~id", "~from", "~to", "~label", "at:Date", "weight:Double"],
        ["e1", "1", "bob b", "knows", "", "0.5"],
        ["e2", "bob b", "bob b", "edge", "1970-01-01T00:00:01.500Z", ""]]


def test_an_edge_list_says_all_that_it_leaves_out(small):
    done = small.ok("export", "--format", "edges", "--quiet", "-", ranks=5)
    assert sorted(done.stdout.splitlines()) == ['"bob b"\t"bob b"', '1\t"bob b"\t0.5']
    assert warnings_of(done) == [
        "vertices without edges: 1 left out", "labels: 3 left out", "the ids of edges: 2 left out",
        'properties other than the weights of edges: 7 left out '
        '(vertex "mail": 2, vertex "note": 2, vertex "size": 2, edge "at": 1)']


def test_graphson_has_the_same_lines_on_any_ranks(shoal):
    edges = import_random_edges(shoal, 40, 300)
    exports = [sorted(shoal.ok("export", "--format", "graphson", "-", ranks=ranks, env=TINY)
                      .stdout.splitlines(keepends=True)) for ranks in RANKS]
    assert all(lines == exports[0] for lines in exports)
    graph = from_graphson("".join(exports[0]))
    assert sorted((edge.source[1], edge.target[1]) for edge in graph.edges) == edges


@pytest.mark.parametrize("ranks", [0, 3])
def test_graphson_takes_several_passes_where_memory_is_short(shoal, ranks):
    import_random_edges(shoal, 5000, 200_000)
    shoal.ok("export", "roomy.json")
    shoal.ok("export", "--memory", "7M", "tight.json", ranks=ranks, threads=1,
             env={"SHOAL_PIECE_BYTES": "65536"})
    roomy, tight = (sorted((shoal.folder / name).read_bytes().splitlines())
                    for name in ("roomy.json", "tight.json"))
    assert len(roomy) == 5000 and roomy == tight


def test_properties_without_ids_get_distinct_ones(shoal):
    shoal.ok("import", shoal.write("v.csv", "~id,a:String[],b:Int\n1,x;y,2\n2,x,2\n"))
    graph = from_graphson(shoal.ok("export", "--format", "graphson", "-").stdout)
    assert len({one.id for vertex in graph.vertices for several in vertex.properties.values()
                for one in several}) == 5


def test_a_folder_of_parts_replaces_an_earlier_one_whole(small):
    small.ok("export", "--format", "graphml", "out.gz/", ranks=5)
    assert len(names_in(small.folder / "out.gz")) > 1
    small.ok("export", "--format", "graphson", "out.gz")
    assert names_in(small.folder / "out.gz") == ["part-00000.json.gz"]
    written = gzip.decompress((small.folder / "out.gz/part-00000.json.gz").read_bytes())
    assert canonical(from_graphson(written.decode())) == canonical(SMALL)
    assert names_in(small.folder) == ["db", "out.gz", "small.json"]


def test_a_folder_with_other_files_is_left_alone(small):
    small.write("out/notes.txt", "mine")
    assert "holds out/notes.txt" in small.error("export", "--format", "csv", "out", ranks=2)
    assert "into the database" in small.error("export", "--format", "graphson", "db")
    assert "needs a folder" in small.error("export", "--format", "csv", "small.json")
    assert names_in(small.folder / "out") == ["notes.txt"]


@pytest.mark.parametrize("name", ["edges.csv.bak", "part-00000.snappy.parquet", "part.csv"])
def test_a_file_that_only_looks_exported_is_not_replaced(small, name):
    small.write(f"out/{name}", "precious")
    assert f"holds out/{name}" in small.error("export", "--format", "csv", "out")
    assert (small.folder / "out" / name).read_text() == "precious"


def test_compressed_exports_of_any_format_replace_one_another(small):
    for format, path in [("csv", "out.gz"), ("graphml", "out.gz/"), ("csv", "out.gz/"),
                         ("edges", "out.gz/"), ("graphson", "out.gz/")]:
        small.ok("export", "--format", format, path)
    assert [path.name for path in small.files("out.gz/*")] == ["part-00000.json.gz"]


@pytest.mark.parametrize("path", ["out.json", "out/"])
def test_a_failed_export_leaves_the_earlier_one(small, path):
    small.ok("export", "--format", "graphson", path)
    before = {file: file.read_bytes() for file in small.folder.rglob("*") if file.is_file()}
    done = subprocess.run(
        [BUILD / "shoal", "export", "--db", "db", "--format", "graphml", path], cwd=small.folder,
        env=ENVIRONMENT, capture_output=True, text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700)))
    assert (done.returncode, done.stderr) == (1, f"error: cannot write {path}: File too large\n")
    assert before == {file: file.read_bytes() for file in small.folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("format", ["graphson", "graphml", "csv", "edges"])
def test_an_empty_graph_comes_back_empty(shoal, format):
    shoal.ok("import", shoal.write("none.csv", "~id\n"))
    shoal.ok("export", "--format", format, "out.zst/")
    shoal.ok("import", "out.zst", db="copy")
    assert shoal.ok("export", "--format", "graphson", "-", db="copy").stdout == ""


def test_mistakes_are_named(small):
    assert "name the file" in small.error("export", "--format", "csv", status=2)
    assert "name the format" in small.error("export", "out", status=2)
    assert 'not "gryo"' in small.error("export", "--format", "gryo", "out", status=2)
    assert "one path" in small.error("export", "a.json", "b.json", status=2)
    assert "nowhere/out.json: No such file" in small.error("export", "nowhere/out.json", ranks=2)
    assert '"none"' in small.error("export", "--project", "none", "out.json")
    assert "missing" in small.error("export", "out.json", db="missing")
    assert names_in(small.folder) == ["db", "small.json"]


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_projection_goes_without_the_edges_that_leave_it(shoal, ranks):
    shoal.ok("import",
             shoal.write("v.csv", "~id,~label,a:Int,b:Int\n1,in,1,2\n2,in,,\n3,in,,\n4,out,,\n"),
             shoal.write("e.csv", "~id,~from,~to\n7,1,2\n8,3,4\n9,4,3\n"))
    shoal.ok("run", "-e", 'create().project("p", {nodes: {"in": ["a"]}, edges: {"*": []}})')
    shoal.ok("import", shoal.write("later.txt", "1 3\n"))

    def export(format):
        return shoal.ok("export", "--project", "p", "--format", format, "-", ranks=ranks)

    graph = from_graphson(export("graphson").stdout)
    assert {vertex.id[1]: list(vertex.properties) for vertex in graph.vertices} == {
        1: ["a"], 2: [], 3: []}
    assert [edge.id[1] for edge in graph.edges] == [7]
    listed = export("edges")
    assert listed.stdout == "1\t2\n"
    assert "vertices without edges: 1 left out" in warnings_of(listed)
