"""What an import's account says of the edges in dumps."""
import json

import pytest
from driver import TINY
from imported import pairs, read_back


def vertex(name, out=(), into=()):
    """Edges are (id, far end)."""
    return json.dumps({"id": name, "label": "v",
                       "outE": {"k": [{"id": each, "inV": end} for each, end in out]},
                       "inE": {"k": [{"id": each, "outV": end} for each, end in into]}}) + "\n"


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_self_loop_listed_twice_on_each_side_is_one_edge(shoal, ranks):
    loops = [("x", 1), ("y", 1), ("x", 1), ("y", 1)]
    shoal.write("dump.json", vertex(1, loops + [("z", 2)], loops) + vertex(2, [], [("z", 1)]))
    done = shoal.ok("import", "dump.json", ranks=ranks, env=TINY)
    assert "all records: 5 read = 5 loaded + 0 rejected\n" in done.stderr
    assert read_back(shoal).edge_ids == [(1, 1, "x"), (1, 1, "y"), (1, 2, "z")]
    assert "5 unchanged" in shoal.ok("import", "--incremental", "dump.json").stderr


@pytest.mark.parametrize("ranks", [0, 2, 5])
def test_edges_listed_at_one_end_only_are_counted(shoal, ranks):
    shoal.write("dump.json", vertex(1, [("both", 2), ("out", 3)]) + vertex(2, [], [("both", 1)])
                + vertex(3, [], [("in", 2)]))
    done = shoal.ok("import", "dump.json", ranks=ranks)
    assert 'edges "k": 3 read = 3 loaded + 0 rejected; 2 listed at one end only\n' in done.stderr
    assert pairs(read_back(shoal)) == [(1, 2), (1, 3), (2, 3)]


@pytest.mark.parametrize("ranks", [0, 2, 5])
def test_edges_that_share_an_id_are_counted(shoal, ranks):
    rows = "".join(f"e{i % 40},{i},{i + 1},{'ab'[i % 3 % 2]}\n" for i in range(50))
    shoal.write("e.csv", "~id,~from,~to,~label\n" + rows)
    assert "; 20 with the id of another edge\n" in shoal.ok("import", "e.csv", ranks=ranks,
                                                            env=TINY).stderr
    assert "another edge" not in shoal.ok("import", "--incremental", "e.csv").stderr
    shoal.write("e.csv", "~id,~from,~to,~label\ne20,7,9,a\nnew,7,9,a\n")
    assert "; 1 with the id of another edge\n" in shoal.ok("import", "--incremental", "e.csv",
                                                           ranks=ranks).stderr
