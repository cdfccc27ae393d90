"""The types that JanusGraph's drivers add to a request."""
import json
import struct

from driver import plain
from served import serving

from bench.gremlin_client import bytecode, counted, string, typed

GRAPH = """g.addV().property(id, 1).property("name", "The Nemean lion")
            .property("place", Geoshape.point(38.1, 23.7))
            .addV().property(id, 2).property("name", "Hydra")
            .property("place", Geoshape.point(-5, 100)).iterate()"""


def custom(name, number, body):
    return b"\0" + string("janusgraph." + name) + struct.pack(">iB", number, 0) + body


def predicate(name, value):
    return custom("P", 0x1002, string(name) + typed(value))


def reals(*numbers):
    return struct.pack(f">{len(numbers)}d", *numbers)


def several(*parts):
    return struct.pack(">i", len(parts)) + b"".join(parts)


def bare_shape(code, body):
    return struct.pack(">Bi", 2, code) + body


def shape(code, body):
    return custom("Geoshape", 0x1000, bare_shape(code, body))


def test_predicates_and_shapes_in_graphbinary(shoal):
    shoal.ask([GRAPH])
    ring = several(reals(30, 20), reals(30, 25), reals(45, 24), reals(30, 20))
    outline = "(20 30, 25 30, 24 45, 20 30)"
    with serving(shoal) as server:
        client = server.connect()

        def found(key, test):
            rows = client.ask(bytecode([["V"], ["has", key, test], ["id"]]))
            return [row["value"] for row in rows]

        lion = predicate("textContains", "LION")
        assert found("name", lion) == [1]
        assert found("name", b"\x1e\0" + string("textContainsFuzzy") + counted(["hidra"])) == [2]
        assert sorted(found("name", b"\x1e\0" + string("or") + counted(
            [lion, predicate("textPrefix", "Hy")]))) == [1, 2]
        assert found("place", shape(0, reals(-5, 100))) == [2]
        for around in (shape(1, reals(37.97, 23.72, 50)), shape(4, ring)):
            assert found("place", predicate("geoWithin", around)) == [1]
            assert found("place", predicate("geoDisjoint", around)) == [2]

        for sent, meant in [
                (shape(1, reals(1, 2, 3)), "circle(1, 2, 3)"),
                (shape(2, reals(1, 2, 3, 4)), "box(1, 2, 3, 4)"),
                (shape(3, ring), f"fromWkt('LINESTRING {outline}')"),
                (shape(5, ring), f"fromWkt('MULTIPOINT {outline}')"),
                (shape(6, several(ring, ring)),
                 f"fromWkt('MULTILINESTRING ({outline}, {outline})')"),
                (shape(7, several(ring)), f"fromWkt('MULTIPOLYGON (({outline}))')"),
                (shape(8, several(b"\0" + bare_shape(0, reals(1, 2)))),
                 "fromWkt('GEOMETRYCOLLECTION (POINT (2 1))')")]:
            assert client.ask(f"x == Geoshape.{meant}", bindings={"x": sent}) == [True], meant

        for wrong in (shape(0, reals(91, 0)), shape(9, b""), shape(3, b"\x7f\0\0\0"),
                      shape(8, several(b"\0" + bare_shape(8, b"")) * 50)):
            client.refuses(498, "Geoshape", bytecode([["inject", wrong]]))
        client.refuses(498, "janusgraph.Other", bytecode([["inject", custom("Other", 1, b"")]]))


def test_predicates_shapes_and_ids_in_graphson(shoal):
    def of(type, value):
        return {"@type": type, "@value": value}

    relation = of("janusgraph:RelationIdentifier", {"relationId": "4r6-39s-69zp-3c8"})
    shoal.ask([GRAPH, 'g.V(1).addE("e").to(V(2)).property(id, "4r6-39s-69zp-3c8").iterate()'])
    circle = of("janusgraph:Geoshape", {"geometry": {
        "type": "Circle", "coordinates": [23.72, 37.97], "radius": 50,
        "properties": {"radius_units": "km"}}})
    with serving(shoal) as server:
        def found(*steps):
            response = server.http("POST", "/", {"gremlin": of("g:Bytecode", {
                "step": [*steps, ["id"]]})})
            assert response.status == 200, response.body
            return [row["value"] for row in plain(json.loads(response.body)["result"]["data"])]

        for type in ("janusgraph:JanusGraphP", "g:P"):
            for key, name, value in [("name", "textContains", "LION"),
                                     ("place", "geoWithin", circle)]:
                test = of(type, {"predicate": name, "value": value})
                assert found(["V"], ["has", key, test]) == [1]
        point = of("janusgraph:Geoshape", {"coordinates": [100, -5]})
        assert found(["V"], ["has", "place", point]) == [2]
        assert found(["E", relation], ["inV"]) == [2]
        assert found(["E", of("g:Edge", {"id": relation, "outV": 1, "inV": 2})], ["inV"]) == [2]
