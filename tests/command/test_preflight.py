"""Scripts are checked whole before their first statement runs."""
import pytest

MISTAKES = {
    "g.V().cuont()": "cuont", "g.V().out(": "line 1", "shw().job()": "shw",
    "g.V().limit('x')": "limit", "g.V().has('age', gtt(3))": "gtt",
    "g.V().has('n', g.V().cuont().next())": "cuont",
    "g.V().has('n', g.V().count().next()).cuont()": "cuont",
    "g.V().has('n', unbound)": "unknown name", "algo(page_rnak)": "page_rnak",
    "algo(page_rank).params({dampin: 1})": "dampin", "algo(degree).write({})": "write()",
    "algo(degree).write({file: {filename: 'no/x.csv'}})": "no/x.csv",
    "g.with('output', 'db/MANIFEST').V()": "database",
    "create().project('p', {nodes: {a: 1}})": "list of properties",
    "create().project('p', {node_filter: __.hsa('a')})": "hsa",
    "create().node_property(@a, 'b', intt)": "expected a type",
    "insert().into(@a).nodse([])": "nodes", "find().nodes({a ==}) as n return n": "line 1",
    "stop().job('x')": "number of a job",
}


def test_a_mistake_of_any_kind_stops_the_statements_before_it(shoal):
    shoal.ask(["g.addV('a')"])
    before = shoal.stored()
    for text, cause in MISTAKES.items():
        assert cause in shoal.error("run", "-e", "g.V().drop(); " + text), text
    assert shoal.stored() == before


@pytest.mark.parametrize("ranks", [0, 3])
def test_all_scripts_are_checked_but_stdin_is_not(shoal, ranks):
    shoal.ask(["g.addV('a')"])
    later = shoal.write("later.uql", "g.V()\ng.V().cuont()")
    assert shoal.error("run", "-e", "g.V().drop()", later, ranks=ranks).startswith("later.uql:2:7")
    assert shoal.ask(["g.V().count()"]) == [[1]]
    shoal.error("run", "-", stdin="g.V().drop(); g.V().cuont()", ranks=ranks)
    assert shoal.ask(["g.V().count()"]) == [[0]]


def test_a_statement_may_use_what_earlier_ones_create(shoal):
    script = """create().node_schema('u').node_property(@u, 'n', int32)
        insert().into(@u).nodes([{_id: 1, n: 5}])
        create().project('p', {nodes: {u: ['n']}})
        g.with('project', 'p').V().has('n', within(g.V().values('n').toList())).id()
        g.V().limit(g.V().count().next()).values('n')"""
    assert shoal.ok("run", "/dev/stdin", stdin=script).stdout == "1\n5\n"


@pytest.mark.parametrize("ranks", [0, 2])
def test_only_a_script_that_writes_creates_a_database(shoal, ranks):
    reads = "g.V().count(); show().graph(); algo(degree); g.addV().explain()"
    assert shoal.error("run", "-e", reads, ranks=ranks) == "there is no database at db"
    assert "cuont" in shoal.error("run", "-e", "g.addV(); g.V().cuont()", ranks=ranks)
    assert shoal.files("*") == []
    assert shoal.table("g.V().count(); g.addV().count()", ranks=ranks) == [["0"], ["1"]]
