"""Export, then import: nothing is lost but what the format cannot hold, and that is reported."""
import json
import re
import tempfile
from collections import Counter
from datetime import datetime, timedelta

import pytest
from driver import TINY, Shoal
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from loader.random_graphs import (DATES, EPOCH, INTEGERS, REALS, Edge, Graph, Vertex, canonical,
                                  from_graphson, graphs, to_graphson)

BLANKS = " \t\r\n"
ANY_TEXT = ("string", None)  # A value that is held as text, whose spelling other tests pin.


def xml_text(text):
    symbols = re.sub("[\0-\x08\x0b\x0c\x0e-\x1f]", lambda found: chr(0x2400 + ord(found[0])), text)
    return re.sub("[\ufffe\uffff]", "\ufffd", symbols)


def graphml_type(kind):
    return (kind if kind in ("string", "bool", "g:Int64", *REALS)
            else "g:Int32" if kind in INTEGERS else "string")


def graphml_types(elements):
    """The one type that each key is declared with."""
    kinds = {}
    for element in elements:
        for key, values in element.properties.items():
            kinds.setdefault(key, set()).update(graphml_type(kind) for kind, _ in values)
    return {key: min(found) if len(found) == 1 else "g:Int64" if found <= {*INTEGERS}
            else "g:Double" if found <= {*INTEGERS, *REALS} else "string"
            for key, found in kinds.items()}


def held_by_graphml(graph, losses):
    types = {"labelV": graphml_types(graph.vertices), "labelE": graphml_types(graph.edges)}

    def value(declared, kind, content):
        losses["the type of some values"] += kind != declared
        if declared == "string":
            return (kind, xml_text(content)) if kind == declared else ANY_TEXT
        return (declared, content) if kind == declared or declared in INTEGERS else (declared, None)

    def held(properties, reserved):
        losses["the further values of multi-properties"] += sum(
            len(values) - 1 for values in properties.values())
        losses["properties whose key it reserves or cannot spell"] += reserved in properties
        return {xml_text(key): [value(types[reserved][key], *values[0])]
                for key, values in properties.items() if key != reserved}

    def trimmed(label):
        """The import takes white space around a label for indentation."""
        return xml_text(label).strip(BLANKS)

    return Graph(
        [Vertex(xml_text(id), trimmed(label) or "vertex", held(properties, "labelV"))
         for id, label, properties in graph.vertices],
        [Edge(xml_text(id), trimmed(label) or "edge", xml_text(source), xml_text(target),
              held(properties, "labelE")) for id, label, source, target, properties in graph.edges])


def held_by_csv(graph, losses):
    def value(kind, content):
        if kind in ("string", "bool", *INTEGERS, *REALS, *DATES):
            return kind, content
        losses["the type of some values"] += 1
        return ANY_TEXT

    def items(values):
        texts = [place for place, (kind, _) in enumerate(values) if kind == "string"]
        for place in texts[:-1]:
            if (values[place][1] or "").endswith("\\"):
                losses["a backslash at the end of an array's item"] += 1
                values[place] = "string", values[place][1] + " "
        return values

    def held(element):
        named = {key: items([value(*one) for one in values])
                 for key, values in element.properties.items()
                 if key == key.strip(BLANKS) and not key.endswith("\\")}
        losses["properties whose key it reserves or cannot spell"] += sum(
            len(values) for key, values in element.properties.items() if key not in named)
        return element._replace(properties=named)

    # The import trims a cell that could hold several labels.
    vertices = [vertex._replace(label=vertex.label.strip(BLANKS)) if ";" in vertex.label else vertex
                for vertex in graph.vertices]
    return Graph(list(map(held, vertices)), list(map(held, graph.edges)))


def held_by_edges(graph, losses):
    spelled = {vertex.id for vertex in graph.vertices if min(vertex.id) >= " "}
    edges = [edge for edge in graph.edges if {edge.source, edge.target} <= spelled]
    losses["edges at an id that is empty or has a control character"] += (
        len(graph.edges) - len(edges))
    losses["vertices without edges"] += len(graph.vertices) - len(ends_of(graph.edges))
    losses["the ids of edges"] += len(edges)
    return Graph([Vertex(id, "vertex", {}) for id in ends_of(edges)], list(map(weighted, edges)))


def ends_of(edges):
    return {end for edge in edges for end in (edge.source, edge.target)}


def weighted(edge):
    """An edge list has no types, so its weights are compared as numbers of five digits."""
    numbers = (*INTEGERS, *REALS, "gx:BigInteger", "gx:BigDecimal")
    weights = [("weight", f"{float(content) + 0:.5g}")
               for kind, content in edge.properties.get("weight", []) if kind in numbers]
    return Edge("", "edge", edge.source, edge.target, {"weight": weights} if weights else {})


HELD_BY = {"graphml": held_by_graphml, "csv": held_by_csv, "edges": held_by_edges}


def flattened(graph):
    """Ids as they are spelled, dates as text, and under each key a list of values."""
    def value(kind, content):
        if kind in DATES[:2]:
            return DATES[2], (EPOCH + timedelta(milliseconds=content)).isoformat()
        return kind, datetime.fromisoformat(content).isoformat() if kind in DATES else content

    return Graph(
        [Vertex(str(vertex.id[1]), vertex.label,
                {key: [value(*one.value) for one in several]
                 for key, several in vertex.properties.items()}) for vertex in graph.vertices],
        [Edge(str(id[1]), label, str(source[1]), str(target[1]),
              {key: [value(*one)] for key, one in properties.items()})
         for id, label, source, target, properties in graph.edges])


def assert_holds(got, wanted):
    for got_elements, wanted_elements in zip(got, wanted):
        order = {"key": lambda element: (element[:-1], json.dumps(element[-1]))}
        assert len(got_elements) == len(wanted_elements)
        for found, element in zip(sorted(got_elements, **order), sorted(wanted_elements, **order)):
            assert found[:-1] == element[:-1]
            assert found.properties.keys() == element.properties.keys()
            for key, values in element.properties.items():
                left = Counter(found.properties[key])
                left.subtract(one for one in values if one[1] is not None)
                assert min(left.values()) >= 0, (found, element)
                assert sorted(kind for kind, _ in left.elements()) == sorted(
                    kind for kind, content in values if content is None)


def with_crlf(text, format):
    """The file as Windows would have it: only the line ends of its records change."""
    if format != "csv":
        return text.replace(b"\n", b"\r\n")
    spans = text.split(b'"')
    spans[::2] = [span.replace(b"\n", b"\r\n") for span in spans[::2]]
    return b'"'.join(spans)


def check_round_trip(graph, format, path, piece_bytes, writers, readers):
    with tempfile.TemporaryDirectory() as folder:
        shoal = Shoal(folder)
        tiny = {**TINY, "SHOAL_PIECE_BYTES": str(piece_bytes)}
        shoal.ok("import", "--shards", 7, shoal.write("given.json", to_graphson(graph)), env=tiny)
        warnings = shoal.ok("export", "--format", format, path, ranks=writers, env=tiny).stderr
        if path in ("crlf", "crlf/"):
            for file in [*shoal.folder.glob("crlf"), *shoal.folder.glob("crlf/*")]:
                if file.is_file():
                    file.write_bytes(with_crlf(file.read_bytes(), format))
        shoal.ok("import", "--shards", 4, "--format", format, path, db="copy", ranks=readers,
                 env=tiny)
        copy = from_graphson(shoal.ok("export", "--format", "graphson", "-", db="copy").stdout)

    if format == "graphson":
        assert canonical(copy) == canonical(graph)
        assert "warning" not in warnings
        return
    losses = Counter()
    wanted = HELD_BY[format](flattened(graph), losses)
    got = flattened(copy)
    assert_holds(got._replace(edges=list(map(weighted, got.edges))) if format == "edges" else got,
                 wanted)
    reported = dict(re.findall(r"cannot hold ([^:]*): (\d+)", warnings))
    assert {what: int(reported.get(what, 0)) for what in losses} == losses


FORMATS = pytest.mark.parametrize("format", ["graphson", "graphml", "csv", "edges"])
PATHS = st.sampled_from(["crlf", "out", "crlf/", "out.gz", "out.zst/"])
PIECES = st.integers(1, 48)


@FORMATS
@settings(max_examples=12)
@given(graph=graphs(), path=PATHS, piece_bytes=PIECES)
def test_a_file_cut_anywhere_gives_back_what_its_format_holds(format, graph, path, piece_bytes):
    check_round_trip(graph, format, path, piece_bytes, 0, 0)


@FORMATS
@pytest.mark.parametrize("writers, readers, path", [(2, 5, "crlf"), (3, 2, "out.gz/"),
                                                    (5, 3, "out.zst")])
@settings(max_examples=1, phases=[Phase.generate])
@given(graph=graphs().filter(lambda graph: len(graph.vertices) > 3 and len(graph.edges) > 6))
def test_other_ranks_read_back_what_some_ranks_wrote(format, writers, readers, path, graph):
    check_round_trip(graph, format, path, 13, writers, readers)
