"""Requests and responses over WebSocket, in each serialization."""
import json
import struct
import uuid

import pytest
from driver import ROOT, TINY, plain
from graphbinary import read_response, translate
from served import serving

from bench.gremlin_client import (BINARY, GRAPHBINARY, TEXT, bytecode, frame, request, string,
                                  typed)

GRAPH = """
    g.addV("person").property(id, 1).property("name", "ada", "since", 1815).property("age", 36)
     .property(list, "mail", "a@x").property(list, "mail", "a@y").as("a")
     .addV("book").property(id, "notes").property("pages", 320L).as("b")
     .addV("person").property(id, 3).property("name", "bo").as("c")
     .addE("wrote").from("a").to("b").property(id, 7).property("year", 1843)
     .addE("knows").from("a").to("c").addE("read").from("c").to("b").iterate()"""

# Between them, every type that a result can have.
QUESTIONS = [
    'g.inject(1b, -2s, 3, -4L, 1.5f, -2.5d, 0n, 127n, 128n, -128n, -129n, '
    '-123456789012345678901234567890n, 1.50m, -0.001m, NaN, -Infinity, true, null, "é\\n😀", "")',
    'g.inject(datetime("1969-12-31T23:59:58.125-03:30"), datetime("2024-02-29T00:00:00+14:00"), '
    'UUID("00112233-4455-6677-8899-aabbccddeeff"), [1, [2]], {"a"}, [T.id: Direction.OUT], [])',
    'g.V().order().by(T.id)', 'g.E().order().by(T.label)',
    'g.V(1).properties().order().by(T.value)', 'g.E(7).properties()',
    'g.V(1).as("a").outE("wrote").inV().as("b").path()',
    'g.V(1).out("knows").out().tree()', 'g.E(7).elementMap()', 'g.E(7).subgraph("s").cap("s")',
    'g.V(1).out("wrote").in().out("wrote", "read").aggregate("x").cap("x")',
    'g.V().groupCount().by(T.label).unfold().order().by(Column.keys)', 'g.V().has("absent")',
]


def comparable(node):
    """Without what the readers of the tests spell differently."""
    if isinstance(node, list):
        return [comparable(item) for item in node]
    if not isinstance(node, dict):
        return node
    if node.get("@type") == "gx:BigDecimal":
        return "decimal", float(node["@value"])
    if node.get("@type") == "tinker:graph":
        return {part: sorted(str(each["@value"]["id"]) for each in items)
                for part, items in node["@value"].items()}
    if node.get("@type") == "gx:OffsetDateTime":
        return "date", node["@value"].replace(".125000", ".125")
    return {key: comparable(value) for key, value in node.items()}


def ask_in_json(client, media_type, gremlin, opcode=BINARY, **arguments):
    id = str(uuid.uuid4())
    message = json.dumps({"requestId": id, "op": "eval" if isinstance(gremlin, str) else "bytecode",
                          "processor": "", "args": {"gremlin": gremlin, **arguments}}).encode()
    prefix = b"" if opcode == TEXT else bytes([len(media_type)]) + media_type.encode()
    client.send(prefix + message, opcode)
    response = json.loads(client.receive())
    assert response["requestId"] == id
    return response


@pytest.mark.parametrize("ranks", [0, 3])
def test_each_serialization_gives_what_a_batch_job_prints(shoal, ranks):
    shoal.ask([GRAPH])
    printed = [comparable(reply["result"]) for reply in shoal.replies(QUESTIONS)]
    with serving(shoal, ranks=ranks, env=TINY) as server:
        client = server.connect()
        for question, expected in zip(QUESTIONS, printed):
            bare = client.submit(question, materializeProperties="tokens")["results"]
            assert comparable(bare) == expected, question
            response = ask_in_json(client, "application/vnd.gremlin-v3.0+json", question)
            assert response["status"]["code"] == (200 if expected else 204)
            whole = (response["result"]["data"] or {"@value": []})["@value"]
            assert comparable(client.submit(question)["results"]) == comparable(whole), question
            traversers = client.submit(translate(question))["results"]
            assert comparable([each["@value"]["value"] for each in traversers]) == comparable(whole)


@pytest.mark.parametrize("ranks", [0, 2, 5])
def test_elements_carry_their_properties_wherever_they_stand(shoal, ranks):
    shoal.ask([GRAPH])

    def values(element):
        return {key: [plain(each["@value"]["value"]) for each in
                      (held if isinstance(held, list) else [held])]
                for key, held in element["@value"].get("properties", {}).items()}

    ada = {"name": ["ada"], "age": [36], "mail": ["a@x", "a@y"]}
    with serving(shoal, ranks=ranks) as server:
        client = server.connect()
        [path] = client.submit('g.V(1).outE("wrote").inV().path()')["results"]
        assert list(map(values, path["@value"]["objects"]["@value"])) == [
            ada, {"year": [1843]}, {"pages": [320]}]
        [folded] = client.submit('g.V(3).in().fold()')["results"]
        [vertex] = folded["@value"]
        assert values(vertex) == ada
        [name] = vertex["@value"]["properties"]["name"]
        assert plain(name["@value"]["properties"]) == {"since": 1815}
        assert 0 <= plain(name["@value"]["id"]) < 2**53
        assert client.ask('g.V(1).properties("name").id()') == [plain(name["@value"]["id"])]

        for script, expected in {
                "g.V(1).next()": ada, "v = g.V(1).next(); v": ada, "g.V(3).in().toList()[0]": ada,
                'g.with("materializeProperties", "tokens").V(1)': {},
                "g.withStrategies(ReferenceElementStrategy).V(1)": {},
                'g.addV().property("new", 1)': {"new": [1]},
                'g.V(3).property("age", 5).sideEffect(properties("name").drop())': {"age": [5]},
        }.items():
            assert list(map(values, client.submit(script)["results"])) == [expected], script


def test_a_list_may_be_the_only_member_of_within_and_a_property_is_refused(shoal):
    with serving(shoal) as server:
        client = server.connect()
        for name, expected in [("within", [[1, 2]]), ("without", [1])]:
            rows = client.ask(translate(f"g.inject(1, [1, 2]).is({name}([[1, 2]]))"))
            assert [row["value"] for row in rows] == expected
        held = b"\x0f\0" + string("key") + typed(1) + typed(None)
        client.refuses(499, "cannot hold a property", bytecode([["E"], ["is", held]]))
        client.refuses(499, "cannot hold a property", "x", bindings={"x": held})


def test_scripts_bindings_batches_and_bulks(shoal):
    shoal.ask([GRAPH])
    with serving(shoal) as server:
        client = server.connect()
        assert client.ask('g.V(x).values(keys)', bindings={"x": 1, "keys": "age"}) == [36]
        assert client.ask("x = 2; g.inject(0); x * n", bindings={"n": 21}) == [42]
        client.refuses(597, "no variable has that name", "x")
        assert client.ask('g.inject(t)', bindings={"t": '"); g.V().drop(); ("'}) == [
            '"); g.V().drop(); ("']
        assert client.ask("g.V(1).values('mail').fold().next()") == ["a@x", "a@y"]
        assert client.ask("g.V(1).valueMap('age').next()") == [{"age": [36]}]
        assert client.ask("''") == [""] and client.ask("") == client.ask("x = 1;[]") == []
        assert client.ask('algo(degree).params({order: "asc", direction: "out", limit: 1})') == [
            {"_id": "notes", "degree_centrality": 0}]

        client.send(request("g.inject(1..10).unfold()", {"batchSize": 4}))
        assert [(each["code"], len(each["results"])) for each in client.responses()] == [
            (206, 4), (206, 4), (200, 2)]
        many = "g.V(1).repeat(__.both()).times(50).hasId(1).id()"
        [traverser] = client.ask(translate(many))
        assert traverser == {"bulk": (2**50 + 2) // 3, "value": 1}
        assert client.ask(many.replace("50", "12")) == [1] * ((2**12 + 2) // 3)
        assert client.ask("g.inject(x)", bindings={"x": "y" * 3_000_000}) == ["y" * 3_000_000]

        blobs = [b"\x25\0" + struct.pack(">i", 2) + b"\0\xff",
                 b"\x81\0" + struct.pack(">qi", -93785, 500_000_000)]
        assert client.ask("g.inject(x).unfold()", bindings={"x": blobs}) == [
            "AP8=", [-93785, 500_000_000]]
        assert "agee" in plain(client.submit('g.V().has("agee")')["attributes"]["warnings"])[0]

        client.send(request("g.V(1).outE('wrote')", media_type=GRAPHBINARY + "-stringd"))
        assert client.answer()["results"] == ["e[7][1-wrote->notes]"]
        whole = request("g.inject(5)")
        client.socket.sendall(frame(whole[:9], is_last=False) + frame(whole[9:], opcode=0))
        assert plain(client.answer()["results"]) == [5]

        old = ask_in_json(client, "application/vnd.gremlin-v2.0+json", "g.V(1).valueMap('age')")
        assert old["result"]["data"] == [{"age": [{"@type": "g:Int32", "@value": 36}]}]
        assert plain(ask_in_json(client, "", "g.inject(6)", TEXT)["result"]["data"]) == [6]


def test_each_mistake_has_its_status_and_harms_nothing(shoal):
    shoal.ask([GRAPH])
    deep = bytecode([["identity"]])
    for _ in range(300):
        deep = bytecode([["not", deep]])
    with serving(shoal, "--max-message", "64K") as server:
        client = server.connect()
        client.refuses(597, 'line 2, column 7: there is no step "ou"', "g.addV()\ng.V().ou()")
        client.refuses(500, 'g.V("a").ou()\n', bytecode([["V", "a"], ["ou"]]))
        client.refuses(500, "lambdas cannot be run", bytecode([["V"], [
            "map", b"\x1d\0" + string("gremlin-groovy") + string("it") + bytes(4)]]))
        client.refuses(595, "no luck", 'g.addV().fail("no luck")')
        client.refuses(498, "not a name", bytecode([["V().drop"]]))
        client.refuses(498, "nested more than 200 deep", deep)
        client.refuses(498, "not UTF-8", bytecode([["V", b"\x03\0\0\0\0\x01\xff"]]))
        client.refuses(498, "ends too soon", bytecode([["V", b"\x09\0\x7f\xff\xff\xff"]]))
        client.refuses(498, 'no op "gather"', "g.V()", op="gather")
        client.refuses(499, '"gremlin" must be', None, op="eval")
        client.refuses(499, '"batchSize" must be', "g.V()", batchSize=-1)
        client.refuses(499, '"language" must be', "g.V()", language="sparql")
        client.refuses(499, 'no traversal source "h"; the server has g', "g.V()",
                       aliases={"g": "h"})
        client.refuses(499, "not traversals", "g.V().map(x)", bindings={"x": bytecode([["drop"]])})
        client.refuses(597, "cannot be called", "g.V()", bindings={"a b": 1})

        large = request("g.inject(x)", {"bindings": {"x": "y" * 200_000}})
        client.send(large)
        answer = client.answer()
        assert (answer["code"], answer["id"]) == (499, large[34:50])
        assert "65536 bytes of --max-message" in answer["message"]
        for message in (b"", b"\x05hello", b"\x03abcdef", b"{", b'{"requestId": 5}'):
            client.send(message)
            assert json.loads(client.receive())["status"]["code"] == 498
        whole = request(bytecode([["V", 1, typed([1.5])]]))
        for length in range(34, len(whole)):
            client.send(whole[:length])
            assert read_response(client.receive())["code"] == 498
        assert client.ask("g.V().count()") == [3]


def test_several_databases_are_several_sources(shoal):
    shoal.ok("import", ROOT / "examples" / "ports.csv", db="ports")
    with serving(shoal, "--db", "new=fresh", db="harbours=ports") as server:
        client = server.connect()
        assert client.ask("harbours.V().count()", aliases={"g": "g"}) == [12]
        assert client.ask("h.addV(); h.V().count()", aliases={"h": "new"}) == [1]
        assert client.ask(bytecode([["V"], ["count"]]), aliases={"g": "harbours"})[0]["value"] == 12
        assert client.ask("show().graph()", aliases={"g": "new"})[0]["count"] == 1
        client.refuses(499, "the server has harbours, new", "g.V()")
        client.refuses(499, "not both new and harbours", "new.V(); harbours.V()")
        client.ask("s = harbours;[]", session="one")
        assert client.ask("s.V().count()", session="one") == [12]
        client.refuses(499, "not both", "new.V()", session="one")
    assert "one database" in shoal.error("serve", "--db", "b=./ports", "--listen", "0",
                                         db="a=ports", status=2)
    assert "two databases would be called g" in shoal.error("serve", "--db", "other", status=2)
