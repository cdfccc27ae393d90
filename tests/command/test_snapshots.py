"""Named snapshots: reading one, and going back to one."""
import pytest
from driver import RANKS, flip_byte

EVERYTHING = "V().order().by(id).project('v', 'out').by(elementMap()).by(out().id().order().fold())"


@pytest.fixture
def graph(shoal):
    shoal.ok("import", shoal.write("v.csv", "id,score\na,1\nb,2\nc,3\n"),
             shoal.write("e.txt", "a b\nb c\nc a\n"))
    return shoal


def segments(shoal):
    return {path.name for path in shoal.files("db/segments/*")}


@pytest.mark.parametrize("ranks", RANKS)
def test_a_snapshot_outlasts_every_kind_of_change(graph, ranks):
    monday, before = graph.ask([f"g.{EVERYTHING}"])[0], segments(graph)
    graph.ok("run", "-e", "create().snapshot('monday')", ranks=ranks)
    assert segments(graph) == before

    graph.ok("import", "--replace", graph.write("new.txt", "x y\n"))
    answers = graph.ask(["g.V().property('k', 1).iterate()", "compact().graph()",
                         "create().snapshot('tuesday')", f"g.{EVERYTHING}",
                         f"g.with('snapshot', 'monday').{EVERYTHING}",
                         "restore().snapshot('monday')", f"g.{EVERYTHING}",
                         f"g.with('snapshot', 'tuesday').{EVERYTHING}", "show().snapshot()"],
                        ranks=ranks)
    assert answers[4] == answers[6] == monday and answers[7] == answers[3]
    assert [(row["name"], row["nodes"], row["edges"]) for row in answers[8]] == [
        ("monday", 3, 3), ("tuesday", 2, 1)]
    graph.ok("check")

    graph.ok("run", "-e", "drop().snapshot('monday'); drop().snapshot('tuesday')")
    assert segments(graph) == before and not graph.files("db/snapshots/*")


def test_ids_are_not_given_out_again_after_a_restore(graph):
    answers = graph.ask(["create().snapshot('s')", "g.addV().id()", "restore().snapshot('s')",
                         "g.addV().id()", "g.V().count()"])
    assert answers[1] != answers[3] and answers[4] == [4]


def test_a_name_that_is_used_again_stands_for_the_new_snapshot(graph):
    count = "g.with('snapshot', 's').V().count()"
    answers = graph.ask(["create().snapshot('s')", count, "g.V('a').drop()", "drop().snapshot('s')",
                         "create().snapshot('s')", count], ranks=2)
    assert (answers[1], answers[5]) == ([3], [2])


def test_misuse_is_refused(graph):
    graph.ok("run", "-e", "create().snapshot('monday')")
    graph.refuses({"create().snapshot('monday')": "exists",
                   "restore().snapshot('mondya')": 'did you mean "monday"',
                   "drop().snapshot('other')": "there is no snapshot",
                   "g.with('snapshot', 'other').V()": "there is no snapshot",
                   "create().snapshot('')": "expected a name",
                   "g.with('snapshot', 'monday').V().drop()": "read-only",
                   "g.with('snapshot', 'monday').with('project', 'p').V()": "not both"})


def test_check_verifies_what_only_a_snapshot_keeps(graph):
    [kept] = graph.files("db/segments/*")
    graph.ok("run", "-e", "create().snapshot('s'); compact().graph()")
    flip_byte(kept, 3)
    assert kept.name in graph.error("check")
