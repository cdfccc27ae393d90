"""Barriers over a whole graph take memory in proportion to it, and share that among the ranks."""
import re

import numpy
import pytest
from driver import Shoal

pytestmark = pytest.mark.long

SCALE = 20
RANKS = 4
MOST_BYTES_PER_EDGE = 64
LARGEST_SHARE = 0.35


class Kronecker:
    def __init__(self, shoal):
        self.shoal = shoal
        name = shoal.generate("graph.el", "--scale", str(SCALE))
        shoal.ok("import", name)
        self.sources, self.targets = self.numbers(name).reshape(-1, 2).T
        self.idle = self.peaks("show().step('has')")

    def numbers(self, name):
        return numpy.fromfile(self.shoal.folder / name, numpy.int64, sep=" ")

    def peaks(self, statement):
        [cost] = self.shoal.costs("run", "--cache=0", "-e", statement, ranks=RANKS, threads=1)
        return numpy.array(cost["peak_resident"])

    def write_frugally(self, name, steps):
        """Runs a traversal within the bounds. `pytest -s` shows the figures."""
        peaks = self.peaks(f"g.with('output', '{name}').{steps}") - self.idle
        per_edge, share = peaks.sum() / len(self.sources), peaks.max() / peaks.sum()
        print(f"\ng.{steps}: {per_edge:.1f} bytes an edge, at most {share:.1%} on one rank")
        assert 0 < per_edge < MOST_BYTES_PER_EDGE and share <= LARGEST_SHARE


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return Kronecker(Shoal(tmp_path_factory.mktemp("kronecker")))


def sums_of_first(count, owners, values, keys):
    """For each owner, the sum of its `count` values with the smallest keys."""
    order = numpy.lexsort((keys, owners))
    owners, values = owners[order], values[order]
    first = numpy.arange(len(owners)) - numpy.searchsorted(owners, owners) < count
    return numpy.bincount(owners[first], values[first], minlength=1 << SCALE)


def test_a_group_for_each_vertex(graph):
    graph.write_frugally("groups.csv", "V().group().by(id).by(out().limit(5).out().count())")
    entries = re.findall(r"(\d+)=(\d+)", (graph.shoal.folder / "groups.csv").read_text())
    vertices, counts = numpy.array(entries, numpy.int64).T
    assert numpy.array_equal(vertices, numpy.union1d(graph.sources, graph.targets))

    # Any five neighbours may pass the limit.
    degrees = numpy.bincount(graph.sources, minlength=1 << SCALE)[graph.targets]
    least, most = (sums_of_first(5, graph.sources, degrees, sign * degrees)[vertices]
                   for sign in (1, -1))
    assert numpy.all((least <= counts) & (counts <= most))


def test_all_edges_in_order(graph):
    graph.write_frugally("ordered.csv", "E().order().by(inV().id()).id()")
    ordered = graph.numbers("ordered.csv")

    graph.peaks("g.with('output', 'ends.csv').E().project('id', 'to').by(id).by(inV().id())")
    ends = numpy.loadtxt(graph.shoal.folder / "ends.csv", numpy.int64, delimiter=",", skiprows=1)
    ids, targets = ends[ends[:, 0].argsort()].T
    assert numpy.array_equal(numpy.sort(ordered), numpy.unique(ids))
    assert numpy.array_equal(targets[numpy.searchsorted(ids, ordered)], numpy.sort(graph.targets))
