"""Reads GraphBinary into the GraphSON 3 that says the same, and writes Gremlin as bytecode."""
import base64
import io
import json
import re
import struct
import uuid
from datetime import datetime, timedelta, timezone
from decimal import Decimal

from bench.gremlin_client import bytecode, counted, string, typed

FIXED = {0x01: ("g:Int32", ">i"), 0x02: ("g:Int64", ">q"), 0x07: ("g:Double", ">d"),
         0x08: ("g:Float", ">f"), 0x24: ("gx:Byte", ">b"), 0x26: ("gx:Int16", ">h")}
ENUMS = {"Barrier": 0x13, "Cardinality": 0x16, "Column": 0x17, "Direction": 0x18, "Operator": 0x19,
         "Order": 0x1a, "Pick": 0x1b, "Pop": 0x1c, "Scope": 0x1f, "T": 0x20, "Merge": 0x2e,
         "DT": 0x2f, "GType": 0x30}


def wrap(kind, body):
    return {"@type": kind, "@value": body}


class Reader:
    def __init__(self, data):
        self.data = io.BytesIO(data)

    def number(self, layout=">i"):
        return struct.unpack(layout, self.data.read(struct.calcsize(layout)))[0]

    def text(self):
        return self.data.read(self.number()).decode()

    def several(self, read):
        return [read() for _ in range(self.number())]

    def pairs(self, read):
        return [item for pair in self.several(lambda: (self.value(), read())) for item in pair]

    def big(self):
        return int.from_bytes(self.data.read(self.number()), "big", signed=True)

    def real(self, kind, layout):
        number = self.number(layout)
        if kind == "g:Float":  # The shortest digits that read back the same.
            number = next(short for digits in range(1, 10) if struct.pack(
                ">f", short := float(f"{number:.{digits}g}")) == struct.pack(">f", number))
        spelled = json.dumps(number)
        return wrap(kind, spelled if spelled[-1] in "Ny" else number)

    def decimal(self):
        scale = self.number()
        return wrap("gx:BigDecimal", str(Decimal(f"{self.big()}E{-scale}")))

    def moment(self):
        day = datetime(self.number(), self.number(">b"), self.number(">b"))
        moment = day + timedelta(microseconds=self.number(">q") // 1000)
        zone = timezone(timedelta(seconds=self.number()))
        return wrap("gx:OffsetDateTime", moment.replace(tzinfo=zone).isoformat())

    def tree(self):
        return wrap("g:Tree", self.several(lambda: {"key": self.value(), "value": self.tree()}))

    def property(self):
        body = {"key": self.text(), "value": self.value()}
        assert self.value() is None
        return wrap("g:Property", body)

    def properties(self, in_graph):
        return self.several(self.value) if in_graph else self.value()["@value"]

    def vertex_property(self, in_graph=False):
        body = {"id": self.value(), "label": self.text(), "value": self.value()}
        assert self.value() is None
        for meta in self.properties(in_graph):
            body.setdefault("properties", {})[meta["@value"]["key"]] = meta["@value"]["value"]
        return wrap("g:VertexProperty", body)

    def vertex(self, in_graph=False):
        body = {"id": self.value(), "label": self.text()}
        listed = (self.several(lambda: self.vertex_property(True)) if in_graph
                  else self.properties(False))
        for each in listed:
            body.setdefault("properties", {}).setdefault(each["@value"]["label"], []).append(each)
        return wrap("g:Vertex", body)

    def edge(self, in_graph=False):
        body = {"id": self.value(), "label": self.text()}
        for end in ("inV", "outV"):
            body[end], body[end + "Label"] = self.value(), self.value() if in_graph else self.text()
        assert self.value() is None
        for each in self.properties(in_graph):
            body.setdefault("properties", {})[each["@value"]["key"]] = each
        return wrap("g:Edge", body)

    def value(self):
        code, is_null = self.data.read(2)
        if is_null:
            return None
        if code in FIXED:
            return self.real(*FIXED[code])
        for family, number in ENUMS.items():
            if code == number:
                return wrap(f"g:{family}", self.value())
        return {
            0x03: self.text, 0x0d: self.edge, 0x0f: self.property, 0x11: self.vertex,
            0x12: self.vertex_property, 0x22: self.decimal, 0x2b: self.tree, 0x88: self.moment,
            0x09: lambda: wrap("g:List", self.several(self.value)),
            0x0a: lambda: wrap("g:Map", self.pairs(self.value)),
            0x0b: lambda: wrap("g:Set", self.several(self.value)),
            0x0c: lambda: wrap("g:UUID", str(uuid.UUID(bytes=self.data.read(16)))),
            0x0e: lambda: wrap("g:Path", {"labels": self.value(), "objects": self.value()}),
            0x10: lambda: wrap("tinker:graph", {"vertices": self.several(lambda: self.vertex(True)),
                                                "edges": self.several(lambda: self.edge(True))}),
            0x21: lambda: wrap("g:Traverser", {"bulk": self.number(">q"), "value": self.value()}),
            0x23: lambda: wrap("gx:BigInteger", self.big()),
            0x25: lambda: wrap("gx:ByteBuffer",
                               base64.b64encode(self.data.read(self.number())).decode()),
            0x27: lambda: self.number(">?"),
            0x2a: lambda: wrap("g:BulkSet", self.pairs(lambda: wrap("g:Int64", self.number(">q")))),
            0x81: lambda: wrap("gx:Duration", [self.number(">q"), self.number()]),
        }[code]()


def read_response(data):
    reader = Reader(data)
    assert reader.number(">B") == 0x81
    response = {"id": None if reader.number(">?") else reader.data.read(16),
                "code": reader.number(), "message": None if reader.number(">?") else reader.text()}
    attributes = reader.pairs(reader.value)
    assert reader.pairs(reader.value) == []
    results = reader.value()
    assert reader.data.read() == b""
    return {**response, "attributes": dict(zip(attributes[::2], attributes[1::2])),
            "results": results["@value"] if results else []}


class NeedsScript(Exception):
    """A driver would not send this as it is written."""


TOKEN = re.compile(r"""\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[-+]?Infinity|
                       [-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?[a-zA-Z]?|\w+|\S)""", re.X)
SUFFIXES = {"b": 0x24, "s": 0x26, "i": 0x01, "l": 0x02, "f": 0x08, "d": 0x07}
SOURCES = {"with", "withBulk", "withPath", "withSack", "withSideEffect", "withStrategies",
           "withoutStrategies"}
FAMILIES = {name: family for family, names in {
    "Order": "asc desc shuffle", "Scope": "local global", "Merge": "onCreate onMatch",
    "Operator": "sum minus mult div min max assign addAll", "T": "id label",
    "Column": "keys values", "Pop": "first last all mixed"}.items() for name in names.split()}
LITERALS = {"datetime", "DateTime", "UUID"}
PREDICATES = {"eq", "neq", "lt", "lte", "gt", "gte", "between", "inside", "outside", "within",
              "without"}


def big(number):
    size = number.bit_length() // 8 + 1
    return struct.pack(">i", size) + number.to_bytes(size, "big", signed=True)


def number_of(token):
    digits, suffix = (token[:-1], token[-1].lower()) if token[-1].isalpha() else (token, "")
    if suffix in SUFFIXES:
        convert = float if suffix in "fd" else int
        return bytes([SUFFIXES[suffix], 0]) + struct.pack(FIXED[SUFFIXES[suffix]][1],
                                                          convert(digits))
    if suffix == "m":
        sign, figures, exponent = Decimal(digits).as_tuple()
        return b"\x22\0" + struct.pack(">i", -exponent) + big(int(Decimal((sign, figures, 0))))
    if not re.fullmatch(r"[-+]?\d+", digits):
        return float(digits)
    return b"\x23\0" + big(int(digits)) if suffix or abs(int(digits)) >= 2**63 else int(digits)


def moment_of(text):
    moment = datetime.fromisoformat(text)
    seconds = moment.hour * 3600 + moment.minute * 60 + moment.second
    return b"\x88\0" + struct.pack(">ibbqi", moment.year, moment.month, moment.day,
                                   seconds * 10**9 + moment.microsecond * 1000,
                                   (moment.utcoffset() or timedelta()) // timedelta(seconds=1))


class Translator:
    """Does to the text of a traversal what a driver does to its calls."""

    def __init__(self, text):
        self.tokens = TOKEN.findall(text)[::-1]

    def take(self, token):
        found = self.tokens[-1:] == [token]
        if found:
            self.tokens.pop()
        return found

    def items(self, closer):
        items, is_map = [], self.take(":")
        while not self.take(closer):
            is_key = self.tokens[-2:-1] == [":"] and self.tokens[-1].isidentifier()
            items.append(self.tokens.pop() if is_key else self.value())
            is_map |= self.take(":")
            self.take(",")
        return items, is_map

    def links(self):
        links = []
        while not links or self.take("."):
            name = self.tokens.pop()
            links.append((name, self.items(")")[0] if self.take("(") else None))
        return links

    def value(self):
        token = self.tokens[-1]
        if self.take("[") or self.take("{"):
            items, is_map = self.items("]" if token == "[" else "}")
            return (struct.pack(">BBi", 0x0a, 0, len(items) // 2) + counted(items)[4:] if is_map
                    else items if token == "[" else b"\x0b\0" + counted(items))
        if token[0] in "\"'":
            return json.loads('"%s"' % self.tokens.pop()[1:-1].replace("\\'", "'"), strict=False)
        if token in ("true", "false", "null", "NaN") or token.endswith("Infinity"):
            return json.loads(self.tokens.pop().lstrip("+"))
        if re.match(r"[-+]?\d", token):
            return number_of(self.tokens.pop())
        self.take("new")
        return self.chain(self.links())

    def chain(self, links):
        (head, arguments), rest = links[0], links[1:]
        if head == "__":
            return bytecode([[name, *given] for name, given in rest])
        if head in ("P", "TextP"):
            code, result = b"\x1e\0" if head == "P" else b"\x28\0", None
            for name, given in rest:
                only = typed(given[0]) if len(given) == 1 else b""
                if name in ("within", "without") and only.startswith((b"\x09", b"\x0b")):
                    result = code + string(name) + only[2:]  # The members of the collection
                    continue
                result = (b"\x1e\0" + string("not" if name == "negate" else name)
                          + counted([result, *given]) if result
                          else code + string(name) + counted(given))
            return result
        if head in ENUMS and len(rest) == 1:
            (name, given), = rest
            name = {"from": "OUT", "to": "IN"}.get(name, name)
            member = bytes([ENUMS[head], 0]) + typed(name)
            return (bytecode([], [["CardinalityValueTraversal", member, *given]]) if given
                    else member)
        if head.endswith("Strategy"):
            options = arguments or []
            return (b"\x29\0" + string(f"org.apache.tinkerpop.{head}")
                    + struct.pack(">i", len(options) // 2) + counted(options)[4:])
        if head in LITERALS and arguments:
            return (b"\x0c\0" + uuid.UUID(arguments[0]).bytes if head == "UUID"
                    else moment_of(arguments[0]))
        if arguments is None and head in FAMILIES:
            return self.chain([(FAMILIES[head], None), *links])
        if arguments is not None and head.isidentifier() and head not in LITERALS:
            is_predicate = head in PREDICATES or (head == "not" and arguments[0][0] == 0x1e)
            return self.chain([("P" if is_predicate else "__", None), *links])
        raise NeedsScript(head)


def translate(text):
    translator = Translator(text)
    (head, _), *links = translator.links()
    if head != "g" or translator.tokens:
        raise NeedsScript(text)
    count = next((i for i, (name, _) in enumerate(links) if name not in SOURCES), len(links))
    instructions = [[name, *given] for name, given in links]
    return bytecode(instructions[count:], instructions[:count])
