"""Expansions that count, merge or intersect give what a walk over a list of edges gives."""
import json
import random
from collections import Counter, namedtuple
from functools import cache
from operator import eq, ge, gt, le, lt, ne

import pytest
from driver import TINY
from once import once

Edge = namedtuple("Edge", "id source label target weight")
SIZE = 40
SETUPS = [(0, None), (0, TINY), (2, None), (3, TINY), (5, None)]


def random_edges():
    """Skewed, with self-loops, parallel edges and missing weights."""
    draw = random.Random(6)

    def end():
        return int(SIZE * draw.random() ** 2)

    return [Edge(1000 + i, end(), draw.choice("ab"), end(), draw.choice([None, *range(-3, 90)]))
            for i in range(150)]


EDGES = random_edges()
VERTICES = sorted({end for edge in EDGES for end in (edge.source, edge.target)})


def ends(vertex, hop):
    direction, _, label = hop.rstrip(")").replace("'", "").partition("(")
    edges = [edge for edge in EDGES if label in ("", edge.label)]
    return ([edge.target for edge in edges if edge.source == vertex and direction != "in"]
            + [edge.source for edge in edges if edge.target == vertex and direction != "out"])


def walks(hops, starts=VERTICES):
    found = [[start] for start in starts]
    for hop in hops.split("."):
        found = [walk + [end] for walk in found for end in ends(walk[-1], hop)]
    return found


def degree_cases():
    for hop in ("out()", "in('a')", "both()"):
        yield (f"g.V().project('v','n').by(id).by({hop}.count())",
               [{"v": v, "n": len(ends(v, hop))} for v in VERTICES])


def reach_cases():
    for hops in ("out().out()", "both('a').in()", "in().out('b').both()", "out()"):
        reached = {v: {walk[-1] for walk in walks(hops, [v])} for v in VERTICES}
        yield (f"g.V().project('v','n').by(id).by({hops}.dedup().count())",
               [{"v": v, "n": len(reached[v])} for v in VERTICES])
        yield (f"g.V().local({hops}.dedup()).id()", [end for v in VERTICES for end in reached[v]])


def distinct_cases():
    for hops in ("out().out()", "both().in('a').out()", "out()"):
        simple = [walk for walk in walks(hops) if len(set(walk)) == len(walk)]
        yield f"g.V().{hops}.simplePath().count()", [len(simple)]
        yield f"g.V().{hops}.simplePath().id()", [walk[-1] for walk in simple]
    for hops in ("out().in()", "both().both('b')"):
        away = [walk for walk in walks(hops) if walk[0] != walk[-1]]
        yield f"g.V().as('a').{hops}.where(neq('a')).count()", [len(away)]
        yield f"g.V().as('a').{hops}.where(neq('a')).id()", [walk[-1] for walk in away]


def cycle_cases():
    for hops in ("out().out().out()", "out().in()", "both().out('a').both('b')"):
        closed = [walk for walk in walks(hops) if walk[0] == walk[-1]]
        yield f"g.V().as('a').{hops}.where(eq('a')).count()", [len(closed)]
        yield f"g.V().as('a').{hops}.where(eq('a')).id()", [walk[0] for walk in closed]
    closed = [walk for walk in walks("out().out().out()") if walk[0] == walk[-1]]
    yield "g.V().as('a').out().out().out().where(eq('a')).path().by(id)", closed
    yield ("g.V().as('a').out().out().hasId(lt(9)).as('c').out().where(eq('a')).select('c').id()",
           [walk[2] for walk in closed if walk[2] < 9])


def frontier_cases():
    """Bulks grow past one byte and past four."""
    for hop, times in (("out()", 3), ("both()", 10), ("in('a')", 12), ("in()", 16)):
        bulks = Counter(vertex for vertex in VERTICES if vertex % 3)
        starts = list(bulks)
        for _ in range(times):
            before, bulks = bulks, Counter()
            for vertex, bulk in before.items():
                for end in ends(vertex, hop):
                    bulks[end] += bulk
        yield f"g.V({starts}){f'.{hop}' * times}.groupCount().by(id)", [dict(bulks)]
    for hop in ("out()", "both('a')", "in()"):
        for idle in sorted(VERTICES, key=lambda vertex: len(ends(vertex, hop)))[:12:2]:
            starts = [vertex for vertex in VERTICES if vertex != idle]
            yield (f"g.V({starts * 2}).{hop}.groupCount().by(id)",
                   [dict(Counter(2 * [walk[-1] for walk in walks(hop, starts)]))])
    for hops in ("out().out()", "both('a').in()", "in().out('b').both()", "in('b')"):
        for starts in (VERTICES, VERTICES[5::4], VERTICES[-1:]):
            yield (f"g.V({starts}).{hops}.dedup().id()",
                   list({walk[-1] for walk in walks(hops, starts)}))


def column_cases():
    weights = sorted(edge.weight for edge in EDGES if edge.weight is not None)
    yield "g.E().values('weight')", weights
    for name, holds in (("eq", eq), ("neq", ne), ("lt", lt), ("lte", le), ("gt", gt), ("gte", ge)):
        for bound in (weights[len(weights) // 2], -2**63, 1 - 2**63, 2**63 - 2, 2**63 - 1):
            numbers = [*weights[::9], -2**63, 1 - 2**63, -1, 2**63 - 2, 2**63 - 1]
            yield (f"g.inject({', '.join(f'{n}L' for n in numbers)}).is({name}({bound}L))",
                   [number for number in numbers if holds(number, bound)])
    yield "g.E().groupCount().by('weight')", [dict(Counter(weights))]
    yield "g.E().order().by('weight').limit(5).values('weight')", weights[:5]
    yield "g.E().order().by('weight', desc).range(2, 9).values('weight')", weights[::-1][2:9]
    yield "g.V().groupCount().by('weight')", [{}]
    for low, high in ((-3, 2), (40, 47), (85, 99), (200, 300)):
        yield (f"g.E().has('weight', between({low}, {high})).outV().id().groupCount()",
               [dict(Counter(edge.source for edge in EDGES if edge.weight in range(low, high)))])
    yield ("g.E().order().by('weight').limit(9).has('weight', gt(85)).count()",
           [sum(weight > 85 for weight in weights[:9])])


def start_cases():
    """V(id) keeps the order of its ids until a hop, and a vertex that is named twice."""
    first, second = VERTICES[7], VERTICES[0]
    for starts in ([first], [second, 999, first], [second, second]):
        found = walks("out().both().out()", [start for start in starts if start in VERTICES])
        yield f"g.V({starts}).out().both().out().count()", [len(found)]
        yield (f"g.V({starts}).repeat(out()).times(7).count()",
               [sum(count_walks(start, 7) for start in starts)])
        yield (f"g.V({starts}).local(out().both().out().dedup().count()).fold()",
               [[len({walk[-1] for walk in found if walk[0] == start})
                 for start in starts if start in VERTICES]])


@cache
def count_walks(vertex, hops):
    return sum(count_walks(end, hops - 1) for end in ends(vertex, "out()")) if hops else 1


def canonical(results):
    return sorted(sorted(each.items()) if isinstance(each, dict) else each for each in results)


@once
def all_cases():
    return [*degree_cases(), *reach_cases(), *distinct_cases(), *cycle_cases(), *column_cases(),
            *frontier_cases(), *start_cases()]


@pytest.mark.parametrize("ranks, env", SETUPS)
def test_planned_expansions_and_their_steps_keep_the_answers(shoal, ranks, env):
    rows = [",".join("" if cell is None else str(cell) for cell in edge) for edge in EDGES]
    shoal.ok("import", shoal.write("edges.csv", "\n".join(["~id,~from,~label,~to,weight", *rows])))
    cases = list(all_cases())
    cases += [(text.replace("g.", "g.with('rewrites', false).", 1), wanted)
              for text, wanted in cases if not env]
    answers = shoal.ask([text for text, _ in cases], ranks=ranks, env=env,
                        threads=2 if ranks else 3)
    for (text, wanted), found in zip(cases, answers):
        assert canonical(found) == canonical(wanted), text

    operators = {"g.V().out().out().out().dedup().count()": "expand and merge",
                 "g.V().map(out().out().dedup().count()).sum()": "expand distinct",
                 f"g.V({VERTICES[0]}).repeat(out()).times(7).count()": "expand and merge",
                 f"g.V({VERTICES[0]}).out().count()": "count from degrees"}
    plans = shoal.ask([f"{text}.explain()" for text in operators], ranks=ranks, env=env)
    for (text, operator), plan in zip(operators.items(), plans):
        assert operator in json.dumps(plan), text


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_frontier_is_a_list_while_it_is_small_and_zones_are_skipped(shoal, ranks):
    """A long path leads into a clique. Vertices have their ids as `n`."""
    size, clique = 3000, range(2940, 3000)
    edges = [(i, i + 1) for i in range(clique[0])] + [(a, b) for a in clique for b in clique]
    shoal.ok("import",
             shoal.write("v.csv", "~id,~label,n:Int\n" + "".join(
                 f"{i},v,{i}\n" for i in range(size))),
             shoal.write("e.csv", "~from,~to,~label,w:Int\n" + "".join(
                 f"{a},{b},e,{a}\n" for a, b in edges)))
    *answers, vertices, scanned = shoal.ask([
        "g.V().has('n', 2900).repeat(out()).times(44).count()",
        "g.V().has('n', 2900).repeat(both()).times(9).dedup().count()",
        "g.V().has('n', between(100, 500)).values('n').sum()",
        "g.V().has('n', between(100, 500)).values('n').sum().profile()",
        "g.E().has('w', lt(70)).count().profile()"], ranks=ranks, env={"SHOAL_BATCH_ROWS": "50"})
    assert answers == [[len(clique) ** 4], [10], [sum(range(100, 500))]]
    [scan] = [row["traversers"] for row in vertices if row["step"].startswith("  scan")]
    [expansion] = [row["traversers"] for row in scanned if row["step"].startswith("  expand")]
    assert 400 <= scan < size / 2 and expansion == 70
