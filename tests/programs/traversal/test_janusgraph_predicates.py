"""JanusGraph's predicates on text and shapes, against their definitions in Python."""
import json
import math
import random
import re
import struct

import gryo
import pytest
from driver import TINY

TEXTS = ["The Nemean lion", "lion, LION & Léon", "a b c", "  Hydra of Lerna ", "", "Lyon", "x",
         "to be or not to be, to be to go", "ΟΔΟΣ 12b", "😀ab😀", "lion " * 300 + "ünd", "r2-d2_unit"]
TERMS = ["lion", "LION nemean", "Li", " the", "to be to", "be to be to go", "a", "léon", "οδος",
         "Hidra of Lern", "12B", "ab", "😀ab", "lion lion ünd", "unti", "d2 r2", "Lyin"]
PATTERNS = ["l.on", "L.on", "lio|lion", ".*Lerna.*", "[a-z]+\\d"]


def words(text):
    return [word for word in re.findall(r"[^\W_]+", text.lower()) if len(word) > 1]


def is_near(term, text):
    term, text = (memoryview(each.strip().encode("utf-16-le")).cast("H") for each in (term, text))
    row = list(range(len(text) + 1))
    for i, unit in enumerate(term, 1):
        row, above = [i], row
        for j, other in enumerate(text):
            row.append(min(above[j] + (unit != other), above[j + 1] + 1, row[j] + 1))
    return row[-1] <= (len(term) >= 3) + (len(term) >= 6)


SEARCHES = {
    "Contains": lambda text, term: words(term) and set(words(term)) <= set(words(text)),
    "ContainsPhrase": lambda text, term:
        words(term) and f" {' '.join(words(term))} " in f" {' '.join(words(text))} ",
    "ContainsPrefix": lambda text, term:
        any(word.startswith(term.lower().strip()) for word in words(text)),
    "ContainsFuzzy": lambda text, term: any(is_near(term.lower(), w) for w in set(words(text))),
    "ContainsRegex": lambda text, term: any(re.fullmatch(term, word) for word in words(text)),
    "Prefix": lambda text, term: text.startswith(term.strip()),
    "Fuzzy": lambda text, term: is_near(term, text),
    "Regex": lambda text, term: re.fullmatch(term, text),
}


def check_both_engines(shoal, cases, **how):
    """`cases` are {steps: the ids that they keep}."""
    for source in ["g", "g.with('rewrites', false)"]:
        found = shoal.ask([f"{source}.V().{steps}.id()" for steps in cases], **how)
        for (steps, wanted), ids in zip(cases.items(), found):
            assert sorted(ids) == wanted, (source, steps)


def assert_planned(shoal, steps):
    plan = shoal.ok("run", "-e", f"g.V().{steps}.groupCount().by(label).explain()").stdout
    assert "has(" not in plan and "aggregate" in plan, plan


@pytest.mark.parametrize("ranks", [0, 3])
def test_text_is_searched_as_janusgraph_does(shoal, ranks):
    shoal.ok("import", shoal.write("g.kryo", b"".join(
        gryo.holding(at, text, text if at else 1.5, 100 + at) for at, text in enumerate(TEXTS))))
    cases = {f"has('k0', text{negation}{name}({json.dumps(term)}))":
             [at for at, text in enumerate(TEXTS) if bool(search(text, term)) != bool(negation)]
             for name, search in SEARCHES.items() for negation in ["", "Not"]
             for term in (PATTERNS if "Regex" in name else TERMS)}
    check_both_engines(shoal, {
        **cases,
        "has('k1', Text.textPrefix('1.').or(textContains('lion')))": [0, 1, 10],
        "has('k2', textPrefix('11'))": [10, 11],
        "has('k2', not(textRegex('10.')))": [10, 11],
        "constant(null).is(textNotPrefix('a'))": [],
        "as('a').constant('lyon').as('b').select('a').where('a', textContains('b')).by('k0').by()":
            [5],
    }, ranks=ranks)
    assert_planned(shoal, "has('k0', textContainsFuzzy('lion'))")
    shoal.refuses({"g.V().has('k0', textContains(' '))": "is blank",
                   "g.V().has('k0', textRegex('('))": "no regular expression"})


def kilometres(a, b):
    a, b = ([math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)]
            for lat, lon in (map(math.radians, a), map(math.radians, b)))
    return 2 * math.asin(math.dist(a, b) / 2) * 6371.0087714


DRAW = random.Random(1)
PLACES = [(38.1, 23.7), (10.0, 180.0), (10.0, -180.0), (90.0, 0.0), (0.0, 0.0),
          *((round(DRAW.uniform(-90, 90), 3), round(DRAW.uniform(-180, 180), 3))
            for _ in range(90))]
REGIONS = {
    "circle(37.97, 23.72, 50)": lambda *at: kilometres(at, (37.97, 23.72)) <= 50,
    "circle(60, -170, 6000)": lambda *at: kilometres(at, (60, -170)) <= 6000,
    "box(0, 0, 38.1, 90)": lambda lat, lon: 0 <= lat <= 38.1 and 0 <= lon <= 90,
    "box(-50, 100, 10, -120)": lambda lat, lon: -50 <= lat <= 10 and not -120 < lon < 100,
    "polygon([[0, 0], [160, 0], [0, -80], [0, 0]])":
        lambda lat, lon: lat <= 0 <= lon <= 160 + 2 * lat,
    "fromWkt('POLYGON ((-90 -80, 90 -80, 90 80, -90 80, -90 -80), (1 1, 1 70, 70 70, 70 1, 1 1))')":
        lambda lat, lon: abs(lat) <= 80 and abs(lon) <= 90 and not (1 < lat < 70 and 1 < lon < 70),
}


def graphson(spell):
    classes = {"@class": "java.util.HashMap"} if "@class" in spell(0, 0) else {}
    return "".join(json.dumps({**classes, "id": at,
                               "properties": {"k0": [{"value": spell(lon, lat)}]}}) + "\n"
                   for at, (lat, lon) in enumerate(PLACES))


DUMPS = {
    "typed.json": graphson(lambda *at: {"@type": "janusgraph:Geoshape", "@value": {
        "coordinates": [{"@type": "g:Double", "@value": degrees} for degrees in at]}}),
    "classes.json": graphson(lambda *at: {
        "@class": "org.janusgraph.core.attribute.Geoshape", "coordinates": at}),
    "untyped.json": graphson(lambda *at: {"type": "Point", "coordinates": at}),
    "g.kryo": b"".join(gryo.holding(at, gryo.geoshape(b"\1\1" + struct.pack(">2d", lon, lat)))
                       for at, (lat, lon) in enumerate(PLACES)),
}


def geo_cases(regions):
    def those(holds):
        return [at for at, place in enumerate(PLACES) if holds(*place)]

    cases = {"has('k0', Geo.geoIntersect(Geoshape.point(38.1, 23.7)))": [0],
             "has('k0', geoWithin(Geoshape.point(38.1, 23.7)))": []}
    for region in regions:
        inside = those(REGIONS[region])
        assert inside
        for name in ["Within", "Intersect"]:
            cases[f"has('k0', geo{name}(Geoshape.{region}))"] = inside
        cases[f"has('k0', geoDisjoint(Geoshape.{region}))"] = [
            at for at in range(len(PLACES)) if at not in inside]
    return cases


@pytest.mark.parametrize("name, ranks", zip(DUMPS, [2, 0, 0, 5]))
def test_points_of_any_dump_lie_in_regions(shoal, name, ranks):
    shoal.ok("import", shoal.write(name, DUMPS[name]))
    equal = {} if name == "untyped.json" else {"has('k0', Geoshape.point(10, 180))": [1]}
    check_both_engines(shoal, {**geo_cases(REGIONS), **equal}, ranks=ranks, env=TINY)
    assert_planned(shoal, "has('k0', geoWithin(Geoshape.circle(1, 2, 3)))")


@pytest.mark.parametrize("form", ["graphson", "graphml"])
def test_shapes_survive_an_export(shoal, form):
    shoal.ok("run", "-e", "".join(f"g.addV().property(id, {at}).property('k0', Geoshape.{region});"
                                  for at, region in enumerate(REGIONS))
             + "x = 100; g.addV().property(id, 9).property('k0', Geoshape.point(-1.5, x + 0.25))")
    shoal.ok("export", "--format", form, "out")
    shoal.ok("import", "out", db="copy")
    places = PLACES[:20]
    searches = [f"g.V().has('k0', geoContains(Geoshape.point{place})).id().asString()"
                for place in places]
    found = shoal.ask(["g.V(9).values('k0').asString()", *searches], db="copy")
    assert found[0] == ["POINT (100.25 -1.5)"]
    assert [sorted(ids) for ids in found[1:]] == [
        [str(at) for at, holds in enumerate(REGIONS.values()) if holds(*place)] for place in places]


def test_regions_relate_to_their_own_kind(gremlin_once):
    def relations(a, b):
        return (f"g.inject(Geoshape.{a}).union(" + ", ".join(
            f"is(geo{name}(Geoshape.{b})).constant('{name}')"
            for name in ["Within", "Contains", "Intersect", "Disjoint"]) + ")")

    gremlin_once.check({
        relations("circle(0, 0, 10)", "circle(0, 1, 200)"): ["Within", "Intersect"],
        relations("circle(0, 0, 50)", "circle(0, 1, 50)"): ["Disjoint"],
        relations("box(0, 170, 9, -170)", "box(1, -175, 2, -172)"): ["Contains", "Intersect"],
        relations("box(0, 0, 2, 2)", "box(1, 1, 3, 3)"): ["Intersect"],
        relations("point(1, 2)", "line([[0, 0], [4, 2]])"): ["Within", "Intersect"],
        "g.inject('point[1.5,2]', 'pointless', 7).is(geoDisjoint(Geoshape.point(0, 0)))":
            ["point[1.5,2]"],
    })
    gremlin_once.refuses({
        relations("box(0, 0, 2, 2)", "circle(0, 0, 1)"): "compares a point with any shape",
        "g.inject(Geoshape.point(91, 0))": "latitudes from -90 to 90",
        "g.inject(Geoshape.circle(0, 0, 0))": "a positive radius",
        "g.inject(1).is(geoWithin('Oslo'))": "takes a shape",
    })
