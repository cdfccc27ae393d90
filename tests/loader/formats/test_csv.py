from datetime import datetime, timezone

import pytest
from driver import TINY
from imported import exactly, load, pairs, read_back, refusal


def utc(*fields):
    return datetime(*fields, tzinfo=timezone.utc)


def test_neptune_headers_give_types_and_several_values(shoal):
    shoal.ok("import", shoal.write("e.csv", "~id,~from,~to,~label,stops:Int[]\nr,a,7,road,1;2\n"),
             shoal.write("v.csv", '~id,~label,n:Int,tag:String[],at:Date,dc\\:t:String(single),id\n'
                                  'a,city;port,3,x;y\\;z,2024-02-29T13:05:00Z," p\n""q"" ",5\n'
                                  '7,,,,,"",\n'))
    graph = read_back(shoal)
    assert exactly(graph.vertices) == exactly({
        "a": ("city::port", {"n": 3, "tag": ("x", "y;z"), "at": utc(2024, 2, 29, 13, 5),
                             "dc:t": ' p\n"q" ', "id": 5}),
        7: ("vertex", {"dc:t": ""})})
    assert graph.edges == [("a", 7, "road", {"stops": [1, 2]})]
    assert graph.edge_ids == [("a", 7, "r")]


def test_neo4j_id_spaces_keep_equal_ids_apart(shoal):
    shoal.ok("import", shoal.write("u.csv", "no:ID(User),age:int,x:IGNORE,:LABEL\n1,30,?,Person\n"),
             shoal.write("m.csv", ":ID(Film){label:Movie},title\n1,Up\n"),
             shoal.write("r.csv", ":START_ID(User),stars:float,:END_ID(Film),:TYPE\n1,4.5,1,SAW\n"))
    graph = read_back(shoal)
    assert graph.vertices == {"User:1": ("Person", {"no": 1, "age": 30}),
                              "Film:1": ("Movie", {"title": "Up"})}
    assert graph.edges == [("User:1", "Film:1", "SAW", {"stars": 4.5})]


def test_flags_name_columns_and_spaces_for_the_files_that_follow(shoal):
    shoal.ok("import", "--label", "user", "--id", "user:U", shoal.write("u.csv", "user,id\n1,x\n"),
             "--label=film", "--id=Film:F", shoal.write("f.csv", "film\n1\n"),
             "--label", "saw", "--from", "user:U", "--to", "film:F",
             shoal.write("r.csv", "user,film,stars\n1,1,5\n"))
    graph = read_back(shoal)
    assert graph.vertices == {"U:1": ("user", {"user": 1, "id": "x"}), "F:1": ("film", {"film": 1})}
    assert graph.edges == [("U:1", "F:1", "saw", {"stars": 5})]


@pytest.mark.parametrize("header", ["_from,_to", "source,target", "SRC,DST", "From,To", "src,to",
                                    "~FROM,~TO", ":start_id,:end_id", "from:int,to:int"])
def test_ends_are_known_by_their_usual_names(shoal, header):
    assert load(shoal, "e.csv", f"{header}\n1,2\n").edges == [(1, 2, "edge", {})]


def test_a_name_of_an_end_is_a_property_without_its_partner(shoal):
    assert load(shoal, "v.csv", "id,source\n1,web\n").vertices == {1: ("vertex", {"source": "web"})}
    assert load(shoal, "e.csv", "source,from,to\nweb,1,2\n").edges == [
        (1, 2, "edge", {"source": "web"})]


PAYMENTS = [("Ann", "Zoë", "edge", {"sum": 1234.5, "on": utc(2024, 1, 31), "paid": True}),
            ("Zoë", "Bo; Jr", "edge", {"sum": 2.0, "on": utc(2024, 2, 1), "paid": False})]
CLEAN = 'from,to,sum,on,paid\nAnn,Zoë,1234.5,2024-01-31,true\nZoë,"Bo; Jr",2,2024-02-01,false\n'
GERMAN = 'From;To;sum;on;paid\nAnn;Zoë;1.234,5;31.01.2024;TRUE\nZoë;"Bo; Jr";2;01.02.2024;FALSE\n'


@pytest.mark.parametrize("text", [
    CLEAN, GERMAN, "\ufeff" + CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r"),
    CLEAN.replace(",", "\t"), CLEAN.replace(",", "|"), CLEAN.replace(",", " , "),
    CLEAN.replace("\n", ",,\n"), CLEAN.replace("\n", "\n,,,,\n \n"), "sep=;\n" + GERMAN,
    "Payments from Ann to Bo;;;;\nID;77;;;\n;;;;\n" + GERMAN, "# exported\n" + CLEAN,
    CLEAN.replace("\nZoë", "\n\ufefffrom,to,sum,on,paid\nZoë"), CLEAN.encode("utf-16"),
    CLEAN.replace("1234.5", '"1,234.50"').replace("2024-01-31", "1/31/2024")
    .replace("2024-02-01", "2/1/24"),
    GERMAN.replace("1.234", "1\u00a0234").replace("31.01.", "31 Jan ")
    .replace("01.02.2024", "February 1, 2024 12:00 AM")])
def test_a_file_as_people_save_it_gives_the_same_graph(shoal, text):
    assert exactly(load(shoal, "Pay.CSV", text, env=TINY).edges) == exactly(PAYMENTS)


def test_an_untyped_column_gets_one_type_across_files_and_ranks(shoal):
    rows = "".join(f"{i},{i},{i},{i},{i}\n" for i in range(1, 40))
    done = shoal.ok("import", shoal.write("a.csv", "id,whole,real,code,gap\n" + rows),
                    shoal.write("b.csv", "id;gap;code;real;whole\n0;no;007;0,5;\n"),
                    ranks=3, env=TINY)
    expected = {i: ("vertex", {"whole": i, "real": float(i), "code": str(i), "gap": str(i)})
                for i in range(1, 40)}
    expected[0] = "vertex", {"real": 0.5, "code": "007", "gap": "no"}
    assert exactly(read_back(shoal).vertices) == exactly(expected)
    assert 'b.csv:2: "no" makes all values of "gap" text' in done.stderr


def test_a_key_keeps_the_type_that_the_database_has_for_it(shoal):
    load(shoal, "a.csv", "id,code,size\n1,007,0.5\n")
    shoal.ok("import", shoal.write("b.csv", "id,code,size\n2,8,3\n"))
    assert exactly(read_back(shoal).vertices[2]) == exactly(("vertex", {"code": "8", "size": 3.0}))


@pytest.mark.parametrize("cell, flag, choice, value", [
    ("1,234", "--decimal", "point", 1234), ("1,234", "--decimal", "comma", 1.234),
    ("01/02/2024", "--dates", "dmy", utc(2024, 2, 1)),
    ("01/02/2024", "--dates", "mdy", utc(2024, 1, 2))])
def test_an_ambiguous_column_needs_a_flag(shoal, cell, flag, choice, value):
    text = f'id,x\n1,\n2,"{cell}"\n'
    message = refusal(shoal, "v.csv", text)
    assert message.startswith(f'v.csv:3: "{cell}" under "x"') and f"{flag} {choice}" in message
    assert exactly(load(shoal, "v.csv", text, flag, choice).vertices[2][1]["x"]) == exactly(value)


@pytest.mark.parametrize("mark, flags", [(".", []), (",", []), (",", ["--decimal", "comma"])])
def test_an_integer_column_takes_what_is_certainly_whole(shoal, mark, flags):
    whole = {"12.0": 12, "12.0000": 12, "1.4E+01": 14, "-1.40E+01": -14, "1.2345e4": 12345,
             "0.00E+00": 0, "9.007199254740993E+15": 2**53 + 1}
    rows = "".join(f"{i};{cell.replace('.', mark)}\n" for i, cell in enumerate(whole))
    vertices = load(shoal, "v.csv", "id;n:Long\n" + rows, *flags).vertices
    assert [vertices[i][1]["n"] for i in range(len(whole))] == list(whole.values())
    for cell in ["12.5", "1.45E+01", "1.0E-01", "1.23457E+15"]:
        text = f"id;n:Long\n9;{cell.replace('.', mark)}\n"
        assert "is not of the type long" in refusal(shoal, "w.csv", text, *flags)


@pytest.mark.parametrize("text, warning", [
    ("~from,~to\n1,2.0\n", "f.csv:2: in this dialect an id such as 2.0 is text"),
    (":ID,t:time{timezone:+02:00}\n1,10:00\n", 'f.csv: the cells under "t:time{timezone:+02:00}"'),
    ("id,n:int\na,5.0\nTotal,5\n\n", "f.csv:3: this looks like a row of totals")])
def test_what_was_perhaps_not_meant_gets_a_warning(shoal, text, warning):
    assert f"warning: {warning}" in shoal.ok("import", shoal.write("f.csv", text)).stderr


def test_rows_of_integers_are_held_to_the_header(shoal):
    rows = "".join(f"{i},{i + 1},{i}\n" for i in range(50))
    assert len(pairs(load(shoal, "e.csv", "source,target,weight\n" + rows))) == 50
    assert refusal(shoal, "e.csv", "source,target\n" + rows).startswith("e.csv:2: the row has 3")
    assert refusal(shoal, "e.csv", "source,target,weight\n1,2\n" + rows).startswith("e.csv:2: ")


@pytest.mark.parametrize("text, flags, line, cause", [
    ('id,a\n1,"x\ny"\n2,b,c\n', [], 4, "has 3 cells, and the header has 2"),
    ("id,a,b\n1,x,y\n2,x", [], 3, "has 2 cells"), ('id,a\n1,x\n2,"y\n3,z\n', [], 3, "never closed"),
    ('id,a\n1,"x"y\n', [], 2, "follows the closing quote"), ("id,a\n,x\n", [], 2, "must be an id"),
    ("~id,n:Byte\n1,128\n", [], 2, "out of range"), ("~id,n:Int\n1,x\n", [], 2, "type int"),
    ("~id,n:Date\n1,2023-02-29\n", [], 2, "type datetime"),
    ("~id,n:Intt\n", [], 1, 'unknown type "Intt"'), ("id,a,a\n", [], 1, 'named "a"'),
    ("~id,~from\n", [], 1, "targets"), ("user,age\nu1,30\n", [], 1, "name the columns with --id"),
    ("id,a,b\n1,2,3\n", ["--from", "aa", "--to", "bb"], 1, "--from aa names no column"),
    (b"id,a\n1,Zo\xeb\n", [], 2, "--encoding"), ("id,a\n1" + "," * 70000, [], 2, "65535 cells")],
    ids=lambda value: str(value)[:30])
def test_a_bad_file_is_refused_with_line_and_cause(shoal, text, flags, line, cause):
    message = refusal(shoal, "v.csv", text, *flags)
    assert message.startswith(f"v.csv:{line}: ") and cause in message
