"""No output lands in a database, on an input, or on another output."""
import pytest

COUNT = ["-e", "g.V().count()"]


def outputs(path):
    """Each kind of output, as a command that would write it to the path."""
    return [["run", "--output", path, *COUNT], ["run", "--report", path, *COUNT],
            ["run", "--keep-going", "-e", f"g.with('output', '{path}').V()"],
            ["run", "--keep-going", "-e", f"algo(degree).write({{file: {{filename: '{path}'}}}})"],
            ["export", "--format", "graphson", path], ["export", "--format", "csv", path],
            ["import", "--rejects", path, "e.txt"], ["check", "--report", path]]


@pytest.fixture
def graph(shoal):
    shoal.ok("import", shoal.write("e.txt", "1 2\n"))
    return shoal


@pytest.mark.parametrize("path", ["db/MANIFEST", "db/pins/", "db/new", "link", "other/MANIFEST"])
def test_no_output_goes_into_a_database(graph, path):
    graph.ok("import", "e.txt", db="other")
    (graph.folder / "link").symlink_to("db/MANIFEST")
    before = graph.stored()
    for words in outputs(path):
        assert "into the database" in graph.error(*words), words
    assert graph.stored() == before
    graph.ok("check", db="other")


def test_no_output_goes_where_the_database_will_be(shoal):
    (shoal.folder / "empty").mkdir()
    for db, path in [("db", "db"), ("empty", "empty/MANIFEST")]:
        assert "the database" in shoal.error("run", "--output", path, "-e", "g.addV()", db=db)
    assert shoal.files("**/*") == [shoal.folder / "empty"]


@pytest.mark.parametrize("ranks", [0, 3])
def test_no_output_replaces_an_input(graph, ranks):
    files = {"s.uql": "g.V()", "own.uql": "g.with('output', './own.uql').V()", "in/e.txt": "3 4\n"}
    for name, text in files.items():
        graph.write(name, text)
    for words in [["run", "--output", "s.uql", "s.uql"], ["run", "--report", "s.uql", "s.uql"],
                  ["run", "own.uql"], ["import", "--report", "in/e.txt", "in"],
                  ["import", "--rejects", "./in/e.txt", "in/e.txt"]]:
        assert "an input of this command" in graph.error(*words, ranks=ranks)
    assert {name: (graph.folder / name).read_text() for name in files} == files


def test_two_outputs_do_not_share_a_file(graph):
    assert "two outputs" in graph.error("run", "--output", "x", "--report", "./x", *COUNT)
    assert "two outputs" in graph.error("run", "--output", "x", "-e", "g.with('output', 'x').V()")
    assert graph.files("x") == []
    graph.ok("run", "--output", "/dev/null", "--report", "/dev/null", *COUNT)
    graph.ok("run", "-e", "g.with('output', 'x').inject(1); g.with('output', 'x').inject(2)")
    assert (graph.folder / "x").read_text() == "2\n"
