"""A statement that reads takes Person to mean every vertex that has that label among others."""
import pytest
from driver import RANKS

NODES = """:ID,:LABEL,age:int,fee:int
1,Person,30,
2,Person;Actor,40,5
3,Actor;Director;Person,50,7
4,Personnel,60,
5,Film,,
"""
EDGES = ":START_ID,:END_ID,:TYPE\n1,2,knows\n2,3,knows\n3,5,made\n4,1,knows\n"


@pytest.fixture
def cast(shoal):
    shoal.ok("import", shoal.write("nodes.csv", NODES), shoal.write("edges.csv", EDGES))
    return shoal


def cells(rows):
    return sorted(tuple(row.values()) for row in rows)


@pytest.mark.parametrize("ranks", RANKS)
def test_a_projection_of_one_label_has_all_its_vertices(cast, ranks):
    *_, people, actors, both = cast.ask([
        'create().project("p", {nodes: {"Person": ["age"]}, edges: {"*": []}})',
        'create().project("a", {nodes: {"Actor": ["fee"]}, edges: {"*": []}})',
        'create().project("b", {nodes: {"Director::Actor": []}})',
        'algo(degree).params({project: "p", columns: ["@Actor.age"]})',
        'algo(degree).params({project: "a", columns: ["fee"]})',
        'algo(degree).params({project: "b"})'], ranks=ranks)
    assert cells(people) == [(1, 1, None), (2, 2, 40), (3, 1, 50)]
    assert cells(actors) == [(2, 1, 5), (3, 1, 7)]
    assert cells(both) == [(3, 0)]


def test_weights_and_listings_go_by_one_label(cast):
    named, plain, shown = cast.ask([
        'algo(lpa).params({node_weight_property: "@Actor.fee"})',
        'algo(lpa).params({node_weight_property: "fee", default_weight: "skip"})',
        "show().node_schema(@Actor)"])
    assert named == plain
    assert [row["name"] for row in shown] == ["Actor::Director::Person", "Person::Actor"]


def test_statements_that_write_need_the_whole_name(cast):
    cast.refuses({"drop().node_schema(@Actor)": 'no node schema "Actor"',
                  "drop().node_property(@Person.fee)": 'no node property "fee"',
                  "insert().into(@Actor).nodes({})": 'no node schema "Actor"',
                  "find().nodes({@Actor.height > 1})": 'no node property "height" in @Actor',
                  "find().nodes({@Act})": 'no node schema "Act"'})


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_filter_goes_by_one_label(cast, ranks):
    people, paid, whole = cast.ask(["find().nodes({@Person}) as n return n._id",
                                    "find().nodes({@Actor.fee > 5}) as n return n._id",
                                    "find().nodes({@Director}) as n return n{*}"], ranks=ranks)
    assert (cells(people), cells(paid)) == ([(1,), (2,), (3,)], [(3,)])
    assert cells(whole) == [(3, "Actor::Director::Person", 50, 7)]
