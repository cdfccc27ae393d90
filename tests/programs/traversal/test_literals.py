"""What may stand for a value: literals, enums, variables and whole traversals."""
from sample import VERTICES

AGES = {vertex: data["age"] for vertex, (_, data) in VERTICES.items() if "age" in data}


def test_literals_have_their_types(gremlin_once):
    types = {"7b": "BYTE", "7S": "SHORT", "7": "INT", "0x7fl": "LONG", "3_000_000_000": "LONG",
             "7n": "BIGINT", "1" + "0" * 19: "BIGINT", "7f": "FLOAT", "7.5": "DOUBLE",
             "7e1": "DOUBLE", "7m": "BIGDECIMAL", "DateTime()": "DATETIME", "UUID()": "UUID",
             "{}": "SET", "[:]": "MAP", "1..2": "LIST", "null": "NULL"}
    gremlin_once.check({
        **{f"g.inject({text}).is(typeOf({name})).count()": [1] for text, name in types.items()},
        "g.inject(3..1, 'a8'..'a9', 'γ'..'α')": [[3, 2, 1], ["a8", "a9"], ["γ", "β", "α"]],
        "g.inject([id: 1, (id): 2, T.label: 3, (to): 4, 5: 6]).asString()":
            ["{id=1, id=2, label=3, IN=4, 5=6}"],
        "g.inject([(id): 1, T.id: 2], {1, 1, 1l}).count(local)": [1, 2],
    })


def test_rare_forms_of_steps(gremlin_once):
    gremlin_once.check({
        "g.inject([a: 1, b: 2]).unfold().choose(values).option(2, select(keys))": [{"a": 1}, "b"],
        "g.inject(1).groupCount('x').cap('x', 'unknown')": [{"x": {1: 1}}],
        "g.inject(1).cap('unknown', 'other')": [{}],
    })


def test_a_variable_stands_wherever_a_literal_may(gremlin_once):
    variables = {"who": "'ada'", "ids": "[1, 2]", "few": "1", "edge": "'wrote'", "row": "[k: 2l]"}
    cases = {
        "g.V().has('name', who).out(edge).id()": [10],
        "g.V(ids).order().by(id).limit(few).id()": [1],
        "g.V().hasId(within(ids)).has('name', notStartingWith(who)).id()": [2],
        "g.withSideEffect('x', row).inject([who: who, (who): few]).merge(select('x'))":
            [{"who": "ada", "ada": 1, "k": 2}],
    }
    flags = [f"--param={name}={text}" for name, text in variables.items()]
    assert gremlin_once.ask(cases, *flags) == list(cases.values())


def test_a_whole_traversal_stands_for_its_result(gremlin):
    mean = sum(AGES.values()) / len(AGES)
    gremlin.check({
        "g.V().has('age', gt(g.V().values('age').mean().next())).id()":
            [vertex for vertex, age in AGES.items() if age > mean],
        "g.V(g.V(g.V().has('name', 'cy').next()).out('knows').toList()).id()": [1, 4],
        "g.V().has('age', within(g.V(1, 2, 4).values('age').toSet())).id()": [1, 2, 4],
        "g.inject([a: g.V().values('age').order().next(3), b: g.V(77).hasNext(),"
        " c: g.V(77).toList()])": [{"a": sorted(AGES.values())[:3], "b": False, "c": []}],
        "g.V(5).addE('lives').to(g.V().has('name', 'lima').next()).inV().id()": ["lima"],
    })
    gremlin.refuses({
        "g.inject(g.V(77).next())": "next() found no result",
        "g.V(g.addV().next())": "may only read",
    })


def test_bad_literals_are_refused(gremlin_once):
    gremlin_once.refuses({
        "g.inject('a1'..'b2')": "differ only in their last character",
        "g.inject(1..'a')": "a range of integers",
        "g.inject(datetime('2023-02-29'))": "expected a date",
        "g.inject([out()])": "expected a value, not a traversal",
    })
