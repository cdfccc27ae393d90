"""Random traversals on random graphs give the interpreter's answers, however they are run.

For a longer search, set SHOAL_SEEDS to a range such as 10:200.
"""
import os
from random import Random

import pytest
from driver import SPILLING, TINY, plain
from interpreter import Bag, Element, Interpreter, Map, Undetermined
from invention import Inventor, graphson, invent_graph
from once import once

SEEDS = range(*map(int, os.environ.get("SHOAL_SEEDS", "0:2").split(":")))
TRAVERSALS = 250

SIZES = {"usual": None, "tiny": TINY, "spilling": SPILLING}

# Ranks, threads, rewrites, the sizes of batches and chunks, and one in how many traversals is run.
SETUPS = [(0, 1, True, "usual", 1), (0, 2, False, "usual", 1), (0, 2, True, "tiny", 1),
          (2, 1, True, "usual", 1), (2, 2, False, "tiny", 5), (3, 1, True, "tiny", 5),
          (3, 2, False, "usual", 4), (5, 1, True, "usual", 4), (0, 2, True, "spilling", 1),
          (0, 1, False, "spilling", 1), (2, 1, True, "spilling", 5), (3, 1, False, "spilling", 5)]


@once
def invent(seed):
    """A graph, and {text: answer}. Few of the answers are empty."""
    random = Random(seed)
    vertices = random.choice([4, 8, 12])
    graph = invent_graph(random, vertices, vertices * random.choice([2, 3]))
    inventor = Inventor(random)
    cases = {}
    while len(cases) < TRAVERSALS:
        text, steps = inventor.traversal()
        try:
            answer = Interpreter(graph).answer(steps)
        except Undetermined:
            continue
        if answer not in ([], [[0]], [[()]], [[Map()]]) or random.random() < 0.05:
            cases[text] = answer
    return graph, cases


def has_bag(value):
    return isinstance(value, Bag) or isinstance(value, (tuple, list, Map)) and any(
        map(has_bag, value))


def canonical(value, arrange):
    """Of a value of the interpreter's, or one that was printed."""
    if isinstance(value, (dict, Map)):
        return repr(sorted((canonical(key, arrange), canonical(item, arrange))
                           for key, item in dict(value).items())).replace("\\", "")
    if isinstance(value, Element) or type(value) is tuple and value[:1] in (("v",), ("e",)):
        return f"{value[0]}[{value[1]}]"
    if isinstance(value, (tuple, list)):
        return f"[{', '.join(arrange(canonical(item, arrange) for item in value))}]"
    return repr(value)


def agrees(answer, found):
    arrange = sorted if has_bag(answer) else list
    rest = [canonical(value, arrange) for value in found]
    for tie in answer:
        if sorted(rest[:len(tie)]) != sorted(canonical(value, arrange) for value in tie):
            return False
        rest = rest[len(tie):]
    return not rest


@pytest.mark.parametrize("ranks, threads, rewrites, sizes, stride", SETUPS)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_answers_are_the_interpreters(shoal, seed, ranks, threads, rewrites, sizes, stride):
    graph, cases = invent(seed)
    shoal.ok("import", "--shards", 8, shoal.write("graph.json", graphson(graph)))
    source = "g.withoutStrategies(StandardVerificationStrategy)"  # Loops reduce, too.
    source += "" if rewrites else ".with('rewrites', false)"
    texts = list(cases)[ranks % stride::stride]
    replies = shoal.replies([f"{source}.{text}" for text in texts], ranks=ranks, threads=threads,
                            env=SIZES[sizes])
    wrong = [f"{source}.{text}\n  wanted {cases[text]}\n  found {found}"
             for text, reply in zip(texts, replies)
             for found in [reply.get("error") or plain(reply["result"])]
             if "error" in reply or not agrees(cases[text], found)]
    assert not wrong, "\n".join(sorted(wrong, key=len)[:5])
