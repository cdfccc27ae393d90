"""The values of results, as Python has them."""
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from shoal import _native
from shoal._errors import UnsupportedError

EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True, slots=True)
class Vertex:
    id: Any
    label: str

    def __str__(self) -> str:
        return f"v[{self.id}]"


@dataclass(frozen=True, slots=True)
class Edge:
    id: Any
    label: str
    source: Vertex
    target: Vertex

    def __str__(self) -> str:
        return f"e[{self.id}][{self.source.id}-{self.label}->{self.target.id}]"


@dataclass(frozen=True, slots=True)
class Property:
    key: str
    value: Any


@dataclass(frozen=True, slots=True)
class VertexProperty:
    key: str
    value: Any
    id: Any
    properties: dict[str, Any] = field(hash=False)


@dataclass(frozen=True, slots=True)
class Path:
    """`labels` has a set for each of the `objects`."""
    objects: tuple[Any, ...]
    labels: tuple[frozenset[str], ...]

    def __len__(self) -> int:
        return len(self.objects)

    def __getitem__(self, index: int) -> Any:
        return self.objects[index]

    def __str__(self) -> str:
        return f"path[{', '.join(map(str, self.objects))}]"


@dataclass(frozen=True, slots=True)
class Subgraph:
    vertices: tuple[Vertex, ...]
    edges: tuple[Edge, ...]


class Entry(NamedTuple):
    """One pair of an unfolded map."""
    key: Any
    value: Any


class Token(str):
    """A constant such as T.id, while it is a key."""

    def short(self) -> str:
        return self.partition(".")[2]


def make_local_datetime(parts: tuple[int, int, int], is_key: bool) -> datetime:
    seconds, nanoseconds, minutes = parts
    try:
        return EPOCH + timedelta(seconds=seconds, microseconds=nanoseconds // 1000, minutes=minutes)
    except OverflowError:
        raise UnsupportedError("the result has a time outside Python's years 1 to 9999; filter it "
                               "out, or use to_arrow()") from None


def make_datetime(parts: tuple[int, int, int], is_key: bool) -> datetime:
    return make_local_datetime(parts, is_key).replace(tzinfo=timezone(timedelta(minutes=parts[2])))


def make_set(items: list[Any], is_key: bool) -> Any:
    """Python takes 1, 1.0 and True for one value, where Gremlin may have three."""
    distinct = frozenset(items) if is_key else set(items)
    return distinct if len(distinct) == len(items) else tuple(items) if is_key else items


def make_map(items: list[Any], is_key: bool) -> Any:
    """T.id becomes "id", unless the map has that key too."""
    keys = items[::2]
    taken = set(keys)
    keys = [key if not isinstance(key, Token) else str(key) if key.short() in taken else key.short()
            for key in keys]
    mapping = dict(zip(keys, items[1::2]))
    if len(mapping) == len(keys) and not is_key:
        return mapping
    entries = map(Entry, keys, items[1::2])
    return tuple(entries) if is_key else list(entries)


# Each takes the text, the items or the parts of a time, and whether the value must be hashable.
# The extension makes the plain types itself.
MAKERS_BY_TYPE: dict[int, Callable[[Any, bool], Any]] = {
    _native.OBJECT_DATETIME: make_datetime,
    _native.OBJECT_LOCAL_DATETIME: make_local_datetime,
    _native.OBJECT_DATE: lambda parts, is_key: make_local_datetime(parts, is_key).date(),
    _native.OBJECT_BIG_INTEGER: lambda text, _: int(Decimal(text)),
    _native.OBJECT_DECIMAL: lambda text, _: Decimal(text),
    _native.OBJECT_UUID: lambda text, _: UUID(text),
    _native.OBJECT_TOKEN: lambda text, is_key: Token(text) if is_key else Token(text).short(),
    _native.OBJECT_GRAPHSON: lambda text, is_key: text if is_key else json.loads(text),
    _native.OBJECT_LIST: lambda items, is_key: tuple(items) if is_key else items,
    _native.OBJECT_SET: make_set,
    _native.OBJECT_MAP: make_map,
    _native.OBJECT_ENTRY: lambda items, _: Entry(*items),
    _native.OBJECT_PATH: lambda items, _: Path(tuple(items[::2]),
                                               tuple(map(frozenset, items[1::2]))),
    _native.OBJECT_VERTEX: lambda items, _: Vertex(*items),
    _native.OBJECT_EDGE: lambda items, _: Edge(*items),
    _native.OBJECT_VERTEX_PROPERTY: lambda items, _: VertexProperty(items[0], items[1], items[2],
                                                                    dict(items[3])),
    _native.OBJECT_PROPERTY: lambda items, _: Property(*items),
    _native.OBJECT_GRAPH: lambda items, _: Subgraph(tuple(items[0]), tuple(items[1])),
}
MAKERS = tuple(map(MAKERS_BY_TYPE.get, range(max(MAKERS_BY_TYPE) + 1)))
