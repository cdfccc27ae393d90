import pytest
from driver import RANKS, TINY
from imported import exactly, load, pairs, refusal

BANNER = "%%MatrixMarket matrix coordinate "


@pytest.mark.parametrize("ranks", RANKS)
def test_the_size_line_gives_the_vertices_and_symmetric_entries_load_once(shoal, ranks):
    text = BANNER + "real symmetric\r\n% remark\r\n\r\n200 200 3\r\n2 1 .5\r\n3  3 -1\r\n4 2 2e0"
    graph = load(shoal, "m.mtx", text, "--label", "link", ranks=ranks, env=TINY)
    assert set(graph.vertices) == set(range(1, 201))
    assert exactly(graph.edges) == exactly([(2, 1, "link", {"weight": 0.5}),
                                            (3, 3, "link", {"weight": -1.0}),
                                            (4, 2, "link", {"weight": 2.0})])


@pytest.mark.parametrize("field, entry, properties", [
    ("pattern", "", {}), ("INTEGER", " 4", {"weight": 4}),
    ("complex", " 1 -2", {"weight": 1.0, "imaginary": -2.0})])
def test_the_field_gives_the_type(shoal, field, entry, properties):
    graph = load(shoal, "matrix", f"{BANNER}{field} general\n2 2 60\n" + f"1 2{entry}\n" * 60)
    assert exactly(graph.edges) == exactly([(1, 2, "edge", properties)] * 60)


@pytest.mark.parametrize("name, top, weight", [
    ("m.mtx", "5 5 2", ""), ("m.txt", "% made by hand\n5 5 2", ""), ("m.txt", "5 5 2", " 7"),
    ("m.mtx", "% 5 5 2", " 7"), ("m", BANNER + "pattern general\n%5 5 2", ""),
    ("m", BANNER + "integer general\n% 5 5 2\n% remark", " 7"),
    ("m", "% first\n" + BANNER[1:] + "integer\n% 2024 1 31\n5 5 2", " 7")])
def test_the_banner_may_be_missing_and_the_size_a_comment(shoal, name, top, weight):
    graph = load(shoal, name, f"{top}\n2 1{weight}\n3 2{weight}\n")
    properties = {"weight": 7} if weight else {}
    assert set(graph.vertices) == {1, 2, 3, 4, 5}
    assert exactly(graph.edges) == exactly([(2, 1, "edge", properties), (3, 2, "edge", properties)])


@pytest.mark.parametrize("kind, values, opposite", [
    ("integer skew-symmetric", "3", {"weight": -3}),
    ("complex hermitian", "3 4", {"weight": 3.0, "imaginary": -4.0})])
def test_an_opposite_entry_that_differs_is_an_edge_too(shoal, kind, values, opposite):
    graph = load(shoal, "m.mtx", f"{BANNER}{kind}\n2 2 1\n2 1 {values}\n")
    assert pairs(graph) == [(1, 2), (2, 1)] and exactly(graph.edges[0][3]) == exactly(opposite)


def test_columns_of_a_rectangle_are_vertices_of_their_own(shoal):
    graph = load(shoal, "m.mtx", BANNER + "pattern general\n2 3 2\n1 1\n2 3\n")
    assert set(graph.vertices) == {1, 2, 3, 4, 5} and pairs(graph) == [(1, 3), (2, 5)]


@pytest.mark.parametrize("text, line, cause", [
    (BANNER + "pattern general\n3 3 2\n1 2\n", 2, "promises 2 entries, and there are 1"),
    (BANNER + "pattern general\n3 3 81\n" + "1 2\n" * 40 + "1 4\n" + "1 2\n" * 40, 43,
     'column "4" is not from 1 to 3'),
    (BANNER + "pattern general\n3 3 1\n0 1\n", 3, 'row "0"'),
    (BANNER + "real general\n3 3 1\n1 2\n", 3, "is 3 numbers"),
    (BANNER + "integer general\n3 3 1\n1 2 0.5\n", 3, '"0.5"'),
    (BANNER + "real general\n% nothing\n", 2, "size line"),
    (BANNER + "real general\n99999999999 99999999999 0\n", 2, "at most"),
    ("%%MatrixMarket matrix array real general\n1 1\n1\n", 1, "dense"),
    ("1 2\n", 1, "pass --format edges"), (BANNER + "real upper\n1 1 0\n", 1, "the banner must be"),
    (BANNER + "real symmetric\n1 2 0\n", 2, "as many rows"),
    (BANNER + "pattern general\n%3 3 2\n1 2\n", 2, "promises 2 entries")])
def test_a_bad_matrix_is_refused(shoal, text, line, cause):
    message = refusal(shoal, "m.mtx", text)
    assert message.startswith(f"m.mtx:{line}: ") and cause in message
