"""match(), against a solver that tries the patterns in the order written."""
import random
from collections import Counter

from sample import EDGES, VERTICES


def hop(direction, label):
    def follow(vertex):
        edges = [edge for edge in EDGES if label in (None, edge.label)]
        return ([edge.target for edge in edges if edge.source == vertex and direction != "in"]
                + [edge.source for edge in edges if edge.target == vertex and direction != "out"])
    return f"{direction}({repr(label) if label else ''})", follow


HOPS = [hop(direction, label) for direction in ("out", "in", "both") for label in (None, "knows")]
BODIES = HOPS + HOPS + [
    ("out().in()", lambda v: [w for u in HOPS[0][1](v) for w in HOPS[2][1](u)]),
    ("both().dedup()", lambda v: set(HOPS[4][1](v))),
    ("both().hasLabel('person')",
     lambda v: [w for w in HOPS[4][1](v) if VERTICES[w][0] == "person"]),
    ("has('age')", lambda v: [v] * ("age" in VERTICES[v][1])),
    ("where(out().count().is(gt(2)))", lambda v: [v] * (len(HOPS[0][1](v)) > 2)),
]


# Each of these gives a pattern's text, and a function from one binding to those that come of it.
def link(start, body, end):
    def solve(binding):
        return [{**binding, end: found} if end else binding for found in body[1](binding[start])
                if binding.get(end, found) == found]
    return f"__.as('{start}').{body[0]}" + (f".as('{end}')" if end else ""), solve


def check(name, pattern):
    return (f"{name}({pattern[0]})",
            lambda binding: [binding] * (bool(pattern[1](binding)) == (name == "where")))


def differ(a, b):
    return f"where('{a}', neq('{b}'))", lambda binding: [binding] * (binding[a] != binding[b])


def either(*patterns):
    return (f"or({', '.join(text for text, _ in patterns)})",
            lambda binding: [found for _, solve in patterns for found in solve(binding)])


def every(*patterns):
    def solve(binding):
        bindings = [binding]
        for _, each in patterns:
            bindings = [found for known in bindings for found in each(known)]
        return bindings
    return f"and({', '.join(text for text, _ in patterns)})", solve


def random_patterns(draw):
    """In an order that solves them, and with "a" as the only possible start."""
    names = ["a", "b"]
    patterns = [link("a", draw.choice(HOPS), "b")]

    def some_link(end):
        return link(draw.choice(names), draw.choice(BODIES), end)

    for _ in range(draw.randint(1, 4)):
        fresh, known = "abcdef"[len(names)], draw.choice(names[1:])
        kind = draw.choice(["new", "new", "or", "old", "old", "open", "filter", "differ"])
        patterns.append({
            "new": some_link(fresh),
            "or": either(some_link(fresh), every(some_link(fresh), some_link(known))),
            "old": some_link(known),
            "open": some_link(None),
            "filter": check(draw.choice(["where", "not"]), some_link(draw.choice(names))),
            "differ": differ(*draw.sample(names, 2)),
        }[kind])
        names += [fresh] * (kind in ("new", "or"))
    return patterns, names


def test_random_patterns_in_any_order(gremlin):
    draw = random.Random(4)
    cases = {}
    for _ in range(30):
        patterns, names = random_patterns(draw)
        found = [each for vertex in VERTICES for each in every(*patterns)[1]({"a": vertex})]
        draw.shuffle(patterns)
        match = f"match({', '.join(text for text, _ in patterns)})"
        chosen = ", ".join(map(repr, names))
        counts = Counter(each["a"] for each in found)
        cases.update(draw.choice([
            {f"g.V().{match}.select({chosen}).by(id)": found},
            {f"g.with('rewrites', false).V().{match}.select({chosen}).by(id)": found},
            {f"g.V().{match}.count()": [len(found)]},
            {f"g.V().{match}.where('a', neq('b')).dedup('a', 'b').count()":
             [len({(each["a"], each["b"]) for each in found if each["a"] != each["b"]})]},
            {f"g.V().map({match}.count())": [counts[vertex] for vertex in VERTICES]},
            {f"g.V().where({match}).id()": list(counts)},
        ]))
    gremlin.check(cases)


def test_starts_barriers_and_bindings(gremlin):
    knows = "__.as('a').out('knows').as('b')"
    gremlin.check({
        f"g.V().match({knows}, __.as('b').out('knows').as('c'), __.as('c').out('knows').as('a'))"
        ".select('a').id()": [1, 1, 2, 2, 3, 3, 4],
        f"g.V(3).as('a').out('lives').match({knows}).select('b').id()": [1, 4],
        f"g.V(2).union(__.as('a').out('lives'), out('knows')).match({knows}).select('b').id()":
            [3, 1, 4],
        "g.V().match(__.as('a').out('knows').count().as('n'), __.as('a').out('read').count()"
        ".as('n'), __.as('n').is(gt(0))).select('a').id()": [2, 4],
        "g.V().hasLabel('book').match(__.as('a').in('wrote').values('age').max().as('n'),"
        " __.as('a').in().order().by('name').limit(1).values('name').as('m')).select('n', 'm')":
            [{"n": 36, "m": "ada"}, {"n": 41, "m": "ada"}],
        "g.V(2).match(or(__.as('a').out('knows').as('b'), __.as('a').out('lives').as('c')))"
        ".map(select(keys).unfold().order().fold())": [["a", "b"], ["a", "c"]],
        "g.V(2).match(__.as('a').out('knows').as('m').out('lives').as('b'),"
        " __.as('m').values('name').as('n')).select('n')": ["cy"],
        "g.inject([1, 1l, 2]).match(__.as('a').unfold().as('n'), __.as('a').constant(1).as('n'))"
        ".count()": [1],
        "g.V().match(where(__.as('a').out('wrote'))).count()": [3],
        f"g.V(2).match({knows}).path().unfold().limit(3).id()": [2, 2, 3],
    }, ordered={
        f"g.V().order().by('name', desc).match({knows}, __.as('a').out('lives').as('c'))"
        ".select('a').id()": [3, 3, 2, 1, 1],
    })


def test_the_pattern_that_filters_most_runs_first(gremlin):
    """In the order written it would make 16 ** 12 rows."""
    wide = ", ".join(f"__.as('a').E().as('e{number}')" for number in range(12))
    labels = ", ".join(f"'e{number}'" for number in range(12))
    gremlin.check({
        f"g.V().match({wide}, __.as('a').out('read').out().as('z')).dedup({labels}).count()": [0]})


def test_triangles_intersect_neighbours(gremlin):
    """Whichever way the closing pattern points, and whichever sides a projection has."""
    out = HOPS[0]
    path = [link("a", out, "b"), link("b", out, "c")]
    gremlin.ask(f'create().project("{side}", {{nodes: {{"*": []}}, edges: {{"*": []}}, '
                f'direction: "{side}"}})' for side in ("undirected", "out"))
    cases = {}
    for closing in (link("c", out, "a"), link("a", out, "c")):
        patterns = [*path, closing]
        count = sum(len(every(*patterns)[1]({"a": vertex})) for vertex in VERTICES)
        for source in ("g", "g.with('project', 'undirected')", "g.with('project', 'out')"):
            cases[f"{source}.V().match({', '.join(text for text, _ in patterns)}).count()"] = count
    answers = gremlin.ask(text + end for text in cases for end in ("", ".explain()"))
    for (text, count), found, plan in zip(cases.items(), answers[::2], answers[1::2]):
        operators = [row["operator"].strip() for row in plan]
        assert found == [count], text
        assert "filter" not in operators and {"intersect", "probe"} & set(operators), text


def test_bad_patterns_are_refused(gremlin_once):
    gremlin_once.refuses({
        "g.V().match(__.as('a').out().as('b'), __.as('c').out().as('b'))": 'its start to "c"',
        "g.V().match(out().as('b'))": "a pattern begins with as()",
        "g.V().match(__.as('a').out().as('b', 'c'))": "only one label",
        "g.V().match(or(__.as('a').out()).out())": "nothing may follow",
        "g.V().match(or(__.as('a').out().as('b'), __.as('a').in()), __.as('b').out())":
            'has no "b" to start from',
        "g.V().match(%s)" % ", ".join(["__.as('a').out()"] * 65): "at most 64 patterns",
    })
