"""Writes Gryo as Kryo 3 does for TinkerPop's StarGraph."""
import struct
from collections import namedtuple

HEADER = b"gio".ljust(16, b"\0")
TERMINATOR = b"\x0f\x01\x01\x09" + struct.pack(">q", 4185403236219066774)

# An object of the class with that number or name. Its parts are bytes, objects with their class,
# and Known ones without. The same instance is written once in a record, and then referred to.
Java = namedtuple("Java", "kind parts")
Known = namedtuple("Known", "object")

PRIMITIVES = {0, 2, 3, 4, 5, 6, 7, 8}


def java(kind, *parts):
    return Java(kind, parts)


def varint(number):
    number %= 1 << 64
    written = b""
    while number > 127 and len(written) < 8:
        written, number = written + bytes([number & 127 | 128]), number >> 7
    return written + bytes([number])


def zigzag(number):
    return varint(number << 1 ^ number >> 63)


def string(text):
    if text.isascii() and 1 < len(text) < 64:
        return text[:-1].encode() + bytes([ord(text[-1]) | 128])
    encoded = text.encode("utf-16-be", "surrogatepass")
    units = [chr(unit) for unit, in struct.iter_unpack(">H", encoded)]
    more, first = divmod(len(units) + 1, 64)
    return (bytes([first | 128 | 64 * (more > 0)]) + (varint(more) if more else b"")
            + b"".join(unit.encode("utf-8", "surrogatepass") for unit in units))


def long(number):
    return java(7, zigzag(number))


def of_python(value):
    if isinstance(value, Java):
        return value
    if isinstance(value, dict):
        return java(11, varint(len(value)), *(item for pair in value.items() for item in pair))
    if isinstance(value, list):
        return java(10, varint(len(value)), *value)
    return {bool: lambda: java(3, bytes([value])), int: lambda: java(0, zigzag(value)),
            float: lambda: java(8, struct.pack(">d", value)),
            str: lambda: java(1, string(value))}[type(value)]()


class Record:
    def __init__(self):
        self.numbers = {}
        self.kept = [None]  # The StarGraph is the first object.
        self.names = []

    def name_class(self, kind):
        if isinstance(kind, int):
            return varint(kind + 2)
        is_new = kind not in self.names
        self.names += [kind] * is_new
        return b"\1" + varint(self.names.index(kind)) + string(kind) * is_new

    def write(self, part):
        if part is None or isinstance(part, bytes):
            return b"\0" if part is None else part
        value = part.object if isinstance(part, Known) else part
        if value is None:
            return b"\0"
        kind, parts = of_python(value)
        written = b"" if isinstance(part, Known) else self.name_class(kind)
        if id(value) in self.numbers:
            return written + varint(self.numbers[id(value)] + 2)
        if kind not in PRIMITIVES:
            self.numbers[id(value)] = len(self.kept)
            self.kept.append(value)
            written += b"\1"
        return written + b"".join(map(self.write, parts))


def grouped(rows):
    groups = {}
    for name, first, second, _ in rows:
        groups.setdefault(name, []).extend([first, second])
    return [Known(bool(groups)), *[Known(len(groups))] * bool(groups),
            *(part for name, items in groups.items()
              for part in [Known(name), Known(len(items) // 2), *items])]


def vertex(identifier, label="vertex", properties=(), entering=(), leaving=()):
    """Properties are (key, id, value, meta-properties), and edges (label, id, end, properties)."""
    def index(rows):
        pairs = {id(row[1]): (row[1], row[3]) for row in rows if row[3]}.values()
        return Known(java(11, varint(len(pairs)), *sum(pairs, ())) if pairs else None)

    parts = [index([*entering, *leaving]), index(properties), identifier, Known(label),
             *grouped(entering), *grouped(leaving), *grouped(properties)]
    version = b"\x81" if isinstance(label, list) else b"\x80"
    return HEADER + b"\1" + version + b"".join(map(Record().write, parts)) + TERMINATOR


def holding(identifier, *values):
    """A vertex with the values under the keys k0, k1 and so on."""
    return vertex(identifier, properties=[(f"k{place}", long(place), value, {})
                                          for place, value in enumerate(values)])


def geoshape(content):
    return java(65537, struct.pack(">q", len(content)), content)
