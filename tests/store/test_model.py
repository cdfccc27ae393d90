"""Several processes write one database in every way, and a model in Python follows them.

SHOAL_SEEDS=a:b runs more seeds."""
import contextlib
import copy
import json
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from driver import TINY, plain

SEEDS = range(*map(int, os.environ.get("SHOAL_SEEDS", "0:2").split(":")))
SCHEMA = ("create().node_schema('v').node_property(@v, 'n', int64)"
          ".node_property(@v, 'key', int64, {unique: true})"
          ".node_property(@v, 'tag', int64, {cardinality: 'set'})"
          ".node_property(@v, 'degree', int64)"
          ".edge_schema('e').edge_property(@e, 'w', int64)"
          ".edge_schema('boss', {multiplicity: 'many2one'})")
DESCRIBE = (".order().by(id).project('id', 'p', 'out', 'in').by(id).by(valueMap())"
            ".by(outE().order().by(id).project('id', 'w').by(id).by(values('w').fold()).fold())"
            ".by(in().id().order().fold())")


class Graph:
    """Vertices are lists of values by key; edges are [label, source, target, weight or None]."""

    def __init__(self):
        self.vertices, self.edges = {}, {}

    def drop(self, vertex):
        self.vertices.pop(vertex, None)
        self.edges = {name: edge for name, edge in self.edges.items() if vertex not in edge[1:3]}

    def is_sound(self):
        keys = [each["key"][0] for each in self.vertices.values() if "key" in each]
        bossed = [edge[1] for edge in self.edges.values() if edge[0] == "boss"]
        return len(set(keys)) == len(keys) and len(set(bossed)) == len(bossed)

    def describe(self, vertices):
        return [{"id": vertex, "p": self.vertices[vertex],
                 "out": [{"id": name, "w": [] if edge[3] is None else [edge[3]]}
                         for name, edge in sorted(self.edges.items()) if edge[1] == vertex],
                 "in": sorted(edge[1] for edge in self.edges.values() if edge[2] == vertex)}
                for vertex in sorted(vertices) if vertex in self.vertices]


class Client:
    def __init__(self, process):
        self.process = process

    def reply(self, statement):
        self.process.stdin.write(statement + ";\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def ask(self, statement):
        reply = self.reply(statement)
        assert "error" not in reply, (statement, reply)
        return plain(reply["result"])


@contextlib.contextmanager
def clients(shoal, setups):
    with contextlib.ExitStack() as stack:
        log = stack.enter_context(open(shoal.folder / "stderr", "w"))
        yield [Client(stack.enter_context(shoal.running(
            "run", "--format", "graphson", "--keep-going", "-", stderr=log, **how)))
            for how in setups]


def choose_write(chance, graph, snapshots, serial):
    """Changes the model, and returns the statement that does the same."""
    a, b = (chance.choice(list(graph.vertices) or [None]) for _ in range(2))
    edge, n = chance.choice(list(graph.edges) or [None]), chance.randrange(12)
    kind = chance.choice(["vertex"] * 4 + ["edge"] * 5 + ["set"] * 5 + [
        "tag", "tag", "unset", "weigh", "weigh", "drop", "cut", "cut", "degree", "whole"])
    in_uql = chance.random() < 0.4
    if kind == "vertex" or a is None:
        graph.vertices[serial] = {"n": [n]}
        return (f"insert().into(@v).nodes([{{_id: {serial}, n: {n}}}])" if in_uql
                else f"g.addV('v').property(id, {serial}).property('n', {n})")
    if kind == "edge" or (edge is None and kind in ("weigh", "cut")):
        label = chance.choice(["e", "e", "boss"])
        graph.edges[serial] = [label, a, b, None]
        return (f"insert().into(@{label}).edges([{{_id: {serial}, _from: {a}, _to: {b}}}])"
                if in_uql else f"g.V({a}).addE('{label}').to(V({b})).property(id, {serial})")
    if kind == "set":
        key = chance.choice(["n", "key"])
        graph.vertices[a][key] = [n]
        return (f"upsert().into(@v).nodes([{{_id: {a}, {key}: {n}}}])" if in_uql
                else f"g.V({a}).property('{key}', {n})")
    if kind == "tag":
        tags = graph.vertices[a].setdefault("tag", [])
        tags += [n] * (n not in tags)
        return (f"upsert().into(@v).nodes([{{_id: {a}, tag: {n}}}])" if in_uql
                else f"g.V({a}).property('tag', {n})")
    if kind == "unset":
        key = chance.choice(["n", "key", "tag", "degree"])
        graph.vertices[a].pop(key, None)
        return f"g.V({a}).properties('{key}').drop()"
    if kind == "weigh":
        graph.edges[edge][3] = n
        return f"g.V({graph.edges[edge][1]}).outE().hasId({edge}).property('w', {n})"
    if kind == "drop":
        graph.drop(a)
        return f"g.V({a}).drop()"
    if kind == "cut":
        return f"g.V({graph.edges.pop(edge)[2]}).inE().hasId({edge}).drop()"
    if kind == "degree":
        for vertex, properties in graph.vertices.items():
            properties["degree"] = [sum(edge[1:3].count(vertex) for edge in graph.edges.values())]
        return "algo(degree).params().write({db: {property: 'degree'}})"
    return choose_whole(chance, graph, snapshots)


def choose_whole(chance, graph, snapshots):
    name = chance.choice("ab")
    if chance.random() < 0.2:
        return "compact().graph()"
    if name not in snapshots:
        snapshots[name] = copy.deepcopy(graph)
        return f"create().snapshot('{name}')"
    if chance.random() < 0.5:
        del snapshots[name]
        return f"drop().snapshot('{name}')"
    vars(graph).update(vars(copy.deepcopy(snapshots[name])))
    return f"restore().snapshot('{name}')"


def check_reads(chance, client, graph, snapshots):
    some = chance.sample(sorted(graph.vertices), min(4, len(graph.vertices))) + [1]
    assert client.ask(f"g.V({sorted(set(some))}){DESCRIBE}") == graph.describe(set(some))
    n = chance.randrange(12)
    assert sorted(client.ask(f"g.V().has('tag', {n}).id()")) == sorted(
        vertex for vertex, properties in graph.vertices.items() if n in properties.get("tag", []))
    if chance.random() < 0.04:
        for source, version in [("g", graph)] + [(f"g.with('snapshot', '{name}')", version)
                                                 for name, version in snapshots.items()]:
            assert client.ask(f"{source}.V(){DESCRIBE}") == version.describe(version.vertices)


@pytest.mark.parametrize("seed", SEEDS)
def test_processes_in_turn_agree_with_the_model(shoal, seed):
    chance = random.Random(seed)
    shoal.ok("import", "--shards", chance.choice([1, 4]), "--delete",
             shoal.write("no.csv", "id\n0\n"))
    shoal.ok("run", "-e", SCHEMA)
    committed = seen = (Graph(), {})
    holder = None
    with clients(shoal, [{}, {"ranks": 2 + seed % 2, "threads": 1, "env": TINY}]) as both:
        for serial in range(1, 200):
            writer = holder or chance.choice(both)
            if chance.random() < 0.08:
                ending = chance.choice(["commit", "rollback"]) if holder else "begin"
                writer.ask(f"g.tx().{ending}()")
                committed = seen = seen if ending == "commit" else committed
                holder = None if holder else writer
            elif not holder and chance.random() < 0.02 and committed[0].vertices:
                committed = seen = copy.deepcopy(seen)
                vertex = chance.choice(list(seen[0].vertices))
                seen[0].drop(vertex)
                seen[0].vertices[vertex] = {"n": [0]}
                shoal.ok("import", "--label", "v", shoal.write("v.csv", f"id,n\n{vertex},0\n"),
                         "--delete", "v.csv")
            else:
                after = copy.deepcopy(seen)
                statement = choose_write(chance, *after, serial)
                reply = writer.reply(statement)
                assert ("error" not in reply) == after[0].is_sound(), (statement, reply)
                if "error" in reply and holder:
                    holder.ask("g.tx().rollback()")
                    seen, holder = committed, None
                elif "error" not in reply:
                    seen, committed = after, committed if holder else after
            reader = chance.choice(both)
            check_reads(chance, reader, *(seen if reader is holder else committed))
    shoal.ok("check")


def test_concurrent_transactions_lose_no_update_and_show_no_half(shoal):
    shoal.ask([f"g.addV().property(id, {i}).property('n', 100L)" for i in range(4)])

    def transfer(client, seed):
        chance, moved = random.Random(seed), [0] * 4
        for _ in range(25):
            client.ask("g.tx().begin()")
            changes = dict(zip(chance.sample(range(4), 2), (-3, 3)))
            for vertex, change in changes.items():
                [held] = client.ask(f"g.V({vertex}).values('n')")
                client.ask(f"g.V({vertex}).property('n', {held + change}L)")
            commits = chance.random() < 0.8
            client.ask("g.tx().commit()" if commits else "g.tx().rollback()")
            moved = [total + commits * changes.get(i, 0) for i, total in enumerate(moved)]
            assert client.ask("g.V().values('n').sum()") == [400]
        return moved

    with clients(shoal, [{}, {}, {"ranks": 2}]) as writers, ThreadPoolExecutor(3) as pool:
        moved = list(pool.map(transfer, writers, range(3)))
    assert shoal.ask(["g.V().order().by(id).values('n')"]) == [
        [100 + sum(each) for each in zip(*moved)]]
