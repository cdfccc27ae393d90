"""Gryo must give what GraphSON of the same graph gives."""
import gzip
import json
import random
import struct

import pytest
from driver import TINY
from gryo import (HEADER, TERMINATOR, Known, geoshape, holding, java, long, string, varint, vertex,
                  zigzag)
from imported import load, read_back, refusal


def typed(kind, value):
    return {"@type": kind, "@value": value}


def ints(*numbers):
    return struct.pack(f">{len(numbers)}i", *numbers)


def reals(*numbers):
    return struct.pack(f">{len(numbers)}d", *numbers)


def big(number):
    size = number.bit_length() // 8 + 1
    return varint(size + 1) + number.to_bytes(size, "big", signed=True)


def shape(**geometry):
    return typed("janusgraph:Geoshape", {"geometry": geometry})


ONE = typed("g:Int32", 1)
POINT = typed("janusgraph:Geoshape", {"coordinates": [typed("g:Double", 23.5),
                                                      typed("g:Double", -38.0)]})
NOON = java(96, ints(2024, 7, 1, 12, 0, 0, 0))
OFFSET = java(105, string("+05:30"))
SHARED = ["twice"]
VALUES = [
    *((text, text) for text in ["", "a", "ab", "x" * 63, "x" * 64, "é€😀\0" * 3000, "gio"]),
    (-2 ** 31, typed("g:Int32", -2 ** 31)), (long(-2 ** 63), typed("g:Int64", -2 ** 63)),
    (long(2 ** 63 - 1), typed("g:Int64", 2 ** 63 - 1)), (True, True),
    (0.1, typed("g:Double", 0.1)), (java(2, struct.pack(">f", 0.1)), typed("g:Float", 0.1)),
    (java(4, b"\xff"), typed("gx:Byte", -1)), (java(6, b"\x80\0"), typed("gx:Int16", -32768)),
    (java(5, "€".encode("utf-16-be")), typed("gx:Char", "€")),
    (java(34, big(-10 ** 30)), typed("gx:BigInteger", -10 ** 30)),
    *((java(35, big(digits), zigzag(scale)), typed("gx:BigDecimal", number))
      for digits, scale, number in
      [(-125, 2, -1.25), (5, 3, 0.005), (15, 10, 1.5e-9), (7, -30, 7e30)]),
    (java(17, bytes(range(16))), typed("g:UUID", "00010203-0405-0607-0809-0a0b0c0d0e0f")),
    (java(25, varint(5), b"\0\xffab"), typed("gx:ByteBuffer", "AP9hYg==")),
    (java(38, varint(-1)), typed("g:Date", -1)), (java(161, varint(5)), typed("g:Timestamp", 5)),
    (java(94, struct.pack(">qi", 86400, 5)), typed("gx:Instant", "1970-01-02T00:00:00.000000005Z")),
    (NOON, typed("gx:LocalDateTime", "2024-07-01T12:00")),
    (java(99, Known(NOON), Known(OFFSET)), typed("gx:OffsetDateTime", "2024-07-01T12:00:00+05:30")),
    (java(100, Known(java(97, struct.pack(">q", 3_661_500_000_000))), Known(OFFSET)),
     typed("gx:OffsetTime", "01:01:01.500+05:30")),
    *((java(95, struct.pack(">q", days)), typed("gx:LocalDate", text)) for days, text in
      [(19782, "2024-02-29"), (-1, "1969-12-31"), (0, "1970-01-01"), (-719528, "0000-01-01")]),
    (java(104, *NOON.parts, string("Europe/Oslo")),
     typed("gx:ZonedDateTime", "2024-07-01T12:00+02:00[Europe/Oslo]")),
    (java(93, struct.pack(">q", -3_630_250_000_000)), typed("gx:Duration", "PT-1H-30.25S")),
    (java(101, ints(1, 0, 15)), typed("gx:Period", "P1Y15D")),
    (java(98, ints(2, 29)), typed("gx:MonthDay", "--02-29")),
    ([1, None, SHARED, SHARED], typed("g:List", [ONE, None, *[typed("g:List", SHARED)] * 2])),
    ({1: {}}, typed("g:Map", [ONE, typed("g:Map", [])])),
    (java(50, None, varint(1), 1), typed("g:Set", [ONE])), (java(53), typed("g:Set", [])),
    (java(134, Known([1])), typed("g:List", [ONE])), (java(24, 1), typed("g:List", [ONE])),
    (java(28, varint(2), zigzag(1)), typed("g:List", [ONE])),
    (java(32, varint(3), Known("ab"), None), typed("g:List", ["ab", None])),
    (java("java.util.LinkedList", varint(1), java("java.util.LinkedList", varint(0))),
     typed("g:List", [typed("g:List", [])])),
    (geoshape(b"\1\1" + reals(23.5, -38)), POINT),
    (java(65537, struct.pack(">qff", 1, -38, 23.5)), POINT),
    (geoshape(b"\1\2" + reals(1, 3, 2, 4)),
     shape(type="Polygon", coordinates=[[[1, 2], [1, 4], [3, 4], [3, 2], [1, 2]]])),
    (geoshape(b"\0" + ints(5, 1) + b"\0" + ints(2, 2) + reals(1, 2, 3, 4)),
     shape(type="MultiLineString", coordinates=[[[1, 2], [3, 4]]])),
]


def exported(shoal):
    shoal.ok("export", "--format", "graphson", "back.json")
    return [json.loads(line) for line in (shoal.folder / "back.json").read_bytes().splitlines()]


def test_each_class_becomes_its_graphson_type(shoal):
    shoal.ok("import", shoal.write("g.bin", holding(1, *(value for value, _ in VALUES))))
    properties = exported(shoal)[0]["properties"]
    for place, (_, wanted) in enumerate(VALUES):
        assert properties[f"k{place}"] == [{"id": typed("g:Int64", place), "value": wanted}]


def test_edge_ids_of_janusgraph_are_its_strings(shoal):
    numbers = zigzag(6145) + zigzag(10261)
    older = java(65536, zigzag(8200), zigzag(4104), numbers)
    newer = java(65536, "b", long(4104), numbers)
    of_properties = [java(65536, zigzag(0), zigzag(4104), numbers),
                     java(65536, None, long(4104), zigzag(1), zigzag(2))]
    shoal.ok("import", shoal.write("g.kryo", b"".join([
        vertex(long(4104), "god", [("name", each, "x", {"since": 1}) for each in of_properties],
               leaving=[("to", older, long(8200), {"w": 1}), ("to", newer, "b", {})]),
        vertex(long(8200), ["god", "king"], entering=[("to", older, long(4104), {"w": 1})]),
        vertex("b")])))
    assert shoal.ask(["g.E('4qp-360-7x1-6bs').has('w', 1).inV().label()",
                      "g.E('4qp-360-7x1-Sb').inV().id()",
                      "g.V().properties().has('since', 1).id()"]) == [
        ["god::king"], ["b"], ["4qp-360-7x1", "1-360-2"]]


def random_dump(count):
    """The records of a graph with a hub, loops and parallel edges; and its sorted edges."""
    draw = random.Random(count)
    edges = [(long(1000 + place), draw.choice([0, draw.randrange(count)]), draw.randrange(count),
              draw.choice(["knows", "likes"]), {"weight": place / 4} if place % 3 else {})
             for place in range(4 * count)]
    records = [vertex(at, "person", [("name", long(at), "gio" * (at % 5), {})],
                      [(label, key, source, held) for key, source, target, label, held in edges
                       if target == at],
                      [(label, key, target, held) for key, source, target, label, held in edges
                       if source == at]) for at in range(count)]
    return records, sorted((edge[1:] for edge in edges), key=repr)


@pytest.mark.parametrize("ranks, piece", [(0, 1), (2, 7), (3, 100), (5, 4096)])
def test_files_are_cut_between_vertices_wherever_pieces_end(shoal, ranks, piece):
    records, edges = random_dump(30)
    bad = holding(77, java(61))
    shoal.write("dump/~g/_SUCCESS", b"")
    shoal.write("dump/~g/part-m-00000", b"".join([*records[:12], bad, *records[12:20]]))
    shoal.write("dump/~g/part-m-00001", b"")
    shoal.write("dump/~g/part-m-00002.gz", gzip.compress(b"".join([*records[20:], bad[:-3]])))
    shoal.ok("import", "--rejects", "rejects.csv", "dump/~g", ranks=ranks,
             env={**TINY, "SHOAL_PIECE_BYTES": str(piece)})
    graph = read_back(shoal)
    assert graph.vertices == {at: ("person", {"name": "gio" * (at % 5)}) for at in range(30)}
    assert sorted(graph.edges, key=repr) == edges
    assert [line.split(",")[:2] for line in (shoal.folder / "rejects.csv").read_text().splitlines()
            ][1:] == [["dump/~g/part-m-00000", "13"], ["dump/~g/part-m-00002.gz", "11"]]


def nested(depth):
    """Each level refers twice to the one before."""
    levels = [[1]]
    for _ in range(depth):
        levels.append([levels[-1]] * 2)
    return levels


def test_a_bad_record_is_refused_with_its_number_and_cause(shoal):
    cycle = []
    cycle.append(cycle)
    chain = [[1]]
    for _ in range(300):
        chain.append([chain[-1]])
    causes = {
        'vertex 2, property "k0": the class TraverserSet cannot be read': holding(2, java(58)),
        "the class com.example.Money cannot be read": holding(2, java("com.example.Money")),
        "the number 65536, which an IoRegistry has added,": holding(2, java(65536)),
        "is no org.janusgraph.core.attribute.Geoshape":
            holding(2, geoshape(b"\1\1" + reals(0, 91))),
        "ends too soon": holding(2, java(10, varint(2 ** 31 - 1))),
        "a value contains itself": holding(2, cycle),
        "expand the record more than 1000 times": holding(2, *nested(60)),
        "nest deeper than 256": holding(2, *chain),
        "half of a surrogate pair": holding(2, "\ud83d!"),
        "a set has the same member twice": holding(2, java(62, varint(2), "a", java(5, b"\0a"))),
        "an id must be an integer or text": holding([2]),
        "does not end where its vertex does": holding(2)[:-12] + b"\0" + TERMINATOR,
        "referenceTracking(false)": HEADER + holding(2)[17:],
        "is no vertex": HEADER + b"\1\2\3" + TERMINATOR,
        "does not begin with Gryo's header": b"\n",
    }
    shoal.ok("import", "--rejects", "rejects.csv",
             shoal.write("g.kryo", holding(1) + b"".join(causes.values())))
    rejects = (shoal.folder / "rejects.csv").read_text().replace('""', '"').splitlines()[1:]
    assert len(rejects) == len(causes)
    for number, (cause, line) in enumerate(zip(causes, rejects), 2):
        assert line.startswith(f"g.kryo,{number},") and cause in line
    message = refusal(shoal, "g.kryo", holding(3) + holding(4, java(58)), "--replace", ranks=2)
    assert message.startswith('g.kryo:2: vertex 4, property "k0": the class TraverserSet')
    assert "is not a file of vertices in Gryo" in refusal(shoal, "x.kryo", b"\1\2\3", "--replace")
    assert list(load(shoal, "g.kryo", holding(9)).vertices) == [9]


def test_no_damage_to_a_record_harms_the_others(shoal):
    draw = random.Random(1)
    whole = holding(0, *(value for value, _ in VALUES if not isinstance(value, str)))
    damaged = []
    for number in range(1, 1500):
        record = bytearray(whole[:20] + b"\2" + zigzag(-number) + whole[22:])
        record[draw.randrange(24, len(record) - 9)] = draw.randrange(256)
        damaged += [bytes(record), holding(number)]
    shoal.ok("import", "--rejects", "rejects.csv", shoal.write("g.kryo", b"".join(damaged)))
    [sound], [survivors] = shoal.ask(["g.V().hasId(gt(0)).count()", "g.V().hasId(lt(0)).count()"])
    assert sound == 1499 and 0 < survivors < 1499
