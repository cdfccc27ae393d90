"""Constraints hold for every way of writing, and a violation commits nothing."""
import csv
import random

import pytest
from driver import RANKS, TINY

SCHEMA = [
    "create().node_schema('user').node_schema('shop')"
    ".node_property(@user, 'email', string, {unique: true})"
    ".node_property(@user, 'name', string, {cardinality: 'single'})"
    ".node_property(@user, 'tag', string, {cardinality: 'set'})"
    ".node_property(@user, 'visit', int64, 'days', {cardinality: 'list'})",
    "create().edge_schema('knows', {multiplicity: 'simple'})"
    ".edge_schema('mother', {multiplicity: MANY2ONE, from: @user, to: @user})"
    ".edge_schema('owns', {multiplicity: 'one2many', to: @shop})"
    ".edge_schema('wed', {multiplicity: 'one2one'})"
    ".edge_property(@knows, 'code', int32, {unique: true})",
    "insert().into(@user).nodes([{_id: 'a', email: 'a@x'}, {_id: 'b', email: 'b@x'}, {_id: 'c'}])",
    "insert().into(@shop).nodes([{_id: 's'}])",
    "insert().into(@knows).edges([{_from: 'a', _to: 'b', code: 1}, {_from: 'b', _to: 'a'}])",
    "insert().into(@mother).edges([{_from: 'a', _to: 'c'}, {_from: 'b', _to: 'c'}])",
    "insert().into(@owns).edges([{_from: 'a', _to: 's'}])",
    "insert().into(@wed).edges([{_from: 'a', _to: 'b'}])",
]


@pytest.fixture
def users(shoal):
    shoal.ok("run", "-e", "; ".join(SCHEMA))
    return shoal


def rejects(shoal):
    with open(shoal.folder / "rejects.csv") as file:
        return {(row["file"], int(row["line"])): row["reason"] for row in csv.DictReader(file)}


@pytest.mark.parametrize("ranks", RANKS)
def test_a_violation_names_the_constraint_and_the_elements(users, ranks):
    users.refuses({
        "g.V('c').property('email', 'a@x')": '@user.email is unique, but vertex',
        "g.addV('user').property('email', 'n').addV('user').property('email', 'n')": 'has "n"',
        "g.addV('user::admin').property('email', 'b@x')": 'vertex "b"',
        "g.mergeV([(T.label): 'user', email: 'a@x', name: 'Al'])": "is unique",
        "upsert().into(@user).nodes([{_id: 'b', email: 'a@x'}])":
            'vertex "b" has "a@x" in common with vertex "a"',
        "g.V('a').property(list, 'name', 'Al')": "has the cardinality single, not list",
        "g.V('a').property(list, 'tag', 't')": "has the cardinality set, not list",
        "g.V('a').addE('knows').to(V('b'))": 'simple, but the edge from "a" to "b" joins the same',
        "g.V('a').addE('knows').to(V('c')).property('code', 1)": "@knows.code is unique",
        "g.V('a').addE('mother').to(V('b'))": "many2one",
        "g.V('s').addE('mother').to(V('a'))": 'goes from @user, but the edge from "s" to "a"',
        "g.V('c').addE('mother').to(V('s'))": "enters a vertex of @shop",
        "insert().into(@owns).edges([{_from: 'b', _to: 's'}])": "one2many",
        "g.V('a').addE('wed').to(V('c'))": "leaves the same vertex",
        "g.V('c').addE('wed').to(V('b'))": "enters the same vertex",
        "algo(wcc).params().write({db: {property: 'email'}})": "is unique",
        "drop().node_schema(@shop)": "@owns must end at this schema",
    }, ranks=ranks)


def test_only_the_state_at_the_end_of_a_statement_counts(users):
    answers = users.ask([
        "g.V('a').property('email', 'b@x').V('b').property('email', 'a@x').iterate()",
        "g.V('a').sideEffect(outE('mother').drop()).addE('mother').to(V('b')).iterate()",
        "g.V('b').drop()", "g.addV('user').property('email', 'a@x').iterate()",
        "g.addV('shop').property('email', 'a@x').iterate()", "g.V().values('email').count()"],
        ranks=2)
    assert answers[-1] == [3]


@pytest.mark.parametrize("ranks", [0, 3])
def test_property_and_imports_follow_the_cardinality(users, ranks):
    values = "g.V('a', 'n').project('name', 'tag', 'visit')" + "".join(
        f".by(values('{key}').fold())" for key in ("name", "tag", "visit"))
    users.ask(["g.V('a').property('tag', 'x').property('tag', 'x').property('tag', 'y')"
               ".property('visit', 1).property('visit', 1).property('name', 'A')"
               ".property('name', 'Al').iterate()",
               "g.addV('user').property(id, 'n').property('name', 'N').property('name', 'Nan')"
               ".property('tag', 'x').property('tag', 'x').iterate()"], ranks=ranks)
    users.ok("import", "--incremental", "--label", "user",
             users.write("v.csv", "id,tag,visit\na,y,2\na,z,2\nn,w,\n"), ranks=ranks)
    assert users.ask([values])[0] == [
        {"name": ["Al"], "tag": ["x", "y", "z"], "visit": [1, 1, 2, 2]},
        {"name": ["Nan"], "tag": ["x", "w"], "visit": []}]
    assert users.ask(["g.V('a').property(single, 'tag', 'only').values('tag')"]) == [["only"]]

    several = users.write("m.csv", "~id,~label,name:String[]\nm,user,Max;Moritz\n")
    assert users.error("import", several, ranks=ranks).startswith(
        'm.csv:2: @user.name has the cardinality single, but vertex "m" has several values')


@pytest.mark.parametrize("ranks", RANKS)
def test_an_import_names_the_line_or_sets_the_record_aside(users, ranks):
    files = [users.write("v.csv", "~id,~label,email,name\nd,user,d@x,D\ne,user,d@x,E\n"
                                  "c,user,a@x,C\nf,user,f@x,F\n"),
             users.write("e.csv", "~from,~to,~label\nd,e,knows\nd,f,mother\nd,a,mother\n"
                                  "f,s,mother\nf,d,knows\n")]
    before = users.stored()
    assert users.error("import", "--incremental", *files, ranks=ranks) == (
        'v.csv:3: @user.email is unique, but vertex "e" has "d@x" in common with vertex "d", '
        "given at v.csv:2 (the first of 2 violations)")
    assert users.stored() == before

    done = users.ok("import", "--incremental", "--rejects", "rejects.csv", *files, ranks=ranks)
    assert "9 read = 4 loaded (4 added, 0 updated, 0 unchanged) + 5 rejected" in done.stderr
    assert list(rejects(users)) == [("v.csv", 3), ("v.csv", 4), ("e.csv", 2), ("e.csv", 4),
                                    ("e.csv", 5)]
    assert users.ask(["g.V('c').valueMap()", "g.V('d', 'f').outE().label()", "g.V('e')"]) == [
        [{}], ["mother", "knows"], []]
    users.ok("check")


@pytest.mark.parametrize("ranks", [0, 3])
def test_rejects_agree_with_taking_the_records_in_order(shoal, ranks):
    chance = random.Random(ranks)
    shoal.ok("run", "-e", "create().node_schema('v').node_property(@v, 'k', int64, {unique: true})"
                          ".edge_schema('e', {multiplicity: 'one2many'})")
    keys, entered = {}, set()
    for night in range(3):
        vertices = [(night * 60 + i, chance.randrange(200)) for i in range(60)]
        edges = [(chance.choice(vertices)[0], chance.choice(vertices)[0]) for _ in range(50)]
        expected = set()
        for line, (vertex, key) in enumerate(vertices, 2):
            if keys.setdefault(key, vertex) != vertex:
                expected.add(("v.csv", line))
        for line, (source, target) in enumerate(edges, 1):
            if target in entered or not {source, target} <= set(keys.values()):
                expected.add(("e.txt", line))
            else:
                entered.add(target)
        shoal.ok("import", "--rejects", "rejects.csv", "--label", "v",
                 shoal.write("v.csv", "id,k\n" + "".join(f"{v},{k}\n" for v, k in vertices)),
                 "--label", "e", shoal.write("e.txt", "".join(f"{s} {t}\n" for s, t in edges)),
                 ranks=ranks, env=TINY)
        assert set(rejects(shoal)) == expected
    assert shoal.ask(["g.V().count()", "g.E().count()"]) == [[len(keys)], [len(entered)]]


@pytest.mark.parametrize("ranks", [0, 3])
def test_declaring_audits_what_is_there(shoal, ranks):
    shoal.ok("import", shoal.write("v.csv", "~id,~label,n:Long,m:Long,t:String[]\n1,v,7,1,a;b\n"
                                            "2,v,7,2,c\n3,v,7,3,\n"),
             "--undirected", "--label", "e", shoal.write("e.txt", "1 2\n3 1\n"))
    shoal.ask(["g.V(2).addE('e').to(V(1)).iterate()", "g.V(2).property(list, 't', 'c').iterate()"])
    shoal.refuses({
        "create().node_property(@v, 'n', {unique: true})": "(the first of 2 violations)",
        "alter().node_property(@v.t).set({cardinality: 'single'})": "has several values",
        "alter().node_property(@v.t).set({cardinality: 'set'})": 'vertex 2 has "c" twice',
        "create().node_property(@v, 'm', string, {unique: true})": "cannot be declared as string",
        "create().edge_schema('e', {multiplicity: 'simple'})": "joins the same vertices",
        "create().edge_schema('e', {to: @default})": "goes to @default",
        "create().edge_schema('e', {to: @w})": "there is no node schema",
        "create().edge_schema('f', {multiplicity: 'few'})": 'expected "multi"',
        "create().edge_property(@e, 'w', {cardinality: 'list'})": "an edge has one value",
        "create().node_property(@v, 'w', {uniq: true})": "expected cardinality or unique",
    }, ranks=ranks)
    keys, labels = shoal.ask(["create().node_property(@v, 'm', {unique: true})",
                              "alter().edge_schema(@e).set({from: @v, to: @v})",
                              "show().property(@v)", "show().edge_schema(@e)"], ranks=ranks)[2:]
    assert (keys[0]["type"], keys[0]["constraints"]) == ("long", {"unique": True})
    assert labels[0]["constraints"] == {"from": "v", "to": "v"}
    shoal.refuses({"g.V(1).property('m', 2.0d)": "is unique"})
    shoal.ask(["alter().node_property(@v.m).set({unique: false})", "g.V().property('m', 0)"])


def test_a_strict_graph_takes_no_new_label_or_key(users):
    users.ok("run", "-e", "alter().graph().set({strict: true})")
    users.refuses({"g.addV('usr')": 'has no node schema "usr"; did you mean "user"',
                   "g.V('a').property('nmae', 'x')": 'has no node property "nmae" in @user',
                   "g.V('a').addE('likes').to(V('b'))": 'has no edge schema "likes"',
                   "g.E().hasLabel('wed').property('since', 1)": "has no edge property",
                   "algo(degree).params().write({db: {property: 'degree'}})": "strict"}, ranks=2)
    files = ["--label", "user", users.write("v.csv", "id,name,age\nx,X,\ny,Y,3\n"),
             "--label", "likes", users.write("e.txt", "a b\n")]
    assert users.error("import", *files).startswith("v.csv:3: the graph is strict")
    users.ok("import", "--rejects", "rejects.csv", *files, ranks=2)
    assert list(rejects(users)) == [("v.csv", 3), ("e.txt", 1)]
    users.ask(["g.addV('user::shop').property('name', 'Both')", "create().node_schema('more')",
               "alter().graph().set({strict: false})", "g.addV('usr')"])
