import copy
import json
import random

import pytest
from driver import TINY, plain
from writing_model import READ, Model, contents, text

IDS = ["g.V().project('name', 'id').by('name').by(id).order().by('name')", "g.E().id().order()"]


def random_script(model):
    """Statements of up to three writes, with what each should then read; None if it fails."""
    writes = model.draw.sample(Model.WRITES * 2, 2 * len(Model.WRITES))
    writes = [Model.add_vertices, Model.add_vertices, Model.add_edges, *writes]
    while writes:
        count = model.draw.randint(1, 3)
        if model.labels and model.draw.random() < 0.2:
            doomed = copy.deepcopy(model)
            yield f"g.inject(0).{writes[0](doomed)}.count().fail('no')", None
        steps = "".join(f".{write(model)}.count()" for write in writes[:count])
        yield f"g.inject(0){steps}.{READ}", model.contents()
        del writes[:count]


@pytest.mark.parametrize("ranks, env", [(0, None), (1, TINY), (2, None), (3, TINY), (5, None)])
def test_random_writes_are_seen_at_once_and_kept(shoal, ranks, env):
    model = Model(ranks)
    script = list(random_script(model))
    *replies, vertex_ids, edge_ids = shoal.replies([each for each, _ in script] + IDS, ranks=ranks,
                                                   env=env)
    for (statement, wanted), reply in zip(script, replies):
        assert ("error" in reply) == (wanted is None), (statement, reply)
        assert wanted is None or contents(plain(reply["result"])) == wanted, statement
    ids = [plain(vertex_ids["result"]), plain(edge_ids["result"])]
    assert model.given_ids.items() <= {row["name"]: row["id"] for row in ids[0]}.items()
    assert len(set(ids[1])) == len(model.edges)

    shoal.ok("check")
    reads = [f"g.{READ}", *IDS]
    answers = shoal.ask([*reads, "compact().graph()", *reads], ranks=0 if ranks else 3, env=env)
    for graph, *reopened in (answers[:3], answers[4:]):
        assert contents(graph) == model.contents() and reopened == ids
    shoal.ok("check")


def test_merges_match_create_and_update(gremlin):
    knows = "(T.label): 'knows', (OUT): 1"
    gremlin.check(unordered={
        "g.mergeV([age: 25L]).values('name')": ["bo", "di"],
        "g.mergeV([nick: 'al', (T.label): 'person']).id()": [1],
        "g.mergeV([(T.id): '5']).option(onMatch, [age: 7]).values('age')": [7],
        "g.mergeV([(T.id): 2]).option(onMatch, [nick: 'b', age: Cardinality.single(26)], list)"
        ".values('nick', 'age')": ["bobo", "b", 26],
        "g.inject(1, 2, 3).mergeV([(T.id): 'rome']).option(onCreate, [(T.label): 'city']).label()":
            ["city"] * 3,
        "g.inject([a: 1, b: 2], [a: 1], [b: 2, a: 1.0], [b: 3]).mergeV().dedup().count()": [2],
        "g.inject([c: 1], [c: 1, d: 2], [c: 1]).mergeV().count()": [4],
        f"g.mergeE([{knows}, (IN): 2]).option(onMatch, [seen: true]).has('seen').id()": [101, 102],
        "g.mergeE([(IN): 4, (T.label): 'knows']).id()": [105, 106],
        "g.mergeE([(T.id): 104]).option(onCreate, fail()).values('since')": [2010],
        f"g.V().mergeE([{knows}, (IN): 'rome']).dedup().inV().in().id()": [1],
        "g.mergeE([(T.id): 'e']).option(onCreate, [(OUT): Merge.outV, (IN): 3])"
        ".option(outV, [name: 'lima']).outV().id()": ["lima"],
        "g.V().hasLabel('book').coalesce(V().has('name', 'box'), addV().property('name', 'box'))"
        ".dedup().count()": [1],
        "g.inject(1, 2).coalesce(E('one'), V(1).addE('x').property(id, 'one')).id()": ["one"] * 2,
    }, ordered={
        "g.inject([name: 'maps'], [name: 'new'], [name: 'ada']).mergeV().values('name')":
            ["maps", "new", "ada"],
        "g.V(3).as('v').V().hasLabel('person').order().by('name', desc).as('p')"
        ".sideEffect(select('v').property(list, 'ids', select('p').id())).count()"
        ".V(3).values('ids').fold()": [[5, 4, 3, 2, 1]],
    })


@pytest.mark.parametrize("ranks", [0, 3])
def test_merges_by_several_common_values_see_later_writes(shoal, ranks):
    draw = random.Random(ranks)
    first, second = ([{"x": draw.randrange(4), "y": draw.randrange(4), "z": draw.randrange(40)}
                      for _ in range(500)] for _ in range(2))
    points = {tuple(row.values()) for row in first}
    moved = [(3 if x == 0 else x, y, z) for x, y, z in points]
    sought = [tuple(row.values()) for row in second]
    created = set(sought) - set(moved)
    flat = [{"x": x, "y": y} for x in range(4) for y in range(4)]
    counts, = shoal.ask([
        f"g.inject({text(first)}).unfold().mergeV().count()"
        f".constant({text(flat)}).unfold().mergeV()"
        f".has('x', 0).property('x', 3).count().constant({text(second)}).unfold().mergeV().count()"
        f".V().has('y', 0).property(list, 'y', 1).count().constant({text(flat[4:])}).unfold()"
        ".as('m').mergeV().groupCount().by(select('m').select(values))"], ranks=ranks, env=TINY)[0]
    everything = moved + list(created)
    assert counts == {(x, y): sum(p[0] == x and (p[1] == y or (p[1], y) == (0, 1))
                                  for p in everything) for x in range(1, 4) for y in range(4)}


@pytest.mark.parametrize("env", [None, TINY])
def test_many_values_under_one_key_keep_their_ids(shoal, env):
    draw = random.Random(2)
    first, second = ([draw.randrange(200) for _ in range(300)] for _ in range(2))
    add = "g.inject({}).unfold().as('x').V().property(set, 'k', select('x')).iterate()"
    read = "g.V(1).properties('k').project('id', 'k', 'm').by(id).by(value).by('m')"
    *_, before, _, _, _, after = shoal.ask([
        "g.inject(1, 2).addV().property(id, identity())", add.format(first), read,
        "g.V().properties('k').hasValue(lt(150)).property('m', value()).hasValue(lt(50)).drop()",
        "g.V().properties('k').hasValue(gte(100)).union(properties(), hasValue(gte(180))).drop()",
        add.format(second), read], env=env)
    assert [row["k"] for row in before] == list(dict.fromkeys(first))
    kept = [{**row, "m": row["k"]} if row["k"] < 100 else row
            for row in before if 50 <= row["k"] < 180]
    assert after[:len(kept)] == kept and len({row["id"] for row in after}) == len(after)
    assert [row["k"] for row in after] == list(dict.fromkeys([row["k"] for row in kept] + second))


def test_null_removes_a_key_of_a_new_vertex(gremlin_once):
    gremlin_once.check({
        "g.addV().property('a', 1).property('b', 2).property('a', null).valueMap()": [{"b": [2]}]})


def test_a_failed_write_changes_nothing(gremlin):
    gremlin.ask(['create().project("p", {nodes: {"*": []}})',
                 'create().node_property(@book, "year", int32)'])
    gremlin.refuses({
        "g.with('project', 'p').addV()": "read-only",
        "g.with('project', 'p').V().where(mergeV([:]))": "read-only",
        "g.V().property('year', 'old')": "declared as int32",
        "g.addV().addV().property(id, '1')": "already a vertex with the id",
        "g.V().addE('x').property(id, 'twice')": "already an edge with the id",
        "g.V(1).sideEffect(drop()).addE('x')": "is dropped",
        "g.V().property('n', values('age'))": "has no result",
        "g.mergeV([(T.id): 1, name: 'eve'])": "already a vertex with the id",
        "g.mergeV([name: 'eve']).option(onCreate, constant([name: 'ev']))": "cannot override",
        "g.inject([name: 'eve'], 1).mergeV()": "needs a map",
        "g.mergeV([:]).option(onMatch, [(T.label): 'x'])": "cannot be set here",
        "g.mergeE([(OUT): 1, (IN): 'nowhere'])": "no vertex",
        "g.mergeE([(OUT): 5])": "needs both",
        "g.mergeE([(OUT): Merge.outV, (IN): 1])": "no option(Merge.outV",
    })


def test_adjacency_is_read_in_place_until_elements_come_or_go(gremlin_once):
    drawn = "property('n', out().sample(1).count())"
    plans = gremlin_once.ask(f"g.{steps}.explain()" for steps in (
        f"V().{drawn}", f"V().{drawn}.addE('x')", f"V().addE('x').V().{drawn}",
        f"V().repeat({drawn}.sideEffect(outE().drop())).times(2)"))
    assert ["draw edges" in json.dumps(plan) for plan in plans] == [True, True, False, False]


def test_the_value_of_a_property_is_planned_and_read_before_any_write(gremlin):
    values = {"n": "both().both().dedup().count()",
              "age": "coalesce(both().values('age').sum(), constant(0))"}
    for key, child in values.items():
        write = f"g.V().as('a').property('{key}', {child}).select('a')"
        wanted, plan, _, found = gremlin.ask([
            f"g.with('rewrites', false).V().order().by(id).map({child})", f"{write}.explain()",
            write, f"g.V().order().by(id).values('{key}')"])
        assert found == wanted and (key == "age" or "rewrite: vectors" in json.dumps(plan))


def test_a_property_of_all_vertices_adds_little_to_the_store(shoal):
    edges = "".join(f"{i} {i * step % 3001}\n" for i in range(3001) for step in (7, 411, 1234))
    shoal.ok("import", "--shards", 2, shoal.write("ring.txt", edges))
    old = {path: path.read_bytes() for path in shoal.files("db/segments/*")}
    shoal.ask(["g.V().property('n', out().out().dedup().count()).iterate()"])
    new, = set(shoal.files("db/segments/*")) - set(old)
    assert new.stat().st_size < 3001
    assert all(path.read_bytes() == content for path, content in old.items())
