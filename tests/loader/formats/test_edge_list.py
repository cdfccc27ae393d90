import random

import pytest
from driver import RANKS, TINY
from imported import exactly, in_order, load, pairs, read_back, refusal

TRIANGLE = [(1, 2), (2, 3), (3, 1)]


@pytest.mark.parametrize("text", [
    "1 2\n2 3\n3 1\n", "1\t2\r\n2\t3\r\n3\t1", "1,2\r2,3\r3,1\r", "1;2\n;\n2;3\n3;1\n",
    "# from to\n% sym\n\n  1   2 \n \n2 3\n# more\n3 1\n", "1, 2\n2, 3\n3, 1\n",
    '"1","2"\n"2","3"\n"3","1"\n', "1 2\n2\t3\n3,1\n", "1\t\t2\n2\t3\t\n3\t1\n",
    "1,2,\n2,3,\n3,1,\n", "1 2 {}\n2 3 {}\n3 1 {}\n", "Roads of the north\n\n1 2\n2 3\n3 1\n",
    "source target\n1 2\n2 3\n3 1\n", "1 2\n2, 3\n3 1\n",
    "sep=:\n1:2\n2:3\n3:1\n", "1 2 # first\n2 3\n3 1 # a, b\n", "1 2 NA\n2 3\n3 1 None\n",
    "#nodes 3\n#1 3\n1 2\n#3 2\n2 3\n#\n3 1\n", "# one\n1 2\n# two\n2 3\n# three\n3 1\n",
    "1.000000000000000000e+00 2.000000000000000000e+00\n2.0e+00 3.0e+00\n3e+00 1e+00\n",
    "1.0,2\n2.0,3\n3.0,1\n"])
def test_every_layout_gives_the_same_edges(shoal, text):
    graph = load(shoal, "edges.txt", text)
    assert graph.edges == [(*pair, "edge", {}) for pair in TRIANGLE]
    assert graph.vertices == {vertex: ("vertex", {}) for vertex in (1, 2, 3)}


@pytest.mark.parametrize("name", ["edges.csv", "edges"])
def test_text_ids_need_no_header(shoal, name):
    assert pairs(load(shoal, name, "ann,bo\nbo,Zoë\n")) == [("ann", "bo"), ("bo", "Zoë")]


def test_ids_between_tabs_may_hold_spaces_and_commas(shoal):
    graph = load(shoal, "e.txt", "Rome\tOslo\nOslo\tRome\nRoute 66\t5\nWashington, DC\tNew York\n")
    assert set(graph.vertices) == {"Rome", "Oslo", "Route 66", 5, "Washington, DC", "New York"}


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize("env", [None, {**TINY, "SHOAL_PIECE_BYTES": "700"}])
def test_integers_of_every_length_are_read_exactly(shoal, ranks, env):
    draw = random.Random(ranks)
    ids = [sign * draw.randrange(10 ** digits // 10, min(10 ** digits, 2 ** 63))
           for digits in range(1, 20) for sign in (1, -1)]
    ids += [0, 2 ** 63 - 1, -2 ** 63, str(2 ** 63), "9" * 19, "1" * 25, "007", "-0", "+5", "12a"]
    edges, text = [], "1 2 3\n"
    for _ in range(600):
        source, target = draw.choices(ids, k=2)
        weight = draw.choice([None, 0, -7, 255, 10 ** 15, 2 ** 62])
        edges.append((source, target, "edge", {} if weight is None else {"weight": weight}))
        text += f"{source} {target}" + ("" if weight is None else f" {weight}")
        text += draw.choice(["\n", "\r\n", "\r"])
    graph = load(shoal, "e.txt", text, ranks=ranks, env=env)
    assert exactly(graph.edges) == exactly(in_order([(1, 2, "edge", {"weight": 3}), *edges]))


@pytest.mark.parametrize("text, weights", [
    ("1 2 3\n2 3 007\n", [3, 7]), ("1 2 3\n2 3 0.5\n", [3.0, 0.5]),
    ("1 2 1,5\n2 3 2\n", [1.5, 2.0]), ("1;2;1,250\n2;3;2\n", [1.25, 2.0]),
    ("a b 0,5\nb c -1e3\n", [0.5, -1000.0]), ("1 2 Infinity\n", [float("inf")]),
    ("1 2 {'weight': 2.5}\n2 3 {'weight': 1}\n", [2.5, 1.0]),
    ("1 2 7\n" * 50 + "2 3 0.5\n", [7.0] * 50 + [0.5]),
    ("1 2 7\n1 2 -2.5e-3\n1 2 1.125\n" * 50 + "2 3 1\n",
     [-0.0025] * 50 + [1.125] * 50 + [7.0] * 50 + [1.0])],
    ids=lambda value: str(value)[:30])
def test_weights_have_one_type(shoal, text, weights):
    found = [edge[3]["weight"] for edge in load(shoal, "e.txt", text).edges]
    assert exactly(found) == exactly(weights)


def test_further_columns_are_kept(shoal):
    graph = load(shoal, "out.konect", "% asym\n1 2 1 1700000000\n")
    assert graph.edges == [(1, 2, "edge", {"weight": 1, "column4": 1700000000})]


def test_a_vertex_list_gives_isolated_vertices(shoal):
    shoal.ok("import", shoal.write("g.e", "1 2 0.5\n"), shoal.write("g.v", "1\n2\n3\n"))
    graph = read_back(shoal)
    assert set(graph.vertices) == {1, 2, 3} and graph.edges == [(1, 2, "edge", {"weight": 0.5})]


@pytest.mark.parametrize("text, line, cause", [
    ("1 2\n3\n", 2, "an edge needs two ids"), ("1 2\n2 3 far\n", 2, '"far" is not a number'),
    ("1 2 1\n2 3 1e999\n", 2, '"1e999" is not a number'),
    ("1 2\n2 3\n3 4 5 6\n", 3, "has 4 cells"), (b"1 2\nZo\xeb 3\n", 2, "not valid UTF-8"),
    ("1\t2\t5\n1\t\t5\n2\t3\t5\n", 2, "an edge needs two ids"),
    ("# c\nleft right\n1 2\n2 3\n3 1\n", 2, "may be a header or a record"),
    ("# c\nNorthern roads\n1 2 5\n2 3 5\n3 1 5\n", 2, "may be a title or an edge"),
    ("ann knows bo\nbo likes cy\n", 1, "--from column1"),
    ("a b\n#c d\n", 2, "--comments"), ("#a b\nc d\n", 1, "--comments"),
    ("#user tag\n1 #rain\n", 1, "--comments"), ("#a #b far\n#b #c 1\n", 1, '"far" is not'),
    ("#tag user\n#tag1 ann\nann #tag1\n", 1, "--comments"), ("#a b far\nb #a 1\n", 1, '"far" is'),
    ("% bip\n1 1\n1 0\n", 3, "begin at 1"),
    ("% bip\n% 9 2 2\n1 1\n3 1\n" + "1 2\n" * 50, 4, "end at"),
    ("1 2\n2 NA\n", 2, "missing value"),
    ("1 2\n".encode("utf-16-le"), 1, "--encoding UTF-16LE")])
def test_a_bad_line_is_named(shoal, text, line, cause):
    message = refusal(shoal, "e.txt", text)
    assert message.startswith(f"e.txt:{line}: ") and cause in message


def test_naming_the_format_makes_a_doubtful_first_line_an_edge(shoal):
    graph = load(shoal, "e.txt", "left right\n1 2\n2 3\n3 1\n", "--format", "edges")
    assert pairs(graph) == [("left", "right"), *TRIANGLE]


def test_separators_within_quotes_do_not_count(shoal):
    assert load(shoal, "e.txt", '"a;b","c|d",1\n').edges == [("a;b", "c|d", "edge", {"weight": 1})]


def test_a_header_is_skipped_on_request(shoal):
    flags = "--format", "edges", "--header", "yes"
    assert pairs(load(shoal, "e.txt", "# c\nleft right\nann bo\n", *flags)) == [("ann", "bo")]


@pytest.mark.parametrize("text, flags, wanted", [
    ("# tags\n#source\ttarget\n#a\t#b\nc\t#a\n# end\n#\tc\n", [], "#a #b, c #a, # c"),
    ("#found on 1 May\n#a #b 1\n#b c 2\n", [], "#a #b, #b c"),
    ("#a 5\n5 #a\n", [], "#a 5, 5 #a"), ("#a b {}\nb #c {}\n", [], "#a b, b #c"),
    ("# links\n%C3%81\tB\nB\t%C3%81\n", [], "%C3%81 B, B %C3%81"),
    ("#from to\n#date: 5\n####\n#not an edge\na b\n", [], "a b"),
    ("#left right weight\na b 1\n", [], "a b"),
    ("#a b\nc d\n# e\n", ["--comments", "no"], "#a b, c d"),
    ("#a #b\nc d\n", ["--comments", "yes"], "c d")])
def test_ids_may_begin_as_comments_do(shoal, text, flags, wanted):
    found = pairs(load(shoal, "e.txt", text, *flags))
    assert sorted(f"{source} {target}" for source, target in found) == sorted(wanted.split(", "))


def test_ids_like_versions_stay_text(shoal):
    assert pairs(load(shoal, "e.txt", "1.0 1.1\n1.1 1.10\n")) == [("1.0", "1.1"), ("1.1", "1.10")]


@pytest.mark.parametrize("ranks, counts, renumber", [
    (0, "% 400 20 30\n", lambda j: 20 + j), (3, "", lambda j: -j)])
def test_the_sides_of_a_bipartite_graph_stay_apart(shoal, ranks, counts, renumber):
    draw = random.Random(1)
    edges = [(draw.randint(1, 20), draw.randint(1, 30)) for _ in range(400)]
    text = "".join(f"{i} {j}{draw.choice(['', '', ' '])}\n" for i, j in edges)
    graph = load(shoal, "out.clubs", f"% bip unweighted\n{counts}{text}", ranks=ranks,
                 env={"SHOAL_PIECE_BYTES": "500"})
    assert sorted(pairs(graph)) == sorted((i, renumber(j)) for i, j in edges)
