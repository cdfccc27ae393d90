"""bench/communities, on small graphs and without its peers."""
import subprocess

import networkx as nx
import numpy as np
import pytest
from driver import BUILD, ENVIRONMENT, ROOT

from bench import BenchmarkError
from bench.community_driver import check, modularity
from bench.graph import Graph


def test_it_prints_a_row_for_each_algorithm_and_layout(tmp_path):
    done = subprocess.run(
        [ROOT / "bench/communities", "--work", tmp_path, "--shoal", BUILD / "shoal", "--rounds=1",
         "--graphs", "grid", "--grid=8", "--algorithms", "leiden", "scc"],
        env=ENVIRONMENT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    rows = [line.split(" | ") for line in done.stdout.splitlines() if line.startswith("| `")]
    assert [row[0] for row in rows] == ["| `leiden`"] * 2 + ["| `scc`"] * 2
    assert float(rows[0][5]) == float(rows[1][5]) > 0.7


def test_it_measures_and_checks_answers(tmp_path):
    edges = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4)]
    graph = Graph(tmp_path)
    graph.edge_list.write_text("".join("%d %d\n" % edge for edge in edges))
    halves = np.array([0, 0, 0, 3, 3])
    assert modularity(graph, halves) == pytest.approx(
        nx.community.modularity(nx.Graph(edges), [{0, 1, 2}, {3, 4}]))
    check("leiden", graph, halves)
    check("scc", graph, np.array([0, 0, 0, 3, 4]))
    for algorithm, labels in ("scc", halves), ("leiden", np.array([0, 0, 0, 3, 0])):
        with pytest.raises(BenchmarkError):
            check(algorithm, graph, labels)
