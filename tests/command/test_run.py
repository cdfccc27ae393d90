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
    assert "line 1, column 23: vertex 1 is already" in shoal.error(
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


def test_the_ending_of_an_output_chooses_its_format_or_gets_a_warning(shoal):
    shoal.ask([])
    told = shoal.ok("run", "--output", "a.json", "-e", """g.inject("x")
                    g.with("output", "b.graphml").inject(1)""", ranks=2).stderr
    assert json.loads((shoal.folder / "a.json").read_text()) == "x"
    assert told.count("warning") == 1 and "b.graphml will hold results as plain text" in told
