"""Graphs of small parts and rare keys, against a model in Python."""
import json
import random
from collections import Counter

import pytest
from driver import TINY
from imported import read_back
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


def labelled_edges(seed):
    """Hundreds of rare labels, and after them one that is frequent."""
    chance = random.Random(seed)
    labels = [f"label number {chance.randrange(400)}" for _ in range(1500)] + ["late"] * 2500
    return [(chance.randrange(220), chance.randrange(220), label) for label in labels]


def edge_table(shoal, edges):
    return shoal.write("e.csv", "~from,~to,~label\n" + "".join("%d,%d,%s\n" % e for e in edges))


@pytest.mark.parametrize("ranks, flags", [(0, []), (3, []), (2, ["--undirected"])])
def test_the_account_keeps_rare_labels_apart(shoal, ranks, flags):
    edges = labelled_edges(ranks)
    vertices = shoal.write("v.csv", "~id\n" + "".join(f"{id}\n" for id in range(200)))
    account = shoal.ok("import", "--dangling", "skip", *flags, vertices, edge_table(shoal, edges),
                       ranks=ranks).stderr
    kept = [edge for edge in edges if max(edge[:2]) < 200]
    assert sorted(edge[:3] for edge in read_back(shoal).edges) == sorted(kept)
    read, loaded = (Counter(edge[2] for edge in each) for each in (edges, kept))
    for label, count in read.items():
        assert (f'edges "{label}": {count} read = {loaded[label]} loaded + '
                f"{count - loaded[label]} rejected") in account


def test_uuids_do_not_depend_on_which_thread_met_a_label_first(shoal):
    name = edge_table(shoal, labelled_edges(1))
    shoal.ok("import", "--shards", 3, name, db="one", threads=1)
    shoal.ok("import", "--shards", 3, name, db="three", ranks=3, env={"SHOAL_PIECE_BYTES": "900"})
    for query in ["find().nodes() as n return n._id, n._uuid",
                  "find().edges() as e return e._from, e._to, e._schema, e._uuid"]:
        assert sorted(shoal.table(query, db="one")) == sorted(shoal.table(query, db="three"))


def test_listings_of_a_dangling_edge_match_however_rare_its_label_was_at_first(shoal):
    rare = {f"l{number}": [{"inV": 1}] for number in range(100)}
    edges = range(1500)
    dump = [{"id": 1, "outE": {**rare, "late": [{"id": id, "inV": 2} for id in edges]}},
            {"id": 2, "typo": 0, "inE": {"late": [{"id": id, "outV": 1} for id in edges]}}]
    name = shoal.write("g.json", "".join(json.dumps(vertex) + "\n" for vertex in dump))
    account = shoal.ok("import", "--rejects", "rejects.csv", name).stderr
    assert 'edges "late": 1500 read = 0 loaded + 1500 rejected' in account
