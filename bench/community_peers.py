"""The parts of bench/communities that need NetworKit or igraph, run by a Python that has them.

    community_peers.py lfr VERTICES SEED > edges.el
    community_peers.py leiden|louvain|scc edges.npy THREADS

A timed run prints its seconds and what it found, as JSON. Building the graph is not timed.
"""

import importlib
import json
import sys
import time

import numpy as np

MEAN_DEGREE, GREATEST_DEGREE, DEGREE_EXPONENT = 20, 200, -2
SMALLEST_COMMUNITY, LARGEST_COMMUNITY, SIZE_EXPONENT = 20, 1000, -1
MIXING = 0.4


def print_lfr(vertices: int, seed: int) -> None:
    networkit = importlib.import_module("networkit")
    networkit.setNumberOfThreads(1)  # More would make the graph differ from run to run.
    networkit.setSeed(seed, False)
    generator = networkit.generators.LFRGenerator(vertices)
    generator.generatePowerlawDegreeSequence(MEAN_DEGREE, GREATEST_DEGREE, DEGREE_EXPONENT)
    generator.generatePowerlawCommunitySizeSequence(
        SMALLEST_COMMUNITY, LARGEST_COMMUNITY, SIZE_EXPONENT)
    generator.setMu(MIXING)
    edges = np.fromiter(generator.generate().iterEdges(), dtype=(np.uint32, 2))
    draw = np.random.default_rng(seed)
    edges = draw.permuted(draw.permutation(vertices)[draw.permutation(edges)], axis=1)
    for block in np.array_split(edges, 100):
        sys.stdout.write("%d %d\n" * len(block) % tuple(block.ravel().tolist()))


def time_networkit(method: str, path: str, threads: int) -> dict[str, float]:
    networkit = importlib.import_module("networkit")
    networkit.setNumberOfThreads(threads)
    sources, targets = np.load(path).T.astype(np.uint64, order="C")
    graph = networkit.Graph(int(max(sources.max(), targets.max())) + 1)
    graph.addEdges((sources, targets))
    methods = {"leiden": networkit.community.ParallelLeiden, "louvain": networkit.community.PLM}
    began = time.perf_counter()
    partition = methods[method](graph).run().getPartition()
    seconds = time.perf_counter() - began
    return {"seconds": seconds, "count": partition.numberOfSubsets(),
            "modularity": networkit.community.Modularity().getQuality(partition, graph)}


def time_igraph(path: str) -> dict[str, float]:
    igraph = importlib.import_module("igraph")
    graph = igraph.Graph(edges=np.load(path), directed=True)
    began = time.perf_counter()
    membership = igraph.GraphBase.connected_components(graph, "strong")
    return {"seconds": time.perf_counter() - began, "count": max(membership) + 1}


def main(task: str, first: str, second: str) -> None:
    if task == "lfr":
        print_lfr(int(first), int(second))
    else:
        found = time_igraph(first) if task == "scc" else time_networkit(task, first, int(second))
        print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
