"""Imports of edges alone, whose ids may be small natural numbers."""
import random
from collections import defaultdict

import pytest

from driver import TINY

ENDS = 'g.E().project("s", "t").by(outV().id()).by(inV().id())'
UUIDS = 'algo(degree).params({return_id_uuid: "both"})'


def draw_edges(count, greatest):
    draw = random.Random(count)
    return [(draw.randint(0, greatest), draw.randint(0, greatest)) for _ in range(count)]


def load(shoal, edges, *flags, **how):
    name = shoal.write("g.el", "".join(f"{source} {target}\n" for source, target in edges))
    shoal.ok("import", *flags, name, **how)


def stored(shoal, **how):
    ends, vertices = shoal.ask([ENDS, UUIDS], **how)
    return sorted((row["s"], row["t"]) for row in ends), {r["_id"]: r["_uuid"] for r in vertices}


@pytest.mark.parametrize("shards, ranks", [(1, 0), (5, 2), (64, 3), (3, 5)])
def test_places_ascend_with_ids_at_either_end_on_any_ranks(shoal, shards, ranks):
    edges = draw_edges(400, 1000)
    load(shoal, edges, "--shards", shards, ranks=ranks, env=TINY)
    load(shoal, edges, "--shards", shards, db="alone")
    ends, uuids = stored(shoal)
    assert (ends, uuids) == stored(shoal, db="alone")
    assert ends == sorted(edges) and set(uuids) == {end for edge in edges for end in edge}

    places = defaultdict(list)
    bits = (shards - 1).bit_length()
    for number in sorted(uuids):
        places[uuids[number] % (1 << bits)].append(uuids[number] >> bits)
    assert all(listed == list(range(len(listed))) for listed in places.values())


@pytest.mark.parametrize("stray", [-1, 1 << 62, "x"])
def test_one_id_of_another_kind_is_kept(shoal, stray):
    edges = [*draw_edges(100, 50), (3, stray)]
    load(shoal, edges)
    found = [(str(row["s"]), str(row["t"])) for row in shoal.ask([ENDS])[0]]
    assert sorted(found) == sorted((str(source), str(target)) for source, target in edges)


def test_later_imports_find_the_vertices_and_reuse_no_place(shoal):
    first, second = draw_edges(100, 200), draw_edges(101, 300)
    load(shoal, first)
    load(shoal, second)
    ends, uuids = stored(shoal)
    assert ends == sorted(first + second) and len(uuids) == len({*sum(first + second, ())})

    load(shoal, first, "--replace")
    ends, later = stored(shoal)
    assert ends == sorted(first) and not set(later.values()) & set(uuids.values())


@pytest.mark.parametrize("ranks", [0, 3])
@pytest.mark.parametrize("last", ["", "3,x,7\n", f"3,{1 << 40},7\n"])
def test_edges_that_went_straight_to_their_sources_give_the_same_store(shoal, ranks, last):
    """Beside a table of vertices, even an empty one, edges go by way of their targets."""
    rows = [f"{source},{target},{source % 3 or 0.5}\n" for source, target in draw_edges(300, 60)]
    shoal.write("g.csv", "".join(["source,target,w\n", *rows, last]))
    shoal.ok("import", "g.csv", ranks=ranks, env=TINY)
    shoal.ok("import", shoal.write("none.csv", "id,name\n"), "g.csv", db="around")
    edges = 'g.E().order().by(id).project("e", "s", "w").by(id).by(outV().id()).by("w")'
    assert shoal.ask([edges, UUIDS]) == shoal.ask([edges, UUIDS], db="around")
