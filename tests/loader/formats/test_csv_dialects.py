"""The CSV of Neo4j, APOC, Neptune and Gephi."""
import random
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from driver import RANKS, TINY
from imported import exactly, load, pairs, read_back, refusal

NEO4J_FILES = {
    "users_header.csv": "no:ID(User),name\n", "users.csv": "1,id\n2,Bo\n",
    "users_rated_header.csv": ":START_ID(User),:END_ID(Film),stars:int\n",
    "users_rated-part1.csv": "1,1,5\n", "users_rated-part2.csv": "2,1,3\n",
    "films.header.csv": ":ID(Film),title\n", "films/part-0.csv": "1,Up\n"}


def assert_holds_ratings(shoal):
    graph = read_back(shoal)
    assert graph.vertices == {"User:1": ("vertex", {"no": 1, "name": "id"}),
                              "User:2": ("vertex", {"no": 2, "name": "Bo"}),
                              "Film:1": ("vertex", {"title": "Up"})}
    assert graph.edges == [("User:1", "Film:1", "edge", {"stars": 5}),
                           ("User:2", "Film:1", "edge", {"stars": 3})]


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_part_takes_the_header_that_it_is_named_after(shoal, ranks):
    for name, text in NEO4J_FILES.items():
        shoal.write(f"all/{name}", text)
    shoal.ok("import", "all", ranks=ranks)
    assert_holds_ratings(shoal)


def test_a_part_otherwise_takes_the_last_header_before_it(shoal):
    shoal.ok("import", *(shoal.write(f"{number}.csv", text)
                         for number, text in enumerate(NEO4J_FILES.values())))
    assert_holds_ratings(shoal)


def test_a_header_file_leaves_other_files_alone(shoal):
    shoal.ok("import", "--dangling", "create", shoal.write("h.csv", ":START_ID(A),:END_ID(B)\n"),
             shoal.write("own.csv", "source,target\n1,2\n"), shoal.write("list.txt", "3 4\n"),
             shoal.write("empty.csv", "id,name\n"), "--format", "edges",
             shoal.write("list.csv", "5,6\n"))
    assert pairs(read_back(shoal)) == [(1, 2), (3, 4), (5, 6)]


def test_a_part_that_kept_a_header_of_its_own_loses_only_that(shoal):
    shoal.ok("import", shoal.write("e_header.csv", ":START_ID(A),:END_ID(A),n:int\n"),
             shoal.write("e.csv", "source,target,n\n1,2,3\n"))
    assert read_back(shoal).edges == [("A:1", "A:2", "edge", {"n": 3})]


def test_a_part_that_does_not_fit_its_header_is_refused(shoal):
    header = shoal.write("my_header.csv", ":START_ID,:END_ID\n")
    part = shoal.write("a.csv", "1,2,3\n")
    assert "a.csv:1: the row has 3" in shoal.error("import", header, part)
    assert "name that first" in shoal.error("import", shoal.write("b.csv", "1,2\n"), header)


def test_a_record_that_looks_like_a_header_is_not_dropped(shoal):
    files = shoal.write("v_header.csv", ":ID,state\n"), shoal.write("v.csv", "ann,ID\n")
    assert "--header no" in shoal.error("import", *files)
    shoal.ok("import", files[0], "--header", "no", files[1])
    assert read_back(shoal).vertices == {"ann": ("vertex", {"state": "ID"})}


def test_neo4j_types_a_column_only_as_its_heading_says(shoal):
    text = "v:ID,version,n,real:float,k:ID{id-type:string}\n1.10,1.10,NA,0.1,7\n"
    assert exactly(load(shoal, "v.csv", text).vertices) == exactly(
        {"1.107": ("vertex", {"v": "1.10", "version": "1.10", "n": "NA", "real": 0.1, "k": "7"})})
    assert shoal.ok("run", "-e", "g.V().has('real', 0.1d).count()").stdout.split() == ["1"]


def test_neo4j_joins_columns_of_labels_and_of_ids(shoal):
    shoal.ok("import", shoal.write("v.csv", "a:ID(G),:LABEL,b:ID(G),:LABEL\nx,A;B,1,C;A\ny,,2,D\n"),
             shoal.write("one.csv", ":START_ID(G),:END_ID(G)\nx1,y2\n"),
             shoal.write("two.csv", ":START_ID(G),:END_ID(G),:START_ID(G),:END_ID(G)\ny,x,2,1\n"))
    graph = read_back(shoal)
    assert graph.vertices == {"G:x1": ("A::B::C", {"a": "x", "b": 1}),
                              "G:y2": ("D", {"a": "y", "b": 2})}
    assert pairs(graph) == [("G:x1", "G:y2"), ("G:y2", "G:x1")]


@pytest.mark.parametrize("zone", ["Europe/Oslo", "America/New_York", "Australia/Lord_Howe",
                                  "Asia/Kolkata", "Europe/Dublin", "America/Nuuk"])
def test_a_time_lies_in_the_zone_of_its_cell_or_heading(shoal, zone):
    draw = random.Random(zone)
    times = [datetime(1950, 1, 1) + timedelta(minutes=draw.randrange(150 * 525600))
             for _ in range(300)]
    times += [datetime(year, month, day, hour, 30) for year in (2021, 2060) for month in (3, 10, 11)
              for day in range(1, 31) for hour in (1, 2)]
    rows = "".join(f"{i},{at.isoformat()},{at.isoformat()}[{zone}],{at.isoformat()}-03:00\n"
                   for i, at in enumerate(times))
    header = (f":ID,a:datetime{{timezone:{zone}}},b:datetime{{timezone:+02:00}},"
              f"c:datetime[]{{timezone:'{zone}'}}\n")
    vertices = load(shoal, "v.csv", header + rows).vertices
    for i, at in enumerate(times):
        there = at.replace(tzinfo=ZoneInfo(zone)).astimezone(timezone.utc)
        assert vertices[i][1] == {"a": there, "b": there,
                                  "c": at.replace(tzinfo=timezone(timedelta(hours=-3)))}


APOC_ROWS = '''"0",":Actor:Person","1964","1.10","[""a"",""b""]",,,,,
"1","","","2.5","[see below]",,,,,
,,,,,"0","1","KNOWS","1.5","[1,2]"
'''


@pytest.mark.parametrize("header", [
    '"_id","_labels","born","version","tags","_start","_end","_type","born","tags"\n',
    "_id:id,_labels:label,born:long,version,tags,_start:id,_end:id,_type:label,born:double,tags\n"])
def test_apoc_has_vertices_and_edges_in_one_file(shoal, header):
    rows = APOC_ROWS if header[0] == '"' else APOC_ROWS.replace(',"",', ",,")
    graph = load(shoal, "all.csv", header + rows, env=TINY)
    assert exactly(graph.vertices) == exactly({
        0: ("Actor::Person", {"born": 1964, "version": "1.10", "tags": ("a", "b")}),
        1: ("vertex", {"version": "2.5", "tags": "[see below]"})})
    assert exactly(graph.edges) == exactly([(0, 1, "KNOWS", {"born": 1.5, "tags": [1, 2]})])


@pytest.mark.parametrize("ranks", RANKS)
def test_neptune_rows_add_labels_and_values_to_sets(shoal, ranks):
    draw = random.Random(ranks)
    expected, names = {}, []
    for file in range(2):
        text = "~id,~label,n:Int[],tag:String,own:Int(single)\n"
        for _ in range(60):
            id, label, tag = draw.randrange(40), draw.choice("AB"), draw.choice("xyz")
            numbers = draw.choices(range(5), k=draw.randint(1, 4))
            text += f"{id},{label},{';'.join(map(str, numbers))},{tag},{id}\n"
            for key, values in ("label", [label]), ("n", numbers), ("tag", [tag]), ("own", [id]):
                expected.setdefault(id, {}).setdefault(key, {}).update(dict.fromkeys(values))
        names.append(shoal.write(f"{file}.csv", text))
    done = shoal.ok("import", *names, ranks=ranks, env=TINY)
    assert "all records: 120 read = 120 loaded" in done.stderr
    assert read_back(shoal).vertices == {
        id: ("::".join(sets.pop("label")),
             {key: tuple(each) if len(each) > 1 else next(iter(each))
              for key, each in sets.items()})
        for id, sets in expected.items()}


def test_an_export_tells_of_the_values_that_a_set_would_drop(shoal):
    load(shoal, "v.csv", ":ID,n:int[]\n1,5;6;5\n")
    assert "repeated values of multi-properties: 1 left out" in shoal.ok(
        "export", "--format", "csv", "out").stderr
    assert (shoal.folder / "out/vertices.csv").read_text().endswith(",5;6\n")


@pytest.mark.parametrize("ranks", [0, 3])
def test_an_escape_keeps_quotes_and_separators_in_a_cell(shoal, ranks):
    cells = {r'"a \"big\" wave"': 'a "big" wave', r'"ends \\"': "ends \\", r"x\,y": "x,y",
             '"\\"\n,\\""': '"\n,"', '"two ""kinds"""': 'two "kinds"', r"C:\new": r"C:\new"}
    rows = "".join(f"{i},{cell}\n" for i, cell in enumerate([*cells] * 5))
    graph = load(shoal, "v.csv", "~id,t:String\n" + rows, "--escape", "\\", ranks=ranks, env=TINY)
    assert graph.vertices == {i: ("vertex", {"t": text})
                              for i, text in enumerate([*cells.values()] * 5)}


@pytest.mark.parametrize("text, line, cause", [
    ("~id,n:Int(single)\n1,5\n1,6\n", 3, 'another value of "n"'),
    ("~id,n:Int(single)[]\n", 1, "both single and an array"),
    ('~id,t\n1,"a \\"b\\""\n', 2, "--escape"), (":ID\n1\n1\n", 3, "already given"),
    (":ID(A),:ID(B)\n1,2\n", 1, "mean the same"), ("~from,~to,~label,:TYPE\n", 1, "mean the same"),
    (":ID,t:datetime{timezone:Mars/Base}\n", 1, "unknown time zone"),
    (":ID,t:datetime\n1,2020-01-01T10:00[../UTC]\n", 2, "unknown time zone"),
    ("_id,_labels,a,_start,_end,_type\n,,x,1,2,T\n", 2, "belongs to a vertex")])
def test_what_a_dialect_forbids_is_refused(shoal, text, line, cause):
    message = refusal(shoal, "v.csv", text)
    assert message.startswith(f"v.csv:{line}: ") and cause in message
