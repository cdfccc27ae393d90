"""Sweeps of tiles, on a graph with hubs that has several blocks on each rank."""
import random

import numpy as np
import pytest

from driver import RANKS, TINY

VERTICES = 1500
TILED = {"SHOAL_TILE_EDGES": "1"}


@pytest.fixture
def edges(shoal):
    """Some are loops, and some parallel. Vertex 7 has no edge."""
    draw = random.Random(1)
    ids = [number for number in range(VERTICES) if number != 7]
    draw.shuffle(ids)
    pairs = [[ids[int(len(ids) * draw.random() ** power)] for power in (3, 5)]
             for _ in range(12000)]
    shoal.ok("import", "--dangling", "create",
             shoal.write("v.csv", "_id\n" + "".join(f"{number}\n" for number in range(VERTICES))),
             shoal.write("g.el", "".join(f"{source} {target}\n" for source, target in pairs)))
    return np.array(pairs)


def page_rank(direction, loops, more=""):
    return f'algo(page_rank).params({{direction: "{direction}", loop_num: {loops}{more}}})'


def expected_ranks(edges, direction, loops):
    senders, receivers = np.vstack(
        {"out": [edges], "in": [edges[:, ::-1]], "both": [edges, edges[:, ::-1]]}[direction]).T
    degrees = np.bincount(senders, minlength=VERTICES)
    ranks = np.full(VERTICES, 0.2)
    for _ in range(loops):
        ranks = 0.2 + 0.8 * np.bincount(receivers, ranks[senders] / degrees[senders], VERTICES)
    return ranks


@pytest.mark.parametrize("ranks", RANKS)
def test_ranks_flow_either_way_from_whichever_side_is_in_memory(shoal, edges, ranks):
    cases = [(way, "") for way in ("out", "in", "both")] + [("in", ', project: "p"')]
    _, *answers = shoal.ask(
        ['create().project("p", {nodes: {"*": []}, edges: {"*": []}, direction: "in"})',
         *(page_rank(way, 6, more) for way, more in cases)],
        ranks=ranks, env=TINY if ranks == 3 else TILED)
    for (way, _), rows in zip(cases, answers):
        assert [row["rank"] for row in rows] == pytest.approx(expected_ranks(edges, way, 6),
                                                              rel=1e-13)


def test_saved_tiles_give_the_same_bits(shoal, edges):
    how = {"ranks": 3, "env": {**TILED, "SHOAL_CACHED_ELEMENTS": "1"}}
    built = shoal.table(page_rank("both", 4), **how)
    assert len(shoal.files("db/cache/*.tiles-*")) == 3
    assert shoal.table(page_rank("both", 4), **how) == built


def test_a_sweep_sends_less_than_a_value_for_each_mirror(shoal, edges):
    def sent(env):
        script = ";".join([page_rank("both", 20, ", limit: 1")] * 2)
        return shoal.costs("run", "-e", script, ranks=5, env=env)[1]["bytes_sent"]

    assert sent(TILED) < 0.7 * sent({})
