"""Tables without marks: the names of ends, headers that are not known, ids and gaps."""
import pytest
from imported import exactly, load, pairs, read_back, refusal

PATH = [("ann", "bo"), ("bo", "cy")]


@pytest.mark.parametrize("header", [
    "Source,Destination", "node_1,node_2", "start,end", "id1,id2", "FromNodeId,ToNodeId", "u,v",
    "Person.id,Person.id", "Person1Id,Person2Id", "from_account,to_account", "protein1,protein2"])
@pytest.mark.parametrize("name, separator", [("e.csv", ","), ("e.txt", " ")])
def test_ends_are_known_by_a_pair_of_names(shoal, header, name, separator):
    text = f"{header}\nann,bo\nbo,cy\n".replace(",", separator)
    assert pairs(load(shoal, name, text)) == PATH


@pytest.mark.parametrize("header", ["source,destination", "start,end", "from_user,to_user"])
def test_edges_may_have_ids(shoal, header):
    assert load(shoal, "e.csv", f"id,{header}\n7,ann,bo\n8,bo,cy\n").edge_ids == [
        ("ann", "bo", 7), ("bo", "cy", 8)]


@pytest.mark.parametrize("text, warns", [
    ("id,start,end\n1,2020-01-01,2020-02-01\n", False), ("id,phone1,phone2\n1,55,66\n", False),
    ("id,name,start,end\n1,a,1990,1995\n", True),
    ("id,name,from,to\n1,a,2020-01-01,2020-02-01\n", True)])
def test_a_pair_of_properties_leaves_the_rows_vertices(shoal, text, warns):
    done = shoal.ok("import", shoal.write("v.csv", text))
    assert list(read_back(shoal).vertices) == [1] and ("warning" in done.stderr) == warns


def test_a_table_that_may_hold_either_kind_needs_a_flag(shoal):
    text = "id,start,end\n7,1,2\n8,2,3\n"
    assert "--from 'start' --to 'end'" in refusal(shoal, "t.csv", text)
    assert pairs(load(shoal, "t.csv", text, "--from", "start", "--to", "end")) == [(1, 2), (2, 3)]
    assert sorted(load(shoal, "t.csv", text, "--id", "id").vertices) == [7, 8]


@pytest.mark.parametrize("text", ["user item\nann book\n", "left right\n1 2\n",
                                  "# made today\nregulator\tregulated\nP01\tP02\n",
                                  "payer,payee,sum\nann,bo,5\n"])
def test_a_first_row_that_may_be_a_header_needs_a_flag(shoal, text):
    assert "--header yes" in refusal(shoal, "e.txt", text)
    assert len(load(shoal, "e.txt", text, "--header", "yes").edges) == 1


@pytest.mark.parametrize("text, flags", [
    ("node1 node2\nnode3 node4\n", []), ("start end\nend home\n", []), ("a b\nc d\n", []),
    ("user item\nann book\n", ["--header", "no"]), ("from,to\na,b\n", ["--header", "no"]),
    ("ID,WA\nWA,OR\n", ["--header", "no"])])
def test_a_first_row_of_ids_is_an_edge(shoal, text, flags):
    assert len(load(shoal, "e.txt", text, *flags).edges) == 2


@pytest.mark.parametrize("above, keys", [
    ("", ["column1", "column3"]), ("Routes of the north\n\n", ["column1", "column3"]),
    ("line,left,stops,right\n", ["line", "stops"])])
def test_columns_are_chosen_by_place(shoal, above, keys):
    graph = load(shoal, "r.dat", above + "ID,ann,0,bo\nXA,bo,\\N,cy\nXA,cy,1,di\n",
                 "--from", "column2", "--to", "column4")
    assert graph.edges == [("ann", "bo", "edge", {keys[0]: "ID", keys[1]: 0}),
                           ("bo", "cy", "edge", {keys[0]: "XA"}),
                           ("cy", "di", "edge", {keys[0]: "XA", keys[1]: 1})]


def test_a_place_holds_for_files_of_one_kind(shoal):
    shoal.ok("import", "--id", "column1:U", shoal.write("u.dat", "1,Ann\n"),
             "--from", "column2:U", "--to", "column3:F", shoal.write("e.dat", "x,1,1\nx,1,1\n"),
             "--id", "column1:F", shoal.write("f.dat", "1,Up,2009\n"))
    graph = read_back(shoal)
    assert set(graph.vertices) == {"U:1", "F:1"} and pairs(graph) == [("U:1", "F:1")] * 2


def test_flags_name_two_columns_with_one_heading_in_turn(shoal):
    graph = load(shoal, "e.csv", "Tag.id|Tag.id\n2|1\n", "--from", "Tag.id:A", "--to", "Tag.id:B")
    assert pairs(graph) == [("A:2", "B:1")]


@pytest.mark.parametrize("ids, flags, expected", [
    (["1,2.0", "1e+05,3.000000000000000000e+00"], [], [(1, 2), (100000, 3)]),
    (["1.0,1.1", "1.10,2.0"], [], [("1.0", "1.1"), ("1.10", "2.0")]),
    (["NA,DE", "DE,2.0"], [], [("DE", "2.0"), ("NA", "DE")]),
    (["1.000,2.000"], [], [(1, 2)]), (["1.000,1.234"], [], [("1.000", "1.234")]),
    (['"1,000",a', "b,7"], [], [("1,000", "a"), ("b", 7)]),
    (["1,2.0"], ["--ids", "text"], [(1, "2.0")]),
    (["1.0,1.5"], ["--ids", "integers"], [(1, "1.5")]),
    (["1,2.0"], ["--from", "from:A", "--to", "to:B"], [("A:1", "B:2")])])
def test_ids_spelled_as_reals_are_integers_among_integers(shoal, ids, flags, expected):
    assert pairs(load(shoal, "e.csv", "\n".join(["from,to", *ids]), *flags)) == expected


def test_a_marker_of_a_gap_is_no_value_except_among_text(shoal):
    text = "id,n,typed:int,on,code\n1,NA,NA,NULL,NA\n2,0.5,3,true,DE\n"
    assert exactly(load(shoal, "v.csv", text).vertices) == exactly({
        1: ("vertex", {"code": "NA"}),
        2: ("vertex", {"n": 0.5, "typed": 3, "on": True, "code": "DE"})})


def test_a_list_of_numbers_is_not_one_with_a_decimal_comma(shoal):
    graph = load(shoal, "v.csv", 'id,years,sum\n1,"2019,2020","1,5"\n2,2021,"0,25"\n')
    assert [graph.vertices[id][1] for id in (1, 2)] == [{"years": "2019,2020", "sum": 1.5},
                                                        {"years": "2021", "sum": 0.25}]


@pytest.mark.parametrize("id", ["id", ":ID", "~id"])
def test_a_flag_overrules_the_type_of_a_key(shoal, id):
    text = f"{id},a,b:double,c,d:int[],e:string\n1,1.10,1.10,007,1;2,NA\n"
    types = ["a:string", "b:string", "c:long", "d:double", "e:int"]
    graph = load(shoal, "v.csv", text, *(f"--type={each}" for each in types))
    assert exactly(graph.vertices[1][1]) == exactly(
        {"a": "1.10", "b": "1.10", "c": 7, "d": (1.0, 2.0)})


@pytest.mark.parametrize("text, flags, line, cause", [
    ("Person.id|Post.id\n1|2\n2|3\n", [], 1, "--from 'Person.id:SPACE'"),
    ("src_ip,dst_ip,src_port,dst_port\na,b,1,2\n", [], 1, "may be the ends"),
    ("ID,WA\nWA,OR\n", [], 1, "--header no"),
    ("a,x,b\nc,y,d\n", ["--from", "column1", "--to", "column3"], 1, "--header no"),
    ("1,2\n", ["--from", "column1", "--to", "column3"], 1, "--to column3 names no column"),
    ("a,b\n1,2\n", ["--from", "a", "--to", "a"], 1, "the same column"),
    ("from,to\n1,2\n3,NA\n", [], 3, "missing value"),
    ('"id","name"\n"1","Roe","Ann"\n', [], 2, "has 3 cells"),
    ("from,to\n-,-\n1,2\n", [], 2, "missing value"),
    ("from;to\n1;2\n3;1.000\n", [], 3, "thousands"),
    ("from;to\n1;2\n3;1.234\n", [], 3, "thousands"),
    ('from,to\n1,2\n"12,345",3\n', [], 3, "thousands"),
    ("from;to\n" + "1;2\n" * 2000 + "1;1\u00a0000\n", [], 2002, "thousands"),
    ('"from","to"\n"a",NA\n', [], 2, "is no value"),
    ("from,to\n1,1.23457E+11\n", [], 2, "rounded"), ("id,n\n1,5\nTotal,5\n", [], 3, "totals"),
    ("from,to\n" + "1,2.0\n" * 2000 + "1,2.5\n", [], 2002, "--ids text"),
    ('id,x\n1,"3,4"\n', [], 2, "or a list"),
    ("id,x\n1,0.5\n", ["--type", "x:int"], 2, 'cannot hold "0.5"')],
    ids=lambda value: str(value)[:30])
def test_what_is_ambiguous_is_refused_with_its_cause(shoal, text, flags, line, cause):
    message = refusal(shoal, "t.csv", text, *flags)
    assert message.startswith(f"t.csv:{line}: ") and cause in message


RING = "".join(f"{a}x {b}x\n" for a, b in zip("abcdefghijklmnopqrst", "bcdefghijklmnopqrsta"))


@pytest.mark.parametrize("header, rows", [
    ("Von Nach", "ann bo\nbo cy\ndi ed\n"), ("payer payee", RING), ("0 1", "ann bo\nbo cy\n"),
    ("web1 web2", "db cache\n")])
def test_a_first_row_unlike_those_below_needs_a_flag(shoal, header, rows):
    text, count = f"{header}\n{rows}", rows.count("\n")
    assert "--header no" in refusal(shoal, "e.txt", text)
    assert len(load(shoal, "e.txt", text, "--header", "yes").edges) == count
    assert len(load(shoal, "e.txt", text, "--header", "no").edges) == count + 1


@pytest.mark.parametrize("name", ["e.txt", "e.csv"])
@pytest.mark.parametrize("text", ["10.0.0.1,10.0.0.2\n10.7.0.9,10.0.0.2\n",
                                  "1.5,2.5\n7.25,8.25\n", "0,1\n5,6\n"])
def test_numbers_and_addresses_are_no_names_of_ends(shoal, name, text):
    assert len(load(shoal, name, text).edges) == 2


def test_the_index_of_a_data_frame_is_no_end(shoal):
    text = ",0,1\n0,5,6\n1,6,7\n"
    assert "--header yes" in refusal(shoal, "e.csv", text)
    assert pairs(load(shoal, "e.csv", text, "--header", "yes")) == [(5, 6), (6, 7)]


@pytest.mark.parametrize("separator", " \t,")
def test_the_row_names_of_r_have_no_heading(shoal, separator):
    text = '"from" "to" "weight"\n"1" 1e+05 2 NA\n"3" 2 3 0.5\n'.replace(" ", separator)
    assert load(shoal, "e.txt", text).edges == [(100000, 2, "edge", {"column1": 1}),
                                                (2, 3, "edge", {"column1": 3, "weight": 0.5})]
    assert "a heading" in refusal(shoal, "e.txt", text.replace('"', ""))


@pytest.mark.parametrize("text, warns", [
    ("id,user_id,movie_id,stars\n1,7,80,5\n", True),
    ("id,winner,loser\n1,ann,bo\n2,bo,cy\n3,cy,di\n", True),
    ("id,user,friend\n1,5,6\n2,6,7\n3,7,5\n", True),
    ("id,name,team_id,city_id\n1,ann,7,80\n", False),
    ("id,height,width\n1,5,6\n2,6,7\n3,7,5\n", False),
    ("id,smokes,drinks\n1,yes,no\n2,no,yes\n3,no,no\n", False)])
def test_a_table_that_joins_two_others_is_not_taken_for_vertices_in_silence(shoal, text, warns):
    done = shoal.ok("import", shoal.write("t.csv", text))
    assert ("if the rows are edges" in done.stderr) == warns


@pytest.mark.parametrize("types, undirected", [(["Undirected.", "Undirected", "undirected"], True),
                                               (["road", "undirected", "rail"], False)])
def test_most_cells_of_a_type_column_tell_whether_it_holds_directions(shoal, types, undirected):
    text = "Source,Target,Type\n" + "".join(f"{i},9,{type}\n" for i, type in enumerate(types))
    assert ("undirected" in shoal.ok("import", shoal.write("e.csv", text)).stderr) == undirected
