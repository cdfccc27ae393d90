"""coin, sample, shuffles and timeLimit. Bounds are about five standard deviations wide."""
from collections import Counter
from itertools import combinations, pairwise

import pytest
from driver import TINY

SEEDED = "g.withStrategies(SeedStrategy(seed: {}))"
COUNT = 2000


def import_ring(shoal):
    lines = "".join(f"{i} {(i + 1) % COUNT} {i % 2 * 8 + 1}\n" for i in range(COUNT))
    shoal.ok("import", "--shards", 8, shoal.write("ring.el", lines))


def test_a_seed_gives_the_same_draws_on_any_ranks(shoal):
    import_ring(shoal)
    shoal.ask(["g.V().as('a').repeat(both()).times(3).addE('far').from('a').iterate()"], ranks=2)
    draws = ["V().coin(0.3).order().by(id).id()", "V().both().both().coin(0.1).id().order()",
             "E().sample(50).by('weight').outV().id().order()",
             "V().order().by(shuffle).limit(40).id()",
             "V().local(both().sample(1)).id().order()",
             "V().hasId(lt(50)).repeat(local(both().sample(1))).times(9).id().order()",
             "V().repeat(local(out().sample(1))).times(3).id().order()",
             "V().both().outE().inV().sample(30).path().by(id).order()",
             "V().id().order().fold().sample(local, 9)"]
    statements = [f"{SEEDED.format(seed)}.{draw}" for seed in (1, 2) for draw in draws]
    alone = shoal.ask(statements, threads=1)
    assert all(one != other for one, other in zip(alone, alone[len(draws):]))
    assert shoal.ask(statements, ranks=3) == alone
    assert shoal.ask(statements, ranks=2, env=TINY | {"SHOAL_BATCH_ROWS": "50"}) == alone


def test_draws_follow_their_chances(shoal):
    import_ring(shoal)
    g = SEEDED.format(3)
    [kept], [bulky], [vast], weights, [order], first, second = shoal.ask([
        f"{g}.V().coin(0.25).count()",
        f"{g}.V().constant(1).barrier().coin(0.1).count()",
        f"{g}.V().repeat(both()).times(20).barrier().coin(0.5).count()",
        f"{g}.E().sample(200).by('weight').values('weight')",
        f"{g}.V().order().by(shuffle).id().fold()",
        "g.V().sample(30).id().order()", "g.V().sample(30).id().order()"], ranks=2)
    assert 400 < kept < 600 and 130 < bulky < 270 and abs(vast - COUNT * 2**19) < 120_000
    assert len(weights) == 200 and 1 < Counter(weights)[1] < 45
    assert sorted(order) == list(range(COUNT))
    assert 930 < sum(a < b for a, b in zip(order, order[1:])) < 1070
    assert len(set(first)) == 30 and first != second


def test_edge_cases(gremlin):
    gremlin.check({
        "g.V().coin(0).count()": [0],
        "g.V().out().coin(1).count()": [16],
        "g.V().sample(0)": [],
        "g.V().out().barrier().sample(11).count()": [11],
        "g.V(1).out('knows').barrier().sample(5).id()": [2, 2],
        "g.V().sample(99).by('age').id()": [1, 2, 3, 4],
        "g.inject(0, 0, 5).sample(1).by()": [5],
        "g.V().local(out().sample(2).count())": [2] * 4 + [0] * 5,
        "g.V(1).valueMap().sample(local, 2).unfold().count()": [2],
        "g.inject([1, 2], 7).sample(local, 2)": [[1, 2], 7],
        "g.V().order().by('age').by(shuffle).id()": [1, 2, 3, 4],
        "g.V().timeLimit(600000).count()": [9],
        "g.V().timeLimit(0).count()": [0],
        "g.V(4).repeat(out('knows').timeLimit(20))": [],
    }, ordered={"g.V().order().by(shuffle).by('pages').id()": [11, 10]})
    gremlin.refuses({"g.V().sample(-1)": "-1 items", "g.V().sample(1).by('name')": "numbers",
                     "g.inject(-2).sample(1).by()": "0 or more"})


def test_a_with_after_it_does_not_undo_a_local_shuffle(gremlin_once):
    items = list(range(30))
    shuffle = f"g.withStrategies(SeedStrategy(seed: 1)).inject({items}).order(local).by(shuffle)"
    alone, followed = gremlin_once.ask([shuffle, shuffle + '.with("unused")'])
    assert followed == alone != [items]


@pytest.mark.parametrize("ranks, env", [(0, None), (2, None), (3, {"SHOAL_BATCH_ROWS": "50"}),
                                        (5, None)])
def test_a_sample_of_neighbours_gives_each_edge_the_same_chance(shoal, ranks, env):
    edges = [(0, 1, "a"), (0, 1, "b"), (0, 2, "a"), (0, 3, "b"), (0, 3, "c"), (4, 0, "a"),
             (4, 5, "a")]
    rows = "".join(f"{source},{target},{label}\n" for source, target, label in edges)
    shoal.ok("import", "--shards", 8, shoal.write("e.csv", "~from,~to,~label\n" + rows))
    # Each child, the ends that it draws from, and how many it draws.
    cases = [("out().sample(1)", [1, 1, 2, 3, 3], 1),
             ("both('a', 'c').sample(2)", [1, 2, 3, 4], 2),
             ("outE('b', 'c').as('e').inV().sample(1)", [1, 3, 3], 1),
             ("bothE().sample(4).otherV()", [1, 1, 2, 3, 3, 4], 4),
             ("out('a').sample(9)", [1, 2], 2),
             ("out().sample(3).limit(1)", [1, 1, 2, 3, 3], 1),
             ("union(identity(), identity(), __.in()).barrier().out('a').sample(2)",
              [1, 2, 1, 2, 0, 5], 2)]
    trials = 3000
    parents = f"g.inject({list(range(trials))}).unfold().V(0)"
    found = shoal.ask([f"{parents}.local({child}.id().fold())" for child, _, _ in cases],
                      ranks=ranks, env=env)
    for (child, ends, size), samples in zip(cases, found):
        ways = Counter(tuple(sorted(each)) for each in combinations(ends, size))
        seen = Counter(tuple(sorted(each)) for each in samples)
        assert set(seen) == set(ways) and seen.total() == trials, child
        for outcome, count in ways.items():
            expected = trials * count / ways.total()
            assert abs(seen[outcome] - expected) < 6 * expected ** 0.5, (child, outcome)

    walks = shoal.ask(["g.V().repeat(local(both().sample(1))).times(5).path().by(id)",
                       "g.V(5).out().sample(1)"], ranks=ranks, env=env)
    pairs = {frozenset(edge[:2]) for edge in edges}
    assert sorted(walk[0] for walk in walks[0]) == list(range(6)) and walks[1] == []
    assert all(len(walk) == 6 and set(map(frozenset, pairwise(walk))) <= pairs for walk in walks[0])
