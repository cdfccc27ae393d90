"""Small graphs to and from NetworkX."""
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

from shoal._errors import InvalidError, require
from shoal._result import Result
from shoal._sources import Source
from shoal._values import Edge, Path, Subgraph, Vertex

# The column of an attribute ends in :Any, so that its name means nothing to the import.
ID, FROM, TO = "shoal id", "shoal source", "shoal target"

PROPERTIES = "properties().group().by(key()).by(value().fold())"
VERTICES = f"g.V(ids).project('vertex', 'properties').by().by({PROPERTIES})"
EDGES = "g.V(ids).outE().{}.project('edge', 'properties').by().by(valueMap())"


def check_id(node: object) -> object:
    if isinstance(node, bool) or not isinstance(node, (Integral, str)):
        raise TypeError(f"the node {node!r} cannot be an id, which is an integer or text; rename "
                        f"the nodes with networkx.relabel_nodes()")
    return node


def sources_of(elements: Iterable[tuple[dict[str, object], Mapping[Any, object]]],
               **flags: object) -> list[Source]:
    """A column has one type, so there is a table for each label and each set of keys and types."""
    pyarrow = require("pyarrow", "from_networkx()")
    groups = defaultdict(list)
    for ids, attributes in elements:
        row = {f"{key}:Any": value for key, value in attributes.items() if value is not None} | ids
        label = row.pop("label:Any") if isinstance(row.get("label:Any"), str) else None
        groups[label, frozenset((key, type(value)) for key, value in row.items())].append(row)

    def column(key: str, rows: list[dict[str, object]]) -> Any:
        try:
            return pyarrow.array([row[key] for row in rows])
        except (pyarrow.ArrowException, OverflowError) as error:
            raise InvalidError(f'Arrow cannot hold the attribute "{key.removesuffix(":Any")}" '
                               f"({error})") from None

    return [Source(pyarrow.table({key: column(key, rows) for key in rows[0]}), **flags,
                   **({"label": label} if label else {})) for (label, _), rows in groups.items()]


def tables_of(graph: Any) -> tuple[list[Source], list[Source]]:
    vertices = (({ID: check_id(node)}, data) for node, data in graph.nodes(data=True))
    edges = (({FROM: source, TO: target}, data) for source, target, data in graph.edges(data=True))
    direction = {"directed" if graph.is_directed() else "undirected": True}
    nothing = [Source(require("pyarrow", "from_networkx()").table({}))]
    return sources_of(vertices, id=ID) or nothing, sources_of(edges, from_=FROM, to=TO,
                                                              **direction)


def elements_in(value: object) -> Iterator[Vertex | Edge]:
    if isinstance(value, Vertex):
        yield value
    elif isinstance(value, Edge):
        yield from elements_in([value.source, value.target])
        yield value
    elif isinstance(value, Path):
        yield from elements_in(value.objects)
    elif isinstance(value, Subgraph):
        yield from elements_in((value.vertices, value.edges))
    elif isinstance(value, (dict, list, tuple, set, frozenset, Result)):
        for item in value.items() if isinstance(value, dict) else value:
            yield from elements_in(item)


def attributes_of(element: Vertex | Edge, properties: dict[str, Any]) -> dict[str, Any]:
    """A property `label` comes before the label, and the default labels are left out."""
    return properties if element.label in ("vertex", "edge") else {"label": element.label,
                                                                   **properties}


def graph_of(run: Callable[..., Result], result: Result) -> Any:
    networkx = require("networkx", "to_networkx()")
    elements = dict.fromkeys(elements_in(result))
    if result.num_rows and not elements:
        raise InvalidError("to_networkx() needs a result with vertices or edges")
    ids = [each.id for each in elements if isinstance(each, Vertex)]
    chosen = [each for each in elements if isinstance(each, Edge)]

    vertices = run(VERTICES, ids=ids).to_list() if ids else []
    test = "hasId(within(chosen))" if chosen else "where(inV().hasId(within(ids)))"
    found = run(EDGES.format(test), ids=ids, chosen=chosen).to_list() if ids else []
    edges = [(row["edge"], row["properties"]) for row in found
             if not chosen or row["edge"] in elements]

    undirected = {row["name"] for row in run("show().graph()")
                  if (row["section"], row["detail"]) == ("edges", "undirected")}
    is_directed = not edges or any(edge.label not in undirected for edge, _ in edges)
    graph = networkx.MultiDiGraph() if is_directed else networkx.MultiGraph()
    for row in vertices:
        properties = {key: values[0] if len(values) == 1 else values
                      for key, values in row["properties"].items()}
        graph.add_nodes_from([(row["vertex"].id, attributes_of(row["vertex"], properties))])
    for edge, properties in edges:
        ends = edge.source.id, edge.target.id
        graph.edges[(*ends, graph.add_edge(*ends))].update(attributes_of(edge, properties))

    simple = networkx.DiGraph(graph) if is_directed else networkx.Graph(graph)
    return simple if simple.number_of_edges() == len(edges) else graph
