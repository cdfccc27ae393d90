import gzip
import json
import random

import pytest
from driver import RANKS, TINY
from dumps import double, edges, exported, int32, int64, lines, rejects, typed, values

# Braces, quotes and escapes inside strings must not be taken for the ends of elements.
NAME = 'Zoë "}{" \\ 李 😀 {"@type":"g:Int32","@value":1} {'
KNOWS = {"id": int32(7), "properties": {"weight": double(0.5)}}
VERTICES = [
    {"id": int32(1), "label": "person",
     "outE": {"knows": [{**KNOWS, "inV": "b"}], "self": [{"id": int32(8), "inV": int32(1)}]},
     "inE": {"self": [{"id": int32(8), "outV": int32(1)}]},
     "properties": {
         "name": [{"id": int32(20), "value": NAME}],
         "city": [{"id": int32(21), "value": "Oslo", "properties": {"since": int32(1999)}},
                  {"id": "p22", "value": int32(47)}]}},
    {"id": "b", "label": "person", "inE": {"knows": [{**KNOWS, "outV": int32(1)}]},
     "outE": {"uses": [{"id": "e9", "inV": int64(2**53 + 1)}]}},
    {"id": int64(2**53 + 1), "label": "tool", "inE": {"uses": [{"id": "e9", "outV": "b"}]}},
]


def vertex(id, **properties):
    return {"id": id, "properties": {key: [{"value": each}] for key, each in properties.items()}}


def without(*keys):
    return [{key: each for key, each in one.items() if key not in keys} for one in VERTICES]


def untyped(node):
    if isinstance(node, list):
        return [untyped(item) for item in node]
    if not isinstance(node, dict):
        return node
    return untyped(node["@value"]) if "@type" in node else {k: untyped(v) for k, v in node.items()}


def with_classes(node):
    """Version 1 with types."""
    if isinstance(node, list):
        return ["java.util.ArrayList", [with_classes(item) for item in node]]
    if isinstance(node, dict):
        return {"@class": "java.util.HashMap", **{k: with_classes(v) for k, v in node.items()}}
    return ["java.lang.Long", node] if isinstance(node, int) and node >= 2**31 else node


def backwards(node):
    if isinstance(node, list):
        return [backwards(item) for item in node]
    return {key: backwards(node[key]) for key in reversed(node)} if isinstance(node, dict) else node


def tinker_graph():
    vertices = [
        typed("g:Vertex", {**one, "properties": {
            key: [typed("g:VertexProperty", {**each, "label": key}) for each in several]
            for key, several in one.get("properties", {}).items()}})
        for one in without("inE", "outE")]
    listed = [
        typed("g:Edge", {**edge, "label": label, "outV": one["id"], "outVLabel": one["label"],
                         "properties": {key: typed("g:Property", {"key": key, "value": each})
                                        for key, each in edge.get("properties", {}).items()}})
        for one in VERTICES for label, several in one.get("outE", {}).items() for edge in several]
    return typed("tinker:graph", {"vertices": vertices, "edges": listed})


LAYOUTS = {
    "lines": lines(VERTICES),
    "spaces and escapes": lines(VERTICES, separators=(" , ", " : "), ensure_ascii=True),
    "windows": "\ufeff\r\n" + lines(VERTICES).replace("\n", "\r\n \r\n").rstrip(),
    "utf-16": lines(VERTICES).encode("utf-16"),
    "gzip": gzip.compress(lines(VERTICES).encode()),
    "keys backwards": lines(backwards(VERTICES)),
    "only out": lines(without("inE")),
    "only in": lines(without("outE")),
    "untyped": lines(untyped(VERTICES)),
    "version 1": lines(map(with_classes, untyped(VERTICES))),
    "wrapped": lines([{"vertices": VERTICES}]),
    "wrapped and pretty": json.dumps({"version": 3, "vertices": VERTICES}, indent=2),
    "wrapped version 1": lines([with_classes({"vertices": untyped(VERTICES)})]),
    "array": json.dumps(VERTICES, indent="\t"),
    "pretty": lines(VERTICES, indent=1),
    "tinker graph": lines([tinker_graph()]),
    "tinker graph backwards": json.dumps(backwards(tinker_graph()), indent=1),
    "tinker graph untyped": lines([untyped(tinker_graph())]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_graph(shoal, layout):
    shoal.ok("import", shoal.write("dump", LAYOUTS[layout]), env=TINY)
    assert sorted(exported(shoal).values(), key=lambda one: str(one["id"])) == sorted(
        VERTICES, key=lambda one: str(one["id"]))


@pytest.mark.parametrize("piece", [1, 2, 3])
def test_a_wrapped_file_may_be_cut_at_any_byte(shoal, piece):
    shoal.ok("import", shoal.write("g.json", LAYOUTS["wrapped"]),
             env={"SHOAL_PIECE_BYTES": str(piece)})
    assert exported(shoal)[1] == VERTICES[0]


@pytest.mark.parametrize("ranks", RANKS)
def test_a_hadoop_folder_with_a_hub_is_the_same_on_any_ranks(shoal, ranks):
    """Some edges are listed at one end only, and many share an id."""
    draw = random.Random(1)
    wanted = [(draw.choice([0, 0, draw.randrange(30)]), "e", draw.randrange(30), id % 7, {})
              for id in range(120)]
    wanted = sorted({str(edge): edge for edge in wanted}.values(), key=str)
    vertices = [{"id": int64(id), "outE": {"e": []}, "inE": {"e": []}} for id in range(30)]
    for source, _, target, id, _ in wanted:
        sides = draw.randrange(1, 4)
        vertices[source]["outE"]["e"] += [{"id": int64(id), "inV": int64(target)}] * (sides & 1)
        vertices[target]["inE"]["e"] += [{"id": int64(id), "outV": int64(source)}] * (sides >> 1)
    shoal.write("~g/part-r-00000", lines(vertices[:20]))
    shoal.write("~g/part-r-00001", "")
    shoal.write("~g/part-r-00002", json.dumps({"vertices": vertices[20:]}, indent=1))
    shoal.write("~g/_SUCCESS", "")
    shoal.write("~g/.part-r-00000.crc", b"crc\0\0\0\2\0")

    done = shoal.ok("import", "~g", ranks=ranks, env=TINY)
    assert f"{30 + len(wanted)} read = {30 + len(wanted)} loaded + 0 rejected" in done.stderr
    assert edges(exported(shoal)) == wanted


@pytest.mark.parametrize("ranks", [0, 3])
@pytest.mark.parametrize("flag, amount", [("--rejects=rejects.csv", 1), ("--incremental", 2)])
def test_a_repeated_vertex_does_not_repeat_its_edges(shoal, ranks, flag, amount):
    """Edge 7 is listed at both ends and the others at one. Two edges share the id 9."""
    def dump(amount):
        paid = {"properties": {"amount": int32(amount)}}
        return [{"id": 1, "outE": {"e": [{"id": id, "inV": 2, **paid} for id in (7, 9, 9)]}},
                {"id": 2, "inE": {"e": [{"id": id, "outV": 1, **paid} for id in (7, 8)]}}]

    shoal.ok("import", flag, shoal.write("a.json", lines(dump(1))),
             shoal.write("b.json", lines(dump(2))), ranks=ranks, env=TINY)
    assert edges(exported(shoal)) == [(1, "e", 2, id, {"amount": int32(amount)})
                                      for id in (7, 8, 9, 9)]


@pytest.mark.parametrize("ranks, flag, amount", [(0, "--rejects=rejects.csv", 1),
                                                 (2, "--incremental", 2)])
def test_a_repeated_vertex_does_not_repeat_edges_without_ids(shoal, ranks, flag, amount):
    """Two parallel edges are listed at both ends, one at its source and one at its target."""
    def dump(amount):
        paid = {"properties": {"amount": int32(amount)}}
        return [{"id": 1, "outE": {"e": [{"inV": end, **paid} for end in (2, 2, 3)]}},
                {"id": 2, "inE": {"e": [{"outV": end, **paid} for end in (1, 1, 3)]}}, {"id": 3}]

    shoal.ok("import", flag, shoal.write("a.json", lines(dump(1))),
             shoal.write("b.json", lines(dump(2))), ranks=ranks, env=TINY)
    found = [(source, target, paid) for source, _, target, _, paid in edges(exported(shoal))]
    assert found == [(*ends, {"amount": int32(amount)})
                     for ends in [(1, 2), (1, 2), (1, 3), (3, 2)]]


@pytest.mark.parametrize("ranks, dangling", [(0, "fail"), (3, "skip")])
def test_a_dangling_edge_that_both_ends_list_is_rejected_once(shoal, ranks, dangling):
    """The two bad vertices make all edges dangle but 9. Many share an id, or have none."""
    wanted = [(1, "bad", {"id": 7}), ("two", "bad", {"id": 7}), (1, "worse", {"id": 7}),
              (1, "bad", {"id": 8}), (1, "bad", {}), (1, "bad", {}), ("bad", 1, {"id": 7}),
              ("bad", "two", {}), ("bad", "worse", {}), (1, "two", {"id": 9})]
    dump = [{"id": id, **({"typo": 0} if id in ("bad", "worse") else {}),
             "outE": {"e": [{"inV": to, **edge} for source, to, edge in wanted if source == id]},
             "inE": {"e": [{"outV": source, **edge} for source, to, edge in wanted if to == id]}}
            for id in (1, "two", "bad", "worse")]
    done = shoal.ok("import", "--rejects=rejects.csv", "--dangling", dangling,
                    shoal.write("g.json", lines(dump)), ranks=ranks, env=TINY)
    assert "14 read = 3 loaded + 11 rejected" in done.stderr
    assert [line for line, reason, _ in rejects(shoal) if "unknown vertex" in reason] == [
        1, 1, 1, 1, 1, 2, 3, 3, 3]
    assert edges(exported(shoal)) == [(1, "e", "two", 9, {})]


def relation(body):
    return typed("janusgraph:RelationIdentifier", body)


def test_janusgraph_relation_identifiers_match_in_any_spelling(shoal):
    spellings = [relation({"relationId": "a-1"}), relation({"value": "a-1"}), "a-1",
                 {"relationId": "a-1"}]
    dump = [{"id": 1, "outE": {f"e{i}": [{"id": id, "inV": 2}] for i, id in enumerate(spellings)},
             "properties": {"p": [{"id": spellings[0], "value": True}]}},
            {"id": 2, "inE": {f"e{i}": [{"id": spellings[i - 1], "outV": 1}] for i in range(4)}}]
    shoal.ok("import", shoal.write("g.json", lines(dump)))
    vertices = exported(shoal)
    held = {"relationId": "a-1"}
    assert edges(vertices) == [(1, f"e{i}", 2, id, {})
                               for i, id in enumerate([held, held, "a-1", held])]


@pytest.mark.parametrize("ranks", RANKS)
def test_a_relation_identifier_is_found_by_its_string_and_exported_as_it_came(shoal, ranks):
    def id(*parts):
        return relation({"relationId": "-".join(map(str, parts))})

    dump = [{"id": int64(v), "label": "v",
             "inE": {"e": [{"id": id("e", (v - 1) % 9), "outV": int64((v - 1) % 9)}]},
             "outE": {"e": [{"id": id("e", v), "inV": int64((v + 1) % 9)}]},
             "properties": {"p": [{"id": id("p", v, k), "value": "x"} for k in range(1 + v % 2)]}}
            for v in range(9)]
    shoal.ok("import", shoal.write("g.json", lines(dump)), ranks=ranks, env=TINY)
    assert shoal.ask(['g.E("e-4").inV().id()', 'g.V(4).outE().id()'], ranks=ranks) == [[5], ["e-4"]]
    shoal.ok("run", "-e", 'g.E("e-4").property("w", 1).iterate(); g.E().properties().drop()',
             ranks=ranks)
    assert exported(shoal) == dict(enumerate(dump))


def test_characters_and_instants_can_be_computed_with(shoal):
    dump = [{"id": v,
             "properties": {"grade": typed("gx:Char", grade), "at": typed("gx:Instant", at)}}
            for v, grade, at in [(1, "é", "2024-01-31T12:00:00Z"),
                                 (2, "ß", "2023-05-06T07:08:09.123456789Z")]]
    shoal.ok("import", shoal.write("g.json", lines(dump)))
    assert shoal.ask(['g.V().has("grade", "é").id()', 'g.V().order().by("at").id()',
                      'g.V().has("at", gt(datetime("2024-01-01T00:00:00Z"))).id()']) == [
        [1], [2, 1], [1]]
    shoal.ok("run", "-e", 'g.V(2).property("longer", values("grade").concat("!")).iterate()')
    assert values(exported(shoal)[2]) == {
        "longer": ["ß!"], **{key: [value] for key, value in dump[1]["properties"].items()}}


UUID = "41d2e28a-20a4-4ab0-b379-d810dede3786"
UNCHANGED = [
    True, "", "nul \0 and line\nend", typed("gx:Byte", -128), typed("gx:Int16", 32767),
    int32(-2**31), int64(2**63 - 1), typed("gx:BigInteger", 10**40), typed("g:Float", 0.1),
    double(1e-300), double("NaN"), double("-Infinity"), typed("g:Float", "Infinity"),
    typed("gx:BigDecimal", 1.25), typed("g:UUID", UUID), typed("g:Date", -1),
    typed("g:Timestamp", 1700000000123), typed("gx:OffsetDateTime", "2007-12-03T10:15:30+01:00"),
    typed("g:List", [int32(1), int32(1), None, typed("g:List", [])]), typed("g:Set", ["a"]),
    typed("g:Map", [int32(1), "one", typed("g:List", ["k"]), typed("g:Map", [])]),
    typed("gx:Duration", "PT120H"), typed("gx:Char", '"'), typed("acme:Count", 7),
    typed("janusgraph:Geoshape", {"name": 'a \\" b', "coordinates": [double(23.7), double(1.5)]}),
]
CONVERTED = [
    (2**31 - 1, int32(2**31 - 1)), (2**31, int64(2**31)), (2**63, typed("gx:BigInteger", 2**63)),
    (int32(3.0), int32(3)), (1.0, double(1.0)),
    (int64("9007199254740993"), int64(2**53 + 1)),
    (typed("g:UUID", UUID.upper()), typed("g:UUID", UUID)),
    (typed("g:Set", ["a", "a"]), typed("g:Set", ["a"])),
    (["java.lang.Long", 1], typed("g:List", ["java.lang.Long", int32(1)])),
    ({"@type": "x"}, typed("g:Map", ["@type", "x"])),
]
CLASSED = [
    (["java.lang.Float", 1.5], typed("g:Float", 1.5)), (["java.util.Date", 5], typed("g:Date", 5)),
    (["java.util.HashSet", ["a"]], typed("g:Set", ["a"])),
    (["java.util.Arrays$ArrayList", ["a", "b"]], typed("g:List", ["a", "b"])),
    ({"@class": "java.util.TreeMap", "k": 1}, typed("g:Map", ["k", int32(1)])),
    (["java.time.Duration", "PT1H"], typed("java.time.Duration", "PT1H")),
]


@pytest.mark.parametrize("indent", [None, 2])
def test_values_keep_their_types(shoal, indent):
    pairs = [(each, each) for each in UNCHANGED] + CONVERTED
    dump = [vertex(id, v=given) for id, (given, _) in enumerate(pairs)]
    dump += [{"@class": "java.util.HashMap", **vertex(len(pairs) + id, v=given)}
             for id, (given, _) in enumerate(CLASSED)]
    shoal.ok("import", shoal.write("g.json", lines(dump, indent=indent)))
    vertices = exported(shoal)
    for id, (_, wanted) in enumerate(pairs + CLASSED):
        assert values(vertices[id]) == {"v": [wanted]}


def test_doubles_are_correctly_rounded(shoal):
    draw = random.Random(2)
    texts = [f"{draw.choice(['', '-'])}{draw.randrange(10 ** draw.randint(1, 10))}."
             f"{draw.randrange(10 ** draw.randint(1, 10))}{draw.choice(['', f'e{power}'])}"
             for power in range(-35, 35) for _ in range(50)] + ["9007199254740993.0", "1e23"]
    listed = ",".join(f'{{"@type":"g:Double","@value":{text}}}' for text in texts)
    shoal.ok("import", shoal.write("g.json", f'{{"id":1,"properties":{{"v":[{listed}]}}}}'))
    assert [float(each["@value"]) for each in values(exported(shoal)[1])["v"]] == [
        float(text) for text in texts]


def test_a_null_is_no_value(shoal):
    dump = [{"id": 1, "inE": None, "outE": {"e": [{"id": 5, "inV": 1, "properties": {"w": None}}]},
             "properties": {"a": [{"value": None}], "b": [{"value": None}, {"value": "x"}]}}]
    shoal.ok("import", shoal.write("g.json", lines(dump)))
    vertices = exported(shoal)
    assert values(vertices[1]) == {"b": ["x"]} and edges(vertices) == [(1, "e", 1, 5, {})]


def nested(depth):
    return '{"@type":"g:List","@value":[' * depth + "]}" * depth


def holding(value):
    return f'{{"id":9,"properties":{{"v":[{{"value":{value}}}]}}}}'


def test_collections_may_nest_to_the_limit(shoal):
    shoal.ok("import", shoal.write("g.json", holding(nested(256))))
    shoal.ok("export", "--format", "graphson", "out.json")
    assert nested(256) in (shoal.folder / "out.json").read_text()


# Each is one object with balanced braces, so that it can also be set aside in a wrapped file.
BAD_RECORDS = [
    (holding('{"@type":"g:Int32","@value":3000000000}'),
     'vertex 9, property "v": 3000000000 is out of range for g:Int32'),
    (holding('{"@type":"g:Float","@value":1e39}'), "1e39 is out of range for g:Float"),
    (holding("1e999"), "1e999 is out of range for a double"),
    (holding('{"@type":"g:Int64","@value":1.5}'), "1.5 is not a valid g:Int64"),
    (holding('{"@type":"g:Int64","@value":007}'), "malformed JSON"),
    (holding('1{"@type":"g:Int64","@value":7}'), "malformed JSON"),
    (holding('"a{"@type":"g:Int64","@value":7}"'), "malformed JSON"),
    (holding('{"@type":"g:UUID","@value":"41d2"}'), '"41d2" is not a valid g:UUID'),
    (holding('{"@type":"gx:OffsetDateTime","@value":"2023-02-30T00:00Z"}'), "is not a valid"),
    (holding('{"@type":"g:List","@value":{}}'), "an object is not a valid g:List"),
    (holding('{"@type":"g:Map","@value":[1]}'), "a key without a value"),
    (holding('{"a":1,"a":2}'), "the same key twice"),
    (holding(nested(257)), "nest deeper than 256"),
    (holding("[" * 10000 + "]" * 10000), "nest deeper than 256"),
    (holding('"\\ud83d"'), "half of a surrogate pair (37 bytes into the record"),
    (holding('"\\ud83d\\u0041"'), "half of a surrogate pair"),
    (holding('"\\ude00"'), "half of a surrogate pair"),
    (holding('"\udce9"'), "invalid UTF-8"),
    (holding('"\udcc0\udc80"'), "invalid UTF-8"),
    (holding("-Infinity"), "at `-Infinity}]}}`); JSON has NaN and Infinity only in quotes"),
    (holding("NaN"), "at `NaN}]}}`); JSON has NaN"),
    ('{"id":{"@type":"g:Int32","@value":"x"}}', 'vertex: "x" is not a valid g:Int32'),
    ('{"id":9,}', "malformed JSON"),
    ('{"label":"x"}', 'it has no "id"'),
    ('{"id":1.5}', "an id must be an integer or text"),
    ('{"id":9,"id":8}', '"id" is given twice'),
    ('{"id":9,"label":3}', "a label must be a string"),
    ('{"id":9,"name":"x"}', '"name" is not a key of GraphSON'),
    ('{"id":9,"properties":[]}', '"properties" must be an object'),
    ('{"id":9,"properties":{"v":[{"id":1}]}}', 'it has no "value"'),
    ('{"id":9,"inV":1}', 'edge 9: it has no "outV"'),
]


def encoded(text):
    return text.encode(errors="surrogateescape")


@pytest.mark.parametrize("ranks, wrapped", [(0, False), (3, False), (0, True)])
def test_bad_records_are_set_aside_with_their_line_and_cause(shoal, ranks, wrapped):
    records = ['{"id":1}', *(text for text, _ in BAD_RECORDS), '{"id":2}']
    text = '{"vertices":[' + ",\n".join(records) + "]}" if wrapped else "\n".join(records)
    shoal.ok("import", "--rejects", "rejects.csv", shoal.write("g.json", encoded(text)),
             ranks=ranks, env=TINY)
    found = rejects(shoal)
    assert [line for line, _, _ in found] == list(range(2, len(records)))
    for (_, reason, record), (text, cause) in zip(found, BAD_RECORDS):
        assert cause in reason
        assert record == text or not text.isascii()
    assert sorted(exported(shoal)) == [1, 2]


def test_damaged_lines_are_malformed_exactly_when_python_says_so(shoal):
    draw = random.Random(3)
    whole = lines([*VERTICES, tinker_graph()["@value"]["edges"][0]], ensure_ascii=True).splitlines()
    damaged = ['{"id":0}']
    for _ in range(3000):
        line = draw.choice(whole).replace("\\ud83d\\ude00", "")
        at = draw.randrange(1, len(line) - 1)
        end = min(at + draw.choice([0, 1, 1, 9]), len(line) - 1)
        damaged.append(line[:at] + draw.choice(["", *'{}[]",:\\0-.e@ ']) + line[end:])
    shoal.ok("import", "--rejects", "rejects.csv", shoal.write("g.json", "\n".join(damaged)))

    def is_json(line):
        try:
            return json.loads(line)
        except ValueError:
            return False

    assert [line for line, reason, _ in rejects(shoal) if "JSON" in reason] == [
        number for number, line in enumerate(damaged, 1) if not is_json(line)]


def test_a_bad_edge_is_set_aside_without_its_vertex(shoal):
    bad = '{"id":6,"inV":1,"properties":{"w":{"@type":"gx:Byte","@value":200}}}'
    text = f'{{"id":1,"outE":{{"e":[{{"id":5,"inV":1}},{bad},{{"id":7}}],"f":3}}}}'
    shoal.ok("import", "--rejects", "rejects.csv", shoal.write("g.json", text))
    assert sorted(rejects(shoal)) == [
        (1, 'edge 6, property "w": 200 is out of range for gx:Byte', bad),
        (1, 'edge 7: it has no "inV"', '{"id":7}'),
        (1, 'edge: "outE" must hold arrays, and has a number', "3")]
    assert edges(exported(shoal)) == [(1, "e", 1, 5, {})]


@pytest.mark.parametrize("ranks", [0, 5])
def test_a_cut_last_line_leaves_the_database_as_it_was(shoal, ranks):
    shoal.ok("import", shoal.write("old.json", '{"id":77}'))
    message = shoal.error("import", shoal.write("g.json", lines(VERTICES)[:-9]), ranks=ranks,
                          env=TINY)
    assert message.startswith("g.json:3: ") and "cut short" in message
    assert list(exported(shoal)) == [77]


def test_a_cut_first_line_does_not_take_the_next_with_it(shoal):
    name = shoal.write("g.json", '{"id":1,"outE":\n{"id":2}\n{"id":3}\n')
    shoal.ok("import", "--rejects", "rejects.csv", name)
    assert [line for line, _, _ in rejects(shoal)] == [1] and sorted(exported(shoal)) == [2, 3]


@pytest.mark.parametrize("text, line, cause", [
    ('{"vertices":[\n{"id":1},\n', 3, "cut short"),
    ('{"vertices":[\n{"id":1},\n{"id":', 3, "cut short"),
    ('{"vertices":[\n{"id":1}\n{"id":2}]}', 3, "malformed JSON"),
    ('{"vertices":[\n{\n"id":1,\n"label":x\n}]}', 4, "malformed JSON"),
    ('{"vertices":[\n{"id":1},\n7]}', 3, "must be an object"),
    ('{"vertices":[],\n"links":[{"source":1}]}', 2, 'neither "vertices" nor "edges"'),
    ('{"vertices":{\n"a":{"id":1}}}', 2, "must be arrays"),
    ('{"vertices":[{"id":1}]}\n{"id":2}', 2, 'neither "vertices" nor "edges"'),
    ('{"vertices":[{"id":1}]}\nrubbish', 2, "malformed JSON"),
    ('{"vertices":' + "[" * 10000, 1, "nests too deep"),
    ('{"nodes":[{"id":1}]}', 1, '"nodes" is not a key of GraphSON'),
], ids=range(11))
def test_a_broken_document_names_its_line(shoal, text, line, cause):
    message = shoal.error("import", shoal.write("g.json", text), env=TINY)
    assert message.startswith(f"g.json:{line}: ") and cause in message
