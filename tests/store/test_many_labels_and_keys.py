"""Graphs of small parts and rare keys, against a model in Python."""
import json
import random

import pytest
from driver import TINY
from scripted import project

SIZE = 1200


def random_graph(seed):
    """Half of the elements share a label, and the others have one of hundreds."""
    chance = random.Random(seed)

    def element():
        label = chance.choice(["common", f"l{chance.randrange(300)}"])
        keys = {"every", *(f"k{chance.randrange(limit)}" for limit in (4, 40, 900))}
        return label, {key: chance.choice([chance.randrange(99), f"t{chance.randrange(99)}"])
                       for key in sorted(keys)}

    vertices = {id: element() for id in range(SIZE)}
    edges = {id: (chance.randrange(SIZE), chance.randrange(SIZE), *element()) for id in range(SIZE)}
    return vertices, edges


def graphson(vertices, edges):
    lines = {id: {"id": id, "label": label, "outE": {},
                  "properties": {key: [{"value": value}] for key, value in properties.items()}}
             for id, (label, properties) in vertices.items()}
    for id, (source, target, label, properties) in edges.items():
        lines[source]["outE"].setdefault(label, []).append(
            {"id": id, "inV": target, "properties": properties})
    return "".join(json.dumps(line) + "\n" for line in lines.values())


def assert_holds(shoal, vertices, edges, source="g", **how):
    read, linked, [hops] = shoal.ask([
        f'{source}.V().project("i", "l", "p").by(id).by(label).by(valueMap().by(unfold()))',
        f'{source}.E().project("i", "s", "t", "l", "p").by(id).by(outV().id()).by(inV().id())'
        ".by(label).by(valueMap())",
        f'{source}.V().out("l7", "common").count()'], **how)
    assert {row["i"]: (row["l"], row["p"]) for row in read} == vertices
    assert {row["i"]: (row["s"], row["t"], row["l"], row["p"]) for row in linked} == edges
    assert hops == sum(edge[2] in ("l7", "common") for edge in edges.values())


@pytest.mark.parametrize("ranks, shards, env", [(0, 1, {}), (2, 64, {}), (3, 2, {}), (5, 2, {}),
                                                (0, 3, TINY)])
def test_a_graph_is_imported_projected_changed_and_compacted(shoal, ranks, shards, env):
    how = {"ranks": ranks, "env": env}
    vertices, edges = random_graph(ranks + shards)
    shoal.ok("import", "--shards", shards, shoal.write("a.json", graphson(vertices, edges)), **how)
    shoal.ask([project("p")], **how)
    assert_holds(shoal, vertices, edges, 'g.with("project", "p")', **how)

    for id in range(0, SIZE, 3):
        vertices[id][1][f"k{id % 1100}"] = edges[id][3][f"k{id % 700}"] = -id
    shoal.ok("import", "--incremental", shoal.write("b.json", graphson(vertices, edges)), **how)
    shoal.ask(['g.V().properties("k1", "k30").drop()', "g.V().hasId(lt(50)).drop()"], **how)
    vertices = {id: (label, {key: value for key, value in had.items() if key not in ("k1", "k30")})
                for id, (label, had) in vertices.items() if id >= 50}
    edges = {id: edge for id, edge in edges.items() if min(edge[:2]) >= 50}
    assert_holds(shoal, vertices, edges, **how)

    shoal.ask(["compact().graph()"], **how)
    assert_holds(shoal, vertices, edges)
    shoal.ok("check")


def test_many_labels_take_little_room_on_disk(shoal):
    lines = "".join(f"{id},l{id % 2000},{id % 7}\n" for id in range(10000))
    shoal.ok("import", shoal.write("vertices.csv", "~id,~label,age:Int\n" + lines))
    assert sum(path.stat().st_size for path in shoal.files("db/segments/*")) < 2 * len(lines)
