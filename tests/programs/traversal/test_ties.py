"""Ties of order() go by id, and then by labels and paths, so pages fit together on any ranks."""
from random import Random

import pytest
from driver import TINY

RANDOM = Random(3)
VERTICES = {id_: RANDOM.randrange(3) for id_ in RANDOM.sample(range(1000), 60)}
EDGES = {id_: (*RANDOM.choices(list(VERTICES), k=2), RANDOM.randrange(3))
         for id_ in RANDOM.sample(range(1000, 2000), 150)}
HOPS = sorted((VERTICES[head], head, tail) for tail, head, _ in EDGES.values())
BY_AGE = sorted(VERTICES, key=lambda id_: (VERTICES[id_], id_))

# The steps before and after a window, and all results without one.
PAGED = [
    ("V().order().by('age')", "id()", BY_AGE),
    ("V().order().by('age').id()", "identity()", BY_AGE),
    ("V().as('a').out().order().by('age')", "select('a').id()", [tail for *_, tail in HOPS]),
    ("V().out().order().by('age')", "path().by(id)", [[tail, head] for _, head, tail in HOPS]),
    ("V().project('v', 'n').by().by('age').order().by(select('n'))", "select('v').id()", BY_AGE),
    ("V().group().by().by(values('age').sum()).unfold().order().by(values)", "select(keys).id()",
     BY_AGE),
    ("V().as('a').out().order()", "select('a').id()",
     [tail for _, tail in sorted(hop[1:] for hop in HOPS)]),
    ("V().local(out().order()).order().by('age')", "id()", [head for _, head, _ in HOPS]),
    ("V().id().order().by(constant(1))", "identity()", sorted(VERTICES)),
]


def edge_cases(stored):
    """`stored` has the ids of the edges by tail, and then in the store's order."""
    assert [EDGES[id_][0] for id_ in stored] == sorted(tail for tail, _, _ in EDGES.values())
    by_weight = sorted(stored, key=lambda id_: EDGES[id_][2])
    heads, others = {}, {}
    for tail, head, _ in map(EDGES.get, by_weight):
        heads.setdefault(tail, head)
        others.setdefault(tail, head)
        others.setdefault(head, tail)
    lightest = "order().by('w').limit(1).otherV().id()"
    return [("E().order().by('w')", "id()", by_weight),
            ("E().as('e').constant(1).order().by(select('e').values('w'))", "select('e').id()",
             by_weight)], {
        f"V().where(outE()).group().by(id).by(local(outE().{lightest}).sum())": [heads],
        f"V().local(outE().{lightest}).sum()": [sum(heads.values())],
        f"V().local(bothE().{lightest}).sum()": [sum(others.values())]}


@pytest.mark.parametrize("ranks, threads, env", [(0, 2, None), (0, 3, TINY), (2, 1, None),
                                                 (3, 1, TINY), (5, 1, None)])
def test_ties_fall_alike_in_both_engines_and_on_any_ranks(shoal, ranks, threads, env):
    shoal.ok("import",
             shoal.write("v.csv", "~id,~label,age:Int\n" + "".join(
                 f"{id_},v,{age}\n" for id_, age in VERTICES.items())),
             shoal.write("e.csv", "~id,~from,~to,~label,w:Int\n" + "".join(
                 f"{id_},{tail},{head},e,{w}\n" for id_, (tail, head, w) in EDGES.items())))
    windows = {"identity()": slice(None), "limit(7)": slice(7), "range(7, 25)": slice(7, 25),
               "skip(25).limit(9)": slice(25, 34), "tail(8)": slice(-8, None)}
    paged, cases = edge_cases(*shoal.ask(["g.E().order().by(constant(1)).id()"]))
    cases |= {f"{before}.{window}.{after}": whole[part] for before, after, whole in PAGED + paged
              for window, part in windows.items()}
    cases["V().order().by('age').limit(7).id().sum()"] = [sum(BY_AGE[:7])]
    cases = {f"{source}.{text}": wanted for text, wanted in cases.items()
             for source in ("g", "g.with('rewrites', false)")}
    for (text, wanted), found in zip(cases.items(),
                                     shoal.ask(list(cases), ranks=ranks, threads=threads, env=env)):
        assert found == wanted, text
