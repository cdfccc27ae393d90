"""Seeded graphs that share one database, each under labels of its own."""
import csv
import io
import json
import random
from collections import namedtuple

import networkx as nx

# `vertices` is {id: (label, properties)}; `edges` are (source, target, label, properties).
Sample = namedtuple("Sample", "name vertices edges")

VERTEX_KEYS = {"mass": "Double", "age": "Int", "team": "String"}
EDGE_KEYS = {"cost": "Double", "toll": "Long", "note": "String"}


def some(draw, **properties):
    return {key: value for key, value in properties.items() if draw.random() < 0.85}


def dress(name, ids, pairs, draw):
    """Gives two labels of each kind, and properties that some elements lack."""
    vertices = {
        vertex: (f"{name}_{draw.choice('ab')}",
                 some(draw, mass=draw.randrange(9) / 4, age=draw.randrange(-2, 4),
                      team=draw.choice(["red", "green", "10", "9", "é"])))
        for vertex in ids}
    edges = [(source, target, f"{name}_{draw.choice('xy')}",
              some(draw, cost=draw.randrange(40) / 8, toll=draw.choice([1, 2, 7, 10**9]), note="n"))
             for source, target in pairs]
    return Sample(name, vertices, edges)


def tangled(name, ids, edge_count, seed):
    """Has hubs, self-loops, parallel and opposed edges, small components and isolated vertices."""
    draw = random.Random(seed)
    draw.shuffle(ids)
    core, islets = ids[:-12], ids[-12:-3]
    pairs = [(core[int(draw.random() ** 2 * len(core))], draw.choice(core))[::draw.choice([1, -1])]
             for _ in range(edge_count)]
    pairs += [pair[::draw.choice([1, -1])] for pair in draw.sample(pairs, edge_count // 5)]
    pairs += [(vertex, vertex) for vertex in [*core[:2], ids[-1]]]
    pairs += [(islets[i], islets[i + 1]) for i in range(len(islets) - 1) if i % 4 != 3]
    return dress(name, ids, pairs, draw)


def chain(name, ids, seed):
    draw = random.Random(seed)
    draw.shuffle(ids)
    pairs = [pair[::draw.choice([1, 1, -1])] for pair in zip(ids, ids[1:])]
    return dress(name, ids, pairs, draw)


def fully_propertied(sample):
    """The same, with every key on its first vertex and edge, so that the keys exist."""
    next(iter(sample.vertices.values()))[1].update(mass=1.5, age=1, team="red")
    sample.edges[0][3].update(cost=0.5, toll=3, note="n")
    return sample


SAMPLES = [fully_propertied(sample) for sample in [
    tangled("numbers", [*range(-20, 120, 2), -2**63], 230, 1),
    tangled("words", [f"v{i}" for i in range(40)], 50, 2),
    tangled("mixed", [*range(991, 1010), 2**63 - 1, *(f"{i}x" for i in range(15)), "007"], 70, 3),
    chain("chain", list(range(5000, 5024)), 4),
    dress("pair", ["p", "q"], [("q", "p")], random.Random(5)),
]]
NUMBERS = SAMPLES[0]

WHOLE = Sample(None,
               {vertex: rest for sample in SAMPLES for vertex, rest in sample.vertices.items()},
               [edge for sample in SAMPLES for edge in sample.edges])


def id_order(vertex):
    return isinstance(vertex, str), vertex.encode() if isinstance(vertex, str) else vertex


def _table(heading, keys, rows):
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*heading, *(f"{key}:{kind}" for key, kind in keys.items())])
    writer.writerows([*row[:-1], *(row[-1].get(key, "") for key in keys)] for row in rows)
    return text.getvalue()


def store(shoal, sample):
    vertices = [(vertex, *rest) for vertex, rest in sample.vertices.items()]
    shoal.ok("import",
             shoal.write("vertices.csv", _table(["~id", "~label"], VERTEX_KEYS, vertices)),
             shoal.write("edges.csv", _table(["~from", "~to", "~label"], EDGE_KEYS, sample.edges)))


def projecting(sample, name=None, **options):
    nodes = {label: ["*"] for label, _ in sample.vertices.values()}
    config = json.dumps({"nodes": nodes, "edges": {"*": ["*"]}, "replace": True, **options})
    return f'create().project("{name or sample.name}", {config})'


def algo(name, **parameters):
    given = {key: value for key, value in parameters.items() if value is not None}
    return f"algo({name}).params({json.dumps(given)})"


def weight(label, properties, names, default=None):
    """The sum of the named properties that an element has, or the default; None if skipped."""
    split = [name.rpartition(".") for name in ([names] if isinstance(names, str) else names)]
    keys = [key for schema, _, key in split if schema in ("", f"@{label}")]
    values = [properties[key] for key in keys if key in properties]
    if values or not keys:
        return sum(values) if values else None
    assert default is not None, "a weight is missing"
    return None if default == "skip" else default


def multigraph(sample, direction="out", names=None, default=None):
    """An arc for each way that an edge is followed. An edge that is skipped has none."""
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(sample.vertices)
    for source, target, label, properties in sample.edges:
        length = weight(label, properties, names, default) if names else 1
        if length is not None and direction != "in":
            graph.add_edge(source, target, weight=length)
        if length is not None and direction != "out":
            graph.add_edge(target, source, weight=length)
    return graph


def simple(sample):
    graph = nx.Graph(multigraph(sample))
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph
