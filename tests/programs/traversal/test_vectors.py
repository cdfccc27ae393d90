"""Traversals that are planned by cost and run on vectors give what their steps give.

For a longer search, set SHOAL_SEEDS to a range such as 10:200.
"""
import itertools
import json
import os
from collections import Counter
from random import Random

import pytest
from analytic import Questioner, invent_graph, load
from driver import SPILLING, TINY
from once import once

SEEDS = range(*map(int, os.environ.get("SHOAL_SEEDS", "0:1").split(":")))

# Ranks, threads, environment, and one in how many traversals is run.
SETUPS = [(0, 1, None, 1), (0, 3, TINY, 1), (2, 1, None, 1), (2, 2, TINY, 4), (3, 1, TINY, 4),
          (5, 1, None, 4)]
setups = pytest.mark.parametrize("ranks, threads, env, stride", SETUPS)
seeds = pytest.mark.parametrize("seed", SEEDS)


def as_written(text):
    return "g.with('rewrites', false)" + text[1:]


def canonical(node, ordered):
    """With its types. Sums of reals depend on their order, and a map has none unless sorted."""
    if isinstance(node, dict) and node.get("@type") == "g:Map":
        items = [canonical(item, True) for item in node["@value"]]
        return str((list if ordered else sorted)(zip(items[::2], items[1::2]))).replace("\\", "")
    if isinstance(node, dict):
        return f"{node.get('@type')}({canonical(node.get('@value', node.get('id')), ordered)})"
    if isinstance(node, list):
        return f"[{', '.join(canonical(item, ordered) for item in node)}]"
    return f"{node:.9g}" if isinstance(node, float) else repr(node)


def outcome(text, reply):
    if "error" in reply:
        return reply["error"]["message"].split(": ", 1)[-1].split("\n")[0]
    ordered = text.endswith((".limit(local, 3)", ".by(keys).limit(2)", ").id()", ".range(1, 4)"))
    return (list if ordered else sorted)(canonical(each, ordered) for each in reply["result"])


def use_vectors(shoal, texts):
    plans = shoal.replies([f"{text}.explain()" for text in texts])
    return ["rewrite: vectors" in json.dumps(plan) for plan in plans]


@setups
@seeds
def test_random_questions_have_the_answers_of_their_steps(shoal, seed, ranks, threads, env, stride):
    random = Random(seed)
    load(shoal, invent_graph(random, random.choice([6, 12, 20])))
    questioner = Questioner(random)
    texts = [questioner.traversal() for _ in range(400)]
    texts = (texts + [questioner.special() for _ in range(100)])[::stride]
    wanted = shoal.replies(list(map(as_written, texts)))
    found = shoal.replies(texts, ranks=ranks, threads=threads, env=env)
    outcomes = [(text, outcome(text, one), outcome(text, other))
                for text, one, other in zip(texts, found, wanted)]
    wrong = [f"{text}\n{one}\n{other}" for text, one, other in outcomes if one != other]
    assert not wrong, "\n".join(sorted(wrong, key=len)[:3])
    assert sum(use_vectors(shoal, texts)) > 0.8 * len(texts)


TESTS = {"hasLabel('person')": lambda vertex: "person" in vertex.label,
         "has('age', gt(1))": lambda vertex: vertex.properties.get("age", 0) > 1,
         "not(has('word', 'cat'))": lambda vertex: vertex.properties.get("word") != "cat",
         "identity()": lambda vertex: True}


def invent_pattern(random):
    """A test for each of some variables, and edges (tail, label, head) that connect them."""
    tests = [random.choice(list(TESTS)) for _ in range(random.randrange(2, 5))]
    pairs = [(random.randrange(i), i) for i in range(1, len(tests))]
    pairs += [random.choices(range(len(tests)), k=2) for _ in range(random.randrange(2))]
    return tests, [(*random.sample(pair, 2), random.choice(["knows", "pays", "in"]))
                   for pair in pairs]


def count_matches(graph, tests, edges):
    """For each vertex of the first variable, by trying all combinations."""
    multiplicity = Counter((*edge.ends, edge.label) for edge in graph[1])
    counts = Counter()
    for ids in itertools.product(*([each.id for each in graph[0] if TESTS[test](each)]
                                   for test in tests)):
        ways = 1
        for tail, head, label in edges:
            ways *= multiplicity[ids[tail], ids[head], label]
        counts[ids[0]] += ways
    return dict(+counts)


def spell(random, tests, edges):
    """From any variable, in any order, as a chain or by match(), with filters that always hold."""
    first = random.randrange(len(tests))
    bound, left, hops = {first}, random.sample(edges, len(edges)), []
    while left:
        edge = next(edge for edge in left if bound & set(edge[:2]))
        left.remove(edge)
        tail, head, label = edge
        forward = tail in bound and (head not in bound or random.random() < 0.5)
        near, far, way, back = (tail, head, "out", "in") if forward else (head, tail, "in", "out")
        hop = random.choice([f"{way}('{label}')", f"{way}E('{label}').has('serial').{back}V()",
                             f"{way}E().hasLabel('{label}').otherV().has('serial', gte(0))"])
        hops.append((near, hop if far in bound else f"{hop}.{tests[far]}", far, far in bound))
        bound.add(far)
    if random.random() < 0.4:
        steps = ".match(" + ", ".join(f"__.as('v{near}').{hop}.as('v{far}')"
                                      for near, hop, far, _ in hops) + ")"
    else:
        steps = "".join(f".select('v{near}').{hop}." + (f"where(eq('v{far}'))" if known
                                                        else f"as('v{far}')")
                        for near, hop, far, known in hops)
    return f"g.V().{tests[first]}.as('v{first}'){steps}.select('v0').groupCount().by(id)"


@setups
@seeds
def test_all_spellings_of_a_pattern_count_its_matches(shoal, seed, ranks, threads, env, stride):
    random = Random(seed)
    graph = invent_graph(random, 10)
    load(shoal, graph)
    patterns = [invent_pattern(random) for _ in range(48 // stride)]
    cases = {spell(random, *pattern): counts for pattern in patterns
             for counts in [count_matches(graph, *pattern)] for _ in range(4)}
    for text, found in zip(cases, shoal.ask(list(cases), ranks=ranks, threads=threads, env=env)):
        assert found == [cases[text]], text
    assert all(use_vectors(shoal, cases))


@pytest.mark.parametrize("ranks", [0, 3])
def test_what_vectors_cannot_give_exactly_is_left_to_the_steps(shoal, ranks):
    most = 2**63 - 1
    rows = [f"0,a,{most},1", f"1,a,{most},0", f"2,a,{-most},2", "3,b,-1,2"]
    shoal.ok("import", shoal.write("v.csv", "~id,~label,n:Long,d:Int\n" + "\n".join(rows)),
             shoal.write("e.csv", "~from,~to,~label\n0,1,e\n1,0,e\n0,0,e\n2,3,e\n"))
    answers = {"g.V().hasLabel('a').values('n').sum()": [most],
               "g.V().has('n', lt(0)).values('n').sum()": [-most - 1],
               "g.V().has('d', neq(0)).math('4 / _').by('d').sum()": [8.0],
               "g.V().has('d', 1).where(repeat(out('e')).until(has('d', 0))).count()": [1],
               "g.V().has('d').repeat(out('e')).times(200).dedup().count()": [2]}
    assert shoal.ask(list(answers), ranks=ranks) == list(answers.values())
    shoal.refuses({"g.V().has('n', gt(0)).values('n').sum()": "overflows a long",
                   "g.V().hasLabel('a').math('4 / _').by('d').sum()": "division by zero",
                   "g.V().has('d').repeat(out('e')).times(200).count()": "2^63"}, ranks=ranks)


@pytest.mark.parametrize("ranks", [0, 2])
def test_kept_columns_and_relations_follow_writes(shoal, ranks):
    shoal.ok("import", shoal.write("v.csv", "~id,~label,n:Int\n0,a,1\n1,a,2\n2,b,3\n"),
             shoal.write("e.csv", "~from,~to,~label,w:Int\n0,1,e,5\n1,2,e,6\n"))
    question = "g.V().hasLabel('a').outE('e').group().by(inV().values('n')).by(values('w').sum())"
    writes = ["g.V(1).property('n', 'two')", "g.V(1).property('n', 9)", "g.E().property('w', 0.5)",
              "g.V(0).addE('e').to(V(2)).property('w', 1.0)", "g.V(1).drop()"]
    answers = shoal.ask([question, *(text for write in writes
                                     for text in (write + ".iterate()", question))], ranks=ranks)
    assert answers[::2] == [[{2: 5, 3: 6}], [{"two": 5, 3: 6}], [{9: 5, 3: 6}], [{9: 0.5, 3: 0.5}],
                            [{9: 0.5, 3: 1.5}], [{3: 1.0}]]


@once
def graph_with_hubs():
    """Its number of vertices, its edges, and the answers to some questions."""
    random = Random(5)
    size = 3000
    edges = [(int(size * random.random() ** 4), int(size * random.random() ** 3), i % 7)
             for i in range(8 * size)]
    weights = Counter((a, b) for a, b, _ in edges)
    heavy = Counter((a, b) for a, b, w in edges if w > 3)
    rows = [Counter() for _ in range(size)]
    for (a, b), count in weights.items():
        rows[a][b] = count
    paths = [(a, b, c, count * more) for (a, b), count in heavy.items()
             for c, more in rows[b].items()]
    start = "g.V().as('a').outE('e').has('w', gt(3)).inV().out('e')"
    answers = {
        f"{start}.out('e').where(eq('a')).count()": sum(n * weights[c, a] for a, _, c, n in paths),
        f"{start}.outE('e').has('w', gt(3)).inV().where(eq('a')).count()":
            sum(n * heavy[c, a] for a, _, c, n in paths),
        f"{start}.not(__.in('e').where(eq('a'))).count()":
            sum(n for a, _, c, n in paths if (a, c) not in weights),
        f"{start}.simplePath().count()": sum(n for *ends, n in paths if len(set(ends)) == 3),
        f"{start}.as('c').dedup('a', 'c').count()": len({(a, c) for a, _, c, _ in paths}),
        f"{start}.has('name', 'name 77').count()": sum(n for *_, c, n in paths if c == 77),
        f"{start}.has('b', 'n', within(5, 6)).count()":
            sum(n for *_, c, n in paths if c % 400 == 5),
        "g.V().hasLabel('b').as('a').V().where(eq('a')).by('n').count()":
            sum(len(range(i % 400, size, 400)) for i in range(0, size, 5))}
    return size, edges, answers


@pytest.mark.parametrize("ranks, threads, env", [(0, 2, None), (0, 2, {"SHOAL_BATCH_ROWS": "50"}),
                                                 (3, 1, None)])
def test_a_graph_with_hubs_and_indexed_keys(shoal, ranks, threads, env):
    """It is large enough for indexes, marks, borrowed rows and partitioned hash tables."""
    size, edges, answers = graph_with_hubs()
    shoal.ok("import", shoal.write("v.csv", "~id,~label,name,n:Int\n" + "".join(
        f"{i},{'ab'[i % 5 == 0]},name {i},{i % 400}\n" for i in range(size))),
        shoal.write("e.csv", "~from,~to,~label,w:Int\n" + "".join(
            f"{a},{b},e,{w}\n" for a, b, w in edges)))
    assert shoal.ask(list(answers), ranks=ranks, threads=threads, env=env) == [
        [answer] for answer in answers.values()]
    assert all(use_vectors(shoal, answers))


def test_the_order_of_a_ranking_for_each_vertex_is_kept(shoal):
    weights = [5, 1, 9, 3, 7, 8]
    shoal.ok("import", shoal.write("e.csv", "~from,~to,~label,w:Int\n" + "".join(
        f"0,{i},e,{weight}\n" for i, weight in enumerate(weights))))
    text = "g.V().where(outE('e')).local(outE('e').order().by('w', desc).limit(4)).values('w')"
    assert shoal.ask([text, text + ".sum()"], ranks=2) == [[9, 8, 7, 5], [29]]


def test_an_earlier_order_decides_among_ties(shoal):
    shoal.ok("import", shoal.write("v.csv", "~id,~label,n:Int,m:Int\n" + "".join(
        f"{i},v,{i * 7 % 40},{i % 2}\n" for i in range(40))))
    start = "g.V().has('n').order().by('n', desc).limit(30).order().by('m').limit(3).values('n')"
    assert shoal.ask([start, start + ".sum()"], ranks=2) == [[38, 36, 34], [108]]


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_path_is_cyclic_if_an_edge_comes_again_without_its_ends(shoal, ranks):
    shoal.ok("import", shoal.write("e.txt", "a b\nb c\nd c\n"))
    texts = [f"g.V().flatMap(out().outE()).inV().inE().outV().{test}Path().groupCount().by(id)"
             for test in ("simple", "cyclic")]
    assert shoal.ask(texts, ranks=ranks) == [[{"d": 1}], [{"b": 1}]]


@pytest.mark.parametrize("ranks, threads, env", [(0, 2, None), (3, 1, TINY)])
def test_aggregates_of_one_edge_column_count_its_codes(shoal, ranks, threads, env):
    random = Random(2)
    edges = [(random.randrange(30), random.randrange(30), random.choice([1, 2, 5, ""]),
              random.randrange(300)) for _ in range(900)]
    shoal.ok("import", shoal.write("e.csv", "~from,~to,~label,small:Int,wide:Int\n" + "".join(
        f"{a},{b},e,{small},{wide}\n" for a, b, small, wide in edges)))
    arrivals = Counter(b for _, b, _, _ in edges)
    answers = {
        "g.E().groupCount().by('wide')": Counter(wide for *_, wide in edges),
        "g.E().groupCount().by(coalesce(values('small'), constant(0)))":
            Counter(small or 0 for _, _, small, _ in edges),
        "g.V().bothE().values('small').dedup().count()": 3,
        "g.V().out().outE().values('small').is(gt(1)).sum()":
            sum(arrivals[a] * small for a, _, small, _ in edges if small in (2, 5))}
    assert shoal.ask(list(answers), ranks=ranks, threads=threads, env=env) == [
        [answer] for answer in answers.values()]
    for plan in shoal.replies([f"{text}.explain()" for text in answers]):
        assert "tally edges" in json.dumps(plan)


@pytest.mark.parametrize("ranks, threads, env", [(0, 2, None), (3, 1, SPILLING)])
def test_the_steps_get_one_row_for_all_that_they_cannot_tell_apart(shoal, ranks, threads, env):
    size = 60
    edges = [(i % size, i * i % size, i % 3) for i in range(600)]
    shoal.ok("import", shoal.write("v.csv", "~id,~label,a:Int,b\n" + "".join(
        f"{i},v,{i % 2},{'xyz'[i % 3]}\n" for i in range(size))),
        shoal.write("e.csv", "~from,~to,~label,w:Int\n" + "".join(
            f"{a},{b},e,{w}\n" for a, b, w in edges)))
    # Each has its answer, and the most rows that the plan may hand over.
    cases = {
        "g.V().out().groupCount().by(values('a', 'b').fold())":
            ([Counter((b % 2, "xyz"[b % 3]) for _, b, _ in edges)], 6),
        "g.E().groupCount('m').by(values('w').asString()).cap('m')":
            ([Counter(str(w) for *_, w in edges)], 3),
        "g.V().out().groupCount().by(format('%{_}').by(id))":
            ([Counter(str(b) for _, b, _ in edges)], size),
        "g.V().project('n', 'all').by(id).by(out().fold()).order().by('n').limit(2).select('n')":
            ([0, 1], 2 * max(ranks, 1))}
    how = {"ranks": ranks, "threads": threads, "env": env}
    assert shoal.ask(list(cases), **how) == [answer for answer, _ in cases.values()]
    for (_, most), rows in zip(cases.values(),
                               shoal.ask([f"{text}.profile()" for text in cases], **how)):
        planned = [row["traversers"] for row in rows if row["estimate"] is not None]
        assert 0 < planned[-1] <= most
