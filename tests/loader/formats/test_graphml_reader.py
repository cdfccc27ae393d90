import gzip
import re

import networkx
import pytest
from driver import RANKS, TINY
from dumps import double, edges, exported, int32, int64, rejects, typed, values

NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
SAMPLE = f"""<graphml xmlns="{NAMESPACE}" xmlns:y="http://www.yworks.com/xml/graphml">
  <key id="d0" for="node" attr.name="labelV" attr.type="string"><default>thing</default></key>
  <key id="d1" for="edge" attr.name="labelE" attr.type="string"/>
  <key id="d2" for="node" attr.name="name"><desc>ignored</desc></key>
  <key id="n" for="node" attr.name="age" attr.type="int"><default>18</default></key>
  <key id="n" for="edge" attr.name="weight" attr.type="double"/>
  <key id="d3" attr.name="ok" attr.type="Boolean"/>
  <key id="d4" for="node" yfiles.type="nodegraphics"/>
  <key id="d5" for="graph" attr.name="title"><default>not a property</default></key>
  <graph edgedefault="undirected">
    <data key="d5">a graph</data>
    <edge id="e" source="a" target="g::b"><data key="d1">knows</data><data key="n">.5</data></edge>
    <edge id="e" source="a" target="g" label="in"><data key="d3">1</data></edge>
    <node id="a">
      <data key="d0">person</data>
      <data key="d2"> Zoë &amp; <![CDATA[<co.>]]>&#x1F600;</data>
      <data key="n">
        29
      </data>
      <data key="d4"><y:ShapeNode><y:NodeLabel>A</y:NodeLabel><node id="no"/></y:ShapeNode></data>
      <y:node id="nor"/>
      <port name="p"><data key="d2">a port</data></port>
    </node>
    <node id="g">
      <data key="d2">one</data>
      <graph><node id="g::b"><data key="n"/><data key="d2"/><data key="new">7</data></node></graph>
      <data key="d2">two</data><data key="d3">FALSE</data>
    </node>
  </graph>
</graphml>
"""


def check_sample(vertices):
    assert {id: (one["label"], values(one)) for id, one in vertices.items()} == {
        "a": ("person", {"name": [" Zoë & <co.>😀"], "age": [int32(29)], "label": ["A"]}),
        "g": ("thing", {"name": ["one", "two"], "ok": [False], "age": [int32(18)]}),
        "g::b": ("thing", {"name": [""], "new": ["7"], "age": [int32(18)]})}
    assert edges(vertices) == [("a", "in", "g", "e", {"ok": True}),
                               ("a", "knows", "g::b", "e", {"weight": double(0.5)})]


def declared(encoding, text=SAMPLE):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{text}'


def document(body, keys="", prologue=""):
    return f"{prologue}<graphml>{keys}<graph>\n{body}</graph></graphml>"


SAVINGS = {
    "no namespace": SAMPLE.replace(f'xmlns="{NAMESPACE}"', ""),
    "a prefix": re.sub(r"<(/?)(\w+[ >])", r"<\1g:\2", SAMPLE).replace("xmlns=", "xmlns:g="),
    "windows": "\ufeff\r\n" + declared("UTF-8").replace("\n", "\r\n"),
    "latin-1": declared("ISO-8859-1").encode("latin-1"),
    "keys last": re.sub(r"(?s)(  <key.*?)(  <graph .*</graph>\n)", r"\2\1", SAMPLE),
    "utf-16": declared("UTF-16").encode("utf-16"),
    "a doctype": '<!DOCTYPE graphml SYSTEM "absent.dtd" [<!ENTITY who "Zoë">]>'
                 + SAMPLE.replace("Zoë", "&who;"),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_to_save_gives_the_same_graph(shoal, saving):
    shoal.ok("import", shoal.write("drawing", SAVINGS[saving]), env={"SHOAL_PIECE_BYTES": "1"})
    check_sample(exported(shoal))


@pytest.mark.parametrize("ranks", RANKS)
def test_files_of_networkx_are_the_same_on_any_ranks(shoal, ranks):
    graph = networkx.MultiDiGraph(networkx.gnm_random_graph(30, 90, seed=1, directed=True))
    graph.add_edges_from([(0, 0), (0, 1), (0, 1)])
    for node, data in graph.nodes(data=True):
        data.update(big=node << 40, name=f"<{node}>", odd=node % 2 == 1)
    for source, target, data in graph.edges(data=True):
        data["weight"] = source / (target + 1)
    networkx.write_graphml(graph, shoal.folder / "g.graphml")
    shoal.ok("import", "g.graphml", shoal.write("sample.xml", SAMPLE), ranks=ranks, env=TINY)

    vertices = exported(shoal)
    check_sample({id: vertices.pop(id) for id in ("a", "g", "g::b")})
    assert {id: values(one) for id, one in vertices.items()} == {
        str(node): {"big": [int64(data["big"])], "name": [data["name"]], "odd": [data["odd"]]}
        for node, data in graph.nodes(data=True)}
    assert sorted((s, t, id, data["weight"]["@value"]) for s, _, t, id, data in edges(vertices)) \
        == sorted((str(s), str(t), str(id), weight)
                  for s, t, id, weight in graph.edges(keys=True, data="weight"))


@pytest.mark.parametrize("encoding, name", [("windows-1252", "€ë"), ("KOI8-R", "Жук"),
                                            ("Shift_JIS", "日本語")])
def test_a_declared_encoding_is_used(shoal, encoding, name):
    text = declared(encoding, document(f'<node id="{name}"/>'))
    shoal.ok("import", shoal.write("g.xml", text.encode(encoding)))
    assert list(exported(shoal)) == [name]


def test_the_encoding_flag_overrules_the_declaration(shoal):
    text = declared("ISO-8859-1", document('<node id="€"/>'))
    shoal.ok("import", "--encoding", "cp1252", shoal.write("g.xml", text.encode("cp1252")))
    assert list(exported(shoal)) == ["€"]


def test_edges_without_ids_or_labels_get_them(shoal):
    body = '<node id="1"/>' + '<edge source="1" target="1"/>' * 2
    shoal.ok("import", shoal.write("g.xml", document(body)))
    first, second = edges(exported(shoal))
    assert first[:3] == second[:3] == ("1", "edge", "1") and first[3] != second[3]


NUMBERS = [
    ("int", "7", int32(7)), ("int", "5000000000", int64(5000000000)),
    ("int", str(2 ** 64 - 1), typed("gx:BigInteger", 2 ** 64 - 1)),
    ("float", "0.4", typed("g:Float", 0.4)),
    ("float", "1.2345678E-5", typed("g:Float", 1.2345678e-5)),
    ("float", "16777217", double(16777217.0)),
    ("float", "59.913868812345", double(59.913868812345)),
    ("float", "1e300", double(1e300)), ("float", "1e-60", double(1e-60)),
    ("d0", "0.4", double(0.4))]


def test_a_number_gets_a_wider_type_rather_than_lose_digits(shoal):
    keys = ('<key id="int" attr.type="int"/><key id="float" attr.type="float"/>'
            '<key id="d0" attr.type="float"/>')
    body = "".join(f'<node id="{i}"><data key="{key}">{text}</data></node>'
                   for i, (key, text, _) in enumerate(NUMBERS))
    shoal.ok("import", shoal.write("g.xml", document(body, keys)))
    assert {id: values(one) for id, one in exported(shoal).items()} == {
        str(i): {key: [value]} for i, (key, _, value) in enumerate(NUMBERS)}


def with_late_key(first, key):
    """Longer than the head of a file."""
    return (f'<graphml><key id="early"/><graph>{first}<node id="a"><data key="k">1</data></node>'
            f'<!--{"x" * 1_100_000}--></graph>\n{key}</graphml>')


def test_a_key_at_the_end_of_a_long_file_is_found(shoal):
    key = '<key id="k" attr.name="n" attr.type="long"><default>2</default></key>'
    text = with_late_key("", key)
    shoal.ok("import", shoal.write("g.gz", gzip.compress(text.encode())), ranks=2)
    assert values(exported(shoal)["a"]) == {"n": [int64(1)]}
    assert "not a pipe" in shoal.error("import", "-", stdin=text, db="other")
    name = shoal.write("g.xml", with_late_key('<node id="b"/>', key))
    assert shoal.error("import", name, db="other").startswith("g.xml:2: this <default> comes after")


def test_apoc_gives_labels(shoal):
    body = """<node id="a" labels=":A:`B c`"><data key="labels">:A:`B c`</data></node>
        <node id="b" labels=":B"><data key="TYPE">:B</data><data key="label">Bo</data></node>
        <node id="c"><data key="labels">:C</data><data key="x">1</data></node>
        <node id="d"><data key="labels">red</data></node>
        <edge id="e" source="a" target="b" label="R"><data key="label">R</data></edge>"""
    shoal.ok("import", shoal.write("g.xml", document(body)))
    vertices = exported(shoal)
    assert {id: (one["label"], values(one)) for id, one in vertices.items()} == {
        "a": ("A::B c", {}), "b": ("B", {"label": ["Bo"]}), "c": ("C", {"x": ["1"]}),
        "d": ("vertex", {"labels": ["red"]})}
    assert edges(vertices) == [("a", "R", "b", "e", {})]


def test_the_first_caption_of_yed_is_the_property_label(shoal):
    def drawn(markup):
        return f'<data key="y"><y:A xmlns:y="http://www.yworks.com/xml">{markup}</y:A></data>'

    captions = """<y:NodeLabel/><y:NodeLabel>R &amp; D<y:LabelModel>no</y:LabelModel>
        </y:NodeLabel><y:NodeLabel>second</y:NodeLabel>"""
    body = f"""<node id="a">{drawn(captions)}
          <graph><node id="b">{drawn('<y:Label Text="Live"/>')}</node></graph></node>
        <node id="c">{drawn(captions)}<data key="label">own</data></node>
        <node id="d">{drawn("")}</node>
        <edge id="e" source="a" target="c">{drawn("<y:EdgeLabel>sends</y:EdgeLabel>")}</edge>"""
    shoal.ok("import", shoal.write("g.xml", document(body, '<key id="y" yfiles.type="graphics"/>')))
    vertices = exported(shoal)
    assert {id: values(one) for id, one in vertices.items()} == {
        "a": {"label": ["R & D"]}, "b": {"label": ["Live"]}, "c": {"label": ["own"]}, "d": {}}
    assert edges(vertices) == [("a", "edge", "c", "e", {"label": "sends"})]


def test_bad_elements_are_set_aside_with_their_line_and_cause(shoal):
    keys = "".join(f'<key id="{name}" attr.type="{name}"/>' for name in ("int", "boolean", "float"))
    bad = {
        '<node id="x"><data key="int">3.5</data></node>':
            'node "x": property "int": "3.5" is not a valid int',
        '<node id="y"><data key="float">1,5</data></node>': '"1,5" is not a valid float',
        '<node id="z"><data key="boolean">maybe</data></node>': '"maybe" is not a valid bool',
        '<node id="w"><data>1</data></node>': "a <data> has no key",
        "<node/>": "it has no id",
        '<edge source="a"/>': "it has no target",
        '<edge source="a" target="nobody"/>': "nobody",
        '<hyperedge><endpoint node="a"/></hyperedge>': "hyperedge",
    }
    body = "\n".join([*bad, '<node id="a"><data key="float">-INF</data></node>'])
    name = shoal.write("g.xml", document(body, keys, prologue="\n\n"))
    assert shoal.error("import", name, ranks=2) == f"g.xml:4: {next(iter(bad.values()))}"

    shoal.ok("import", "--rejects", "rejects.csv", name)
    found = rejects(shoal)
    assert [line for line, _, _ in found] == list(range(4, 4 + len(bad)))
    assert all(cause in reason for (_, reason, _), cause in zip(found, bad.values()))
    assert [values(one) for one in exported(shoal).values()] == [
        {"float": [typed("g:Float", "-Infinity")]}]


def using(entity, definitions):
    return document(f'<node id="a"><data key="k">&{entity};</data></node>',
                    prologue=f"<!DOCTYPE graphml {definitions}>")


DOUBLINGS = "".join(f'<!ENTITY e{i + 1} "&e{i};&e{i};">' for i in range(40))
BROKEN = {
    "cut": (document('<node id="a"/>\n')[:-12], 3, "cut short"),
    "mismatched": (document('<node id="a">\n</edge>'), 3, "mismatched tag"),
    "ampersand": (document('<node id="R & D"/>'), 2, "&amp;"),
    "not utf-8": (document('<node id="ë"/>').encode("latin-1"), 2, "--encoding"),
    "unknown encoding": (declared("klingon"), 1, "--encoding"),
    "other xml": ('<?xml version="1.0"?>\n<gexf/>', 2, "not GraphML: it begins with <gexf>"),
    "deep": (document("<a>" * 10000), 2, "deeper than 256"),
    "two keys": (document("", '<key id="k"/><key id="k" attr.type="int"/>'), 1, "twice"),
    "bad default": (document("", '<key id="k" attr.type="int"><default>x</default></key>'), 1,
                    '"x" is not a valid int'),
    "locator": (document("<locator/>"), 2, "another file"),
    "external entity": (using("x", '[<!ENTITY x SYSTEM "other.txt">]'), 2, "external entities"),
    "external dtd": (using("x", 'SYSTEM "other.txt"'), 2, "external entities"),
    "doubling entities": (using("e40", f'[<!ENTITY e0 "ha">{DOUBLINGS}]'), 2, "times as long"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_file_names_its_line_even_with_rejects(shoal, fault):
    text, line, cause = BROKEN[fault]
    shoal.write("other.txt", "text of another file")
    message = shoal.error("import", "--rejects", "rejects.csv", shoal.write("g.xml", text))
    assert message.startswith(f"g.xml:{line}: ") and cause in message
