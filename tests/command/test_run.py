import json

import pytest
from scripted import columns

CREATE = 'create().node_schema("{}")'.format


def schemas(shoal):
    return [name for name, in columns(shoal.ask(["show().node_schema()"])[0], "name")]


@pytest.mark.parametrize("ranks", [0, 2])
def test_through_a_pipe_each_statement_is_answered_before_the_next_is_sent(shoal, ranks):
    exchanges = [(CREATE("a") + ";", "result"), ("show(.schema();", "syntax"),
                 (CREATE("a") + ";", "invalid"), ("\nshow()\n.schema();", "result"),
                 ("f(" * 300 + ";", "limit"), ("g.map{it};", "unsupported")]
    with shoal.running("run", "--format", "graphson", "--keep-going", "-", ranks=ranks) as process:
        for text, outcome in exchanges:
            print(text, end="", file=process.stdin, flush=True)
            reply = json.loads(process.stdout.readline())
            assert reply.get("error", {"kind": "result"})["kind"] == outcome
        process.stdin.close()
        assert process.wait(20) == 1 and process.stdout.read() == ""


@pytest.mark.parametrize("ranks", [0, 3])
def test_the_first_error_ends_the_run_and_leaves_no_output(shoal, ranks):
    script = f"{CREATE('a')}; show().schema()\n  {CREATE('a')}; {CREATE('b')}"
    message = shoal.error("run", "--output", "out.csv", shoal.write("s.uql", script), ranks=ranks)
    assert message == 's.uql:2:24: node schema "a" exists'
    assert [path.name for path in shoal.files("*")] == ["db", "s.uql"]
    assert schemas(shoal) == ["a", "default"]


def test_keep_going_runs_every_script_and_still_fails(shoal):
    later = shoal.write("later.uql", CREATE("b"))
    shoal.error("run", "--keep-going", "-e", f"show(); {CREATE('a')}", later)
    assert schemas(shoal) == ["a", "b", "default"]


def test_a_script_longer_than_a_read_is_cut_as_a_short_one_is(shoal):
    script = "".join(f"/* {'x' * 997} */ show()\n.node_schema(@default) // ;\n" for _ in range(200))
    assert shoal.ok("run", "--format", "jsonl", "-", stdin=script).stdout.count("\n") == 200


def test_a_parameter_stands_for_a_literal(shoal):
    flags = ["--param", 'name="a;b"', "--param", "rows=[{_id: 1}, {_id: 2}]"]
    *_, listed = shoal.ask(["create().node_schema(name)", "insert().into(@`a;b`).nodes(rows)",
                            "show().node_schema()"], *flags)
    assert columns(listed, "name", "count") == [("a;b", 2), ("default", 0)]
    assert "line 1, column 29: vertex 1 is already" in shoal.error(
        "run", *flags, "-e", "insert().into(@`a;b`).nodes(rows)")


@pytest.mark.parametrize("flags, cause", [
    ([], "give the statements"), (["--format", "xml", "-e", ""], "--format takes"),
    (["--param", "x", "-e", ""], "NAME=LITERAL"), (["--param", "x=word", "-e", ""], "quotes"),
    (["--param", "x=U:1", "-e", ""], """as in --param 'x="U:1"'"""),
    (["--timeout", "soon", "-e", ""], "a time such as"), (["--timeout=0", "-e", ""], "a time")])
def test_wrong_usage_has_status_2_and_creates_nothing(shoal, flags, cause):
    assert cause in shoal.error("run", *flags, status=2)
    assert shoal.files("*") == []


def test_a_missing_script_or_an_unwritable_output_fails_before_any_statement(shoal):
    assert "absent.uql" in shoal.error("run", "-e", CREATE("a"), "absent.uql", ranks=2)
    assert "no/out.csv" in shoal.error("run", "-e", CREATE("a"), "--output", "no/out.csv")
    assert shoal.files("*") == []


def test_a_statement_in_place_of_a_script_gets_advice(shoal):
    assert shoal.error("run", "g.V().count()", ranks=2).endswith("put -e before a statement")
    assert shoal.ok("run", shoal.write("job (1).uql", "g.addV().count()")).stdout == "1\n"


@pytest.mark.parametrize("ranks", [0, 3])
def test_the_entries_of_a_map_are_two_columns(shoal, ranks):
    shoal.ask([])
    words = [f"w{number}, x" for number in range(1500)]
    counts = f"g.inject({words + words[:1]}).unfold().groupCount().unfold()"
    header, *rows = shoal.table(counts, ranks=ranks)
    assert header == ["key", "value"]
    assert sorted(rows) == sorted([word, str(1 + (word == words[0]))] for word in words)
    assert shoal.table("g.inject([a: 1], 2).unfold()") == [["a=1"], ["2"]]


@pytest.mark.parametrize("ranks", [0, 3])
@pytest.mark.parametrize("count", [0, 2, 300, 1000, 2500])
def test_a_lone_map_that_cannot_be_columns_is_rows_of_key_and_value(shoal, ranks, count):
    shoal.ok("import", shoal.write("v.csv", "id\n" + "".join(f"{i}\n" for i in range(2500))))
    counts = f"g.V().hasId(lt({count})).groupCount().by(id)"
    for traversal in (counts, counts + ".map(identity())"):  # Spread over the ranks, and whole.
        header, *rows = shoal.table(traversal, ranks=ranks)
        assert header == ["key", "value"]
        assert sorted(rows) == sorted([str(i), "1"] for i in range(count))
        header, _, *lines = shoal.ok("run", "--rows=5", "-e", traversal).stdout.splitlines()
        assert header.split() == ["key", "value"] and len(lines) == min(count, 6)
        assert count <= 5 or f"the first 5 of {count} " in lines[-1]


def test_other_maps_are_columns_or_cells(shoal):
    shoal.ask([])
    assert shoal.table("g.inject([a: 1, b: 2])") == [["a", "b"], ["1", "2"]]
    assert shoal.table("g.inject([(1): 2], [(3): 4])") == [["{1=2}"], ["{3=4}"]]


def test_the_ending_of_a_file_chooses_its_format(shoal):
    shoal.ask(["g.addV().property(id, 7)"])
    shoal.ok("run", "--output", "a.json", "-e", """g.inject("x")
             g.with("output", "b.ndjson").inject("y")
             algo(degree).write({file: {filename: "c.JSONL"}})""", ranks=2)
    assert [json.loads(path.read_text()) for path in shoal.files("[abc].*")] == [
        "x", "y", {"_id": 7, "degree_centrality": 0}]


@pytest.mark.parametrize("name", ["r.graphml", "r.csv.gz", "r.xlsx", "r.tsv"])
def test_an_ending_that_results_cannot_have_is_refused_before_any_statement(shoal, name):
    for words in (["--output", name, "-e", "g.V()"], ["-e", f'g.with("output", "{name}").V()'],
                  ["-e", f'algo(wcc).write({{file: {{filename: "{name}"}}}})']):
        assert f"which {name} asks for" in shoal.error("run", "-e", "g.addV()", *words)
    assert shoal.files("*") == []
