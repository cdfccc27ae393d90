"""Which stored edge an incremental import updates."""
import random

import pytest
from driver import RANKS, TINY
from imported import in_order, read_back

MONDAY = "source,target,day,amount\na,b,1,10\n"
TUESDAY = "source,target,day,amount\nb,c,2,5\na,b,2,25\n"


def payments(shoal):
    return sorted((edge[3].get("day", 0), edge[3]["amount"]) for edge in read_back(shoal).edges)


@pytest.mark.parametrize("ranks", [0, 3])
def test_an_edge_without_an_id_does_not_change_a_stored_one_unasked(shoal, ranks):
    shoal.ok("import", shoal.write("monday.csv", MONDAY))
    before = shoal.stored()
    message = shoal.error("import", "--incremental", "--rejects", "rejects.csv",
                          shoal.write("tuesday.csv", TUESDAY), ranks=ranks)
    assert message.startswith("tuesday.csv:3: this edge has no id") and "--match-edges" in message
    assert shoal.stored() == before
    shoal.ok("import", "--incremental", "tuesday.csv", "monday.csv", ranks=ranks)
    assert payments(shoal) == [(1, 10), (2, 5), (2, 25)]


@pytest.mark.parametrize("rule, expected", [
    ("ends", [(1, 11), (2, 25)]), ("day", [(1, 11), (2, 25)]),
    ("ALL", [(1, 10), (1, 11), (2, 25)]), ("amount, day", [(1, 10), (1, 11), (2, 25)])])
def test_each_rule_gives_its_edges_and_can_be_repeated(shoal, rule, expected):
    shoal.ok("import", shoal.write("monday.csv", MONDAY))
    shoal.write("e.csv", "source,target,day,amount\na,b,2,25\na,b,1,11\n")
    shoal.ok("import", "--incremental", "--match-edges", rule, "e.csv")
    assert payments(shoal) == expected
    assert "2 unchanged" in shoal.ok("import", "--incremental", "--match-edges", rule,
                                     "e.csv").stderr


def test_a_property_that_no_file_has_does_not_tell_edges_apart(shoal):
    shoal.ok("import", shoal.write("monday.csv", MONDAY))
    shoal.ok("run", "-e", 'g.E().property("checked", true).iterate()')
    for flags in ([], ["--match-edges", "all"]):
        assert "1 unchanged" in shoal.ok("import", "--incremental", *flags, "monday.csv").stderr


def test_an_empty_cell_tells_edges_apart_or_is_refused(shoal):
    shoal.ok("import", shoal.write("monday.csv", MONDAY))
    shoal.write("e.csv", "source,target,day,amount\nb,c,3,1\na,b,,7\n")
    assert "e.csv:3: this edge has no id and none of the keys" in shoal.error(
        "import", "--incremental", "--match-edges", "day", "e.csv")
    shoal.write("e.csv", "source,target,day,amount\nb,c,3,1\na,b,,10\n")
    shoal.ok("import", "--incremental", "--match-edges", "all", "e.csv")
    assert payments(shoal) == [(0, 10), (1, 10), (3, 1)]


def test_a_key_still_matches_when_another_cell_makes_its_column_text(shoal):
    shoal.ok("import", shoal.write("e.csv", "from,to,invoice\na,b,7\n"))
    shoal.write("e.csv", "from,to,invoice\na,b,A8\na,b,7\n")
    shoal.ok("import", "--incremental", "--match-edges", "invoice", "e.csv")
    assert [edge[3]["invoice"] for edge in read_back(shoal).edges] == ["7", "A8"]


def test_a_rule_that_cannot_be_meant_is_refused(shoal):
    shoal.write("e.csv", MONDAY)
    assert 'did you mean "day"' in shoal.error("import", "--incremental", "--match-edges", "dayy",
                                               "e.csv", ranks=2)
    assert "needs --incremental" in shoal.error("import", "--match-edges=all", "e.csv", status=2)
    assert "takes ends" in shoal.error("import", "--incremental", "--match-edges=,", "e.csv",
                                       status=2)


def merged(stored, records, identity):
    """Each record updates the first stored edge with its identity that no other has updated."""
    edges, untouched = list(stored), list(range(len(stored)))
    for record in records:
        place = next((i for i in untouched if identity(edges[i]) == identity(record)), None)
        if place is None:
            edges.append(record)
        else:
            untouched.remove(place)
            edges[place] = (*edges[place][:2], *record[2:])
    return edges


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize("undirected", [False, True])
def test_random_updates_match_a_model(shoal, ranks, undirected):
    draw = random.Random(ranks)
    ends = frozenset if undirected else tuple
    rule, width = [("ends", 0), ("day", 1), ("all", 2), ("day", 1)][RANKS.index(ranks)]

    def identity(edge):
        return ends(edge[:2]), *edge[2:2 + width]

    def write(name):
        edges = [tuple(draw.randrange(top) for top in (9, 9, 3, 3)) for _ in range(120)]
        if undirected:  # Which of several alike is taken depends on their orientation.
            edges = list({identity(edge): edge for edge in edges}.values())
        shoal.write(name, "from,to,day,amount\n" + "".join("%d,%d,%d,%d\n" % e for e in edges))
        return edges

    expected = merged(write("old.csv"), write("new.csv"), identity)
    shoal.ok("import", *["--undirected"] * undirected, "old.csv")
    shoal.ok("import", "--incremental", "--match-edges", rule, "new.csv", ranks=ranks, env=TINY)
    assert read_back(shoal).edges == in_order(
        [(a, b, "edge", {"day": day, "amount": amount}) for a, b, day, amount in expected])
